import { normalizer, type Scalar } from "../../ir/data.ts";
import { decodeFloat } from "../../ir/float-formats.ts";
import { FloatType, type NumberType } from "../../ir/types.ts";
import type { Random } from "./random.ts";

/**
 * How the numbers of one input are drawn. "tame" suits programs that use them as indices, masks or trip counts;
 * "mixed" draws each number in another style, or near one of the program's own constants. "whole" floats add up exactly,
 * "spread" numbers differ enough for a maximum to tell, and of "sparse" ones nearly all are the same.
 */
export type Style = "tame" | "small" | "corners" | "wide" | "mixed" | "positive" | "whole" | "spread" | "sparse";

const SPARSE_CHANCES = [0.002, 0.02, 0.1];

/** The exponent up to which a few products of floats stay far from overflow and underflow. */
const moderateExponent = ({ format }: FloatType): number => Math.min(format.bias >> 2, 16);

function floatCorners({ format }: FloatType): number[] {
  const largest = (2 - 2 ** -Math.min(format.fractionBits, 52)) * 2 ** Math.min(format.bias, 1023);
  const smallest = decodeFloat(format, 1n);
  return [0, 1, -1, -0, Number.NaN, Infinity, -Infinity, 0.5, -2.5, largest, -largest, smallest];
}

function integerCorners(width: number): bigint[] {
  const half = 1n << BigInt(width - 1);
  return [
    0n,
    1n,
    -1n,
    2n,
    -half,
    half - 1n,
    1n - half,
    -2n,
    BigInt(width),
    BigInt(width - 1),
    1n << BigInt(width >> 1),
  ];
}

/** Unlike a `Set`, tells 0 from -0. */
const distinct = (values: readonly Scalar[]): Scalar[] =>
  values.filter((value, i) => values.findIndex((other) => Object.is(other, value)) === i);

/** The values of `type` at which identities tend to fail, the plainest first. */
export function cornersOf(type: NumberType): Scalar[] {
  return distinct((type instanceof FloatType ? floatCorners(type) : integerCorners(type.width)).map(normalizer(type)));
}

export function numberOfBits(type: NumberType, bits: bigint): Scalar {
  return type instanceof FloatType ? decodeFloat(type.format, bits) : normalizer(type)(bits);
}

/** Draws numbers for one program. */
export class Scalars {
  private readonly corners = new Map<NumberType, Scalar[]>();
  /** What the numbers of one input have in common. */
  private scale = 0;
  private background = 0;
  private rarity = SPARSE_CHANCES[1];

  constructor(
    private readonly random: Random,
    /** The numbers that the program mentions. */
    private readonly constants: readonly (bigint | number)[],
    /** Keeps floats away from the ends of their range, where any change of order may overflow. */
    private readonly hasModerateFloats: boolean,
  ) {}

  beginInput(): void {
    this.scale = this.random.fraction();
    this.background = this.random.pick([0, 0, 1, -1]);
    this.rarity = this.random.pick(SPARSE_CHANCES);
  }

  cornersOf(type: NumberType): readonly Scalar[] {
    const isExtreme = (value: Scalar): boolean =>
      typeof value === "number" && Number.isFinite(value) && value !== 0 && Math.abs(Math.log2(Math.abs(value))) > 2;
    const corners =
      this.corners.get(type) ?? cornersOf(type).filter((value) => !(this.hasModerateFloats && isExtreme(value)));
    this.corners.set(type, corners);
    return corners;
  }

  draw(type: NumberType, style: Style): Scalar {
    const { random } = this;
    const isFloat = type instanceof FloatType;
    const fit = normalizer(type);
    switch (isFloat && this.hasModerateFloats && style === "wide" ? "spread" : style) {
      case "tame":
        return fit(isFloat ? random.int(-64, 64) / 64 : BigInt(random.int(0, 1)));
      case "small":
        return fit(isFloat ? random.fraction() * 16 - 8 : BigInt(random.int(random.chance(0.25) ? -9 : 0, 9)));
      case "positive":
        return fit(isFloat ? random.int(1, 256) / 64 : BigInt(random.int(1, 9)));
      case "whole":
        return fit(isFloat ? random.int(-1, 1) : BigInt(random.int(-100, 100)));
      case "spread":
        return isFloat
          ? fit((random.fraction() * 2 - 1) * 2 ** ((this.scale * 1.5 - 0.5) * moderateExponent(type)))
          : fit(BigInt.asIntN(Math.ceil(type.width * (0.3 + 0.7 * this.scale)), random.bits(type.width)));
      case "sparse":
        if (random.chance(this.rarity)) return this.draw(type, random.pick(["small", "mixed"]));
        return fit(isFloat ? this.background : BigInt(this.background));
      case "corners":
        return random.pick(this.cornersOf(type));
      case "wide":
        return numberOfBits(type, random.bits(type.width));
      case "mixed":
        return this.constants.length > 0 && random.chance(0.4)
          ? fit(this.nearConstant(isFloat))
          : this.draw(type, random.pick(["tame", "small", "small", "corners", "wide"]));
    }
  }

  private nearConstant(isFloat: boolean): bigint | number {
    const { random } = this;
    const constant = random.pick(this.constants);
    const sign = random.chance(0.2) ? -1 : 1;
    if (isFloat) {
      const near = sign * Number(constant) * random.pick([1, 1, 1 + 2 ** -6, 1 - 2 ** -6, 2]);
      return this.hasModerateFloats && Number.isFinite(near) && Math.abs(Math.log2(Math.abs(near))) > 32 ? sign : near;
    }
    return typeof constant === "bigint" ? BigInt(sign) * constant + BigInt(random.int(-1, 1)) : 0n;
  }
}
