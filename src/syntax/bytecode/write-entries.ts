import { AffineMap } from "../../ir/affine-map.ts";
import {
  ArrayAttr,
  type Attribute,
  DenseArrayAttr,
  DictionaryAttr,
  DistinctAttr,
  FloatAttr,
  IntegerAttr,
  type NumberAttr,
  StringAttr,
  SymbolRefAttr,
  TypeAttr,
  UnitAttr,
} from "../../ir/attributes.ts";
import {
  bitsOfNumber,
  DenseElementsAttr,
  DenseResourceAttr,
  type Resource,
  storageBytes,
  writeBits,
} from "../../ir/elements.ts";
import {
  CallSiteLocation,
  FileLocation,
  FusedLocation,
  Location,
  LocationAttr,
  NameLocation,
} from "../../ir/location.ts";
import { SparseElementsAttr, StringElementsAttr } from "../../ir/sparse-elements.ts";
import { stringToBytes } from "../../ir/spelling.ts";
import {
  ComplexType,
  FloatType,
  FunctionType,
  IndexType,
  IntegerType,
  MemRefType,
  NoneType,
  type RankedType,
  TensorType,
  TupleType,
  Type,
  UnrankedMemRefType,
  UnrankedTensorType,
  VectorType,
} from "../../ir/types.ts";
import { Encoder } from "./encoder.ts";
import { ATTRIBUTE_CODES, type AttributeCode, SIGNEDNESS_CODES, TYPE_CODES, type TypeCode } from "./encoding.ts";

/** Gives each item an index when it is first seen. */
export class Numbering<T> {
  readonly items: T[] = [];
  private readonly indices = new Map<T, number>();

  indexOf(item: T): number {
    let index = this.indices.get(item);
    if (index === undefined) {
      index = this.items.push(item) - 1;
      this.indices.set(item, index);
    }
    return index;
  }
}

/** A part of an encoded entry. A list is preceded by its length, and a bigint is signed. */
type Field = Type | Attribute | Location | string | number | bigint | Uint8Array | Raw | readonly Field[];
/** Fields that follow one another with no length before them. */
class Raw {
  constructor(readonly fields: readonly Field[] | Uint8Array) {}
}
type Encoded<Code> = readonly [Code, ...Field[]];

function integerField(attribute: NumberAttr): Field {
  const [bits, { width }] = [bitsOfNumber(attribute), attribute.type];
  if (width <= 8) return new Raw(Uint8Array.of(Number(bits)));
  if (width <= 64) return bits;
  const words =
    bits
      .toString(16)
      .padStart(Math.ceil(width / 64) * 16, "0")
      .match(/.{16}/g) ?? [];
  return words.reverse().map((word) => BigInt(`0x${word}`));
}

function denseArrayBytes({ element, items }: DenseArrayAttr): Uint8Array {
  const bytes = new Uint8Array(items.length * storageBytes(element));
  for (const [i, item] of items.entries()) writeBits(bytes, element, i, bitsOfNumber(item));
  return bytes;
}

function encodeLocation(location: Location): Encoded<AttributeCode> {
  if (location instanceof CallSiteLocation) return ["callSite", location.callee, location.caller];
  if (location instanceof NameLocation) return ["name", StringAttr.get(location.name), location.child];
  if (location instanceof FusedLocation)
    return location.metadata ? ["fusedWithMetadata", location.parts, location.metadata] : ["fused", location.parts];
  const { position } = location;
  if (!position) return ["unknown"];
  const { file, line, column } = position;
  const end = location instanceof FileLocation ? location.end : undefined;
  if (!end) return ["filePoint", StringAttr.get(file), line, column];
  return ["fileRange", StringAttr.get(file), [line, column, end.line, end.column]];
}

function encodeAttribute(item: Attribute, resources: Numbering<Resource>): Encoded<AttributeCode> | undefined {
  if (item instanceof ArrayAttr) return ["array", item.items];
  if (item instanceof DictionaryAttr)
    return ["dictionary", item.entries.map(([name, value]) => new Raw([StringAttr.get(name), value]))];
  if (item instanceof StringAttr) return item.type ? ["typedString", item.value, item.type] : ["string", item.value];
  if (item instanceof SymbolRefAttr) {
    const [root, nested] = [StringAttr.get(item.path[0]), item.path.slice(1).map((name) => SymbolRefAttr.get(name))];
    return nested.length > 0 ? ["symbol", root, nested] : ["flatSymbol", root];
  }
  if (item instanceof TypeAttr) return ["type", item.value];
  if (item instanceof UnitAttr) return ["unit"];
  if (item instanceof IntegerAttr) return ["integer", item.type, integerField(item)];
  if (item instanceof FloatAttr) return ["float", item.type, integerField(item)];
  if (item instanceof LocationAttr) return encodeLocation(item.location);
  if (item instanceof DenseResourceAttr) return ["denseResource", item.type, resources.indexOf(item.resource)];
  if (item instanceof DenseArrayAttr) return ["denseArray", item.element, item.items.length, denseArrayBytes(item)];
  if (item instanceof DenseElementsAttr) return ["denseNumbers", item.type, item.serialized];
  if (item instanceof StringElementsAttr)
    return ["denseStrings", item.type, Number(item.isSplat), new Raw(item.values)];
  if (item instanceof SparseElementsAttr) return ["sparse", item.type, item.indices, item.values];
  return item instanceof DistinctAttr ? ["distinct", item.referenced] : undefined;
}

