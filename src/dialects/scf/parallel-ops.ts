import { UNSUPPORTED_BOUNDS } from "../../syntax/llvm-24.ts";
import {
  anyType,
  type Block,
  type Builder,
  constantInt,
  type Data,
  defineOp,
  forEachIndex,
  type IndexType,
  index,
  indexType,
  type OperandRef,
  type OpParser,
  opError,
  type Region,
  type Type,
  typesOf,
  type Value,
  type Verdict,
  variadic,
} from "../kit.ts";
import { tripsBetween } from "../shared/loops.ts";
import type { Mixed } from "../shared/mixed.ts";
import { inlineBody } from "../shared/region-edits.ts";
import { checkedTrips } from "./loop-ops.ts";

/** One loop of a box of loops. */
export interface Dimension<Bound = Mixed> {
  readonly lower: Bound;
  readonly upper: Bound;
  readonly step: Bound;
}

/** Visits the points of a box of loops in row-major order. */
export function forEachPoint(
  lower: readonly bigint[],
  upper: readonly bigint[],
  step: readonly bigint[],
  visit: (point: bigint[]) => void,
): void {
  const counts = lower.map((start, i) => checkedTrips(tripsBetween(start, upper[i], step[i])));
  if (counts.includes(0n)) return;
  forEachIndex(counts.map(Number), (trips) => visit(trips.map((trip, i) => lower[i] + BigInt(trip) * step[i])));
}

export const ReduceReturn = defineOp("scf.reduce.return", {
  summary: "Gives the combination of a reduction's two arguments",
  operands: { result: anyType },
  traits: ["pure", "returnLike", "terminator"],
  parents: ["scf.reduce"],
  format: "$result attr-dict `:` type($result)",
  verify({ op, result }) {
    const expected = op.block?.arguments[0]?.type;
    return expected && result.type !== expected && `must have type '${expected}' (the type of the reduction inputs)`;
  },
});

function verifyReduction({ body }: Region, i: number, type: Type): Verdict {
  if (!body.last) return `${i}-th reduction has an empty body`;
  if (body.arguments.length !== 2 || body.arguments.some((argument) => argument.type !== type))
    return `expected two block arguments with type '${type}' in the ${i}-th reduction region`;
  return !ReduceReturn.match(body.last) && "reduction bodies must be terminated with an 'scf.reduce.return' op";
}

export const Reduce = defineOp("scf.reduce", {
  summary: "Ends an iteration of `scf.parallel`, and combines a value into each result",
  operands: { operands: variadic(anyType) },
  regions: { reductions: "oneBlock[]" },
  traits: ["recursiveEffects", "returnLike", "terminator"],
  parents: ["scf.parallel"],
  format: "(`(` $operands^ `:` type($operands) `)`)? $reductions attr-dict",
  verify({ operands, reductions }) {
    if (reductions.length !== operands.length)
      return `expects number of reduction regions: ${reductions.length} to be the same as number of reduction operands: ${operands.length}`;
    return reductions.map((region, i) => verifyReduction(region, i, operands[i].type)).find(Boolean);
  },
});

function parseBounds(p: OpParser, word: string, count: number): Value[] {
  p.expect(word);
  const start = p.offset;
  const refs = p.operands("(");
  if (refs.length !== count) p.failOp(`expected ${count} operands`, start);
  return p.resolveAll(refs, indexType);
}

