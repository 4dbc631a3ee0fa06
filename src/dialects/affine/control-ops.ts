import {
  AffineConstant,
  AffineMap,
  AffineSymbol,
  type AnyView,
  affineMapAttr,
  anyType,
  attributeKind,
  type Data,
  defineOp,
  IntegerAttr,
  IntegerSet,
  index,
  indexType,
  integerSetAttr,
  type OpParser,
  type OpPrinter,
  Region,
  typesOf,
  UndefinedBehavior,
  type Verdict,
  variadic,
} from "../kit.ts";
import {
  countedLoop,
  countedLoopFlow,
  type Loop,
  parseCarried,
  printAssignments,
  tripsBetween,
  verifyLoop,
} from "../shared/loops.ts";
import { alternativesFlow, verifyRegionFlow } from "../shared/region-flow.ts";
import { type AppliedMap, evaluateMap, greatest, type Index, isAlwaysDefined, least } from "./applied-map.ts";
import { parseIndex, parseOperandsOf, printDimsAndSymbols } from "./syntax.ts";
import { verifyDimsAndSymbols } from "./validity.ts";

export const Yield = defineOp("affine.yield", {
  summary: "Ends a region, and hands values to the affine op around it",
  operands: { operands: variadic(anyType) },
  traits: ["pure", "returnLike", "terminator"],
  format: "attr-dict ($operands^ `:` type($operands))?",
  verify({ op: { parentOp }, operands }) {
    if (parentOp?.def.spec.implicitTerminator !== "affine.yield")
      return "only terminates affine.if/for/parallel regions";
    if (parentOp.results.length !== operands.length)
      return "parent of yield must have same number of results as the yield operands";
    return (
      operands.some(({ type }, i) => type !== parentOp.results[i].type) &&
      "types mismatch between yield op and its parent"
    );
  },
});

/** A lower bound is the greatest of its results, and an upper bound the least. */
export const SIDES = {
  lower: { keyword: "max", pick: greatest },
  upper: { keyword: "min", pick: least },
};
export type Side = keyof typeof SIDES;

const ONE_SYMBOL = AffineMap.get(0, 1, [AffineSymbol.get(0)]);

/** The value of a map that is one constant. */
export function constantBound({ results }: AffineMap): bigint | undefined {
  return results.length === 1 && results[0] instanceof AffineConstant ? results[0].value : undefined;
}

function parseBound(p: OpParser, side: Side): AppliedMap {
  const { keyword } = SIDES[side];
  const hasKeyword = p.eat(keyword);
  if (p.at("%")) {
    const operands = [parseIndex(p)];
    return p.at(",") ? p.failOp("expected only one loop bound operand", p.opStart) : { map: ONE_SYMBOL, operands };
  }
  const start = p.offset;
  const map = p.attribute(indexType);
  if (map instanceof IntegerAttr) return { map: AffineMap.constant(map.value), operands: [] };
  if (!(map instanceof AffineMap))
    return p.failOp("expected valid affine map representation for loop bounds", p.opStart);
  const operands = parseOperandsOf(p, map, "affine map");
  if (map.results.length > 1 && !hasKeyword)
    p.failOp(`${side} loop bound affine map with multiple results requires '${keyword}' prefix`, start);
  return { map, operands };
}

function printBound(p: OpPrinter, { map, operands }: AppliedMap, side: Side): void {
  const short = map === ONE_SYMBOL ? operands[0] : map.inputCount === 0 ? constantBound(map) : undefined;
  if (short === undefined) {
    p.print`${map.results.length > 1 ? `${SIDES[side].keyword} ` : ""}${map}`;
    printDimsAndSymbols(p, operands, map.dimCount);
  } else p.print`${short}`;
}

interface Bounded {
  readonly lowerBoundMap: AffineMap;
  readonly upperBoundMap: AffineMap;
  readonly lowerBoundOperands: readonly Index[];
  readonly upperBoundOperands: readonly Index[];
  readonly step: bigint;
}

