import * as arith from "../../../dialects/arith/ops.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { findTerms, isApply, type Term, type Variable } from "../../../terms/term.ts";

const factorsOf = (term: Term): Term[] => (isApply(term, "arith.mulf") ? term.operands.flatMap(factorsOf) : [term]);
const isFromInteger = (term: Term): term is Term => isApply(term, "arith.uitofp") || isApply(term, "arith.sitofp");

/** Whether `element` is a product of a quantized weight, something else that varies along `loop`, and a scale that does not. */
export function hasScales(element: Term, loop: Variable): boolean {
  const factors = factorsOf(element);
  const varying = factors.filter(({ variables }) => variables.has(loop));
  return varying.length >= 2 && varying.length < factors.length && findTerms(varying, isFromInteger).length > 0;
}

/**
 * x * (q - zero) * scale -> x * (q - zero), and the scale, which can then multiply the sum along `loop`. That sum may
 * overflow where the scaled one would not, so the kernel checks it. The zero point stays: taken out, it would cancel.
 */
export function apartFromScale(algebra: Algebra, element: Term, loop: Variable): { unscaled: Term; scale: Term } {
  const productOf = (varies: boolean): Term =>
    factorsOf(element)
      .filter(({ variables }) => variables.has(loop) === varies)
      .reduce((a, b) => algebra.op(arith.MulF, [a, b]), algebra.like(element, 1));
  return { unscaled: productOf(true), scale: productOf(false) };
}
