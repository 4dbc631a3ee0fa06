// A GPU may take a subnormal f32 for zero. The small numbers of f16 and narrower formats are widened and narrowed by way
// of those, in a product with a huge or tiny power of two. So such a product works on the bits where it meets one.
import * as arith from "../../../../dialects/arith/ops.ts";
import { FloatAttr } from "../../../../dialects/kit.ts";
import { isApply, type Term } from "../../../../terms/term.ts";

/** The exponents of the smallest f32, and of the smallest normal one. */
const SMALLEST = -149;
const SMALLEST_NORMAL = -126;
/** The biases of f32 and f16 differ by this, and those of f32 and any narrower format by more. */
const MIN_EXPONENT = 112;

/** A product of `scaled` with a huge or tiny power of two. */
export interface Scaling {
  readonly scaled: Term;
  readonly exponent: number;
}

function exponentOf(factor: Term): number | undefined {
  const exponent = factor.kind === "constant" && factor.value instanceof FloatAttr ? Math.log2(factor.value.value) : 0;
  const isPower = Number.isInteger(exponent) && exponent >= SMALLEST_NORMAL;
  return isPower && Math.abs(exponent) >= MIN_EXPONENT ? exponent : undefined;
}

export function asScaling(term: Term): Scaling | undefined {
  if (!isApply(term) || term.sample.def !== arith.MulF) return undefined;
  for (const [i, factor] of term.operands.entries()) {
    const exponent = exponentOf(factor);
    if (exponent) return { scaled: term.operands[1 - i], exponent };
  }
  return undefined;
}

const powerOf = (exponent: number): string => `0x1p${exponent}f`;

/** `x` times two to the `exponent`. */
export function spellScaling(x: string, exponent: number): string {
  return exponent > 0
    ? `scaledUp(${x}, ${[exponent, exponent + SMALLEST].map(powerOf).join(", ")})`
    : `scaledDown(${x}, ${[exponent, exponent - SMALLEST, SMALLEST_NORMAL - exponent].map(powerOf).join(", ")})`;
}
