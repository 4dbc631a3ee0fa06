import { type AffineOperator, floorDivide, greatestCommonDivisor } from "../../../dialects/kit.ts";

/** An integer that is known by its identity alone, such as a `Value`, or `{}` for a fresh one. */
export type Unknown = object;
export type LinearLike = Linear | bigint | number;

const ids = new WeakMap<Unknown, number>();
let nextId = 0;

function idOf(unknown: Unknown): number {
  const id = ids.get(unknown) ?? nextId++;
  ids.set(unknown, id);
  return id;
}

/** A constant plus multiples of unknowns. It never changes, and its arithmetic is exact. */
export class Linear {
  private knownKey: string | undefined;

  private constructor(
    /** No coefficient is zero. */
    readonly terms: ReadonlyMap<Unknown, bigint>,
    readonly constant: bigint,
  ) {}

  static of(unknown: Unknown): Linear {
    return new Linear(new Map([[unknown, 1n]]), 0n);
  }

  static from(value: LinearLike): Linear {
    return value instanceof Linear ? value : new Linear(new Map(), BigInt(value));
  }

  /** Its value, if it has no unknowns. */
  get value(): bigint | undefined {
    return this.terms.size === 0 ? this.constant : undefined;
  }

  /** The same for two sums that differ by a constant. */
  get key(): string {
    this.knownKey ??= Array.from(this.terms, ([unknown, factor]) => `${idOf(unknown)}*${factor}`)
      .sort()
      .join();
    return this.knownKey;
  }

  /** The greatest common divisor of the coefficients. */
  get commonFactor(): bigint {
    let common = 0n;
    for (const factor of this.terms.values()) common = greatestCommonDivisor(common, factor);
    return common;
  }

  equals(other: Linear): boolean {
    return this.constant === other.constant && this.key === other.key;
  }

  coefficient(unknown: Unknown): bigint {
    return this.terms.get(unknown) ?? 0n;
  }

  /** this + other * factor */
  plus(other: LinearLike, factor = 1n): Linear {
    if (!(other instanceof Linear)) return new Linear(this.terms, this.constant + BigInt(other) * factor);
    const terms = new Map(this.terms);
    for (const [unknown, coefficient] of other.terms) {
      const total = this.coefficient(unknown) + coefficient * factor;
      if (total === 0n) terms.delete(unknown);
      else terms.set(unknown, total);
    }
    return new Linear(terms, this.constant + other.constant * factor);
  }

  minus(other: LinearLike): Linear {
    return this.plus(other, -1n);
  }

  times(other: LinearLike): Linear {
    const factor = Linear.from(other);
    if (factor.value !== undefined) return factor.value === 1n ? this : Linear.from(0).plus(this, factor.value);
    return this.value === undefined ? Compound.get("*", this, factor) : factor.times(this.value);
  }

  floorDiv(other: LinearLike): Linear {
    const divisor = Linear.from(other);
    if (divisor.value === undefined || divisor.value <= 0n) return Compound.get("floordiv", this, divisor);
    const common = greatestCommonDivisor(this.commonFactor, divisor.value);
    const terms = new Map(Array.from(this.terms, ([unknown, factor]) => [unknown, factor / common]));
    const reduced = new Linear(terms, floorDivide(this.constant, common));
    return common === divisor.value ? reduced : Compound.get("floordiv", reduced, Linear.from(divisor.value / common));
  }

  ceilDiv(other: LinearLike): Linear {
    const divisor = Linear.from(other);
    if (divisor.value === undefined || divisor.value <= 0n) return Compound.get("ceildiv", this, divisor);
    return this.plus(divisor.value - 1n).floorDiv(divisor);
  }

  mod(other: LinearLike): Linear {
    const modulus = Linear.from(other);
    if (modulus.value === undefined || modulus.value <= 0n) return Compound.get("mod", this, modulus);
    return this.plus(this.floorDiv(modulus), -modulus.value);
  }

  apply(operator: AffineOperator, other: Linear): Linear {
    if (operator === "+") return this.plus(other);
    if (operator === "*") return this.times(other);
    if (operator === "mod") return this.mod(other);
    return operator === "floordiv" ? this.floorDiv(other) : this.ceilDiv(other);
  }

  /** Without the term of `unknown`. */
  without(unknown: Unknown): Linear {
    return this.plus(Linear.of(unknown), -this.coefficient(unknown));
  }

  /** Whether a plain unknown, here or within a compound one, passes `test`. */
  some(test: (unknown: Unknown) => boolean): boolean {
    for (const unknown of this.terms.keys())
      if (unknown instanceof Compound ? unknown.some(test) : test(unknown)) return true;
    return false;
  }

  /** Replaces each plain unknown for which `replace` gives something, also within compound ones. */
  substitute(replace: (unknown: Unknown) => Linear | undefined): Linear {
    let sum = Linear.from(this.constant);
    for (const [unknown, factor] of this.terms) {
      const term =
        unknown instanceof Compound
          ? unknown.lhs.substitute(replace).apply(unknown.operator, unknown.rhs.substitute(replace))
          : replace(unknown);
      sum = sum.plus(term ?? Linear.of(unknown), factor);
    }
    return sum;
  }
}

/** An unknown that is a quotient, remainder or product of others. Equal ones are the same object. */
export class Compound {
  /** By the oldest unknown in them, so that they are collected with it. */
  private static readonly pools = new WeakMap<Unknown, Map<string, Compound>>();

  static get(operator: AffineOperator, lhs: Linear, rhs: Linear): Linear {
    const [owner = Compound] = [...lhs.terms.keys(), ...rhs.terms.keys()].sort((a, b) => idOf(a) - idOf(b));
    const pool = Compound.pools.get(owner) ?? new Map<string, Compound>();
    const key = `${lhs.key}+${lhs.constant} ${operator} ${rhs.key}+${rhs.constant}`;
    const compound = pool.get(key) ?? new Compound(operator, lhs, rhs);
    Compound.pools.set(owner, pool.set(key, compound));
    return Linear.of(compound);
  }

  private constructor(
    readonly operator: AffineOperator,
    readonly lhs: Linear,
    readonly rhs: Linear,
  ) {}

  some(test: (unknown: Unknown) => boolean): boolean {
    return this.lhs.some(test) || this.rhs.some(test);
  }

  /** Sums that are never negative. They define a quotient by a constant, and say little or nothing of the others. */
  get facts(): Linear[] {
    const divisor = this.rhs.value ?? 0n;
    if (this.operator === "mod") return [Linear.of(this)];
    if (this.operator !== "floordiv" || divisor <= 0n) return [];
    const remainder = this.lhs.plus(Linear.of(this), -divisor);
    return [remainder, Linear.from(divisor - 1n).minus(remainder)];
  }
}
