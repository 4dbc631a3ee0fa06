import {
  bf16,
  DYNAMIC,
  FloatType,
  f16,
  f32,
  f64,
  IntegerType,
  i1,
  i8,
  i16,
  i32,
  i64,
  indexType,
  isNumberType,
  MemRefType,
  type NumberType,
  normalizer,
  product,
  RankedType,
  type Scalar,
  ShapedData,
  ShapedType,
  TensorType,
  type Type,
  type TypeConstraint,
  UnrankedMemRefType,
  UnrankedTensorType,
  VectorType,
} from "../../dialects/kit.ts";
import { cornersOf, numberOfBits } from "../values/scalars.ts";
import type { Dice } from "./dice.ts";
import { giveUp } from "./draft.ts";
import type { Move } from "./writer.ts";

export type Container = "scalar" | "tensor" | "memref" | "vector" | "unranked";

/** What all programs of a run have in common. An item that is listed twice is twice as likely. */
export interface Profile {
  readonly dialects: readonly string[];
  readonly containers: readonly Container[];
  readonly elements: readonly NumberType[];
  readonly sizes: readonly number[];
  /** Limits on the elements of one value, of which each program takes one. */
  readonly elementLimits: readonly number[];
  /** How many ops the interpreter may run for one program. */
  readonly maxSteps: number;
  /** The chances that a number is extreme, of which each program takes one. */
  readonly cornerRates: readonly number[];
  readonly poisonRate: number;
  /** The chances that a float tensor has one infinity or NaN among its numbers, of which each program takes one. */
  readonly nonFiniteRates: readonly number[];
  readonly specialties: readonly Specialty[];
}

/** A kind of program that chance alone would not write, or that is too slow to write often. */
export interface Specialty {
  /** How many of all programs are of this kind. */
  readonly share: number;
  readonly changes: Partial<Profile>;
  /** The first move of each. */
  readonly opening: Move;
}

export const weighted = (weights: Record<string, number>): string[] =>
  Object.entries(weights).flatMap(([name, weight]) => Array<string>(weight).fill(name));

export const i4 = IntegerType.get(4);

/** Small programs of every kind, for rewrites. */
export const REWRITE_PROFILE: Profile = {
  dialects: weighted({
    arith: 3,
    tensor: 4,
    vector: 4,
    linalg: 3,
    memref: 3,
    shape: 2,
    scf: 2,
    affine: 2,
    index: 1,
    math: 1,
    bufferization: 1,
    cf: 1,
    func: 1,
    ub: 1,
  }),
  containers: ["scalar", "scalar", "tensor", "tensor", "tensor", "memref", "memref", "vector", "vector", "unranked"],
  elements: [i1, i1, i4, i8, i8, i16, i32, i32, i64, i64, indexType, indexType, f16, bf16, f32, f32, f32, f64],
  sizes: [0, 1, 1, 1, 2, 2, 2, 3, 4, 4, 6],
  elementLimits: [96],
  maxSteps: 20_000,
  cornerRates: [0.05, 0.3, 0.7],
  poisonRate: 0.04,
  nonFiniteRates: [0],
  specialties: [],
};

const NON_FINITE = [Infinity, Infinity, -Infinity, Number.NaN];
const RANKS = [0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4];

/** The few types and sizes that one program prefers, so that its ops fit together. */
export class Palette {
  private readonly containers: readonly Container[];
  private readonly elements: readonly NumberType[];
  private readonly sizes: readonly number[];
  private readonly cornerRate: number;
  private readonly nonFiniteRate: number;
  /** How often a size, offset or position is left to run time. */
  readonly dynamicRate: number;
  readonly maxElements: number;

  constructor(
    private readonly random: Dice,
    readonly profile: Profile,
  ) {
    this.containers = random.several(1, 2, () => random.pick(profile.containers));
    this.elements = random.several(1, 3, () => random.pick(profile.elements));
    this.sizes = random.several(2, 4, () => random.pick(profile.sizes));
    this.maxElements = random.pick(profile.elementLimits);
    this.cornerRate = random.pick(profile.cornerRates);
    this.nonFiniteRate = random.pick(profile.nonFiniteRates);
    this.dynamicRate = random.pick([0, 0.15, 0.4, 0.9]);
  }

