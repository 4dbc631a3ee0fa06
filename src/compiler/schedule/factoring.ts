import * as arith from "../../dialects/arith/ops.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { possibleBits } from "../../terms/simplify.ts";
import { isApply, type Reduction, type Term, type Variable } from "../../terms/term.ts";
import { combiningOf } from "./combining.ts";

const factorsOf = (term: Term): Term[] => (isApply(term, "arith.mulf") ? term.operands.flatMap(factorsOf) : [term]);
const isFromInteger = (term: Term): boolean => isApply(term, "arith.uitofp") || isApply(term, "arith.sitofp");

/** `term` as a quantized value less its zero point, which is the same all along `loop`. */
function asOffsetValue(algebra: Algebra, term: Term, loop: Variable): Term[] | undefined {
  const conversion = isApply(term, "arith.sitofp") ? term : undefined;
  const difference = conversion?.operands[0] ?? term;
  if (!isApply(difference, conversion ? "arith.subi" : "arith.subf") || difference.operands[1].variables.has(loop))
    return undefined;
  if (!conversion) return isFromInteger(difference.operands[0]) ? [...difference.operands] : undefined;
  const cannotWrap = difference.operands.every((operand) => possibleBits(operand) <= 0xffffn);
  return cannotWrap ? difference.operands.map((operand) => algebra.apply(conversion.sample, [operand])) : undefined;
}

/**
 * sum(x * (q - zero) * scale) -> scale * (sum(x * q) - zero * sum(x)), over the innermost loop of `reduction`.
 * A matrix-vector product uses each quantized weight once, so widening it is most of the work.
 */
export function factorOutScales(algebra: Algebra, reduction: Reduction): Reduction {
  const combining = combiningOf(algebra, reduction);
  const inner = reduction.loops[reduction.loops.length - 1];
  const factors = combining?.kind === "add" ? factorsOf(combining.element) : [];
  const [varying, scales] = [true, false].map((varies) =>
    factors.filter(({ variables }) => variables.has(inner) === varies),
  );
  const weight = varying.find((factor) => isFromInteger(factor) || asOffsetValue(algebra, factor, inner));
  if (!combining || !weight || varying.length < 2) return reduction;

  const productOf = (terms: readonly Term[]): Term => terms.reduce((a, b) => algebra.op(arith.MulF, [a, b]));
  const sumOf = (terms: readonly Term[]): Term => {
    const accumulator = algebra.accumulator(weight.type);
    const steps = [combining.combine(accumulator, productOf(terms))];
    return algebra.reduced({
      loops: [inner],
      accumulators: [accumulator],
      inits: [combining.identity],
      steps,
      guards: [],
    });
  };
  const others = varying.toSpliced(varying.indexOf(weight), 1);
  const [value, zero] = asOffsetValue(algebra, weight, inner) ?? [weight];
  const main = sumOf([...others, value]);
  const group = productOf([zero ? algebra.op(arith.SubF, [main, productOf([zero, sumOf(others)])]) : main, ...scales]);
  return {
    ...reduction,
    loops: reduction.loops.slice(0, -1),
    steps: [combining.combine(reduction.accumulators[0], group)],
  };
}
