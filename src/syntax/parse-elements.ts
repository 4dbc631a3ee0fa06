import type { Attribute } from "../ir/attributes.ts";
import { DenseElementsAttr, DenseResourceAttr, storageBytes, storedPartType, writeBits } from "../ir/elements.ts";
import { sameItems } from "../ir/lists.ts";
import { type ListedElements, SparseElementsAttr, StringElementsAttr } from "../ir/sparse-elements.ts";
import { ComplexType, i64, type NumberType, RankedType, ShapedType, TensorType, type Type } from "../ir/types.ts";
import type { AttributeParser } from "./attribute-parser.ts";
import { parseOptionalHexString } from "./hex.ts";
import { elementBits, parseOptionalNumber } from "./parse-number.ts";

/** Elements come before their type, so they are only located at first, and read once the type is known. */
interface ElementsLiteral {
  readonly start: number;
  /** Empty for a splat. */
  readonly shape: readonly number[];
  /** Where each number or string begins. */
  readonly offsets: readonly number[];
  readonly hex?: Uint8Array;
}

function skipElement(p: AttributeParser, offsets: number[]): void {
  offsets.push(p.offset);
  if (!parseOptionalNumber(p) && p.optionalString() === undefined) p.fail("expected element literal of primitive type");
}

const SCALAR: readonly number[] = [];

/** Gives the shape of a nested list. */
function skipNested(p: AttributeParser, offsets: number[]): readonly number[] {
  if (p.eat("(")) {
    skipElement(p, offsets);
    p.expect(",", " between complex elements");
    skipElement(p, offsets);
    p.expect(")", " after complex elements");
    return SCALAR;
  }
  if (!p.eat("[")) {
    skipElement(p, offsets);
    return SCALAR;
  }
  if (p.eat("]")) return [0];
  return p.nested(() => {
    const inner = skipNested(p, offsets);
    let length = 1;
    for (; p.eat(","); length++)
      if (!sameItems(inner, skipNested(p, offsets)))
        p.fail("tensor literal is invalid; ranks are not consistent between elements");
    if (!p.eat("]")) p.failExpected("',' or ']'");
    return [length, ...inner];
  });
}

function parseLiteral(p: AttributeParser): ElementsLiteral {
  const start = p.offset;
  const hex = parseOptionalHexString(p);
  const offsets = hex ? [start] : [];
  return { start, shape: hex || p.at(">") ? SCALAR : skipNested(p, offsets), offsets, hex };
}

function readNumbers(p: AttributeParser, offsets: readonly number[], part: NumberType): Uint8Array {
  const bytes = new Uint8Array(offsets.length * storageBytes(part));
  for (let i = 0; i < offsets.length; i++) {
    p.offset = offsets[i];
    const number = parseOptionalNumber(p) ?? p.fail(`expected a number for an element of type '${part}'`);
    writeBits(bytes, part, i, elementBits(p, number, part));
  }
  return bytes;
}

function readString(p: AttributeParser, offset: number, start: number): string {
  p.offset = offset;
  return p.optionalString() ?? p.fail(`expected string token, got ${parseOptionalNumber(p)?.text}`, start);
}

/** The most bytes that listed numbers may take, which a short list of very wide integers could pass. */
const MAX_LISTED_BYTES = 2 ** 31;

function elementsOf(p: AttributeParser, literal: ElementsLiteral, type: RankedType, start: number): ListedElements {
  const { shape, offsets, hex } = literal;
  const part = storedPartType(type.element);
  if (part && hex)
    return (
      DenseElementsAttr.fromSerialized(type, hex) ??
      p.fail(`elements hex data size is invalid for provided type: '${type}'`, start)
    );
  if (part && shape === SCALAR && p.byteAt(literal.start) === 0x22)
    p.fail("expected string containing hex digits starting with `0x`", literal.start);
  if (shape.length > 0 && !sameItems(shape, type.shape))
    p.fail(
      `inferred shape of elements literal ([${shape.join(", ")}]) does not match type ([${type.shape.join(", ")}])`,
      start,
    );
  if (offsets.length === 0 && type.elementCount !== 0)
    p.fail(`parsed zero elements, but type ('${type}') expected at least 1`, start);
  const expected = (shape.length > 0 ? type.elementCount : 1) * (type.element instanceof ComplexType ? 2 : 1);
  if (offsets.length > 0 && offsets.length !== expected)
    p.fail(`parsed ${offsets.length} elements, but type ('${type.element}') expected ${expected} elements`, start);
  if (part && offsets.length * storageBytes(part) > MAX_LISTED_BYTES)
    p.fail("the elements take more than 2 GiB", start);
  const end = p.previousEnd;
  const elements = part
    ? DenseElementsAttr.fromBytes(type, readNumbers(p, offsets, part))
    : StringElementsAttr.get(
        type,
        offsets.map((offset) => readString(p, offset, start)),
      );
  p.advanceTo(end);
  return elements;
}

function parseElementsType(p: AttributeParser, given: Type | undefined, start: number): RankedType {
  if (!given) p.expect(":");
  const type = given ?? p.type();
  if (!(type instanceof ShapedType)) p.fail("elements literal must be a shaped type", start);
  if (!(type instanceof RankedType && type.isStatic)) p.fail("elements literal type must have static shape", start);
  return type;
}

/** What follows `dense`, which is at `start`. */
export function parseDenseElements(p: AttributeParser, given: Type | undefined, start: number): Attribute {
  p.expect("<", " after 'dense'");
  const literal = parseLiteral(p);
  p.expect(">");
  return elementsOf(p, literal, parseElementsType(p, given, start), start);
}

/** What follows `sparse`, which is at `start`. */
export function parseSparseElements(p: AttributeParser, given: Type | undefined, start: number): Attribute {
  p.expect("<", " after 'sparse'");
  const isEmpty = p.at(">");
  const indexLiteral = parseLiteral(p);
  if (!isEmpty) p.expect(",");
  const valueLiteral = parseLiteral(p);
  p.expect(">");
  const type = parseElementsType(p, given, start);
  const indexShape = indexLiteral.shape.length > 0 ? indexLiteral.shape : [isEmpty ? 0 : 1, type.rank];
  const valueShape = valueLiteral.shape.length > 0 ? valueLiteral.shape : [indexShape[0]];
  const indices = elementsOf(p, indexLiteral, TensorType.get(indexShape, i64), start) as DenseElementsAttr;
  const values = elementsOf(p, valueLiteral, TensorType.get(valueShape, type.element), start);
  const problem = SparseElementsAttr.problemWith(type, indices, values);
  return problem ? p.fail(problem, start) : SparseElementsAttr.get(type, indices, values);
}

/** What follows `dense_resource`, which is at `start`. */
export function parseDenseResource(p: AttributeParser, given: Type | undefined, start: number): Attribute {
  p.expect("<", " after 'dense_resource'");
  const name = p.optionalKeyword() ?? p.optionalString() ?? p.fail("expected identifier key for 'resource' entry");
  p.expect(">");
  if (!given) p.expect(":");
  const type = given ?? p.type();
  if (!(type instanceof RankedType)) p.fail("`dense_resource` expected a shaped type", start);
  return DenseResourceAttr.get(type, p.resource(name));
}
