import * as arith from "../../../dialects/arith/ops.ts";
import {
  AffineDim,
  type Attribute,
  anyInteger,
  type Builder,
  constantNumber,
  evaluateConstants,
  FloatAttr,
  type IndexType,
  isEffectFree,
  isSpeculatable,
  type Value,
} from "../../../dialects/kit.ts";
import { Index, initMapsOf, inlineBody, type LoopIndex, type Structured } from "../../../dialects/linalg/ops.ts";
import { buildIf } from "../../../dialects/scf/ops.ts";
import type { Mixed } from "../../../dialects/shared/mixed.ts";
import { combinerOf, neutralOf } from "../reductions.ts";

// Padding a loop adds iterations. Their results are cut off again, unless the loop is a reduction. Then they must add
// nothing, and either way they must not fail.

/** For each operand, the constant that it is padded with, if that is known. */
export type PaddingValues = readonly (Attribute | undefined)[];

const cannotGoWrong = ({ body }: Structured): boolean =>
  body.ops.slice(0, -1).every((op) => isSpeculatable(op) && isEffectFree(op));

/** The values of the body that are constants in an iteration past the end of `loop`. */
function constantsPast(
  { indexingMaps, body }: Structured,
  loop: number,
  padding: PaddingValues,
): Map<Value, Attribute> {
  const known = new Map<Value, Attribute>();
  for (const [i, value] of padding.entries())
    if (value && indexingMaps[i].results.includes(AffineDim.get(loop))) known.set(body.arguments[i], value);
  for (const op of body.ops.filter(({ def }) => def.spec.evaluateElement)) {
    const operands = op.operands.flatMap((operand) => known.get(operand) ?? constantNumber(operand) ?? []);
    const results = operands.length === op.operandCount ? evaluateConstants(op, operands) : undefined;
    for (const [i, result] of (results ?? []).entries()) known.set(op.resultAt(i), result);
  }
  return known;
}

function addsNothing(nest: Structured, init: number, known: ReadonlyMap<Value, Attribute>): boolean {
  const combiner = combinerOf(nest, init);
  if (!combiner) return false;
  const added = known.get(combiner.contribution) ?? constantNumber(combiner.contribution);
  return added === neutralOf(combiner) || (combiner.kind === "add" && added instanceof FloatAttr && added.value === 0);
}

/** Whether iterations past the end of `loop` can run as the others do. */
export function isHarmlessToExtend(nest: Structured, loop: number, padding: PaddingValues): boolean {
  const known = constantsPast(nest, loop, padding);
  return (
    cannotGoWrong(nest) &&
    initMapsOf(nest).every(
      ({ results }, init) => results.includes(AffineDim.get(loop)) || addsNothing(nest, init, known),
    )
  );
}

/** A loop, and where it ended before it was padded. */
export interface LoopEnd {
  readonly loop: number;
  readonly end: Mixed;
}

/** As `inlineBody`, but an iteration past any of `ends` leaves the inits as they are. */
export function inlineBodyUpTo(
  b: Builder,
  nest: Structured,
  args: readonly Value[],
  indexOf: LoopIndex,
  ends: readonly LoopEnd[],
): readonly Value[] {
  if (ends.length === 0) return inlineBody(b, nest, args, indexOf);
  // A `linalg.index` cannot stand inside an `scf.if`.
  const needed = [...ends.map(({ loop }) => loop), ...nest.body.ops.flatMap((op) => Index.match(op)?.dim ?? [])];
  const indices = nest.iteratorTypes.map((_, loop) => (needed.includes(loop) ? indexOf(b, loop) : 0));
  const run = (at: Builder): Value[] => inlineBody(at, nest, args, (_, loop) => indices[loop]);
  const asValue = (mixed: Mixed): Value<IndexType> => arith.indexValue(b, mixed);
  const condition = ends
    .map(({ loop, end }) => b.create(arith.CmpI, { predicate: "ult", lhs: asValue(indices[loop]), rhs: asValue(end) }))
    .map((isInside) => isInside.as(anyInteger))
    .reduce((lhs, rhs) => b.create(arith.AndI, { lhs, rhs }).as(anyInteger));
  const before = args.slice(nest.inputs.length);
  if (!cannotGoWrong(nest)) return buildIf(b, condition, run, () => before);
  return run(b).map((true_value, i) => b.create(arith.Select, { condition, true_value, false_value: before[i] }));
}
