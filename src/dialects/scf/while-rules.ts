import { CmpI, compareIntegers } from "../arith/compare-ops.ts";
import { constant } from "../arith/constant.ts";
import { i1, type Operation, producer, type Rule, rule, sameItems, typesOf, type Value, type ViewOf } from "../kit.ts";
import { lazyBool } from "../shared/conditions.ts";
import { inlineBody, withResultTypes } from "../shared/region-edits.ts";
import { If } from "./branch-ops.ts";
import { onlyYields, yieldedBy } from "./if-rules.ts";
import { Condition, While } from "./loop-ops.ts";

type Comparison = ViewOf<typeof CmpI>;

const testOf = ({ before }: ViewOf<typeof While>): ViewOf<typeof Condition> => Condition.view(before.body.terminator);

/** condition(c) c do { ^(x): use(x) } -> ... use(true) */
const conditionHoldsInBody = rule("while-condition-holds", While, {
  match(loop) {
    const { condition, args } = testOf(loop);
    const copies = loop.after.body.arguments.filter((copy) => copy.isUsed && args[copy.index] === condition);
    return copies.length > 0 && copies;
  },
  rewrite(copies, b) {
    const yes = lazyBool(b, true);
    for (const copy of copies) copy.replaceUsesWith(yes());
  },
});

/** Pairs that stand in every relation that a predicate can tell apart. */
const SAMPLES = [
  [0n, 0n],
  [0n, 1n],
  [1n, 0n],
  [-1n, 0n],
  [0n, -1n],
];

/** The value of `other` where `known` holds of the same operands, if its predicate is the same or the opposite. */
function impliedBy(known: Comparison, other: Comparison): boolean | undefined {
  const [first, ...rest] = SAMPLES.map(
    ([a, b]) => compareIntegers(known.predicate, 8, a, b) === compareIntegers(other.predicate, 8, a, b),
  );
  return rest.every((agrees) => agrees === first) ? first : undefined;
}

/** condition(x < y) x do { ^(z): z < y } -> ... true */
const comparisonHoldsInBody = rule("while-comparison-holds", While, {
  match(loop) {
    const { condition, args } = testOf(loop);
    const known = producer(condition, CmpI);
    if (!known) return undefined;
    const decided = new Map<Operation, boolean>();
    for (const copy of loop.after.body.arguments)
      for (const { owner, index } of copy.uses) {
        const other = CmpI.match(owner);
        if (!other || known.op.operand(index) !== args[copy.index]) continue;
        const truth = owner.operand(1 - index) === known.op.operand(1 - index) ? impliedBy(known, other) : undefined;
        if (truth !== undefined) decided.set(owner, truth);
      }
    return decided.size > 0 && decided;
  },
  rewrite(decided, b) {
    for (const [comparison, truth] of decided) comparison.replaceWith([constant(b, i1, Number(truth))]);
  },
});

/** while (a, b) { condition(c) b, a } -> while (a, b) { condition(c) a, b }, with the body and results reordered */
const alignForwardedArguments = rule("align-while-arguments", While, {
  match(loop) {
    const [{ args }, { body }] = [testOf(loop), loop.before];
    const isShuffle =
      args.length === body.arguments.length && args.every((value) => !value.definingOp && value.block === body);
    return isShuffle && new Set(args).size === args.length && !sameItems<Value>(args, body.arguments) && args;
  },
  build(args, b, loop) {
    const [carried, after] = [loop.before.body.arguments, loop.after.body];
    const old = after.arguments;
    const aligned = carried.map(({ type, location }) => after.addArgument(type, location));
    for (const [i, { index }] of args.entries()) old[i].replaceUsesWith(aligned[index]);
    after.eraseArguments(({ index }) => index < old.length);
    Condition.update(testOf(loop).op, { args: carried });
    const { results } = withResultTypes(b, loop.op, typesOf(carried));
    return args.map(({ index }) => results[index]);
  },
});

/** while { r = if (c) A else yield y; condition(c) r } do B -> while { condition(c) y } do { A; B } */
const sinkIfIntoBody = rule("sink-if-into-while-body", While, {
  match(loop) {
    const test = testOf(loop);
    const guarded = If.match(test.op.previous);
    return guarded?.condition === test.condition && onlyYields(guarded.elseRegion) && { test, guarded };
  },
  build({ test, guarded: { op: guard, thenRegion, elseRegion } }, b, { op, before, after: { body } }) {
    const { args } = test;
    const passed = thenRegion.captures.filter((value) => value.block === before.body);
    for (const value of passed)
      value.replaceUsesWith(body.addArgument(value.type, op.location), ({ owner }) => thenRegion.contains(owner.block));
    const whenTrue = inlineBody(thenRegion.body, b.atStart(body));
    for (const [i, value] of args.entries())
      if (value.definingOp === guard) body.arguments[i].replaceUsesWith(whenTrue[value.index]);
    guard.replaceWith(yieldedBy(elseRegion));
    Condition.update(test.op, { args: [...test.args, ...passed] });
    return withResultTypes(b, op, typesOf(test.args)).results.slice(0, args.length);
  },
});

export const whileRules: readonly Rule[] = [
  conditionHoldsInBody,
  comparisonHoldsInBody,
  alignForwardedArguments,
  sinkIfIntoBody,
];
