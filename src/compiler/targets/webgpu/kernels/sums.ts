import { elementBytes, range } from "../../../../dialects/kit.ts";
import type { Algebra } from "../../../../terms/algebra.ts";
import { Substitution } from "../../../../terms/substitution.ts";
import { allLoadsIn, isReduced, type Reduced, staticSize, type Term, type Variable } from "../../../../terms/term.ts";
import { type Nest, substituted } from "../../../dispatch/nest.ts";
import { GENERAL_BLOCKING } from "../../../schedule/plans/blocked-sums.ts";
import { type Combining, combiningOf } from "../../../schedule/plans/combining.ts";
import { coalesced } from "../../../schedule/plans/loops.ts";
import { inOrderOrBlocks } from "../../../schedule/plans/reductions.ts";
import { countOf, type Kernel, type Lanes, type Replacements } from "./kernel.ts";

/** A reduction whose steps threads can share: they may be taken in any order, and every thread has as many. */
export interface Sum {
  readonly term: Reduced;
  readonly combining: Combining;
  readonly loops: readonly Variable[];
  readonly element: Term;
}

export function asSum(algebra: Algebra, term: Reduced): Sum | undefined {
  const { loops, guards } = term.reduction;
  const combining = combiningOf(algebra, term.reduction);
  const isFixed = loops.every(({ size }) => size.variables.size === 0 && !size.isData);
  return combining && isFixed && guards.length === 0
    ? { term, combining, loops, element: combining.element }
    : undefined;
}

/** `nest`, with the long sums that a single thread takes in blocks, so that they do not drift. */
export function withSumsInBlocks<N extends Pick<Nest, "buffer" | "address" | "value" | "guards">>(
  algebra: Algebra,
  nest: N,
): N {
  if (!nest.value.reduces) return nest;
  return substituted(algebra, nest, [], (term) => (isReduced(term) ? inOrderOrBlocks(algebra, term) : undefined));
}

/** `loops` with the last taking `width` steps at a time, and what to put for it at each of those. */
export interface Widened {
  readonly loops: readonly Variable[];
  readonly steps: readonly Replacements[];
}

/** The steps are the most, up to `widest`, that divide the last loop. A thread then loads its neighbours together. */
export function widened(algebra: Algebra, loops: readonly Variable[], widest: number): Widened {
  const last = loops.at(-1);
  const size = last && staticSize(last.size);
  let width = widest;
  while (size && size % width !== 0) width /= 2;
  if (!size || width === 1) return { loops, steps: [[]] };
  const outer = size === width ? undefined : algebra.loop(size / width);
  const steps = range(width).map((step): Replacements => [[last, algebra.add(algebra.mul(outer ?? 0, width), step)]]);
  return { loops: [...loops.slice(0, -1), ...(outer ? [outer] : [])], steps };
}

/** Four floats are 16 bytes, and so are 32 weights of four bits. */
const WIDTHS = { words: 4, packed: 32 };

/** The steps of `sum` as one thread takes them. */
export function stridesOf(algebra: Algebra, { loops, element }: Sum): Widened & { readonly element: Term } {
  const merged = coalesced(algebra, loops, [element]);
  const last = merged.loops[merged.loops.length - 1];
  const isPacked = allLoadsIn(merged.terms).some(
    ({ type, variables }) => elementBytes(type) < 4 && variables.has(last),
  );
  const isSmall = !element.reduces && element.depth < 32;
  const widest = !isSmall ? 1 : isPacked ? WIDTHS.packed : WIDTHS.words;
  return { ...widened(algebra, merged.loops, widest), element: merged.terms[0] };
}

/** The running totals of one thread. Those of a long sum of floats are kept in two levels, so that they do not drift. */
export class Totals {
  readonly names: readonly string[];
  private readonly earlier: readonly string[] | undefined;

  /** `trips` is how often `endTrip` will be reached. */
  constructor(
    private readonly kernel: Kernel,
    private readonly combining: Combining,
    count: number,
    trips: Term,
  ) {
    const declare = (): string[] => range(count).map(() => kernel.var(kernel.value(combining.identity)));
    const mayDrift = combining.kind === "add" && String(combining.identity.type) === "f32";
    this.names = declare();
    this.earlier = mayDrift && (staticSize(trips) ?? Infinity) > GENERAL_BLOCKING.plainSteps ? declare() : undefined;
  }

  add(position: number, element: Term): void {
    this.kernel.accumulate(this.combining, this.names[position], element);
  }

  endTrip(trip: string): void {
    const { kernel, names, earlier } = this;
    const [block] = GENERAL_BLOCKING.sizes;
    if (!earlier) return;
    const zero = kernel.value(this.combining.identity);
    kernel.block(`if (${trip}) % ${block}u == ${block - 1}u`, () =>
      kernel.line(...names.map((name, i) => `${earlier[i]} += ${name}; ${name} = ${zero};`)),
    );
  }

  /** Leaves the whole totals in `names`. */
  finish(): void {
    this.kernel.line(...(this.earlier ?? []).map((earlier, i) => `${this.names[i]} += ${earlier};`));
  }

  /** The result of a reduction that begins with `init`. */
  result(position: number, init: Term): Term {
    const { kernel, combining } = this;
    return kernel.named(init.type, kernel.combined(combining, kernel.value(init), kernel.let(this.names[position])));
  }
}

const ONE_THREAD: Lanes = { first: 1, end: 1 };

/**
 * The results of `sum` at each of `places`. They are taken in one loop, so that they share what they all read, and
 * `lanes` share out its steps.
 */
export function sumTogether(kernel: Kernel, sum: Sum, places: readonly Replacements[], lanes = ONE_THREAD): Term[] {
  const { algebra } = kernel;
  const { loops, steps, element } = stridesOf(algebra, sum);
  const count = lanes.end / lanes.first;
  const totals = new Totals(kernel, sum.combining, places.length, algebra.ceilDiv(countOf(algebra, loops), count));
  const inPlaces = places.map((place) => new Substitution(algebra, place));
  const elements = inPlaces.map(({ of }) => of(element));
  kernel.loop(`thread / ${lanes.first}u % ${count}u`, kernel.count(loops), count, (trip) => {
    kernel.bindAll(loops, trip);
    for (const step of steps) {
      const { of } = new Substitution(algebra, step);
      for (const [i, each] of elements.entries()) totals.add(i, of(each));
    }
    totals.endTrip(`${trip} / ${count}u`);
  });
  totals.finish();
  kernel.across(sum.combining, totals.names, lanes);
  return inPlaces.map(({ of }, i) => totals.result(i, of(sum.term.reduction.inits[0])));
}