  allows(container: Container): boolean {
    return this.profile.containers.includes(container);
  }

  admits(type: Type): boolean {
    if (!(type instanceof ShapedType)) return true;
    if (!isNumberType(type.element)) return false;
    if (!(type instanceof RankedType)) return this.allows("unranked");
    return this.allows(type instanceof TensorType ? "tensor" : type instanceof VectorType ? "vector" : "memref");
  }

  element(): NumberType {
    return this.random.pick(this.elements);
  }

  /** An element type from beyond the program's own few. */
  anyElement(): NumberType {
    return this.random.pick(this.random.chance(0.5) ? this.elements : this.profile.elements);
  }

  size(): number {
    return this.random.pick(this.sizes);
  }

  /** Sizes whose product is within the limit. */
  shape(rank: number = this.random.pick(RANKS), limit: number = this.maxElements): number[] {
    const shape = this.random.several(rank, rank, () => this.size());
    while (product(shape.map((size) => size || 1)) > limit) {
      const dim = this.random.below(rank);
      shape[dim] = Math.ceil(shape[dim] / 2);
    }
    return shape;
  }

  /** `shape` with some sizes left to run time. */
  blurred(shape: readonly number[]): number[] {
    return shape.map((size) => (this.random.chance(this.dynamicRate) ? DYNAMIC : size));
  }

  vector(shape: readonly number[], element: Type): VectorType {
    if (!isNumberType(element)) giveUp();
    return VectorType.get(
      shape.map((size) => size || 1),
      element,
    );
  }

  ranked(container: "tensor" | "memref", shape: readonly number[], element: Type): RankedType {
    return (container === "tensor" ? TensorType : MemRefType).get(this.blurred(shape), element);
  }

  /** A type of `element`s whose values can have `shape`, unless it is a scalar. */
  around(element: Type, shape: readonly number[], container = this.random.pick(this.profile.containers)): Type {
    if (container === "scalar") return element;
    if (container === "vector") return this.vector(shape, element);
    if (container !== "unranked") return this.ranked(container, shape, element);
    return (this.random.chance(0.6) ? UnrankedTensorType : UnrankedMemRefType).get(element);
  }

  /** A type that passes `constraint`, if some tries find one. */
  type<T extends Type>(constraint: TypeConstraint<T>): T | undefined {
    if (constraint.only) return constraint.only;
    for (let tries = 0; tries < 40; tries++) {
      const element = tries < 6 ? this.element() : this.anyElement();
      const container = this.random.pick(tries < 3 ? this.containers : this.profile.containers);
      const type = this.around(element, container === "scalar" ? [] : this.shape(), container);
      if (constraint.test(type)) return type;
    }
    return undefined;
  }

  /** Mostly small, and exact in every float type, so that sums hardly depend on their order. */
  number(type: NumberType): Scalar {
    const { random } = this;
    if (!random.chance(this.cornerRate))
      return normalizer(type)(type instanceof FloatType ? random.between(-8, 12) / 4 : BigInt(random.between(-3, 8)));
    return random.chance(0.8) ? random.pick(cornersOf(type)) : numberOfBits(type, random.bits(type.width));
  }

  /** Numbers for a value of `shape`. Many extreme ones would turn every sum into NaN, so a lone one tells more. */
  numbers(type: NumberType, shape: readonly number[]): ShapedData {
    const { random } = this;
    if (random.chance(0.2)) return ShapedData.filled(shape, this.number(type));
    const hasNonFinite = type instanceof FloatType && random.chance(this.nonFiniteRate);
    const nonFiniteAt = hasNonFinite ? random.below(product(shape)) : undefined;
    return ShapedData.generate(shape, (_, at) => (at === nonFiniteAt ? random.pick(NON_FINITE) : this.number(type)));
  }
}