export const Parallel = defineOp("scf.parallel", {
  summary: "A box of iterations that may run in any order, with reductions",
  operands: {
    lowerBound: variadic(index),
    upperBound: variadic(index),
    step: variadic(index),
    initVals: variadic(anyType),
  },
  results: { results: variadic(anyType) },
  regions: { region: "oneBlock" },
  traits: ["allocationScope", "recursiveEffects"],
  implicitTerminator: "scf.reduce",
  inferResults: ({ initVals }) => typesOf(initVals),
  parse(p) {
    if (p.at("unsigned")) p.failOp(UNSUPPORTED_BOUNDS);
    const args = p.list("(", () => p.argument(indexType));
    const [lowerBound, upperBound, step] = ["=", "to", "step"].map((word) => parseBounds(p, word, args.length));
    const inits: OperandRef[] = p.eat("init") ? p.operands("(") : [];
    const results = p.optionalArrowTypes();
    const region = p.ensureTerminator(p.region(args));
    const discardable = p.attrDict();
    const initVals = p.resolveAll(inits, results, p.opStart);
    return { lowerBound, upperBound, step, initVals, results, region, discardable };
  },
  print(p, { op, lowerBound, upperBound, step, initVals, results, region }) {
    p.print` (${region.body.arguments}) = (${lowerBound}) to (${upperBound}) step (${step})`;
    if (initVals.length > 0) p.print` init (${initVals})`;
    p.optionalArrowTypes(typesOf(results));
    p.write(" ");
    p.region(region, { entryArguments: false });
    p.attrDict(op);
  },
  verify({ op, lowerBound, upperBound, step, initVals, results, region: { body } }) {
    if (step.length === 0) return "needs at least one tuple element for lowerBound, upperBound and step";
    if (body.arguments.length !== step.length)
      return `expects the same number of induction variables: ${body.arguments.length} as bound and step values: ${step.length}`;
    if (lowerBound.length !== step.length || upperBound.length !== step.length)
      return "expects as many lower and upper bounds as steps";
    if (body.arguments.some(({ type }) => type !== indexType))
      return "expects arguments for the induction variable to be of index type";
    const reduce = Reduce.match(body.last);
    if (!reduce)
      return opError(op, "expects body to terminate with 'scf.reduce'", {
        message: "terminator here",
        location: body.last?.location,
      });
    const { operands, reductions } = reduce;
    const counts = `expects number of results: ${results.length} to be the same as number of`;
    if (results.length !== reductions.length) return `${counts} reductions: ${reductions.length}`;
    if (results.length !== initVals.length) return `${counts} initial values: ${initVals.length}`;
    if (operands.length !== results.length) return undefined;
    const wrong = results.find(({ type }, i) => type !== operands[i].type);
    if (!wrong)
      return results.some(({ type }, i) => type !== initVals[i].type) && "expects results of its initial values' types";
    return opError(
      reduce.op,
      `expects type of ${wrong.index}-th reduction operand: '${operands[wrong.index].type}' to be the same as the ${wrong.index}-th result type: '${wrong.type}'`,
    );
  },
  verifyScope: ({ step }) =>
    step.some((each) => (constantInt(each) ?? 1n) <= 0n) && "constant step operand must be positive",
  loop: ({ op, region }) => ({ regions: op.regions, inductionVars: region.body.arguments, inits: [], iterArgs: [] }),
  evaluate({ lowerBound, upperBound, step, initVals }, { region }, machine) {
    const reductions = region.body.terminator.regions;
    let totals: readonly Data[] = initVals;
    forEachPoint(lowerBound, upperBound, step, (point) => {
      totals = machine.run(region, point).map((part, i) => machine.run(reductions[i], [totals[i], part])[0]);
    });
    return totals;
  },
});

type Bounds = Record<"lowerBound" | "upperBound" | "step", readonly Value<IndexType>[]>;

export function parallelDimensions({ lowerBound, upperBound, step }: Bounds): Dimension<Value<IndexType>>[] {
  return lowerBound.map((lower, i) => ({ lower, upper: upperBound[i], step: step[i] }));
}

/** The operands that hold `dimensions`. */
export function parallelBounds(dimensions: readonly Dimension<Value<IndexType>>[]): Bounds {
  return {
    lowerBound: dimensions.map(({ lower }) => lower),
    upperBound: dimensions.map(({ upper }) => upper),
    step: dimensions.map(({ step }) => step),
  };
}

/** Moves the body of an `scf.parallel` to where `b` is, as the iteration at `indices`, and gives the next `totals`. */
export function inlineReducing(b: Builder, body: Block, indices: readonly Value[], totals: readonly Value[]): Value[] {
  const { terminator } = body;
  body.inlineInto(b.block, b.anchor, indices);
  const next = terminator.regions.map(
    (reduction, i) => inlineBody(reduction.body, b, [totals[i], terminator.operand(i)])[0],
  );
  terminator.erase();
  return next;
}