function encodeType(type: Type): Encoded<TypeCode> | undefined {
  const shaped = ({ shape, element }: RankedType): Field[] => [shape.map(BigInt), element];
  if (type instanceof IntegerType) return ["integer", 4 * type.width + SIGNEDNESS_CODES.indexOf(type.signedness)];
  if (type instanceof IndexType) return ["index"];
  if (type instanceof NoneType) return ["none"];
  if (type instanceof FunctionType) return ["function", type.inputs, type.results];
  if (type instanceof ComplexType) return ["complex", type.part];
  if (type instanceof TupleType) return ["tuple", type.members];
  if (type instanceof TensorType)
    return type.encoding ? ["encodedTensor", type.encoding, ...shaped(type)] : ["tensor", ...shaped(type)];
  if (type instanceof UnrankedTensorType) return ["unrankedTensor", type.element];
  if (type instanceof MemRefType) {
    const fields = [...shaped(type), type.layout ?? AffineMap.identity(type.rank)];
    return type.memorySpace ? ["memrefInSpace", type.memorySpace, ...fields] : ["memref", ...fields];
  }
  if (type instanceof UnrankedMemRefType)
    return type.memorySpace
      ? ["unrankedMemrefInSpace", type.memorySpace, type.element]
      : ["unrankedMemref", type.element];
  if (type instanceof VectorType)
    return type.isScalable
      ? ["scalableVector", Uint8Array.from(type.scalable, Number), ...shaped(type)]
      : ["vector", ...shaped(type)];
  const code = type instanceof FloatType && TYPE_CODES.find((name) => name === type.format.name);
  return code ? [code] : undefined;
}

/** The attributes or the types of a file, as far as they have been encoded. */
class EntryTable<T> extends Numbering<T> {
  readonly data = new Encoder();
  readonly sizes = new Encoder();
  encodedCount = 0;
}

/** Numbers and encodes the strings, types, attributes and resources of a file. */
export class EntryWriter {
  readonly strings: Numbering<string> = new Numbering();
  readonly resources: Numbering<Resource> = new Numbering();
  private readonly attributes = new EntryTable<Attribute | Location>();
  private readonly types = new EntryTable<Type>();

  indexOf(item: Type | Attribute | Location): number {
    return item instanceof Type ? this.types.indexOf(item) : this.attributes.indexOf(item);
  }

  write(out: Encoder, field: Field): void {
    if (typeof field === "number") out.number(field);
    else if (typeof field === "bigint") out.signed(field);
    else if (typeof field === "string") out.number(this.strings.indexOf(field));
    else if (field instanceof Uint8Array) out.blob(field);
    else if (field instanceof Raw) {
      if (field.fields instanceof Uint8Array) out.bytes(field.fields);
      else for (const each of field.fields) this.write(out, each);
    } else if ("spell" in field) out.number(this.indexOf(field));
    else out.list(field, (each) => this.write(out, each));
  }

  /** Encodes the entries that wait in `table`, which may add more. What has no encoding is stored as text. */
  private drain<T, Code>(
    table: EntryTable<T>,
    codes: readonly Code[],
    encode: (item: T) => Encoded<Code> | undefined,
  ): void {
    const { data, sizes, items } = table;
    for (; table.encodedCount < items.length; table.encodedCount++) {
      const [item, start] = [items[table.encodedCount], data.size];
      const encoded = encode(item);
      if (encoded) {
        const [code, ...fields] = encoded;
        this.write(data, new Raw([codes.indexOf(code), ...fields]));
      } else data.terminated(stringToBytes(String(item)));
      sizes.flagged(data.size - start, encoded !== undefined);
    }
  }

  /** The two sections that hold every entry that has been numbered. */
  finish(builtinDialect: number): { offsets: Encoder; data: Encoder } {
    const { attributes, types } = this;
    do {
      this.drain(attributes, ATTRIBUTE_CODES, (item) =>
        item instanceof Location ? encodeLocation(item) : encodeAttribute(item, this.resources),
      );
      this.drain(types, TYPE_CODES, encodeType);
    } while (attributes.encodedCount < attributes.items.length);
    const [offsets, data] = [new Encoder(), new Encoder()];
    offsets.number(attributes.items.length);
    offsets.number(types.items.length);
    for (const table of [attributes, types].filter(({ items }) => items.length > 0)) {
      offsets.number(builtinDialect);
      offsets.number(table.items.length);
      offsets.append(table.sizes);
      data.append(table.data);
    }
    return { offsets, data };
  }
}
