import { FloatAttr, IntegerAttr } from "../../ir/attributes.ts";
import type { Data, Scalar } from "../../ir/data.ts";
import { product, range } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { elementOf, isNumberType, type NumberType, RankedType, type Type } from "../../ir/types.ts";
import { Random } from "./random.ts";
import { numberOfBits, Scalars, type Style } from "./scalars.ts";
import { type Supply, sizeCountOf, valueOfType } from "./shapes.ts";
import { SizeSearch } from "./sizes.ts";

const STYLES: readonly Style[] = ["small", "corners", "tame", "mixed", "small", "wide", "mixed", "corners"];
const MAX_HINTED_SIZE = 64;

export interface InputOptions {
  readonly seed: number;
  /** A signature with at most this many bits gets every input. */
  readonly exhaustiveBits: number;
  /** How many of the first inputs may be combinations of corners. */
  readonly cornerInputs: number;
  readonly hasModerateFloats: boolean;
}

/** The numbers and static sizes in `fn`. */
function mentionedIn(fn: Operation): { constants: (bigint | number)[]; sizes: number[] } {
  const [constants, sizes] = [new Set<bigint | number>(), new Set<number>()];
  fn.walk((op) => {
    for (const attribute of op.properties)
      if (attribute instanceof IntegerAttr || attribute instanceof FloatAttr) constants.add(attribute.value);
    for (const { type } of [...op.operands, ...op.results])
      if (type instanceof RankedType) for (const size of type.shape) sizes.add(size);
  });
  for (const constant of constants) if (typeof constant === "bigint") sizes.add(Number(constant) + 1);
  return { constants: [...constants], sizes: [...sizes].filter((size) => size >= 0 && size <= MAX_HINTED_SIZE) };
}

/** The bits that a value of `type` holds, if their number is fixed. */
function bitsOf(type: Type): number {
  const element = elementOf(type);
  if (!isNumberType(element) || sizeCountOf(type) > 0) return Infinity;
  return element.width * (type instanceof RankedType ? type.elementCount : 1);
}

/** Seeded arguments for a function: every input if there are few; otherwise corners first, and then random ones. */
export class InputGenerator {
  /** How many inputs there are, if it gives them all. */
  readonly exhaustiveCount: number | undefined;
  private readonly random: Random;
  private readonly scalars: Scalars;
  private readonly search: SizeSearch;
  private readonly cornerCount: number;
  private sizes: readonly number[] = [];
  private count = 0;

  constructor(
    fn: Operation,
    private readonly types: readonly Type[],
    options: InputOptions,
  ) {
    const { constants, sizes } = mentionedIn(fn);
    const families = types.flatMap((type) => range(sizeCountOf(type)).map((i) => `${type.id} ${i}`));
    this.random = new Random(options.seed);
    this.scalars = new Scalars(this.random, constants, options.hasModerateFloats);
    this.search = new SizeSearch(this.random, families, sizes);
    const bits = types.reduce((sum, type) => sum + bitsOf(type), 0);
    this.exhaustiveCount = bits <= options.exhaustiveBits ? 2 ** bits : undefined;
    const corners = types.every(isNumberType) && product(types.map((type) => this.scalars.cornersOf(type).length));
    this.cornerCount = corners && corners <= options.cornerInputs ? corners : 0;
  }

  /** Throws `NoSemantics` if there can be none. */
  next(): Data[] {
    const { random, scalars, search } = this;
    const index = this.count++;
    const style = search.isSearching ? "tame" : STYLES[index % STYLES.length];
    // The digits of the index, in a mixed base, choose a combination.
    let digits = index;
    const digit = (base: number): number => {
      const lowest = digits % base;
      digits = Math.floor(digits / base);
      return lowest;
    };
    const number = (type: NumberType): Scalar => {
      if (this.exhaustiveCount) return numberOfBits(type, BigInt(digit(2 ** type.width)));
      if (index >= this.cornerCount) return scalars.draw(type, style);
      const corners = scalars.cornersOf(type);
      return corners[digit(corners.length)];
    };
    this.sizes = search.next();
    let used = 0;
    const supply: Supply = {
      number,
      size: () => this.sizes[used++],
      padding: () => (style === "tame" ? 0 : random.int(0, 2)),
    };
    return this.types.map((type) => valueOfType(type, supply));
  }

  /** How far the function got on the last input: `Infinity` if it finished. */
  report(progress: number): void {
    this.search.report(this.sizes, progress);
  }
}
