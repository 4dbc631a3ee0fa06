import { AffineMap } from "../../ir/affine-map.ts";
import {
  ArrayAttr,
  Attribute,
  DenseArrayAttr,
  DictionaryAttr,
  DistinctAttr,
  FloatAttr,
  IntegerAttr,
  StridedLayoutAttr,
  StringAttr,
  SymbolRefAttr,
  TypeAttr,
  UnitAttr,
} from "../../ir/attributes.ts";
import type { Context } from "../../ir/context.ts";
import { DiagnosticError } from "../../ir/diagnostics.ts";
import {
  DenseElementsAttr,
  DenseResourceAttr,
  numberFromBits,
  type Resource,
  readBits,
  storageBytes,
  storedPartType,
} from "../../ir/elements.ts";
import { range, required } from "../../ir/lists.ts";
import {
  CallSiteLocation,
  FileLocation,
  FusedLocation,
  Location,
  LocationAttr,
  NameLocation,
  unknownLocation,
} from "../../ir/location.ts";
import { SparseElementsAttr, StringElementsAttr } from "../../ir/sparse-elements.ts";
import { bytesToString } from "../../ir/spelling.ts";
import {
  ComplexType,
  FloatType,
  FunctionType,
  IntegerType,
  indexType,
  isIntegerOrIndex,
  isNumberType,
  MemRefType,
  NoneType,
  RankedType,
  ShapedType,
  TensorType,
  TupleType,
  type Type,
  UnrankedMemRefType,
  UnrankedTensorType,
  VectorType,
} from "../../ir/types.ts";
import { extentProblem, MAX_DEPTH } from "../extent.ts";
import { parseAttributeText, parseTypeText } from "../parse.ts";
import type { Decoder } from "./decoder.ts";
import type { DialectEncoding } from "./dialect-encoding.ts";
import { ATTRIBUTE_CODES, NEWER_TYPE_CODES, SIGNEDNESS_CODES, TYPE_CODES } from "./encoding.ts";
import { readAffineMap, readIntegerSet } from "./read-affine.ts";

/** A type or attribute, which is decoded when it is first needed. */
interface Entry<T> {
  readonly dialect: string;
  readonly data: Decoder;
  /** False if the data is text. */
  readonly isEncoded: boolean;
  value: T | undefined;
}

type Class<T> = { readonly prototype: T; [Symbol.hasInstance](value: unknown): boolean };

/** What entries refer to. */
export interface Tables {
  readonly context: Context;
  readonly strings: readonly string[];
  readonly dialects: readonly string[];
  readonly resources: readonly Resource[];
}

export function readInteger(d: Decoder, width: number): bigint {
  const words = width <= 8 ? [BigInt(d.byte())] : width <= 64 ? [d.signed()] : d.list(() => d.signed());
  const digits = words.map((word) => BigInt.asUintN(64, word).toString(16).padStart(16, "0"));
  return BigInt.asUintN(width, BigInt(`0x0${digits.reverse().join("")}`));
}

function fileRange(file: string, [line = 0, column = 0, ...end]: readonly number[]): Location {
  const position = { file, line, column };
  if (end.length === 0) return new FileLocation(position);
  return new FileLocation(position, end.length === 1 ? { line, column: end[0] } : { line: end[0], column: end[1] });
}

/** The types and attributes of a file. Each method reads an index from `d`, unless it is given one. */
export class EntryReader {
  private readonly attributes: readonly Entry<Attribute | Location>[];
  private readonly types: readonly Entry<Type>[];
  private depth = 0;

  constructor(
    private readonly tables: Tables,
    offsets: Decoder,
    data: Decoder,
  ) {
    const readTable = <T>(count: number): Entry<T>[] => {
      const entries: Entry<T>[] = [];
      while (entries.length < count) {
        const dialect = offsets.pick(tables.dialects, "dialect");
        for (let left = offsets.count(); left > 0; left--) {
          const [size, isEncoded] = offsets.flagged();
          entries.push({ dialect, data: data.part(size), isEncoded, value: undefined });
        }
      }
      return entries;
    };
    const [attributeCount, typeCount] = [offsets.count(), offsets.count()];
    this.attributes = readTable(attributeCount);
    this.types = readTable(typeCount);
  }

  private parseText<T>(d: Decoder, text: string, parse: (context: Context, text: string) => T): T {
    try {
      return parse(this.tables.context, text);
    } catch (error) {
      if (error instanceof DiagnosticError) d.fail(error.diagnostic.message);
      throw error;
    }
  }

