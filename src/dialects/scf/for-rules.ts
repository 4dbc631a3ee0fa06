import { AddI } from "../arith/integer-ops.ts";
import {
  anyTensor,
  Builder,
  constantInt,
  producer,
  type Rule,
  rule,
  typesOf,
  type Value,
  type ViewOf,
} from "../kit.ts";
import { inlineBody, retypeArgument, withResultTypes } from "../shared/region-edits.ts";
import { destinationOf } from "../shared/result-shapes.ts";
import { castTo, moreStaticSource } from "../tensor/cast-ops.ts";
import { FOR_CONTROL_COUNT, For, forTripCount } from "./loop-ops.ts";

type ForView = ViewOf<typeof For>;

/** Also knows the count of a loop from x to x + constant, if that sum cannot wrap around. */
function tripCount({ op, lowerBound, upperBound, step, unsignedCmp }: ForView): bigint | undefined {
  const sum = producer(upperBound, AddI);
  if (sum?.lhs !== lowerBound || !sum.overflowFlags.includes(unsignedCmp ? "nuw" : "nsw")) return forTripCount(op);
  return forTripCount(op, (bound) =>
    bound === step ? constantInt(step) : bound === lowerBound ? 0n : constantInt(sum.rhs),
  );
}

function mayAdvance({ step, unsignedCmp }: ForView): boolean {
  const known = constantInt(step) ?? 1n;
  return unsignedCmp ? known !== 0n : known > 0n;
}

/** a loop that never runs, or that could only have undefined behaviour -> its inits */
const dropIdleLoop = rule("drop-idle-for", For, {
  match: (loop) => tripCount(loop) === 0n || !mayAdvance(loop),
  build: (_, _b, { initArgs }) => initArgs,
});

/** a loop that runs once -> its body */
const inlineSingleTrip = rule("inline-single-trip-for", For, {
  match: (loop) => tripCount(loop) === 1n,
  build: (_, b, { region, lowerBound, initArgs }) => inlineBody(region.body, b, [lowerBound, ...initArgs]),
});

/** a loop that runs, and only yields x from outside -> x */
const forwardEmptyLoop = rule("forward-empty-for", For, {
  match(loop) {
    const { body } = loop.region;
    if (body.first !== body.last || !tripCount(loop)) return undefined;
    const { operands } = body.terminator;
    return operands.every((value) => value.block !== body) && operands;
  },
  build: (yielded) => yielded,
});

/** Whether `yielded` has the sizes of `narrow`, given that `carried` has. */
function keepsSizes(yielded: Value, carried: Value, narrow: Value): boolean {
  let value: Value | undefined = yielded;
  while (value && value !== carried && value.type !== narrow.type)
    value = moreStaticSource(value) ?? sameSizedOperand(value);
  return value !== undefined;
}

/** An operand whose sizes `value` has: its destination, or the init of a loop that keeps them. */
function sameSizedOperand(value: Value): Value | undefined {
  const loop = producer(value, For);
  if (!loop) return destinationOf(value);
  const { arguments: args, terminator } = loop.region.body;
  let source: Value | undefined = terminator.operand(value.index);
  while (source?.definingOp) source = sameSizedOperand(source);
  return source === args[value.index + 1] ? loop.initArgs[value.index] : undefined;
}

/** for iter_args(cast(t)) -> cast(for iter_args(t)), if no iteration changes the sizes */
const carryUncastTensor = rule("carry-uncast-tensor", For, {
  match({ initArgs, results, region: { body } }) {
    for (const [i, init] of initArgs.entries()) {
      const narrow = moreStaticSource(init);
      if (!narrow || narrow.type === init.type || !results[i].hasOneUse) continue;
      if (keepsSizes(body.terminator.operand(i), body.arguments[i + 1], narrow)) return { i, narrow };
    }
    return undefined;
  },
  build({ i, narrow }, b, { op, region: { body } }) {
    const wide = op.resultAt(i).as(anyTensor).type;
    const widen = (at: Builder, value: Value): Value => castTo(at, value.as(anyTensor), wide);
    const { terminator } = body;
    retypeArgument(b, body.arguments[i + 1], narrow.type, widen);
    terminator.setOperand(i, castTo(Builder.before(terminator), terminator.operand(i).as(anyTensor), narrow.type));
    op.setOperand(FOR_CONTROL_COUNT + i, narrow);
    const { results } = withResultTypes(b, op, typesOf(op.results).with(i, narrow.type));
    return results.with(i, widen(b, results[i]));
  },
});

export const forRules: readonly Rule[] = [dropIdleLoop, inlineSingleTrip, forwardEmptyLoop, carryUncastTensor];
