import type { Attribute } from "../ir/attributes.ts";
import { DenseElementsAttr, DenseResourceAttr, elementBytes, storedPartType } from "../ir/elements.ts";
import { sameItems } from "../ir/lists.ts";
import { ComplexType, FloatType, i1, RankedType, ShapedType, type Type } from "../ir/types.ts";
import type { AttributeParser } from "./attribute-parser.ts";
import { parseOptionalHexString } from "./hex.ts";
import { isBoolean, isFloat, type NumberLiteral, numberOfType, parseOptionalNumber } from "./parse-number.ts";

/** Collects the numbers of a nested list into `numbers`, and gives the list's shape. */
function parseNested(p: AttributeParser, numbers: NumberLiteral[]): number[] {
  const number = (): number =>
    numbers.push(parseOptionalNumber(p) ?? p.fail("expected element literal of primitive type"));
  if (p.at("(")) p.list("(", number);
  else if (!p.at("[")) number();
  else {
    let inner: number[] | undefined;
    const { length } = p.list("[", () => {
      const shape = p.at("[") ? p.nested(() => parseNested(p, numbers)) : parseNested(p, numbers);
      inner ??= shape;
      if (!sameItems(inner, shape)) p.fail("tensor literal is invalid; ranks are not consistent between elements");
    });
    return [length, ...(inner ?? [])];
  }
  return [];
}

export function parseElementsType(p: AttributeParser, given: Type | undefined, start: number): RankedType {
  if (!given) p.expect(":");
  const type = given ?? p.type();
  if (!(type instanceof ShapedType)) p.fail("elements literal must be a shaped type", start);
  if (!(type instanceof RankedType && type.isStatic)) p.fail("elements literal type must have static shape", start);
  return type;
}

function fromHex(p: AttributeParser, type: RankedType, bytes: Uint8Array, start: number): DenseElementsAttr {
  const count = type.elementCount;
  if (type.element === i1) {
    if (bytes.length === 1 && (bytes[0] === 0 || bytes[0] === 0xff)) return DenseElementsAttr.get(type, [bytes[0] & 1]);
    if (bytes.length === Math.ceil(count / 8))
      return DenseElementsAttr.fromBytes(
        type,
        Uint8Array.from({ length: count }, (_, i) => (bytes[i >> 3] >> (i & 7)) & 1),
      );
  }
  const size = elementBytes(type.element);
  if (bytes.length !== size && bytes.length !== size * count)
    p.fail(`elements hex data size is invalid for provided type: '${type}'`, start);
  return DenseElementsAttr.fromBytes(type, bytes);
}

/** What follows `dense`. */
export function parseDenseElements(p: AttributeParser, given: Type | undefined): Attribute {
  const start = p.offset;
  p.expect("<", " after 'dense'");
  const hex = parseOptionalHexString(p);
  if (!hex && p.at('"')) p.fail("expected string containing hex digits starting with `0x`");
  const numbers: NumberLiteral[] = [];
  const shape = hex || p.at(">") ? [] : parseNested(p, numbers);
  p.expect(">");
  const type = parseElementsType(p, given, start);
  const part =
    storedPartType(type.element) ??
    p.fail(`expected floating-point, integer, or complex element type, got '${type.element}'`, start);
  if (hex) return fromHex(p, type, hex, start);

  if (shape.length > 0 && !sameItems(shape, type.shape))
    p.fail(
      `inferred shape of elements literal ([${shape.join(", ")}]) does not match type ([${type.shape.join(", ")}])`,
      start,
    );
  if (numbers.length === 0 && type.elementCount !== 0)
    p.fail(`parsed zero elements, but type ('${type}') expected at least 1`, start);
  const expected = (shape.length > 0 ? type.elementCount : 1) * (type.element instanceof ComplexType ? 2 : 1);
  if (numbers.length > 0 && numbers.length !== expected)
    p.fail(`parsed ${numbers.length} elements, but type ('${type}') expected ${expected} elements`, start);
  const items = numbers.map((number) => {
    if (isFloat(number) && !(part instanceof FloatType))
      p.fail("expected integer elements, but parsed floating-point", number.start);
    if (isBoolean(number) && part instanceof FloatType) p.fail("expected floating point literal", number.start);
    return numberOfType(p, number, part);
  });
  return DenseElementsAttr.fromAttributes(type, items);
}

/** What follows `dense_resource`. */
export function parseDenseResource(p: AttributeParser, given: Type | undefined): Attribute {
  const start = p.offset;
  p.expect("<", " after 'dense_resource'");
  const name = p.optionalKeyword() ?? p.optionalString() ?? p.fail("expected identifier key for 'resource' entry");
  p.expect(">");
  return DenseResourceAttr.get(parseElementsType(p, given, start), p.resource(name));
}

/** What follows `{-#`. Only the builtin dialect's resources mean anything. */
export function parseFileMetadata(p: AttributeParser): void {
  const key = (): string => {
    const name =
      p.optionalKeyword() ?? p.optionalString() ?? p.fail("expected identifier key in file metadata dictionary");
    p.expect(":");
    return name;
  };
  const blob = (name: string): void => {
    const start = p.offset;
    const bytes = parseOptionalHexString(p) ?? p.fail(`expected hex string blob for key '${name}'`);
    if (bytes.length < 4)
      p.fail(`expected hex string blob for key '${name}' to encode alignment in first 4 bytes`, start);
    const alignment = new DataView(bytes.buffer).getUint32(0, true);
    Object.assign(p.resource(name), { alignment, bytes: bytes.subarray(4) });
  };
  const section = (): void => {
    const start = p.offset;
    const kind = key();
    if (kind !== "dialect_resources" && kind !== "external_resources")
      p.fail(`unknown key '${kind}' in file metadata dictionary`, start);
    p.list("{", () => {
      const isBlob = key() === "builtin" && kind === "dialect_resources";
      p.list("{", () => {
        const name = key();
        if (isBlob) blob(name);
        else p.attribute();
      });
    });
  };
  if (!p.at("#-}")) p.separated(section);
  p.expect("#-}");
}
