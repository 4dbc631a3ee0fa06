import type { Data, Scalar } from "../../ir/data.ts";
import { normalizer } from "../../ir/data.ts";
import { product, range } from "../../ir/lists.ts";
import { DYNAMIC, elementOf, indexType, isNumberType, type NumberType, RankedType, type Type } from "../../ir/types.ts";
import type { Feedback } from "./coverage.ts";
import { directionsFrom, Growth, landmarksOf } from "./growth.ts";
import type { Hints } from "./hints.ts";
import { Random } from "./random.ts";
import { numberOfBits, Scalars, type Style } from "./scalars.ts";
import { sizeCountOf, valueOfType } from "./shapes.ts";
import { SizeSearch } from "./sizes.ts";

const STYLES: readonly Style[] = [
  "small",
  "corners",
  "tame",
  "mixed",
  "small",
  "wide",
  "mixed",
  "corners",
  "positive",
  "sparse",
];
/** Among many numbers there would always be a NaN or a zero, which hides all the others. */
const STYLES_FOR_MANY: readonly Style[] = ["small", "spread", "whole", "small", "spread", "sparse", "positive"];
const MANY_NUMBERS = 32;
/** Where a style leads to undefined behaviour, as an index or a divisor may, these are tried next. */
const CAREFUL_STYLES: readonly Style[] = ["positive", "tame"];
/** The first inputs are small, and so are the counterexamples that they give. */
const PLAIN_INPUTS = 12;
const MAX_HINTED_SIZE = 64;
const MAX_GAP_IN_SIZES = 1n << 16n;
/** An input may have this many times the elements of the smallest, or of the largest volume. */
const ROOM = 8;
const MAX_PASSED_OVER = 200;
const MAX_KEPT_NUMBERS = 1 << 16;

export interface InputOptions {
  readonly seed: number;
  /** A signature with at most this many bits gets every input. */
  readonly exhaustiveBits: number;
  /** About how many inputs will be asked for. */
  readonly samples: number;
  /** The most that the extents of one input may multiply to. */
  readonly maxVolume: number;
  readonly hasModerateFloats: boolean;
  /** Whether the program is defined on `args`. Nothing if there is no more time for such questions. */
  isDefinedOn(args: readonly Data[]): boolean | undefined;
}

/** An input, in the form in which it can be changed a little. */
interface Recipe {
  readonly sizes: readonly number[];
  readonly style: Style;
  /** In the order in which they are asked for. Those that are missing are drawn. */
  readonly numbers: (Scalar | undefined)[];
  readonly gap?: bigint;
}

/** The bits that a value of `type` holds, if their number is fixed. */
function bitsOf(type: Type): number {
  const element = elementOf(type);
  if (!isNumberType(element) || sizeCountOf(type) > 0) return Infinity;
  return element.width * (type instanceof RankedType ? type.elementCount : 1);
}

/**
 * Seeded arguments for a function: every input if there are few. Otherwise corners first, then sizes around the
 * programs' steps, random inputs, and small changes to the inputs that reached something new.
 */
export class InputGenerator {
  /** How many inputs there are, if it gives them all. */
  readonly exhaustiveCount: number | undefined;
  private readonly random: Random;
  private readonly scalars: Scalars;
  private readonly search: SizeSearch;
  private readonly cornerCount: number;
  private readonly landmarks: readonly number[];
  private readonly staticCount: number;
  private growth: Growth | undefined;
  private readonly promising: Recipe[] = [];
  private last: Recipe | undefined;
  private retries: Recipe[] = [];
  private count = 0;

  constructor(
    private readonly types: readonly Type[],
    private readonly hints: Hints,
    private readonly options: InputOptions,
  ) {
    const families = types.flatMap((type) => range(sizeCountOf(type)).map((i) => `${type.id} ${i}`));
    const smallSteps = hints.steps.filter((step) => step <= MAX_HINTED_SIZE);
    this.random = new Random(options.seed);
    this.scalars = new Scalars(this.random, hints.constants, options.hasModerateFloats);
    this.search = new SizeSearch(this.random, families, [...smallSteps, ...smallSteps.map((step) => step + 1)]);
    this.landmarks = landmarksOf(hints.steps);
    this.staticCount = Math.max(0, ...types.map((type) => (type instanceof RankedType ? type.elementCount : 1)));
    const bits = types.reduce((sum, type) => sum + bitsOf(type), 0);
    this.exhaustiveCount = bits <= options.exhaustiveBits ? 2 ** bits : undefined;
    const corners = types.every(isNumberType) && product(types.map((type) => this.scalars.cornersOf(type).length));
    this.cornerCount = corners && corners <= options.samples / 2 ? corners : 0;
  }

  /** Throws `NoSemantics` if there can be none. */
  next(): Data[] {
    const index = this.count++;
    if (this.exhaustiveCount || index < this.cornerCount) return this.combination(index);
    this.last = this.retries.pop() ?? this.affordableRecipeAt(index);
    return this.make(this.last);
  }

  /** How far the function got on the last input, which is `Infinity` if it finished, and what that reached. */
  report(progress: number, feedback?: Feedback): void {
    const { last } = this;
    if (!last) return;
    this.search.report(last.sizes, progress);
    if (progress < Infinity) return;
    this.retries = [];
    if (feedback?.isNew && last.numbers.length <= MAX_KEPT_NUMBERS) this.promising.push({ ...last, gap: feedback.gap });
    if (!this.growth && last.sizes.length > 0) this.growth = this.growthFrom(last);
  }