  private decode<T extends Attribute | Location | Type>(
    { dialect, data, isEncoded }: Entry<T>,
    parse: (context: Context, text: string) => T,
    readBuiltin: (d: Decoder) => T,
    readerOf: (encoding: DialectEncoding) => ((d: Decoder, entries: EntryReader) => T) | undefined,
  ): T {
    const encoding = this.tables.context.dialect(dialect)?.bytecode;
    const read = dialect === "builtin" ? readBuiltin : encoding && readerOf(encoding);
    if (isEncoded && !read)
      data.fail(`dialect '${dialect}' has its own encoding of types and attributes, which cannot be read`);
    if (++this.depth > MAX_DEPTH) data.fail(`a type or attribute is nested more than ${MAX_DEPTH} levels deep`);
    // A copy, so that an entry that refers to itself meets the limit above.
    const d = data.rest();
    const value = isEncoded && read ? read(d, this) : this.parseText(d, bytesToString(d.terminated()), parse);
    this.depth--;
    if (!d.atEnd) d.fail("unexpected bytes after a type or attribute");
    if (value instanceof FileLocation) return value;
    const problem = extentProblem(value instanceof Location ? LocationAttr.get(value) : value);
    return problem ? d.fail(problem) : value;
  }

  private attributeOrLocation(d: Decoder, index?: number): Attribute | Location {
    const entry = d.pick(this.attributes, "attribute", index);
    entry.value ??= this.decode(
      entry,
      parseAttributeText,
      (data) => this.readAttribute(data),
      (own) => own.readAttribute,
    );
    return entry.value;
  }

  attribute(d: Decoder, index?: number): Attribute {
    const value = this.attributeOrLocation(d, index);
    return value instanceof Attribute ? value : LocationAttr.get(value);
  }

  location(d: Decoder): Location {
    const value = this.attributeOrLocation(d);
    return value instanceof Location ? value : this.narrow(d, value, LocationAttr).location;
  }

  type(d: Decoder, index?: number): Type {
    const entry = d.pick(this.types, "type", index);
    entry.value ??= this.decode(
      entry,
      parseTypeText,
      (data) => this.readValidType(data),
      (own) => own.readType,
    );
    return entry.value;
  }

  private narrow<T>(d: Decoder, value: Attribute | Type, expected: Class<T>): T {
    return value instanceof expected ? (value as T) : d.fail("a type or attribute is of the wrong kind");
  }

  dictionary(d: Decoder): DictionaryAttr {
    return this.narrow(d, this.attribute(d), DictionaryAttr);
  }

  private name(d: Decoder): string {
    return this.narrow(d, this.attribute(d), StringAttr).value;
  }

  string(d: Decoder): string {
    return d.pick(this.tables.strings, "string");
  }

  private staticType(d: Decoder): RankedType {
    const type = this.narrow(d, this.type(d), RankedType);
    return type.isStatic ? type : d.fail(`elements need a static shape, but have the type '${type}'`);
  }

  private readDenseArray(d: Decoder): Attribute {
    const [element, count, bytes] = [this.type(d), d.number(), d.bytes(d.number())];
    if (!isNumberType(element) || element.width === 0 || bytes.length !== count * storageBytes(element))
      d.fail(`invalid dense array of '${element}'`);
    return DenseArrayAttr.get(
      element,
      range(count).map((i) => numberFromBits(element, readBits(bytes, element, i))),
    );
  }

  private readSparse(d: Decoder): Attribute {
    const [type, indices, given] = [
      this.staticType(d),
      this.narrow(d, this.attribute(d), DenseElementsAttr),
      this.attribute(d),
    ];
    const values = given instanceof StringElementsAttr ? given : this.narrow(d, given, DenseElementsAttr);
    if (!isIntegerOrIndex(indices.type.element) || values.type.element !== type.element)
      d.fail("invalid sparse elements");
    const problem = SparseElementsAttr.problemWith(type, indices, values);
    return problem ? d.fail(problem) : SparseElementsAttr.get(type, indices, values);
  }

