import type { Attribute } from "./attributes.ts";
import { FLOAT_FORMATS, type FloatFormat } from "./float-formats.ts";
import { Interned, idsOf, ListPool, Pool, type Speller } from "./interned.ts";
import { required } from "./lists.ts";
import { spellDialectSymbol } from "./spelling.ts";

/** Tell types apart with `instanceof`. */
export abstract class Type extends Interned {
  /** The list of just this type, which spares the parser from making one for each op. */
  readonly alone: readonly Type[] = [this];
  declare private readonly isType: true;
}

export type Signedness = "signless" | "signed" | "unsigned";
const SIGN_PREFIXES = { signless: "i", signed: "si", unsigned: "ui" };

export class IntegerType extends Type {
  static readonly MAX_WIDTH = 2 ** 24 - 1;
  private static readonly pool = new Pool<IntegerType>();

  static get(width: number, signedness: Signedness = "signless"): IntegerType {
    return IntegerType.pool.get(SIGN_PREFIXES[signedness] + width, () => new IntegerType(width, signedness));
  }

  private constructor(
    readonly width: number,
    readonly signedness: Signedness,
  ) {
    super();
  }

  spell(): string {
    return SIGN_PREFIXES[this.signedness] + this.width;
  }
}

export class IndexType extends Type {
  static readonly instance: IndexType = new IndexType();
  /** The width that constants and the interpreter use. */
  readonly width = 64;
  declare private readonly isIndex: true;

  spell(): string {
    return "index";
  }
}

export class FloatType extends Type {
  private static readonly byName = new Map(FLOAT_FORMATS.map((format) => [format.name, new FloatType(format)]));
  readonly width: number;

  static named(name: string): FloatType | undefined {
    return FloatType.byName.get(name);
  }

  private constructor(readonly format: FloatFormat) {
    super();
    this.width = format.width;
  }

  spell(): string {
    return this.format.name;
  }
}

export class NoneType extends Type {
  static readonly instance: NoneType = new NoneType();
  declare private readonly isNone: true;

  spell(): string {
    return "none";
  }
}

export class ComplexType extends Type {
  private static readonly pool = new Pool<ComplexType, Type>();

  static get(part: Type): ComplexType {
    return ComplexType.pool.get(part, () => new ComplexType(part));
  }

  private constructor(readonly part: Type) {
    super();
  }

  spell(part: Speller): string {
    return `complex<${part(this.part)}>`;
  }
}

export class TupleType extends Type {
  private static readonly pool = new ListPool<TupleType>();

  static get(members: readonly Type[]): TupleType {
    return TupleType.pool.get(idsOf(members), () => new TupleType([...members]));
  }

  private constructor(readonly members: readonly Type[]) {
    super();
  }

  spell(part: Speller): string {
    return `tuple<${this.members.map((member) => part(member)).join(", ")}>`;
  }
}

export class FunctionType extends Type {
  private static readonly pool = new ListPool<FunctionType>();

  static get(inputs: readonly Type[], results: readonly Type[]): FunctionType {
    return FunctionType.pool.get(
      [inputs.length, ...idsOf(inputs), ...idsOf(results)],
      () => new FunctionType([...inputs], [...results]),
    );
  }

  private constructor(
    readonly inputs: readonly Type[],
    readonly results: readonly Type[],
  ) {
    super();
  }

  spell(part: Speller): string {
    return `(${this.inputs.map((input) => part(input)).join(", ")}) -> ${spellResultTypes(this.results, part)}`;
  }
}

/** What follows an arrow. */
export function spellResultTypes(results: readonly Type[], part: Speller): string {
  const list = results.map((result) => part(result)).join(", ");
  return results.length === 1 && !(results[0] instanceof FunctionType) ? list : `(${list})`;
}

/** `!dialect.body`: a type of a dialect, known or not, that is fully described by its text. */
export class DialectType extends Type {
  private static readonly pool = new Pool<DialectType>();

  static get(dialect: string, body: string): DialectType {
    return DialectType.pool.get(`${dialect} ${body}`, () => new DialectType(dialect, body));
  }

  protected constructor(
    readonly dialect: string,
    readonly body: string,
  ) {
    super();
  }

