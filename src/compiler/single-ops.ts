import * as arith from "../dialects/arith/ops.ts";
import * as cf from "../dialects/cf/ops.ts";
import {
  type AnyOpDef,
  type Builder,
  bool,
  floatLike,
  type IndexType,
  i1,
  index,
  indexType,
  integerLike,
  rankedTensor,
  type Value,
} from "../dialects/kit.ts";
import * as scf from "../dialects/scf/ops.ts";
import type { Mixed } from "../dialects/shared/mixed.ts";
import * as tensor from "../dialects/tensor/ops.ts";
import type { Ranked } from "../dialects/tensor/types.ts";

// One op at a time, for the rules whose ops must keep their order: those on buffers, branches and checks. A tensor that
// is a formula of others is the builder's job.

export type Index = Value<IndexType>;
/** A number stands for a constant of the other operand's type, or for an index if both are numbers. */
type Operand = Value | number | bigint;

function pair(b: Builder, lhs: Operand, rhs: Operand): { lhs: Value; rhs: Value } {
  const type = [lhs, rhs].find((side) => typeof side === "object")?.type ?? indexType;
  const valueFor = (side: Operand): Value => (typeof side === "object" ? side : arith.constant(b, type, side));
  return { lhs: valueFor(lhs), rhs: valueFor(rhs) };
}

export function binary(b: Builder, def: AnyOpDef, lhs: Operand, rhs: Operand, attributes: object = {}): Value {
  return b.insert(def.instantiate({ ...pair(b, lhs, rhs), ...attributes }, b.location)).result;
}

export const [add, sub, mul, min, max] = [arith.AddI, arith.SubI, arith.MulI, arith.MinSI, arith.MaxSI].map(
  (def) =>
    (b: Builder, lhs: Mixed, rhs: Mixed): Index =>
      binary(b, def, lhs, rhs).as(index),
);

export const productOf = (b: Builder, factors: readonly Mixed[]): Mixed =>
  factors.reduce((total, factor) => mul(b, total, factor), 1);

export function compare(b: Builder, predicate: arith.IntegerPredicate, left: Operand, right: Operand): Value {
  const { lhs, rhs } = pair(b, left, right);
  return b.create(arith.CmpI, { predicate, lhs: lhs.as(integerLike), rhs: rhs.as(integerLike) });
}

export function compareFloats(b: Builder, predicate: arith.FloatPredicate, left: Operand, right: Operand): Value {
  const { lhs, rhs } = pair(b, left, right);
  return b.create(arith.CmpF, { predicate, lhs: lhs.as(floatLike), rhs: rhs.as(floatLike) });
}

export const truth = (b: Builder, holds: boolean): Value => arith.constant(b, i1, Number(holds));
export const not = (b: Builder, condition: Value): Value => binary(b, arith.XOrI, condition, 1);
export const all = (b: Builder, ...conditions: Value[]): Value =>
  conditions.reduce((x, y) => binary(b, arith.AndI, x, y), truth(b, true));
export const some = (b: Builder, ...conditions: Value[]): Value =>
  conditions.reduce((x, y) => binary(b, arith.OrI, x, y), truth(b, false));

export function select(b: Builder, condition: Value, whenTrue: Operand, whenFalse: Operand): Value {
  const { lhs, rhs } = pair(b, whenTrue, whenFalse);
  return b.create(arith.Select, { condition: condition.as(bool), true_value: lhs, false_value: rhs });
}

/** Stops the program with `msg` unless `condition` holds. */
export function ensure(b: Builder, condition: Value, msg: string): void {
  b.create(cf.Assert, { arg: condition.as(bool), msg });
}

export function ensureSizes(
  b: Builder,
  actual: readonly Mixed[],
  expected: readonly Mixed[],
  what = "the operands' sizes",
): void {
  for (const [dim, size] of actual.entries())
    if (size !== expected[dim])
      ensure(b, compare(b, "eq", size, expected[dim]), `${what} disagree at dimension ${dim}`);
}

export const toIndex = (b: Builder, value: Value): Index =>
  (value.type === indexType ? value : b.create(arith.IndexCast, { in: value, out: indexType })).as(index);

export const indexValues = (b: Builder, list: readonly Mixed[]): Index[] =>
  list.map((each) => arith.indexValue(b, each));

export function extract(b: Builder, source: Value, at: readonly Mixed[]): Value {
  return b.create(tensor.Extract, { tensor: source.as(rankedTensor), indices: indexValues(b, at) });
}

export function insert(b: Builder, scalar: Value, dest: Value, at: readonly Mixed[]): Ranked {
  return b.create(tensor.Insert, { scalar, dest: dest.as(rankedTensor), indices: indexValues(b, at) });
}

/** Sequential loops over every position in a shape of these sizes. */
export function overSizes(
  b: Builder,
  sizes: readonly Mixed[],
  inits: readonly Value[],
  body: Parameters<typeof scf.buildLoopNest>[3],
): readonly Value[] {
  return scf.buildLoopNest(
    b,
    sizes.map((upper) => ({ upper })),
    inits,
    body,
  );
}

/** The position of `value` among `cases`, counted from 1, or else 0. */
export function caseNumber(b: Builder, value: Value, cases: readonly bigint[]): Value {
  return cases.reduceRight<Value>(
    (other, each, i) => select(b, compare(b, "eq", value, each), i + 1, other),
    arith.indexValue(b, 0),
  );
}

/** Runs the branch at position `chosen`, through a balanced tree of `scf.if`. */
export function choose(
  b: Builder,
  chosen: Value,
  branches: readonly ((b: Builder) => readonly Value[])[],
): readonly Value[] {
  const among = (at: Builder, start: number, end: number): readonly Value[] => {
    if (end - start === 1) return branches[start](at);
    const middle = (start + end) >> 1;
    return scf.buildIf(
      at,
      compare(at, "ult", chosen, middle).as(bool),
      (inner) => among(inner, start, middle),
      (inner) => among(inner, middle, end),
    );
  };
  return among(b, 0, branches.length);
}