export function boundOf(loop: Bounded, side: Side): AppliedMap {
  return { map: loop[`${side}BoundMap`], operands: loop[`${side}BoundOperands`] };
}

export function constantTripCount({ lowerBoundMap, upperBoundMap, step }: Bounded): bigint | undefined {
  const [lower, upper] = [constantBound(lowerBoundMap), constantBound(upperBoundMap)];
  return lower === undefined || upper === undefined || step <= 0n ? undefined : tripsBetween(lower, upper, step);
}

function verifyBound(loop: Bounded, side: Side): Verdict {
  const { map, operands } = boundOf(loop, side);
  if (map.results.length === 0) return `expected ${side} bound map to have at least one result`;
  return operands.length !== map.inputCount && `expected as many ${side} bound operands as its map has inputs`;
}

const stepAttr = attributeKind(IntegerAttr, "index attribute", {
  test: ({ type }) => type === indexType,
  read: ({ value }) => value,
  write: (value) => IntegerAttr.get(indexType, value),
});

function parseStep(p: OpParser): bigint {
  if (!p.eat("step")) return 1n;
  const start = p.offset;
  const step = p.attribute(indexType);
  if (!(step instanceof IntegerAttr)) return p.failOp("invalid kind of attribute specified", start);
  return step.value < 0n
    ? p.failOp("expected step to be representable as a positive signed integer", start)
    : step.value;
}

const CARRIED_MISMATCH = "mismatch between the number of loop-carried values and results";

function loopOf({ op }: AnyView): Loop {
  return countedLoop(op, op.uses.slice(op.def.operandRange(op, "inits").start));
}

export const For = defineOp("affine.for", {
  summary: "A loop with affine bounds and a constant step, which may carry values",
  operands: { lowerBoundOperands: variadic(index), upperBoundOperands: variadic(index), inits: variadic(anyType) },
  attributes: { lowerBoundMap: affineMapAttr, upperBoundMap: affineMapAttr, step: stepAttr },
  results: { results: variadic(anyType) },
  regions: { region: "oneBlock" },
  traits: ["recursiveEffects", "allocationScope"],
  implicitTerminator: "affine.yield",
  parse(p) {
    const inductionVar = p.argument(indexType);
    p.expect("=");
    const lower = parseBound(p, "lower");
    p.expect("to", " between bounds");
    const upper = parseBound(p, "upper");
    const step = parseStep(p);
    const { args, inits, types } = parseCarried(p, "iter_args", CARRIED_MISMATCH);
    return {
      lowerBoundMap: lower.map,
      lowerBoundOperands: lower.operands,
      upperBoundMap: upper.map,
      upperBoundOperands: upper.operands,
      step,
      inits: p.resolveAll(inits, types),
      results: types,
      region: p.ensureTerminator(p.region([inductionVar, ...args])),
      discardable: p.attrDict(),
    };
  },
  print(p, loop) {
    const { op, step, inits, results, region } = loop;
    const [inductionVar, ...carried] = region.body.arguments;
    p.print` ${inductionVar} = `;
    printBound(p, boundOf(loop, "lower"), "lower");
    p.write(" to ");
    printBound(p, boundOf(loop, "upper"), "upper");
    if (step !== 1n) p.print` step ${step}`;
    printAssignments(p, " iter_args", carried, inits);
    if (inits.length > 0) p.print` -> (${typesOf(results)})`;
    p.write(" ");
    p.region(region, { entryArguments: false, terminators: inits.length > 0 });
    p.attrDict(op, op.def.attributeNames);
  },
  verify(loop) {
    if (loop.region.body.arguments[0]?.type !== indexType)
      return "expected body to have a single index argument for the induction variable";
    if (loop.step < 0n) return "expected step to be representable as a positive signed integer";
    return verifyBound(loop, "lower") || verifyBound(loop, "upper");
  },
  verifyRegions: (loop) => verifyRegionFlow(loop) || verifyLoop(loop),
  verifyScope: (loop) =>
    verifyDimsAndSymbols(loop.op, loop.lowerBoundOperands, loop.lowerBoundMap.dimCount) ||
    verifyDimsAndSymbols(loop.op, loop.upperBoundOperands, loop.upperBoundMap.dimCount),
  speculatable: ({ step, lowerBoundMap, upperBoundMap }) =>
    step === 1n && isAlwaysDefined(lowerBoundMap) && isAlwaysDefined(upperBoundMap),
  loop: loopOf,
  regionFlow: (loop) => countedLoopFlow(loop.op, loopOf(loop), () => constantTripCount(loop)),
  evaluate({ lowerBoundOperands, upperBoundOperands, inits }, { lowerBoundMap, upperBoundMap, step, region }, machine) {
    if (step === 0n) throw new UndefinedBehavior("has a step of zero");
    const end = least(evaluateMap(upperBoundMap, upperBoundOperands));
    let carried: readonly Data[] = inits;
    for (let i = greatest(evaluateMap(lowerBoundMap, lowerBoundOperands)); i < end; i += step)
      carried = machine.run(region, [i, ...carried]);
    return carried;
  },
});

