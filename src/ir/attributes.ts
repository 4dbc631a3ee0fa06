import { decodeFloat, encodeFloat } from "./float-formats.ts";
import { spellFloat } from "./float-text.ts";
import { Interned, idsOf, ListPool, Pool, type Speller } from "./interned.ts";
import { keywordOrString, quote, spellDialectSymbol } from "./spelling.ts";
import {
  type FloatType,
  f64,
  type IntegerOrIndexType,
  IntegerType,
  i1,
  i64,
  type NumberType,
  spellSize,
  type Type,
} from "./types.ts";

/** Tell attributes apart with `instanceof`. */
export abstract class Attribute extends Interned {
  /** The type that follows the colon, for the attributes that have one. */
  declare readonly type?: Type;

  spell(part: Speller): string {
    return this.type ? `${this.spellValue(part)} : ${part(this.type)}` : this.spellValue(part);
  }

  /** The text without the trailing type. */
  abstract spellValue(part: Speller): string;

  /** The text where `i64` and `f64` go without saying, as in an array. */
  spellTersely(part: Speller): string {
    return part(this);
  }

  get isDefaultLayout(): boolean {
    return false;
  }

  get isDefaultMemorySpace(): boolean {
    return false;
  }
}

/** Integers are held sign-extended, so `true` is -1n, unless their type is unsigned. */
export function wrapInteger(type: IntegerOrIndexType, value: bigint): bigint {
  const unsigned = type instanceof IntegerType && type.signedness === "unsigned";
  return unsigned ? BigInt.asUintN(type.width, value) : BigInt.asIntN(type.width, value);
}

export class IntegerAttr extends Attribute {
  private static readonly pool = new Pool<IntegerAttr>();

  /** Wraps `value` to the type's width. */
  static get(type: IntegerOrIndexType, value: bigint | number): IntegerAttr {
    const wrapped = wrapInteger(type, BigInt(value));
    return IntegerAttr.pool.get(`${type.id} ${wrapped}`, () => new IntegerAttr(type, wrapped));
  }

  static bool(value: boolean): IntegerAttr {
    return IntegerAttr.get(i1, value ? 1 : 0);
  }

  private constructor(
    override readonly type: IntegerOrIndexType,
    readonly value: bigint,
  ) {
    super();
  }

  override spell(part: Speller): string {
    return this.type === i1 ? this.spellValue() : super.spell(part);
  }

  spellValue(): string {
    return String(this.type === i1 ? this.value !== 0n : this.value);
  }

  override spellTersely(part: Speller): string {
    return this.type === i64 ? this.spellValue() : part(this);
  }

  override get isDefaultMemorySpace(): boolean {
    return this.value === 0n;
  }
}

export class FloatAttr extends Attribute {
  private static readonly pool = new Pool<FloatAttr>();
  readonly value: number;

  /** Rounds `value` to the type. */
  static get(type: FloatType, value: number): FloatAttr {
    return FloatAttr.fromBits(type, encodeFloat(type.format, value));
  }

  static fromBits(type: FloatType, bits: bigint): FloatAttr {
    return FloatAttr.pool.get(`${type.id} ${bits}`, () => new FloatAttr(type, bits));
  }

  private constructor(
    override readonly type: FloatType,
    readonly bits: bigint,
  ) {
    super();
    this.value = decodeFloat(type.format, bits);
  }

  spellValue(): string {
    return spellFloat(this.type.format, this.bits);
  }

  override spellTersely(part: Speller): string {
    const text = this.spellValue();
    return this.type === f64 && !text.startsWith("0x") ? text : part(this);
  }
}

export type NumberAttr = IntegerAttr | FloatAttr;

export class StringAttr extends Attribute {
  private static readonly plain = new Pool<StringAttr>();
  private static readonly typed = new Pool<StringAttr>();

  static get(value: string, type?: Type): StringAttr {
    const make = (): StringAttr => new StringAttr(value, type);
    return type ? StringAttr.typed.get(`${type.id} ${value}`, make) : StringAttr.plain.get(value, make);
  }

  private constructor(
    readonly value: string,
    override readonly type: Type | undefined,
  ) {
    super();
  }

  spellValue(): string {
    return quote(this.value);
  }
}

export class UnitAttr extends Attribute {
  static readonly instance: UnitAttr = new UnitAttr();
  declare private readonly isUnit: true;

  spellValue(): string {
    return "unit";
  }
}

export class TypeAttr extends Attribute {
  private static readonly pool = new Pool<TypeAttr, Type>();

  static get(value: Type): TypeAttr {
    return TypeAttr.pool.get(value, () => new TypeAttr(value));
  }

  private constructor(readonly value: Type) {
    super();
  }

  spellValue(part: Speller): string {
    return part(this.value);
  }
}

export class ArrayAttr extends Attribute {
  private static readonly pool = new ListPool<ArrayAttr>();

  static get(items: readonly Attribute[]): ArrayAttr {
    return ArrayAttr.pool.get(idsOf(items), () => new ArrayAttr([...items]));
  }

  private constructor(readonly items: readonly Attribute[]) {
    super();
  }

  spellValue(part: Speller): string {
    return `[${this.items.map((item) => item.spellTersely(part)).join(", ")}]`;
  }
}

export type NamedAttribute = readonly [name: string, value: Attribute];

export function spellEntry([name, value]: NamedAttribute, part: Speller): string {
  return value === UnitAttr.instance ? keywordOrString(name) : `${keywordOrString(name)} = ${part(value)}`;
}

export function compareNames(a: NamedAttribute, b: NamedAttribute): number {
  return a[0] < b[0] ? -1 : a[0] > b[0] ? 1 : 0;
}