  private readAttribute(d: Decoder): Attribute | Location {
    const locations = (): Location[] => d.list(() => this.location(d));
    switch (d.pick(ATTRIBUTE_CODES, "builtin attribute")) {
      case "array":
        return ArrayAttr.get(d.list(() => this.attribute(d)));
      case "dictionary":
        return DictionaryAttr.get(d.list(() => [this.name(d), this.attribute(d)] as const));
      case "string":
        return StringAttr.get(this.string(d));
      case "typedString":
        return StringAttr.get(this.string(d), this.type(d));
      case "flatSymbol":
        return SymbolRefAttr.get(this.name(d));
      case "symbol":
        return SymbolRefAttr.ofPath([
          this.name(d),
          ...d.list(() => this.narrow(d, this.attribute(d), SymbolRefAttr).path[0]),
        ]);
      case "type":
        return TypeAttr.get(this.type(d));
      case "unit":
        return UnitAttr.instance;
      case "integer": {
        const type = this.type(d);
        return isIntegerOrIndex(type)
          ? IntegerAttr.get(type, readInteger(d, type.width))
          : d.fail(`an integer has the type '${type}'`);
      }
      case "float": {
        const type = this.narrow(d, this.type(d), FloatType);
        return FloatAttr.fromBits(type, readInteger(d, type.width));
      }
      case "callSite":
        return new CallSiteLocation(this.location(d), this.location(d));
      case "filePoint":
        return new FileLocation({ file: this.name(d), line: d.number(), column: d.number() });
      case "fileRange":
        return fileRange(
          this.name(d),
          d.list(() => d.number()),
        );
      case "fused":
        return new FusedLocation(locations());
      case "fusedWithMetadata":
        return new FusedLocation(locations(), this.attribute(d));
      case "name":
        return new NameLocation(this.name(d), this.location(d));
      case "unknown":
        return unknownLocation;
      case "denseResource":
        return DenseResourceAttr.get(
          this.narrow(d, this.type(d), RankedType),
          d.pick(this.tables.resources, "resource"),
        );
      case "denseArray":
        return this.readDenseArray(d);
      case "denseNumbers": {
        const type = this.staticType(d);
        const elements = storedPartType(type.element) && DenseElementsAttr.fromSerialized(type, d.bytes(d.number()));
        return elements ?? d.fail(`invalid data for elements of type '${type}'`);
      }
      case "denseStrings": {
        const type = this.staticType(d);
        return StringElementsAttr.get(
          type,
          d.list(() => this.string(d), d.number() ? 1 : type.elementCount),
        );
      }
      case "sparse":
        return this.readSparse(d);
      case "distinct":
        return new DistinctAttr(this.attribute(d));
      case "affineMap":
        return readAffineMap(d);
      case "integerSet":
        return readIntegerSet(d);
      case "strided": {
        const offset = Number(d.signed());
        return StridedLayoutAttr.get(
          d.list(() => Number(d.signed())),
          offset,
        );
      }
    }
  }

  /** The text parser holds the rules for what a type may be made of. */
  private readValidType(d: Decoder): Type {
    const type = this.readType(d);
    if (type instanceof ShapedType || type instanceof ComplexType || type instanceof IntegerType) {
      const problem = extentProblem(type);
      if (problem) d.fail(problem);
      this.parseText(d, String(type), parseTypeText);
    }
    return type;
  }

  private readType(d: Decoder): Type {
    const types = (): Type[] => d.list(() => this.type(d));
    const shape = (): number[] => d.list(() => Number(d.signed()));
    const code = d.pick([...TYPE_CODES, ...NEWER_TYPE_CODES], "builtin type");
    const hasAttribute = code === "encodedTensor" || code.endsWith("InSpace");
    const attribute = hasAttribute ? this.attribute(d) : undefined;
    switch (code) {
      case "integer": {
        const both = d.number();
        return IntegerType.get(Math.floor(both / 4), d.pick(SIGNEDNESS_CODES, "signedness", both % 4));
      }
      case "index":
        return indexType;
      case "none":
        return NoneType.instance;
      case "function":
        return FunctionType.get(types(), types());
      case "complex":
        return ComplexType.get(this.type(d));
      case "tuple":
        return TupleType.get(types());
      case "memref":
      case "memrefInSpace":
        return MemRefType.get(shape(), this.type(d), this.layout(d), attribute);
      case "tensor":
      case "encodedTensor":
        return TensorType.get(shape(), this.type(d), attribute);
      case "unrankedMemref":
      case "unrankedMemrefInSpace":
        return UnrankedMemRefType.get(this.type(d), attribute);
      case "unrankedTensor":
        return UnrankedTensorType.get(this.type(d));
      case "vector":
      case "scalableVector": {
        const scalable = code === "vector" ? [] : d.list(() => d.byte() !== 0);
        return VectorType.get(shape(), this.type(d), scalable);
      }
      default:
        return required(FloatType.named(code), code);
    }
  }

  private layout(d: Decoder): Attribute {
    const layout = this.attribute(d);
    return layout instanceof AffineMap ? layout : this.narrow(d, layout, StridedLayoutAttr);
  }
}
