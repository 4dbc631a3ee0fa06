import * as arith from "../../dialects/arith/ops.ts";
import { f64, i1, type Operation } from "../../dialects/kit.ts";
import * as scf from "../../dialects/scf/ops.ts";
import type { Slice } from "../../dialects/shared/slices.ts";
import { InsertSlice } from "../../dialects/tensor/ops.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { COUNT_LIMIT, SIZE_LIMIT } from "../../terms/facts.ts";
import type { Lifter } from "../../terms/lifter.ts";
import { integerOf, type Term } from "../../terms/term.ts";

// Whatever would be undefined behaviour becomes a check. Most are proved here, and cost nothing at run time.

export const either = (algebra: Algebra, ...conditions: Term[]): Term =>
  conditions.reduce((a, b) => algebra.op(arith.OrI, [a, b]), algebra.number(i1, 0));

export function checkEqual(lifter: Lifter, a: Term, b: Term, message: string, op: Operation): void {
  const { algebra } = lifter;
  lifter.guard(algebra.compare("eq", algebra.normalize(a), algebra.normalize(b)), message, op);
}

/** Checks the sizes of a new tensor. One that is sure to fail becomes 0, so that the code after it stays valid. */
export function checkedSizes(lifter: Lifter, given: readonly Term[], op: Operation): Term[] {
  const { algebra } = lifter;
  const sizes = given.map((size) => {
    const isValid = algebra.compare("ult", size, Number(SIZE_LIMIT));
    lifter.guard(isValid, "a size is negative or too large", op);
    return integerOf(isValid) === 0n ? algebra.integer(0) : size;
  });
  // Floats, because the product that is being checked could wrap.
  const factors = sizes.filter((size) => integerOf(size) !== 1n).sort((a, b) => a.id - b.id);
  const count = factors.reduce(
    (product, size) => algebra.op(arith.MulF, [product, algebra.op(arith.SIToFP, [size], f64)]),
    algebra.number(f64, 1),
  );
  if (factors.length > 1)
    lifter.guard(
      algebra.op(arith.CmpF, [count, algebra.number(f64, COUNT_LIMIT)], i1, { predicate: "olt" }),
      "out of memory: a tensor has too many elements",
      op,
    );
  return sizes;
}

export function checkSlice(
  lifter: Lifter,
  { offsets, sizes, strides }: Slice<Term>,
  extents: readonly Term[],
  op: Operation,
): void {
  const { algebra } = lifter;
  const isEmpty = either(algebra, ...sizes.map((size) => algebra.compare("eq", size, 0)));
  extents.forEach((extent, dim) => {
    const [first, span] = [offsets[dim], algebra.sub(sizes[dim], 1)];
    const last = algebra.add(first, algebra.mul(span, strides[dim]));
    const fits =
      integerOf(strides[dim]) === 1n && algebra.facts.isNonNegative(first) && algebra.facts.isAtMost(last, extent, 1n);
    const limit = Number(SIZE_LIMIT);
    const isStrideSmall = either(
      algebra,
      algebra.compare("eq", span, 0),
      algebra.compare("ult", algebra.add(strides[dim], limit), 2 * limit),
    );
    for (const condition of fits
      ? []
      : [algebra.compare("ult", first, extent), isStrideSmall, algebra.compare("ult", last, extent)])
      lifter.guard(either(algebra, isEmpty, condition), `the slice is out of range along dimension ${dim}`, op);
    if (op.def !== InsertSlice || integerOf(strides[dim])) return;
    const moves = either(algebra, isEmpty, algebra.compare("eq", span, 0), algebra.compare("ne", strides[dim], 0));
    lifter.guard(moves, `the slice writes an element twice along dimension ${dim}`, op);
  });
}

export function checkLoopStep(lifter: Lifter, op: Operation): void {
  const { algebra } = lifter;
  const loop = scf.For.match(op) ?? scf.Parallel.match(op);
  if (!loop) return;
  const sign = op.attribute("unsignedCmp") ? "u" : "s";
  const [lower, upper, steps] = [loop.lowerBound, loop.upperBound, loop.step].map((each) =>
    [each].flat().map(lifter.termOf),
  );
  for (const [i, step] of steps.entries()) {
    const isEmpty = algebra.compare(`${sign}le`, upper[i], lower[i]);
    const advances = algebra.compare(`${sign}gt`, step, algebra.like(step, 0n));
    lifter.guard(either(algebra, isEmpty, advances), "the loop's step is not positive", op);
  }
}

const DIVISION = /^arith\.(ceil|floor)?(div|rem)([su])i$/;

export function checkDivision(lifter: Lifter, op: Operation): void {
  const [, , kind, sign] = DIVISION.exec(op.name) ?? [];
  if (!kind) return;
  const { algebra } = lifter;
  const [dividend, divisor] = op.operands.map(lifter.termOf);
  const differs = (term: Term, value: bigint): Term => algebra.compare("ne", term, algebra.like(term, value));
  lifter.guard(differs(divisor, 0n), "division by zero", op);
  if (kind === "div" && sign === "s")
    lifter.guard(
      either(algebra, differs(divisor, -1n), differs(dividend, arith.lowestSigned(arith.widthOf(dividend)))),
      "signed division overflows",
      op,
    );
}
