import {
  boolAttr,
  compatibleShapes,
  type Data,
  defaulted,
  defineOp,
  forEachIndex,
  i1,
  i64ArrayAttr,
  indexType,
  isIntegerOrIndex,
  isPermutation,
  optional,
  poison,
  type RankedType,
  type Region,
  type ShapedData,
  type Type,
  UndefinedBehavior,
  type Value,
  type Verdict,
} from "../kit.ts";
import { checkShape, RESULTS, shaped, updateOutputs, verifyBody, verifyInsAndOuts } from "../shared/ins-and-outs.ts";
import { listed, listedData, operandList, writingTo } from "./structure.ts";

// A gather reads, and a scatter writes, a batch of slices of a whole. Each slice is one place in the leading dimensions
// of the whole, which a row of indices gives, and all of the others.

interface Sliced {
  readonly indices: Value<RankedType>;
  readonly mask: Value<RankedType> | undefined;
  readonly dimension_map: readonly number[];
}

function verifySlices(slices: RankedType, whole: RankedType, { indices, mask, dimension_map }: Sliced): Verdict {
  const depth = dimension_map.length;
  if (depth === 0 || depth > whole.rank || !isPermutation(dimension_map)) return "dimension map is invalid";
  const batchRank = slices.rank - (whole.rank - depth);
  if (batchRank < 0 || !compatibleShapes(slices.shape.slice(batchRank), whole.shape.slice(depth)))
    return "expected slices that span the dimensions which are not indexed";
  const batch = slices.shape.slice(0, batchRank);
  const rows = depth === 1 && indices.type.rank === batchRank ? batch : [...batch, depth];
  if (!isIntegerOrIndex(indices.type.element) || !compatibleShapes(indices.type.shape, rows))
    return "expected a row of integer indices for each slice";
  if (mask && !(isIntegerOrIndex(mask.type.element) && compatibleShapes(mask.type.shape, batch)))
    return "expected a mask with an integer for each slice";
  return slices.element !== whole.element && "expected slices of the same element type as the whole";
}

function numberIn(data: Data): number {
  if (data === poison) throw new UndefinedBehavior("an index or a mask is poison");
  return Number(data);
}

/** Visits each element of the slices that the mask leaves in, with its place in the whole. */
function forEachPlace(
  slices: readonly number[],
  whole: readonly number[],
  [indices, mask]: readonly (ShapedData | undefined)[],
  map: readonly number[],
  visit: (at: readonly number[], place: readonly number[]) => void,
): void {
  const batchRank = slices.length - (whole.length - map.length);
  checkShape(slices.slice(batchRank), whole.slice(map.length));
  forEachIndex(slices, (at) => {
    const row = at.slice(0, batchRank);
    if (!indices || (mask && numberIn(mask.at(row)) === 0)) return;
    const start = map.map((_, dim) => numberIn(indices.at([...row, map.indexOf(dim)])));
    visit(at, [...start, ...at.slice(batchRank)]);
  });
}

const DIMENSION_MAP = "attr-dict `dimension_map` `=` $dimension_map";

export const Gather = defineOp("iree_linalg_ext.gather", {
  summary: "The slices of a tensor at rows of indices; where a mask is off, the output keeps its own",
  operands: { source: shaped, indices: shaped, mask: optional(shaped), output: shaped },
  attributes: { dimension_map: i64ArrayAttr },
  ...writingTo("output"),
  format: `${DIMENSION_MAP} ${operandList("ins", "source", "indices", "mask?")} ${operandList("outs", "output")} ${RESULTS}`,
  verify: (view) =>
    verifyInsAndOuts(listed(view.op, [], [view.output]), [0], 1) ||
    verifySlices(view.output.type, view.source.type, view),
  evaluate: (args, { dimension_map }) =>
    updateOutputs(listedData([args.source, args.indices, args.mask], [args.output]), ([source, ...rows], [output]) =>
      forEachPlace(output.shape, source.shape, rows, dimension_map, (at, place) => output.store(at, source.at(place))),
    ),
});

export const Scatter = defineOp("iree_linalg_ext.scatter", {
  summary: "Combines slices of updates into a tensor, at rows of indices that a mask leaves on",
  operands: { updates: shaped, indices: shaped, mask: optional(shaped), original: shaped },
  attributes: { dimension_map: i64ArrayAttr, unique_indices: defaulted(boolAttr, true) },
  ...writingTo("original"),
  regions: { region: "oneBlock" },
  format: `${DIMENSION_MAP} \`unique_indices\` \`(\` $unique_indices \`)\` ${operandList("ins", "updates", "indices", "mask?")} ${operandList("outs", "original")} $region ${RESULTS}`,
  verify(view) {
    const { element } = view.original.type;
    return (
      verifyInsAndOuts(listed(view.op, [], [view.original]), [0], 1) ||
      verifySlices(view.updates.type, view.original.type, view) ||
      verifyBody(view.region, [element, element], element)
    );
  },
  evaluate: (args, { dimension_map, region }, machine) =>
    updateOutputs(listedData([args.updates, args.indices, args.mask], [args.original]), ([updates, ...rows], [whole]) =>
      forEachPlace(updates.shape, whole.shape, rows, dimension_map, (at, place) =>
        whole.store(place, machine.run(region, [updates.at(at), whole.load(place)])[0]),
      ),
    ),
});

const mapping = {
  operands: { source: shaped, output: shaped },
  ...writingTo("output"),
  regions: { region: "oneBlock" },
  format: `attr-dict $source \`into\` $output $region \`:\` type($source) \`into\` type($output) ${RESULTS}`,
} as const;

/** Checks a region that maps the indices of `from` to those of `to`, and one more value. */
function verifyMapping(region: Region, from: RankedType, to: RankedType, last: Type): Verdict {
  const indicesOf = ({ shape }: RankedType): Type[] => shape.map(() => indexType);
  if (from.element !== to.element) return "expected a source and an output of one element type";
  return verifyBody(region, indicesOf(from), ...indicesOf(to), last);
}

export const MapLoad = defineOp("iree_linalg_ext.map_load", {
  summary: "For each place, the element that its region points at, or the region's padding if that is outside",
  ...mapping,
  verify: ({ op, source, output, region }) =>
    verifyInsAndOuts(listed(op, [source], [output]), [1], 1) ||
    verifyMapping(region, output.type, source.type, source.type.element),
  evaluate: (args, { region }, machine) =>
    updateOutputs(listedData([args.source], [args.output]), ([source], [output]) =>
      forEachIndex(output.shape, (at) => {
        const yielded = machine.run(region, at.map(BigInt));
        const place = yielded.slice(0, -1).map(numberIn);
        const isInside = place.every((index, dim) => index >= 0 && index < source.shape[dim]);
        output.store(at, isInside ? source.at(place) : yielded[place.length]);
      }),
    ),
});

export const MapStore = defineOp("iree_linalg_ext.map_store", {
  summary: "Writes each element where its region points, if the region says to",
  ...mapping,
  verify: ({ op, source, output, region }) =>
    verifyInsAndOuts(listed(op, [source], [output]), [1], 1) || verifyMapping(region, source.type, output.type, i1),
  evaluate: (args, { region }, machine) =>
    updateOutputs(listedData([args.source], [args.output]), ([source], [output]) =>
      forEachIndex(source.shape, (at) => {
        const yielded = machine.run(region, at.map(BigInt));
        if (numberIn(yielded[output.shape.length]) !== 0)
          output.store(yielded.slice(0, -1).map(numberIn), source.at(at));
      }),
    ),
});