export class DictionaryAttr extends Attribute {
  private static readonly pool = new ListPool<DictionaryAttr>();
  static readonly empty: DictionaryAttr = DictionaryAttr.get([]);

  /** Sorts by name. Of entries with one name, the last is kept. */
  static get(entries: Iterable<NamedAttribute>): DictionaryAttr {
    const given = [...entries];
    const isSorted = given.every((entry, i) => i === 0 || given[i - 1][0] < entry[0]);
    const sorted = isSorted ? given : [...new Map(given)].sort(compareNames);
    const key: number[] = [];
    for (const entry of sorted) key.push(StringAttr.get(entry[0]).id, entry[1].id);
    return DictionaryAttr.pool.get(key, () => new DictionaryAttr(sorted));
  }

  private constructor(readonly entries: readonly NamedAttribute[]) {
    super();
  }

  get(name: string): Attribute | undefined {
    return this.entries.find((entry) => entry[0] === name)?.[1];
  }

  /** With `name` set to `value`, or removed. */
  with(name: string, value: Attribute | undefined): DictionaryAttr {
    const entries = this.entries.filter((entry) => entry[0] < name);
    if (value) entries.push([name, value]);
    for (const entry of this.entries) if (entry[0] > name) entries.push(entry);
    return DictionaryAttr.get(entries);
  }

  spellValue(part: Speller): string {
    return `{${this.entries.map((entry) => spellEntry(entry, part)).join(", ")}}`;
  }
}

/** `@outer::@inner` */
export class SymbolRefAttr extends Attribute {
  private static readonly pool = new Pool<SymbolRefAttr>();

  static get(...path: string[]): SymbolRefAttr {
    return SymbolRefAttr.ofPath(path);
  }

  static ofPath(path: readonly string[]): SymbolRefAttr {
    return SymbolRefAttr.pool.get(JSON.stringify(path), () => new SymbolRefAttr(path));
  }

  private constructor(readonly path: readonly string[]) {
    super();
  }

  spellValue(): string {
    return this.path.map((name) => `@${keywordOrString(name)}`).join("::");
  }
}

/** `array<i64: 1, 2>` */
export class DenseArrayAttr extends Attribute {
  private static readonly pool = new ListPool<DenseArrayAttr>();
  private static readonly byNumbers = new ListPool<DenseArrayAttr>();
  /** The items as numbers. In an `i64` array, `DYNAMIC` comes through exactly. */
  readonly numbers: readonly number[];

  static get(element: NumberType, items: readonly NumberAttr[]): DenseArrayAttr {
    return DenseArrayAttr.pool.get(idsOf([element, ...items]), () => new DenseArrayAttr(element, [...items]));
  }

  static ofIntegers(element: IntegerType, values: readonly (number | bigint)[]): DenseArrayAttr {
    const make = (): DenseArrayAttr =>
      DenseArrayAttr.get(
        element,
        values.map((value) => IntegerAttr.get(element, value)),
      );
    return values.every(Number.isSafeInteger)
      ? DenseArrayAttr.byNumbers.get([element.id, ...(values as number[])], make)
      : make();
  }

  private constructor(
    readonly element: NumberType,
    readonly items: readonly NumberAttr[],
  ) {
    super();
    this.numbers = items.map((item) => Number(item.value));
  }

  spellItems(): string {
    return this.items.map((item) => item.spellValue()).join(", ");
  }

  spellValue(part: Speller): string {
    return `array<${part(this.element)}${this.items.length ? `: ${this.spellItems()}` : ""}>`;
  }
}

/** `strided<[4, 1], offset: ?>` */
export class StridedLayoutAttr extends Attribute {
  private static readonly pool = new Pool<StridedLayoutAttr>();

  static get(strides: readonly number[], offset: number): StridedLayoutAttr {
    return StridedLayoutAttr.pool.get(`${strides} ${offset}`, () => new StridedLayoutAttr([...strides], offset));
  }

  private constructor(
    readonly strides: readonly number[],
    readonly offset: number,
  ) {
    super();
  }

  spellValue(): string {
    const offset = this.offset === 0 ? "" : `, offset: ${spellSize(this.offset)}`;
    return `strided<[${this.strides.map(spellSize).join(", ")}]${offset}>`;
  }
}

/** `distinct[0]<...>`: equal to no other attribute, whatever it refers to. */
export class DistinctAttr extends Attribute {
  constructor(readonly referenced: Attribute) {
    super();
  }

  /** Each file numbers its distinct attributes from 0. */
  spellNumbered(number: number, part: Speller): string {
    return `distinct[${number}]<${this.referenced === UnitAttr.instance ? "" : part(this.referenced)}>`;
  }

  spellValue(part: Speller): string {
    return this.spellNumbered(this.id, part);
  }
}

/** `#dialect.body`: an attribute of a dialect, known or not, that is fully described by its text. */
export class DialectAttr extends Attribute {
  private static readonly pool = new Pool<DialectAttr>();

  static get(dialect: string, body: string, type?: Type): DialectAttr {
    return DialectAttr.pool.get(`${dialect} ${type?.id} ${body}`, () => new DialectAttr(dialect, body, type));
  }

  private constructor(
    readonly dialect: string,
    readonly body: string,
    override readonly type: Type | undefined,
  ) {
    super();
  }

  spellValue(): string {
    return `#${spellDialectSymbol(this.dialect, this.body)}`;
  }
}

/** The constant value of `ub.poison`. It is no number: the typed accessors for constants return nothing for it. */
export const poisonAttr: DialectAttr = DialectAttr.get("ub", "poison");
