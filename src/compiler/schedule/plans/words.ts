import { range } from "../../../dialects/kit.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { Substitution } from "../../../terms/substitution.ts";
import { isReduced, quotientsIn, staticSize, type Term, type Variable } from "../../../terms/term.ts";
import { combiningOf } from "./combining.ts";

// A word of packed weights serves several steps. Those are written out, so that it is loaded once and shifted by constants.

const MAX_WORD_STEPS = 8;

/** How many steps of `loop` share each word that `terms` read. It is 1 unless the loop takes whole words. */
export function wordStepsOf(terms: readonly Term[], loop: Variable | undefined): number {
  const quotient = quotientsIn(terms).find(({ operands }) => operands[0] === loop);
  const steps = (quotient && staticSize(quotient.operands[1])) ?? 1;
  return loop && steps <= MAX_WORD_STEPS && (staticSize(loop.size) ?? Number.NaN) % steps === 0 ? steps : 1;
}

/** A loop over the words of `loop`, and the position of each step of one. */
export function byWords(algebra: Algebra, loop: Variable, wordSteps: number): { words: Variable; positions: Term[] } {
  const words = algebra.loop(algebra.div(loop.size, wordSteps));
  return { words, positions: range(wordSteps).map((step) => algebra.add(algebra.mul(words, wordSteps), step)) };
}

/** `sums`, with each of their reductions taking a word at a time. Those that shared a loop still do. */
export function wordByWord(algebra: Algebra, sums: readonly Term[]): Term[] {
  const splits = new Map<Variable, ReturnType<typeof byWords>>();
  const unrolled = (term: Term): Term | undefined => {
    if (!isReduced(term)) return undefined;
    const { loops, accumulators, steps } = term.reduction;
    const inner = loops[loops.length - 1];
    const wordSteps = steps[0].reduces ? 1 : wordStepsOf(steps, inner);
    const combining = wordSteps > 1 && combiningOf(algebra, term.reduction);
    if (!combining) return undefined;
    const split = splits.get(inner) ?? byWords(algebra, inner, wordSteps);
    splits.set(inner, split);
    // A word's steps do not wait for the total, so that few vectors keep the processor busy.
    const word = split.positions
      .map((position) => algebra.substitute(combining.element, [[inner, position]]))
      .reduce((a, b) => combining.combine(a, b));
    const step = combining.combine(accumulators[0], word);
    return algebra.reduced({ ...term.reduction, loops: loops.with(-1, split.words), steps: [step] });
  };
  return sums.map(new Substitution(algebra, [], unrolled).of);
}