  spell(): string {
    return `!${spellDialectSymbol(this.dialect, this.body)}`;
  }
}

/** A size, offset or stride that is known only at run time. It is MLIR's own marker, the lowest 64-bit integer. */
export const DYNAMIC: number = -(2 ** 63);

export function spellSize(size: number): string {
  return size === DYNAMIC ? "?" : String(size);
}

const spellShape = (shape: readonly number[]): string => shape.map((size) => `${spellSize(size)}x`).join("");

/** A tensor, memref or vector, ranked or not. */
export abstract class ShapedType extends Type {
  protected constructor(readonly element: Type) {
    super();
  }

  abstract withElement(element: Type): ShapedType;
}

export abstract class RankedType extends ShapedType {
  readonly rank: number;
  readonly isStatic: boolean;

  protected constructor(
    readonly shape: readonly number[],
    element: Type,
  ) {
    super(element);
    this.rank = shape.length;
    this.isStatic = !shape.includes(DYNAMIC);
  }

  /** `DYNAMIC` unless the shape is static. */
  get elementCount(): number {
    return this.isStatic ? this.shape.reduce((count, size) => count * size, 1) : DYNAMIC;
  }

  get dynamicCount(): number {
    return this.shape.filter((size) => size === DYNAMIC).length;
  }

  abstract withShape(shape: readonly number[]): RankedType;
  abstract override withElement(element: Type): RankedType;
}

export class TensorType extends RankedType {
  private static readonly pool = new ListPool<TensorType>();

  static get(shape: readonly number[], element: Type, encoding?: Attribute): TensorType {
    const key = [element.id, encoding?.id ?? -1, ...shape];
    return TensorType.pool.get(key, () => new TensorType([...shape], element, encoding));
  }

  private constructor(
    shape: readonly number[],
    element: Type,
    readonly encoding: Attribute | undefined,
  ) {
    super(shape, element);
  }

  withShape(shape: readonly number[]): TensorType {
    return TensorType.get(shape, this.element, this.encoding);
  }

  withElement(element: Type): TensorType {
    return TensorType.get(this.shape, element, this.encoding);
  }

  spell(part: Speller): string {
    return `tensor<${spellShape(this.shape)}${part(this.element)}${this.encoding ? `, ${part(this.encoding)}` : ""}>`;
  }
}

export class UnrankedTensorType extends ShapedType {
  private static readonly pool = new Pool<UnrankedTensorType, Type>();
  declare private readonly isUnrankedTensor: true;

  static get(element: Type): UnrankedTensorType {
    return UnrankedTensorType.pool.get(element, () => new UnrankedTensorType(element));
  }

  withElement(element: Type): UnrankedTensorType {
    return UnrankedTensorType.get(element);
  }

  spell(part: Speller): string {
    return `tensor<*x${part(this.element)}>`;
  }
}

export class VectorType extends RankedType {
  private static readonly pool = new Pool<VectorType>();
  readonly isScalable: boolean;

  /** `scalable` has a flag for each dimension; missing flags are false. */
  static get(shape: readonly number[], element: Type, scalable: readonly boolean[] = []): VectorType {
    const flags = shape.map((_, i) => scalable[i] === true);
    return VectorType.pool.get(`${shape} ${flags} ${element.id}`, () => new VectorType([...shape], element, flags));
  }

  private constructor(
    shape: readonly number[],
    element: Type,
    readonly scalable: readonly boolean[],
  ) {
    super(shape, element);
    this.isScalable = scalable.includes(true);
  }

  withShape(shape: readonly number[]): VectorType {
    return VectorType.get(shape, this.element, this.scalable);
  }

  withElement(element: Type): VectorType {
    return VectorType.get(this.shape, element, this.scalable);
  }

  spell(part: Speller): string {
    const sizes = this.shape.map((size, i) => (this.scalable[i] ? `[${size}]x` : `${size}x`));
    return `vector<${sizes.join("")}${part(this.element)}>`;
  }
}

const spellSuffix = (attribute: Attribute | undefined, part: Speller): string =>
  attribute ? `, ${attribute.spellTersely(part)}` : "";

export class MemRefType extends RankedType {
  private static readonly pool = new ListPool<MemRefType>();

