import * as arith from "../../dialects/arith/ops.ts";
import { f64, i1, type Operation, type Value } from "../../dialects/kit.ts";
import * as scf from "../../dialects/scf/ops.ts";
import type { Slice } from "../../dialects/shared/slices.ts";
import { InsertSlice } from "../../dialects/tensor/ops.ts";
import { COUNT_LIMIT, SIZE_LIMIT } from "../../runtime/size-limits.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { integerOf, staticSize, type Term } from "../../terms/term.ts";

// Whatever would be undefined behaviour becomes a check. Most are proved here, and cost nothing at run time.

export interface Checker {
  readonly algebra: Algebra;
  termOf(value: Value): Term;
  /** Fails at `op` unless the condition holds. `build` may be called twice. */
  require(build: () => Term, message: string, op: Operation): void;
}

export function checkEqual(checker: Checker, a: Term, b: Term, message: string, op: Operation): void {
  const { algebra } = checker;
  if (a !== b) checker.require(() => algebra.compare("eq", algebra.normalize(a), algebra.normalize(b)), message, op);
}

function checkCount(checker: Checker, sizes: readonly Term[], op: Operation): void {
  const { algebra } = checker;
  if (
    algebra.facts.limitOfProduct([algebra.integer(1), ...sizes.filter((size) => staticSize(size) !== 0)]) <= COUNT_LIMIT
  )
    return;
  // Floats, because the product that is being checked could wrap.
  const count = algebra
    .factorsOf(sizes)
    .sort((a, b) => a.id - b.id)
    .map((factor) => algebra.op(arith.SIToFP, [algebra.max(factor, 1)], f64))
    .reduce((a, b) => algebra.op(arith.MulF, [a, b]));
  const isSmall = algebra.op(arith.CmpF, [count, algebra.number(f64, COUNT_LIMIT)], i1, { predicate: "olt" });
  checker.require(() => isSmall, "out of memory: a tensor has too many elements", op);
  algebra.assumeCount(sizes);
}

/** Checks the sizes of a new tensor. One that is sure to fail becomes 0, so that the code after it stays valid. */
export function checkedSizes(checker: Checker, given: readonly Term[], op: Operation): Term[] {
  const { algebra } = checker;
  const sizes = given.map((size) => {
    const isValid = (): Term => algebra.compare("ult", size, SIZE_LIMIT);
    checker.require(isValid, "a size is negative or too large", op);
    return integerOf(isValid()) === 0n ? algebra.integer(0) : size;
  });
  if (sizes.length > 1) checkCount(checker, sizes, op);
  return sizes;
}

/** How often a loop from 0 runs. Kernels count in 32 bits. */
export function checkedTrips(checker: Checker, upperBound: Value, op: Operation): Term {
  const { algebra } = checker;
  const trips = algebra.max(checker.termOf(upperBound), 0);
  checker.require(() => algebra.compare("slt", trips, SIZE_LIMIT), "a loop over elements has too many steps", op);
  return (staticSize(trips) ?? 0) < SIZE_LIMIT ? trips : algebra.integer(0);
}

export function checkSlice(
  checker: Checker,
  { offsets, sizes, strides }: Slice<Term>,
  extents: readonly Term[],
  op: Operation,
): void {
  const { algebra } = checker;
  const unlessEmpty = (condition: Term): Term =>
    integerOf(condition) ? condition : algebra.or(condition, ...sizes.map((size) => algebra.compare("eq", size, 0)));
  for (const [dim, extent] of extents.entries()) {
    const first = offsets[dim];
    const stride = strides[dim];
    const span = algebra.sub(sizes[dim], 1);
    const last = algebra.add(first, algebra.mul(span, stride));
    const isOneElement = (): Term => algebra.compare("eq", span, 0);
    const requireInRange = (condition: () => Term): void =>
      checker.require(
        () => {
          const { facts } = algebra;
          const fits = integerOf(stride) === 1n && facts.isNonNegative(first) && facts.isAtMost(last, extent, 1n);
          return fits ? algebra.number(i1, 1) : unlessEmpty(condition());
        },
        `the slice is out of range along dimension ${dim}`,
        op,
      );
    requireInRange(() => algebra.compare("ult", first, extent));
    requireInRange(() =>
      algebra.or(isOneElement(), algebra.compare("ult", algebra.add(stride, SIZE_LIMIT), 2 * SIZE_LIMIT)),
    );
    requireInRange(() => algebra.compare("ult", last, extent));
    if (op.def !== InsertSlice || integerOf(stride)) continue;
    const moves = (): Term => unlessEmpty(algebra.or(isOneElement(), algebra.compare("ne", stride, 0)));
    checker.require(moves, `the slice writes an element twice along dimension ${dim}`, op);
  }
}

export function checkLoopStep(checker: Checker, op: Operation): void {
  const { algebra } = checker;
  const loop = scf.For.match(op) ?? scf.Parallel.match(op);
  if (!loop) return;
  const sign = op.attribute("unsignedCmp") ? "u" : "s";
  const [lower, upper, steps] = [loop.lowerBound, loop.upperBound, loop.step].map((each) =>
    [each].flat().map((value) => checker.termOf(value)),
  );
  for (const [i, step] of steps.entries()) {
    const isEmpty = (): Term => algebra.compare(`${sign}le`, upper[i], lower[i]);
    const advances = (): Term => algebra.compare(`${sign}gt`, step, algebra.like(step, 0n));
    checker.require(() => algebra.or(isEmpty(), advances()), "the loop's step is not positive", op);
  }
}

const DIVISION = /^arith\.(ceil|floor)?(div|rem)([su])i$/;

export function checkDivision(checker: Checker, op: Operation): void {
  const [, , kind, sign] = DIVISION.exec(op.name) ?? [];
  if (!kind) return;
  const { algebra } = checker;
  const [dividend, divisor] = op.operands.map((value) => checker.termOf(value));
  const differs = (term: Term, value: bigint): Term => algebra.compare("ne", term, algebra.like(term, value));
  checker.require(() => differs(divisor, 0n), "division by zero", op);
  if (kind === "div" && sign === "s")
    checker.require(
      () => algebra.or(differs(divisor, -1n), differs(dividend, arith.lowestSigned(arith.widthOf(dividend)))),
      "signed division overflows",
      op,
    );
}
