import { dependsOn, everywhere, findTerms, isQuotient, isReduced, type Term, type Variable } from "../../terms/term.ts";
import type { LazyTensor } from "./lazy-tensor.ts";

/** Computing this much again is cheaper than a round trip through memory. */
export const CHEAP = 4;

/** The loops around a computation, outermost first: the dispatch's parallel loops, and then those of reductions. */
export interface Place {
  readonly parallel: readonly Variable[];
  readonly reducing: readonly Variable[];
}

const isUsedBy =
  (indices: readonly Term[]) =>
  (loop: Variable): boolean =>
    indices.some((index) => index.variables.has(loop));

/** Where an element at `indices` gets computed: it leaves the innermost loops that it does not vary with. */
export function hoisted({ parallel, reducing }: Place, indices: readonly Term[]): Place {
  const depth = [...parallel, ...reducing].findLastIndex(isUsedBy(indices)) + 1;
  return { parallel: parallel.slice(0, depth), reducing: reducing.slice(0, Math.max(depth - parallel.length, 0)) };
}

/** Whether some element of `tensor` would be computed more than once. */
function repeats(tensor: LazyTensor, indices: readonly Term[], { parallel, reducing }: Place): boolean {
  const loops = [...parallel, ...reducing];
  const windowsOverlap =
    reducing.length > 0 &&
    (loops.length > tensor.sizes.length ||
      indices.some((index) => dependsOn(index, reducing) && dependsOn(index, parallel)));
  return !loops.every(isUsedBy(indices)) || windowsOverlap || indices.some(({ isData }) => isData);
}

/** One dispatch being formed. It decides which of the tensors that it reads are computed inside it. */
export class Dispatch {
  /** What each access that it has met came to. */
  readonly reads: Map<Term, Term> = new Map();
  readonly place: Place;
  private holds: "reduction" | "contraction" | undefined;

  /** Given no loops at all, it is the host's scalar code, which takes no reduction in. */
  constructor(private readonly loops?: readonly Variable[]) {
    this.place = { parallel: loops ?? [], reducing: [] };
  }

  /** Notes that the dispatch now computes `tensor`. */
  add({ definition, summary }: LazyTensor): void {
    if (definition && findTerms([definition.body], isReduced).length > 0 && this.holds !== "contraction")
      this.holds = summary.heavy;
  }

  /** Whether to compute `tensor` at `indices` in `place`, instead of storing it. */
  inlines(tensor: LazyTensor, indices: readonly Term[], place: Place): boolean {
    const { cost, heavy, isView, isConstant } = tensor.summary;
    if (isView) return true;
    const isInReduction = place.reducing.length > 0;
    const isRepeated = repeats(tensor, indices, place);
    // A contraction widens its quantized weights itself, so that they stay small in memory.
    if (!heavy) return !isRepeated || (isInReduction ? isConstant : cost <= CHEAP && !isConstant);
    if (isRepeated || isInReduction || !this.loops || this.holds === "contraction") return false;
    if (heavy === "reduction") return this.loops.length === 0 || place.parallel.length > 0;
    return (
      !this.holds &&
      place.parallel.length === this.loops.length &&
      findTerms(indices, isQuotient, everywhere).length === 0
    );
  }
}
