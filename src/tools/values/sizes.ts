import { range } from "../../ir/lists.ts";
import type { Random } from "./random.ts";

const FIRST_SIZES = [2, 3, 1, 4];
const MAX_TRIED_HINTS = 8;
const SMALL_SIZES = [0, 1, 1, 2, 2, 3, 3, 4, 5, 7];

/**
 * Looks for dynamic sizes on which a program is defined. Until it has some, it changes the sizes that got furthest
 * through the program; afterwards it varies those that worked.
 */
export class SizeSearch {
  private readonly fitting: (readonly number[])[] = [];
  private best: { readonly sizes: readonly number[]; readonly progress: number } | undefined;
  private around: { readonly sizes: readonly number[]; readonly neighbours: Iterator<number[], undefined> } | undefined;
  private attempts = 0;

  constructor(
    private readonly random: Random,
    /** One for each dynamic size. Sizes of one family, such as the rows of arguments of one type, tend to be equal. */
    private readonly families: readonly string[],
    /** Sizes that the program mentions. */
    private readonly hints: readonly number[],
  ) {}

  get isSearching(): boolean {
    return this.families.length > 0 && this.fitting.length === 0;
  }

  next(): readonly number[] {
    const { random, families, fitting, best } = this;
    const attempt = this.attempts++;
    if (families.length === 0) return [];
    if (attempt < FIRST_SIZES.length || !best) return this.uniform(FIRST_SIZES[attempt % FIRST_SIZES.length]);
    if (fitting.length === 0) return this.climb(best.sizes);
    const known = random.pick(fitting);
    if (random.chance(0.4)) return known;
    return random.chance(0.25) ? this.uniform(this.size()) : this.varied(known);
  }

  /** `progress` is how far the program got, and `Infinity` if it finished. */
  report(sizes: readonly number[], progress: number): void {
    if (progress === Infinity) this.fitting.push(sizes);
    if (!this.best || progress > this.best.progress) this.best = { sizes, progress };
  }

  /** All the neighbours of one place are tried before moving on, since the first that gets further is often a dead end. */
  private climb(best: readonly number[]): readonly number[] {
    const neighbour = this.around?.neighbours.next().value;
    if (neighbour || this.around?.sizes === best) return neighbour ?? this.varied(this.varied(best));
    this.around = { sizes: best, neighbours: this.neighboursOf(best) };
    return this.climb(best);
  }

  /** One size, or one family, becomes the sum of two sizes, 1, or a size that the program mentions. */
  private *neighboursOf(sizes: readonly number[]): Generator<number[], undefined> {
    const { families, hints } = this;
    const distinct = [...new Set(sizes)];
    const sums = distinct.flatMap((a) => distinct.map((b) => a + b));
    const positions = range(sizes.length);
    const relatives = [...new Set(families)].map((family) => positions.filter((i) => families[i] === family));
    const groups = [...positions.map((i) => [i]), ...relatives.filter(({ length }) => length > 1)];
    for (const size of new Set([...sums, 1, ...hints.slice(0, MAX_TRIED_HINTS)]))
      for (const group of groups)
        if (group.some((i) => sizes[i] !== size)) yield sizes.map((old, i) => (group.includes(i) ? size : old));
  }

  private size(): number {
    const { random, hints } = this;
    return random.pick(hints.length > 0 && random.chance(0.4) ? hints : SMALL_SIZES);
  }

  private uniform(size: number): number[] {
    return this.families.map(() => size);
  }

  /** Changes one size, its family, or all that are equal to it. */
  private varied(sizes: readonly number[]): number[] {
    const { random, families } = this;
    const chosen = random.int(0, sizes.length - 1);
    const changes = random.pick([
      (i: number): boolean => i === chosen,
      (i: number): boolean => families[i] === families[chosen],
      (i: number): boolean => sizes[i] === sizes[chosen],
    ]);
    const size = random.chance(0.25) ? random.pick(sizes) + random.pick(sizes) : this.size();
    return range(sizes.length).map((i) => (changes(i) ? size : sizes[i]));
  }
}
