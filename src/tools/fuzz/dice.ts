import { range } from "../../ir/lists.ts";
import { Random } from "../values/random.ts";

/** Keeps the programs of nearby seeds apart. */
const SEED_SPACING = 0x9e3779b9;

/** The choices that writing a program takes. */
export class Dice extends Random {
  static forProgram(seed: number, number: number): Dice {
    return new Dice((Math.imul(seed, SEED_SPACING) + number) | 0);
  }

  /** 0 if `limit` is. */
  below(limit: number): number {
    return Math.floor(this.fraction() * limit);
  }

  between(least: number, most: number): number {
    return least + this.below(most - least + 1);
  }

  override pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  /** From `least` to `most` things. */
  several<T>(least: number, most: number, make: (position: number) => T): T[] {
    return range(this.between(least, most)).map(make);
  }

  subset<T>(items: readonly T[], probability = 0.5): T[] {
    return items.filter(() => this.chance(probability));
  }

  shuffled<T>(items: readonly T[]): T[] {
    const rest = [...items];
    return items.map(() => rest.splice(this.below(rest.length), 1)[0]);
  }
}
