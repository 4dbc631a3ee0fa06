import { AffineMap } from "../ir/affine-map.ts";
import {
  type Attribute,
  DialectAttr,
  DictionaryAttr,
  IntegerAttr,
  StridedLayoutAttr,
  StringAttr,
} from "../ir/attributes.ts";
import {
  ComplexType,
  DialectType,
  DYNAMIC,
  FloatType,
  FunctionType,
  IntegerType,
  indexType,
  isNumberType,
  MemRefType,
  NoneType,
  TensorType,
  TupleType,
  type Type,
  UnrankedMemRefType,
  UnrankedTensorType,
  VectorType,
} from "../ir/types.ts";
import type { AttributeParser } from "./attribute-parser.ts";
import { parseDialectSymbol } from "./dialect-symbol.ts";

function parseSize(p: AttributeParser): number {
  const start = p.offset;
  const size = Number(p.digits());
  return Number.isSafeInteger(size) ? size : p.fail("invalid dimension: sizes stop at 2^53 - 1", start);
}

function parseX(p: AttributeParser): void {
  if (p.byteAt(p.offset) !== 0x78) p.failExpected("'x' in dimension list");
  p.advanceTo(p.offset + 1);
}

/** `4x?x`, or nothing for `*x`. */
function parseShape(p: AttributeParser): number[] | undefined {
  if (p.eat("*")) {
    parseX(p);
    return undefined;
  }
  const shape: number[] = [];
  while (p.atDigit || p.at("?")) {
    shape.push(p.eat("?") ? DYNAMIC : parseSize(p));
    parseX(p);
  }
  return shape;
}

const isElement = (type: Type): boolean =>
  isNumberType(type) || type instanceof ComplexType || type instanceof VectorType || type instanceof DialectType;

function parseTensor(p: AttributeParser): Type {
  const shape = parseShape(p);
  const start = p.offset;
  const element = p.type();
  const encoding = p.eat(",") ? p.optionalAttribute() : undefined;
  if (!isElement(element)) p.fail("invalid tensor element type", start);
  if (!shape && encoding) p.fail("cannot apply encoding to unranked tensor");
  return shape ? TensorType.get(shape, element, encoding) : UnrankedTensorType.get(element);
}

function parseMemRef(p: AttributeParser, start: number): Type {
  const shape = parseShape(p);
  const elementStart = p.offset;
  const element = p.type();
  if (!isElement(element) && !(element instanceof MemRefType || element instanceof UnrankedMemRefType))
    p.fail("invalid memref element type", elementStart);
  let layout: AffineMap | StridedLayoutAttr | undefined;
  let space: Attribute | undefined;
  while (p.eat(",")) {
    const attribute = p.attribute();
    if (attribute instanceof AffineMap || attribute instanceof StridedLayoutAttr) {
      if (!shape) p.fail("cannot have affine map for unranked memref type");
      if (space) p.fail("expected memory space to be last in memref type");
      layout = attribute;
    } else {
      if (space) p.fail("multiple memory spaces specified in memref type");
      space = attribute;
    }
  }
  if (!p.at(">")) p.failExpected("',' or '>'");
  if (space && ![IntegerAttr, StringAttr, DictionaryAttr, DialectAttr].some((kind) => space instanceof kind))
    p.fail("unsupported memory space Attribute", start);
  if (!shape) return UnrankedMemRefType.get(element, space);
  if (layout instanceof AffineMap && layout.dimCount !== shape.length)
    p.fail(`memref layout mismatch between rank and affine map: ${shape.length} != ${layout.dimCount}`, start);
  if (layout instanceof StridedLayoutAttr && layout.strides.length !== shape.length)
    p.fail("expected the number of strides to match the rank", start);
  return MemRefType.get(shape, element, layout, space);
}

/** The types of other dialects that upstream allows in a vector. */
const isPointer = (type: Type): boolean => type instanceof DialectType && /^!(llvm|ptr)\.ptr\b/.test(String(type));

function parseVector(p: AttributeParser, start: number): Type {
  const [shape, scalable]: [number[], boolean[]] = [[], []];
  while (p.atDigit || p.at("[")) {
    const isScalable = p.eat("[");
    if (!p.atDigit) p.fail("invalid dimension");
    shape.push(parseSize(p));
    scalable.push(isScalable);
    if (isScalable && !p.eat("]")) p.fail("missing ']' closing scalable dimension", p.previousEnd);
    parseX(p);
  }
  const element = p.type();
  if (!isNumberType(element) && !isPointer(element))
    p.fail("failed to verify 'elementType': VectorElementTypeInterface instance", start);
  if (shape.includes(0)) p.fail(`vector types must have positive constant sizes but got ${shape.join(", ")}`, start);
  return VectorType.get(shape, element, scalable);
}

function parseComplex(p: AttributeParser): Type {
  const start = p.offset;
  const part = p.type();
  return part instanceof FloatType || part instanceof IntegerType
    ? ComplexType.get(part)
    : p.fail("invalid element type for complex", start);
}

const BRACKETED = new Map<string, (p: AttributeParser, start: number) => Type>([
  ["tensor", parseTensor],
  ["memref", parseMemRef],
  ["vector", parseVector],
  ["complex", parseComplex],
  ["tuple", (p): Type => TupleType.get(p.at(">") ? [] : p.types())],
]);
const SIGNEDNESS = { i: "signless", si: "signed", ui: "unsigned" } as const;

function scalarNamed(p: AttributeParser, name: string): Type | undefined {
  if (name === "index") return indexType;
  if (name === "none") return NoneType.instance;
  const integer = /^(i|si|ui)(\d+)$/.exec(name);
  if (!integer) return FloatType.named(name);
  const width = Number(integer[2]);
  if (width > IntegerType.MAX_WIDTH) p.fail(`integer bitwidth is limited to ${IntegerType.MAX_WIDTH} bits`);
  return IntegerType.get(width, SIGNEDNESS[integer[1] as keyof typeof SIGNEDNESS]);
}

export function parseOptionalType(p: AttributeParser): Type | undefined {
  if (p.at("(")) {
    const inputs = p.list("(", () => p.type());
    p.expect("->", " in function type");
    return FunctionType.get(inputs, p.resultTypes());
  }
  if (p.at("!"))
    return parseDialectSymbol<Type>(p, {
      what: "type",
      aliases: p.typeAliases,
      parsersOf: (dialect) => dialect.types,
      opaque: DialectType.get,
    });
  const start = p.offset;
  const name = p.peekKeyword() ?? "";
  const parseBody = BRACKETED.get(name);
  if (!parseBody) {
    const scalar = scalarNamed(p, name);
    if (scalar) p.keyword();
    return scalar;
  }
  p.keyword();
  p.expect("<", ` in ${name} type`);
  const type = parseBody(p, start);
  p.expect(">", ` in ${name} type`);
  return type;
}
