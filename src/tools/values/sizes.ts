import { range } from "../../ir/lists.ts";
import type { Random } from "./random.ts";

const FIRST_SIZES = [2, 3, 1, 4];
const SMALL_SIZES = [0, 1, 1, 2, 2, 3, 3, 4, 5, 7];

/**
 * Looks for dynamic sizes on which a program is defined. Until it has some, it changes the sizes that got furthest
 * through the program; afterwards it varies those that worked.
 */
export class SizeSearch {
  private readonly fitting: (readonly number[])[] = [];
  private best: { readonly sizes: readonly number[]; readonly progress: number } | undefined;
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
    if (fitting.length === 0) return random.chance(0.2) ? this.uniform(this.size()) : this.varied(best.sizes);
    const known = random.pick(fitting);
    if (random.chance(0.4)) return known;
    return random.chance(0.25) ? this.uniform(this.size()) : this.varied(known);
  }

  /** `progress` is how far the program got, and `Infinity` if it finished. */
  report(sizes: readonly number[], progress: number): void {
    if (progress === Infinity) this.fitting.push(sizes);
    if (!this.best || progress >= this.best.progress) this.best = { sizes, progress };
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