  /** The digits of `index`, in a mixed base, choose among all numbers or among the corners. */
  private combination(index: number): Data[] {
    let digits = index;
    const digit = (base: number): number => {
      const lowest = digits % base;
      digits = Math.floor(digits / base);
      return lowest;
    };
    const number = (type: NumberType): Scalar => {
      if (this.exhaustiveCount) return numberOfBits(type, BigInt(digit(2 ** type.width)));
      const corners = this.scalars.cornersOf(type);
      return corners[digit(corners.length)];
    };
    return this.types.map((type) => valueOfType(type, { number, size: () => 0, padding: () => this.random.int(0, 2) }));
  }

  private growthFrom({ sizes: base, style, numbers }: Recipe): Growth {
    // One number for all, so that only the sizes decide. It is one that the program took.
    const usual = style === "tame" && !numbers.includes(1n) ? 0 : 1;
    const fitsWith = (value: number, sizes: readonly number[]): boolean | undefined => {
      const pending = [...sizes];
      const number = (type: NumberType): Scalar => normalizer(type)("format" in type ? 1 : BigInt(value));
      const supply = { number, size: (): number => pending.shift() ?? 0, padding: (): number => 0 };
      return this.options.isDefinedOn(this.types.map((type) => valueOfType(type, supply)));
    };
    const value = fitsWith(usual, base) ? usual : 1 - usual;
    const directions = directionsFrom(base, (sizes) => fitsWith(value, sizes));
    return new Growth(this.random, base, directions, this.hints.steps, this.options.samples * 0.6);
  }

  private elementCountAt(sizes: readonly number[]): number {
    const pending = [...sizes];
    const countOf = (type: Type): number => {
      const dynamic = product(pending.splice(0, sizeCountOf(type)));
      return dynamic * (type instanceof RankedType ? product(type.shape.filter((size) => size !== DYNAMIC)) : 1);
    };
    return this.types.reduce((sum, type) => sum + countOf(type), 0);
  }

  /** Sizes multiply, with each other and with the static ones, so some are passed over. */
  private affordableRecipeAt(index: number): Recipe {
    const small = this.types.flatMap((type) => range(sizeCountOf(type)).map(() => 2));
    const most = ROOM * Math.max(this.options.maxVolume, this.elementCountAt(small));
    for (let attempt = 0; attempt < MAX_PASSED_OVER; attempt++) {
      const recipe = this.recipeAt(index);
      if (this.elementCountAt(recipe.sizes) <= most) return recipe;
    }
    this.retries = [];
    return { sizes: small, style: "tame", numbers: [] };
  }

  private recipeAt(index: number): Recipe {
    const { random, search, growth, promising, options } = this;
    this.retries = [];
    if (search.isSearching)
      return { sizes: search.next(), style: CAREFUL_STYLES[Number(index % 4 !== 3)], numbers: [] };
    const isPlain = index < Math.min(PLAIN_INPUTS, options.samples / 2);
    if (!isPlain && !growth?.hasPending && promising.length > 0 && random.chance(0.3))
      return this.changed(
        promising[Math.max(random.int(0, promising.length - 1), random.int(0, promising.length - 1))],
      );
    const grows = !isPlain && growth && growth.directions.length > 0 && (growth.hasPending || random.chance(0.5));
    const sizes = grows ? growth.next(options.maxVolume ** Math.sqrt(random.fraction())) : search.next();
    const hasMany = grows || this.staticCount > MANY_NUMBERS;
    const styles = hasMany && (growth?.hasPending || index % 4 !== 3) ? STYLES_FOR_MANY : STYLES;
    if (hasMany) this.retries = CAREFUL_STYLES.map((style) => ({ sizes, style, numbers: [] })).reverse();
    return { sizes, style: styles[index % styles.length], numbers: [] };
  }

  /** With one size or number moved, by about the gap that is left to close. */
  private changed({ sizes, style, numbers, gap }: Recipe): Recipe {
    const { random, growth } = this;
    const distance =
      gap === undefined || random.chance(0.2) ? 1n : gap / BigInt(random.pick([1, 1, 1, 2, 3, 4, 8])) || 1n;
    const shift = random.chance(0.5) ? distance : -distance;
    if (growth && growth.directions.length > 0 && distance < MAX_GAP_IN_SIZES && random.chance(0.5))
      return { sizes: growth.moved(sizes, random.pick(growth.directions), Number(shift)), style, numbers: [] };
    if (numbers.length === 0) return { sizes, style, numbers: [] };
    const at = random.int(0, numbers.length - 1);
    const old = numbers[at];
    const number = typeof old === "bigint" && gap !== undefined ? old + shift : undefined;
    return { sizes, style: "mixed", numbers: numbers.with(at, number) };
  }

  /** An index that is an argument is likely to be an offset, a size or a trip count. */
  private drawIndex(sizes: readonly number[]): bigint {
    const { random } = this;
    const size = random.pick(sizes.length > 0 && random.chance(0.6) ? sizes : this.landmarks);
    return BigInt(random.pick([size, size, Math.max(size - 1, 0), random.int(0, size)]));
  }

  private make({ sizes, style, numbers }: Recipe): Data[] {
    const { random, scalars } = this;
    const pending = [...sizes];
    const size = (): number => pending.shift() ?? 0;
    const padding = (): number => (style === "tame" ? 0 : random.int(0, 2));
    let used = 0;
    scalars.beginInput();
    return this.types.map((argument) => {
      const isExtent = argument === indexType && style !== "tame" && this.count > PLAIN_INPUTS && random.chance(0.5);
      const number = (type: NumberType): Scalar => {
        const kept = numbers[used];
        if (kept !== undefined) numbers[used] = normalizer(type)(kept);
        else numbers[used] = isExtent ? this.drawIndex(sizes) : scalars.draw(type, style);
        return numbers[used++] as Scalar;
      };
      return valueOfType(argument, { number, size, padding });
    });
  }
}