/** The map whose results are the expressions that `set` constrains. */
export function constraintMap({ dimCount, symbolCount, constraints }: IntegerSet): AffineMap {
  return AffineMap.get(
    dimCount,
    symbolCount,
    constraints.map(({ expr }) => expr),
  );
}

/** Whether constraints with these values all hold. */
function satisfies({ constraints }: IntegerSet, values: readonly bigint[]): boolean {
  return constraints.every(({ isEquality }, i) => (isEquality ? values[i] === 0n : values[i] >= 0n));
}

export const If = defineOp("affine.if", {
  summary: "Runs one of two regions, by whether its operands lie in an integer set",
  operands: { operands: variadic(index) },
  attributes: { condition: integerSetAttr },
  results: { results: variadic(anyType) },
  regions: { thenRegion: "oneBlock", elseRegion: "any" },
  traits: ["recursiveEffects", "singleBlock", "noRegionArguments"],
  implicitTerminator: "affine.yield",
  parse(p) {
    const start = p.offset;
    const condition = p.attribute();
    if (!(condition instanceof IntegerSet)) return p.failOp("invalid kind of attribute specified", start);
    return {
      condition,
      operands: parseOperandsOf(p, condition, "integer set"),
      results: p.optionalArrowTypes(),
      thenRegion: p.ensureTerminator(p.region()),
      elseRegion: p.eat("else") ? p.ensureTerminator(p.region()) : new Region(),
      discardable: p.attrDict(),
    };
  },
  print(p, { op, condition, operands, results }) {
    p.print` ${condition}`;
    printDimsAndSymbols(p, operands, condition.dimCount);
    p.optionalArrowTypes(typesOf(results));
    for (const [i, region] of op.regions.entries()) {
      if (region.isEmpty) break;
      p.write(i === 0 ? " " : " else ");
      p.region(region, { entryArguments: false, terminators: results.length > 0 });
    }
    p.attrDict(op, ["condition"]);
  },
  verify: ({ condition, operands }) =>
    operands.length !== condition.dimCount + condition.symbolCount &&
    "operand count and condition integer set dimension and symbol count must match",
  verifyRegions: verifyRegionFlow,
  verifyScope: ({ op, condition, operands }) => verifyDimsAndSymbols(op, operands, condition.dimCount),
  speculatable: ({ condition }) => isAlwaysDefined(constraintMap(condition)),
  regionFlow: ({ op }) =>
    alternativesFlow(op).map((edge) => (edge.from === op && !edge.to ? { ...edge, targets: op.results } : edge)),
  evaluate({ operands }, { condition, thenRegion, elseRegion }, machine) {
    const chosen = satisfies(condition, evaluateMap(constraintMap(condition), operands)) ? thenRegion : elseRegion;
    return chosen.isEmpty ? [] : machine.run(chosen, []);
  },
});