  /** `layout` is a strided layout or an affine map. The identity layout and memory space 0 are kept as `undefined`. */
  static get(shape: readonly number[], element: Type, layout?: Attribute, memorySpace?: Attribute): MemRefType {
    const ownLayout = layout?.isDefaultLayout ? undefined : layout;
    const ownSpace = memorySpace?.isDefaultMemorySpace ? undefined : memorySpace;
    const key = [element.id, ownLayout?.id ?? -1, ownSpace?.id ?? -1, ...shape];
    return MemRefType.pool.get(key, () => new MemRefType([...shape], element, ownLayout, ownSpace));
  }

  private constructor(
    shape: readonly number[],
    element: Type,
    readonly layout: Attribute | undefined,
    readonly memorySpace: Attribute | undefined,
  ) {
    super(shape, element);
  }

  withShape(shape: readonly number[]): MemRefType {
    return MemRefType.get(shape, this.element, this.layout, this.memorySpace);
  }

  withElement(element: Type): MemRefType {
    return MemRefType.get(this.shape, element, this.layout, this.memorySpace);
  }

  withLayout(layout: Attribute | undefined): MemRefType {
    return MemRefType.get(this.shape, this.element, layout, this.memorySpace);
  }

  spell(part: Speller): string {
    const suffix = spellSuffix(this.layout, part) + spellSuffix(this.memorySpace, part);
    return `memref<${spellShape(this.shape)}${part(this.element)}${suffix}>`;
  }
}

export class UnrankedMemRefType extends ShapedType {
  private static readonly pool = new Pool<UnrankedMemRefType>();

  static get(element: Type, memorySpace?: Attribute): UnrankedMemRefType {
    const ownSpace = memorySpace?.isDefaultMemorySpace ? undefined : memorySpace;
    return UnrankedMemRefType.pool.get(
      `${element.id} ${ownSpace?.id}`,
      () => new UnrankedMemRefType(element, ownSpace),
    );
  }

  private constructor(
    element: Type,
    readonly memorySpace: Attribute | undefined,
  ) {
    super(element);
  }

  withElement(element: Type): UnrankedMemRefType {
    return UnrankedMemRefType.get(element, this.memorySpace);
  }

  spell(part: Speller): string {
    return `memref<*x${part(this.element)}${spellSuffix(this.memorySpace, part)}>`;
  }
}

export const indexType: IndexType = IndexType.instance;
export const i1: IntegerType = IntegerType.get(1);
export const i8: IntegerType = IntegerType.get(8);
export const i16: IntegerType = IntegerType.get(16);
export const i32: IntegerType = IntegerType.get(32);
export const i64: IntegerType = IntegerType.get(64);
export const f16: FloatType = required(FloatType.named("f16"), "f16");
export const bf16: FloatType = required(FloatType.named("bf16"), "bf16");
export const f32: FloatType = required(FloatType.named("f32"), "f32");
export const f64: FloatType = required(FloatType.named("f64"), "f64");

export type IntegerOrIndexType = IntegerType | IndexType;
export type NumberType = IntegerOrIndexType | FloatType;

export function isIntegerOrIndex(type: Type): type is IntegerOrIndexType {
  return type instanceof IntegerType || type === indexType;
}

export function isNumberType(type: Type): type is NumberType {
  return type instanceof FloatType || isIntegerOrIndex(type);
}

/** The element type of a shaped type, and any other type itself. */
export function elementOf(type: Type): Type {
  return type instanceof ShapedType ? type.element : type;
}

/** `element` in the container of `type`, if it has one. */
export function withElementOf(type: Type, element: Type): Type {
  return type instanceof ShapedType ? type.withElement(element) : element;
}

/** Whether the sizes could be equal at run time. */
export function compatibleShapes(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && a.every((size, i) => size === b[i] || size === DYNAMIC || b[i] === DYNAMIC);
}

/** Whether both are scalars, or both are shaped with sizes that could be equal. */
export function haveCompatibleShapes(a: Type, b: Type): boolean {
  if (a instanceof RankedType && b instanceof RankedType) return compatibleShapes(a.shape, b.shape);
  return a instanceof ShapedType === b instanceof ShapedType;
}
