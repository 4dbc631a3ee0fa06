import { uniformBigInt } from "pure-rand/distribution/uniformBigInt";
import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";

/** Seeded choices. */
export class Random {
  private readonly source: ReturnType<typeof xoroshiro128plus>;

  constructor(seed: number) {
    this.source = xoroshiro128plus(seed);
    // Neighbouring seeds begin alike.
    this.source.jump();
  }

  /** Both ends are included. */
  int(low: number, high: number): number {
    return uniformInt(this.source, low, high);
  }

  bits(width: number): bigint {
    return uniformBigInt(this.source, 0n, (1n << BigInt(width)) - 1n);
  }

  /** At least 0, and below 1. */
  fraction(): number {
    return uniformFloat64(this.source);
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.int(0, items.length - 1)];
  }
}
