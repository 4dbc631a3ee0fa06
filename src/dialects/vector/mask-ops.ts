import {
  anyType,
  defineOp,
  i64ArrayAttr,
  index,
  mapElements,
  NoSemantics,
  type OpParser,
  optional,
  plainError,
  poison,
  type Region,
  ShapedData,
  sameItems,
  typesOf,
  type Value,
  VectorType,
  type Verdict,
  variadic,
} from "../kit.ts";
import { anyMask, maskWithDims } from "./shapes.ts";

/** True in the corner with the given sizes. A 0-d mask has one size. */
const cornerMask = (shape: readonly number[], sizes: readonly (number | bigint)[]): ShapedData =>
  ShapedData.generate(shape, (at) => (sizes.every((size, dim) => (at[dim] ?? 0) < size) ? -1n : 0n));

/** The sizes of the mask of `type` that is all true. */
export const fullSizes = ({ rank, shape }: VectorType): readonly number[] => (rank === 0 ? [1] : shape);

export const ConstantMask = defineOp("vector.constant_mask", {
  summary: "A mask that is true below a constant size in each dimension",
  attributes: { mask_dim_sizes: i64ArrayAttr },
  results: { result: anyMask },
  traits: ["pure"],
  format: "$mask_dim_sizes attr-dict `:` type(results)",
  verify({ op, mask_dim_sizes: sizes, result: { type } }) {
    if (type.rank === 0) {
      if (sizes.length !== 1) return plainError(op, "array attr must have length 1 for 0-D vectors");
      return sizes[0] !== 0 && sizes[0] !== 1 && plainError(op, "mask dim size must be either 0 or 1 for 0-D vectors");
    }
    if (sizes.length !== type.rank) return "must specify array attr of size equal vector result rank";
    for (const [dim, size] of sizes.entries()) {
      if (size < 0 || size > type.shape[dim]) return "array attr of size out of bounds of vector result dimension size";
      if (type.scalable[dim] && size !== 0 && size !== type.shape[dim])
        return "only supports 'none set' or 'all set' scalable dimensions";
    }
    return (
      sizes.includes(0) &&
      sizes.some((size) => size !== 0) &&
      "expected all mask dim sizes to be zeros, as a result of conjunction with zero mask dim"
    );
  },
  fold: ({ mask_dim_sizes: sizes, result }) =>
    sizes.includes(0) ? 0n : sameItems(sizes, fullSizes(result.type)) && -1n,
  evaluate: (_, { mask_dim_sizes, result }) => cornerMask(result.type.shape, mask_dim_sizes),
});

export const CreateMask = defineOp("vector.create_mask", {
  summary: "A mask that is true below a given size in each dimension",
  operands: { operands: variadic(index) },
  results: { result: anyMask },
  traits: ["pure"],
  format: "$operands attr-dict `:` type(results)",
  verify: ({ operands, result: { type } }) =>
    operands.length !== fullSizes(type).length &&
    (type.rank === 0
      ? "must specify exactly one operand for 0-D create_mask"
      : "must specify an operand for each result vector dimension"),
  evaluate: ({ operands }, { result }) => cornerMask(result.type.shape, operands),
});

export const Yield = defineOp("vector.yield", {
  summary: "Ends the region of a vector.mask",
  operands: { operands: variadic(anyType) },
  traits: ["pure", "returnLike", "terminator"],
  format: "attr-dict ($operands^ `:` type($operands))?",
});

/** A lone op in the region yields its results without saying so. */
function parseMaskRegion(p: OpParser): Region {
  const region = p.region();
  const only = region.entry?.first;
  if (only && !only.next && !only.has("terminator"))
    region.body.insert(Yield.instantiate({ operands: only.results }, p.locationAt(p.opStart)));
  return p.ensureTerminator(region);
}

function checkMasked(region: Region, mask: Value, passthru: Value | undefined, results: readonly Value[]): Verdict {
  const [masked, ...rest] = region.body.ops;
  if (rest.length > 1) return "expects only one operation to mask";
  const yielded = region.body.terminator.operands;
  if (yielded.length !== results.length) return "expects number of results to match mask region yielded values";
  if (rest.length === 0) return undefined;
  const expected = masked.ask("maskType");
  if (!expected) return "expects a MaskableOpInterface within the mask region";
  if (masked.results.length !== results.length)
    return "expects number of results to match maskable operation number of results";
  if (!sameItems(masked.results, yielded))
    return "expects all the results from the MaskableOpInterface to match all the values returned by the terminator";
  if (!sameItems(typesOf(yielded), typesOf(results)))
    return "expects result type to match maskable operation result type";
  if (results.filter(({ type }) => type instanceof VectorType).length > 1)
    return "multiple vector results not supported";
  if (mask.type !== expected) return `expects a '${expected}' mask for the maskable operation`;
  if (!passthru) return undefined;
  if (masked.name !== "vector.transfer_read") return "doesn't expect a passthru argument for this maskable operation";
  return passthru.type !== results[0].type && "expects passthru type to match result type";
}

export const Mask = defineOp("vector.mask", {
  summary: "Runs the one op inside it on only the lanes that the mask leaves on",
  operands: { mask: maskWithDims, passthru: optional(anyType) },
  results: { results: variadic(anyType) },
  regions: { maskRegion: "oneBlock" },
  traits: ["recursiveEffects", "noRegionArguments", "modifiesBody"],
  implicitTerminator: "vector.yield",
  parse(p) {
    const mask = p.operand();
    const passthru = p.eat(",") ? p.operand() : undefined;
    const maskRegion = parseMaskRegion(p);
    const discardable = p.attrDict();
    const type = p.colonType();
    const results = p.optionalArrowTypes();
    if (passthru && results.length === 0) p.failOp("expects a result if passthru operand is provided", p.opStart);
    return {
      mask: p.resolve(mask, type),
      passthru: passthru && p.resolve(passthru, results[0]),
      results,
      maskRegion,
      discardable,
    };
  },
  print(p, { op, mask, results, maskRegion }) {
    p.print` ${op.operands} { `;
    p.bareOperation(maskRegion.body.ops[0]);
    p.print` }`;
    p.attrDict(op);
    p.print` : ${mask.type}`;
    p.optionalArrowTypes(typesOf(results));
  },
  verifyRegions: ({ maskRegion, mask, passthru, results }) => checkMasked(maskRegion, mask, passthru, results),
  evaluate({ mask, passthru }, { op, maskRegion }, machine) {
    const results = machine.run(maskRegion, []);
    // An op inside reads the mask and the passthru itself.
    if (passthru === undefined || maskRegion.body.first !== maskRegion.body.last) return results;
    if (!sameItems(typesOf(op.results), [op.operand(1).type]) || !(op.result.type instanceof VectorType))
      throw new NoSemantics("has no one vector result of its passthru's type");
    return mapElements([mask, results[0], passthru], 1, ([lane, on, off]) => [
      lane === poison ? lane : lane ? on : off,
    ]);
  },
});
