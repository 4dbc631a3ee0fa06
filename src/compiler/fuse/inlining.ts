import { dependsOn, everywhere, findTerms, isQuotient, isReduced, type Term, type Variable } from "../terms/term.ts";
import type { LazyTensor } from "./lazy-tensor.ts";

/** Computing this much again is cheaper than a round trip through memory. */
export const CHEAP = 4;

/** One dispatch being formed. It decides which of the tensors that it reads are computed inside it. */
export class Dispatch {
  private holds: "reduction" | "contraction" | undefined;

  /** `loops` are its parallel loops, outermost first. Scalar code has none. */
  constructor(
    private readonly loops: readonly Variable[],
    private readonly isScalarCode = false,
  ) {}

  /** Notes that the dispatch now computes `tensor`. */
  add({ definition, summary }: LazyTensor): void {
    if (definition && findTerms([definition.body], isReduced).length > 0 && this.holds !== "contraction")
      this.holds = summary.heavy;
  }

  /** Whether one element would be computed more than once, even after leaving every loop that it can. */
  private repeats(tensor: LazyTensor, indices: readonly Term[], reducing: readonly Variable[]): boolean {
    const used = [...this.loops, ...reducing].map((loop) => indices.some((index) => index.variables.has(loop)));
    const windowsOverlap = reducing.length > 0 && used.filter(Boolean).length > tensor.sizes.length;
    const slides = indices.some((index) => dependsOn(index, reducing) && dependsOn(index, this.loops));
    return (
      used.slice(0, Math.max(used.lastIndexOf(true), 0)).includes(false) ||
      windowsOverlap ||
      slides ||
      indices.some(({ isData }) => isData)
    );
  }

  /** Whether to compute `tensor` at `indices` here, inside the reduction loops `reducing`, instead of storing it. */
  inlines(tensor: LazyTensor, indices: readonly Term[], reducing: readonly Variable[]): boolean {
    const { cost, heavy, isView, isConstant } = tensor.summary;
    if (isView) return true;
    const isInReduction = indices.some((index) => dependsOn(index, reducing));
    const repeats = this.repeats(tensor, indices, reducing);
    // A contraction widens its quantized weights itself, so that they stay small in memory.
    if (!heavy) return !repeats || (isInReduction ? isConstant : cost <= CHEAP && !isConstant);

    const isUsed = (loop: Variable): boolean => indices.some((index) => index.variables.has(loop));
    if (repeats || isInReduction || this.isScalarCode || this.holds === "contraction") return false;
    if (heavy === "reduction") return this.loops.length === 0 || isUsed(this.loops[0]);
    return (
      !this.holds &&
      reducing.length === 0 &&
      this.loops.every(isUsed) &&
      findTerms(indices, isQuotient, everywhere).length === 0
    );
  }
}
