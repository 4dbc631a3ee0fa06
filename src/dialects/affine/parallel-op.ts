import {
  type AffineMap,
  affineMapAttr,
  anyType,
  arrayOf,
  asScalar,
  attributeKind,
  DenseElementsAttr,
  defineOp,
  FloatType,
  IntegerType,
  i32,
  index,
  indexType,
  integerListAttr,
  normalizer,
  type OpParser,
  type OpPrinter,
  poison,
  type Scalar,
  TensorType,
  type Type,
  typesOf,
  type Verdict,
  variadic,
} from "../kit.ts";
import { type AtomicKind, atomicKindAttr, combinerOf, isAtomicKind } from "../memref/atomic-kinds.ts";
import { forEachPoint } from "../scf/parallel-ops.ts";
import {
  type AppliedMap,
  evaluateMap,
  type Index,
  isAlwaysDefined,
  MapInputs,
  substituteInputs,
} from "./applied-map.ts";
import { constantBound, SIDES, type Side } from "./control-ops.ts";
import { parseInlineMap, spellInlineMap } from "./syntax.ts";
import { verifyDimsAndSymbols } from "./validity.ts";

/** The lower or upper bounds of all dimensions. Each takes the next `groups[i]` results of the map. */
export interface GroupedBounds extends AppliedMap {
  readonly groups: readonly number[];
}

interface Band {
  readonly lowerBoundsMap: AffineMap;
  readonly upperBoundsMap: AffineMap;
  readonly lowerBoundsGroups: readonly number[];
  readonly upperBoundsGroups: readonly number[];
}

function splitOperands<T>({ lowerBoundsMap: { inputCount } }: Band, operands: readonly T[], side: Side): T[] {
  return side === "lower" ? operands.slice(0, inputCount) : operands.slice(inputCount);
}

export function boundsOf(band: Band & { readonly mapOperands: readonly Index[] }, side: Side): GroupedBounds {
  const operands = splitOperands(band, band.mapOperands, side);
  return { map: band[`${side}BoundsMap`], groups: band[`${side}BoundsGroups`], operands };
}

/** The bound of each dimension as a map of its own. */
export function boundMaps(band: Band, side: Side): AffineMap[] {
  const map = band[`${side}BoundsMap`];
  const rest = [...map.results];
  return band[`${side}BoundsGroups`].map((size) => map.withResults(rest.splice(0, size)));
}

const groupsAttr = attributeKind<DenseElementsAttr, readonly number[]>(
  DenseElementsAttr,
  "32-bit signless integer elements attribute",
  {
    test: ({ type }) => type.element === i32 && type.elementCount <= 1 << 16,
    read: ({ type, stored, isSplat }) =>
      Array.from({ length: type.elementCount }, (_, i) => Number(stored[isSplat ? 0 : i])),
    write: (sizes) => DenseElementsAttr.get(TensorType.get([sizes.length], i32), sizes.map(BigInt)),
  },
);

/** `(max(%a, 0), %b)` */
function parseBounds(p: OpParser, side: Side): GroupedBounds {
  const parts = p.list("(", () => parseInlineMap(p, p.eat(SIDES[side].keyword) ? "(" : undefined));
  const inputs = new MapInputs();
  const results = parts.flatMap(({ map, operands }) =>
    substituteInputs(
      map,
      operands.map((value, i) => inputs.share(value, i < map.dimCount)),
    ),
  );
  return { ...inputs.applied(results), groups: parts.map(({ map }) => map.results.length) };
}

function parseSteps(p: OpParser): number[] {
  const { map } = parseInlineMap(p, "(");
  return map.results.map((step) =>
    Number(constantBound(map.withResults([step])) ?? p.failOp("steps must be constant integers", p.opStart)),
  );
}

function parseReduction(p: OpParser): AtomicKind {
  const start = p.offset;
  const name = p.string();
  return isAtomicKind(name) ? name : p.failOp(`invalid reduction value: "${name}"`, start);
}

function spellBounds(p: OpPrinter, band: Band & { readonly mapOperands: readonly Index[] }, side: Side): string[] {
  const { operands } = boundsOf(band, side);
  return boundMaps(band, side).map((map) => {
    const text = spellInlineMap(p, { map, operands });
    return map.results.length === 1 ? text : `${SIDES[side].keyword}(${text})`;
  });
}

function verifyGroups(band: Band, side: Side): Verdict {
  const groups = band[`${side}BoundsGroups`];
  if (groups.some((size) => size <= 0)) return `expected ${side} bound map to have at least one result`;
  const total = groups.reduce((sum, size) => sum + size, 0);
  return total !== band[`${side}BoundsMap`].results.length && `expected ${side} bounds map to have ${total} results`;
}

const integers =
  (signedness?: IntegerType["signedness"]) =>
  (type: Type): boolean =>
    type instanceof IntegerType && (signedness ?? type.signedness) === type.signedness;
const floats = (type: Type): boolean => type instanceof FloatType;
const greatestSigned = (width: number): bigint => 2n ** BigInt(width - 1) - 1n;

interface Reduction {
  accepts(type: Type): boolean;
  /** The result of no iterations. */
  identity(width: number): Scalar;
}

const REDUCTIONS: Partial<Record<AtomicKind, Reduction>> = {
  addf: { accepts: floats, identity: () => 0 },
  mulf: { accepts: floats, identity: () => 1 },
  maximumf: { accepts: floats, identity: () => -Infinity },
  minimumf: { accepts: floats, identity: () => Infinity },
  addi: { accepts: integers(), identity: () => 0n },
  muli: { accepts: integers(), identity: () => 1n },
  andi: { accepts: integers(), identity: () => -1n },
  ori: { accepts: integers(), identity: () => 0n },
  maxs: { accepts: integers("signed"), identity: (width) => -greatestSigned(width) - 1n },
  mins: { accepts: integers("signed"), identity: greatestSigned },
  maxu: { accepts: integers("unsigned"), identity: () => 0n },
  minu: { accepts: integers("unsigned"), identity: () => -1n },
  assign: { accepts: () => true, identity: () => poison },
};

export function reductionIdentity(kind: AtomicKind, type: Type): Scalar {
  return normalizer(type)(REDUCTIONS[kind]?.identity(type instanceof IntegerType ? type.width : 0) ?? poison);
}

export const Parallel = defineOp("affine.parallel", {
  summary: "A nest of loops with affine bounds whose iterations are independent, and may be reduced",
  operands: { mapOperands: variadic(index) },
  attributes: {
    reductions: arrayOf(atomicKindAttr, "Reduction ops"),
    lowerBoundsMap: affineMapAttr,
    lowerBoundsGroups: groupsAttr,
    upperBoundsMap: affineMapAttr,
    upperBoundsGroups: groupsAttr,
    steps: integerListAttr,
  },
  results: { results: variadic(anyType) },
  regions: { region: "oneBlock" },
  traits: ["recursiveEffects", "allocationScope"],
  implicitTerminator: "affine.yield",
  parse(p) {
    const inductionVars = p.list("(", () => p.argument(indexType));
    p.expect("=");
    const lower = parseBounds(p, "lower");
    p.expect("to");
    const upper = parseBounds(p, "upper");
    return {
      lowerBoundsMap: lower.map,
      lowerBoundsGroups: lower.groups,
      upperBoundsMap: upper.map,
      upperBoundsGroups: upper.groups,
      mapOperands: [...lower.operands, ...upper.operands],
      steps: p.eat("step") ? parseSteps(p) : inductionVars.map(() => 1),
      reductions: p.eat("reduce") ? p.list("(", () => parseReduction(p)) : [],
      results: p.optionalArrowTypes(),
      region: p.ensureTerminator(p.region(inductionVars)),
      discardable: p.attrDict(),
    };
  },
  print(p, band) {
    const { op, steps, reductions, results, region } = band;
    p.print` (${region.body.arguments}) = (${spellBounds(p, band, "lower")}) to (${spellBounds(p, band, "upper")})`;
    if (steps.some((step) => step !== 1)) p.print` step (${steps})`;
    if (results.length > 0) p.print` reduce (${reductions.map((kind) => `"${kind}"`)}) -> (${typesOf(results)})`;
    p.write(" ");
    p.region(region, { entryArguments: false, terminators: results.length > 0 });
    p.attrDict(op, op.def.attributeNames);
  },
  verify(band) {
    const { lowerBoundsGroups: lower, upperBoundsGroups: upper, steps, reductions, results } = band;
    const args = band.region.body.arguments;
    if ([lower, upper, args].some(({ length }) => length !== steps.length))
      return `the number of region arguments (${args.length}) and the number of map groups for lower (${lower.length}) and upper bound (${upper.length}), and the number of steps (${steps.length}) must all match`;
    return (
      verifyGroups(band, "lower") ||
      verifyGroups(band, "upper") ||
      (reductions.length !== results.length && "a reduction must be specified for each output") ||
      (reductions.some((kind, i) => !REDUCTIONS[kind]?.accepts(results[i].type)) &&
        "result type cannot match reduction attribute") ||
      (args.some(({ type }) => type !== indexType) && "expected its induction variables to have 'index' type") ||
      (band.mapOperands.length !== band.lowerBoundsMap.inputCount + band.upperBoundsMap.inputCount &&
        "expected as many operands as its maps have inputs")
    );
  },
  verifyScope: (band) =>
    verifyDimsAndSymbols(band.op, boundsOf(band, "lower").operands, band.lowerBoundsMap.dimCount) ||
    verifyDimsAndSymbols(band.op, boundsOf(band, "upper").operands, band.upperBoundsMap.dimCount),
  speculatable: ({ steps, lowerBoundsMap, upperBoundsMap }) =>
    steps.every((step) => step > 0) && isAlwaysDefined(lowerBoundsMap) && isAlwaysDefined(upperBoundsMap),
  loop: ({ op, region }) => ({ regions: op.regions, inductionVars: region.body.arguments, inits: [], iterArgs: [] }),
  evaluate({ mapOperands }, band, machine) {
    const { reductions, results, steps, region } = band;
    const bounds = (side: Side): bigint[] =>
      boundMaps(band, side).map((map) => SIDES[side].pick(evaluateMap(map, splitOperands(band, mapOperands, side))));
    const combiners = reductions.map((kind, i) => combinerOf(kind, results[i].type));
    let totals = reductions.map((kind, i) => reductionIdentity(kind, results[i].type));
    forEachPoint(bounds("lower"), bounds("upper"), steps.map(BigInt), (point) => {
      totals = machine.run(region, point).map((part, i) => combiners[i](totals[i], asScalar(part)));
    });
    return totals;
  },
});
