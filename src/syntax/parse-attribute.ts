import {
  ArrayAttr,
  type Attribute,
  DenseArrayAttr,
  DialectAttr,
  DistinctAttr,
  StridedLayoutAttr,
  StringAttr,
  SymbolRefAttr,
  TypeAttr,
  UnitAttr,
} from "../ir/attributes.ts";
import { LocationAttr } from "../ir/location.ts";
import {
  DYNAMIC,
  FloatType,
  f64,
  i1,
  i64,
  indexType,
  isNumberType,
  NoneType,
  type NumberType,
  type Type,
} from "../ir/types.ts";
import type { AttributeParser } from "./attribute-parser.ts";
import { parseDialectSymbol } from "./dialect-symbol.ts";
import { parseAffineMap, parseIntegerSet } from "./parse-affine.ts";
import { parseDenseElements, parseDenseResource, parseSparseElements } from "./parse-elements.ts";
import { parseLocation } from "./parse-location.ts";
import { isBoolean, isFloat, numberOfType, parseOptionalNumber } from "./parse-number.ts";

/** One or more numbers, separated by commas. */
export function parseDenseArrayItems(p: AttributeParser, element: NumberType): DenseArrayAttr {
  const isInteger = !(element instanceof FloatType);
  const items = p.separated(() => {
    const number = parseOptionalNumber(p);
    if (!number || (isInteger && isFloat(number)))
      p.fail(isInteger ? "expected integer literal" : "expected floating point literal", number?.start);
    return numberOfType(p, number, element);
  });
  return DenseArrayAttr.get(element, items);
}

function parseDenseArray(p: AttributeParser): Attribute {
  p.expect("<", " after 'array'");
  const start = p.offset;
  const element = p.type();
  if (!isNumberType(element) || element === indexType)
    p.fail(`expected integer or float type, got: '${element}'`, start);
  if (element !== i1 && element.width % 8 !== 0) p.fail("element type bitwidth must be a multiple of 8", start);
  if (p.eat(">")) return DenseArrayAttr.get(element, []);
  p.expect(":", " after dense array type");
  const array = parseDenseArrayItems(p, element);
  p.expect(">", " to close an array attribute");
  return array;
}

function parseStridedLayout(p: AttributeParser): Attribute {
  const size = (): number =>
    p.eat("?") ? DYNAMIC : (p.optionalInteger() ?? p.fail("expected a 64-bit signed integer or '?'"));
  p.expect("<", " after 'strided'");
  const strides = p.list("[", size);
  let offset = 0;
  if (p.eat(",")) {
    p.expect("offset", " after comma");
    p.expect(":", " after 'offset'");
    offset = size();
  }
  p.expect(">");
  return StridedLayoutAttr.get(strides, offset);
}

function parseDistinct(p: AttributeParser, _type: Type | undefined, start: number): Attribute {
  p.expect("[", " after 'distinct'");
  const number = (p.atDigit ? p.optionalBigInteger() : undefined) ?? p.failExpected("distinct ID");
  p.expect("]", " to close distinct ID");
  p.expect("<", " after distinct ID");
  const referenced = p.at(">") ? UnitAttr.instance : p.attribute();
  p.expect(">", " to close distinct attribute");
  const attribute = p.distinctAttributes.get(number, () => new DistinctAttr(referenced));
  if (attribute.referenced !== referenced)
    p.fail(`referenced attribute does not match previous definition: ${attribute.referenced}`, start);
  return attribute;
}

function bracketed(what: string, parse: (p: AttributeParser) => Attribute): (p: AttributeParser) => Attribute {
  return (p) => {
    p.expect("<", ` in ${what}`);
    const attribute = parse(p);
    p.expect(">", ` in ${what}`);
    return attribute;
  };
}

const AFTER_KEYWORD = new Map<string, (p: AttributeParser, type: Type | undefined, start: number) => Attribute>([
  ["affine_map", bracketed("affine map", parseAffineMap)],
  ["affine_set", bracketed("integer set", parseIntegerSet)],
  ["array", parseDenseArray],
  ["dense", parseDenseElements],
  ["dense_resource", parseDenseResource],
  ["distinct", parseDistinct],
  ["sparse", parseSparseElements],
  ["loc", (p): Attribute => LocationAttr.get(parseLocation(p))],
  ["strided", parseStridedLayout],
  ["unit", (): Attribute => UnitAttr.instance],
]);

function parseSymbolRef(p: AttributeParser): Attribute {
  const path = [p.symbolName()];
  while (p.eat("::")) path.push(p.optionalSymbolName() ?? p.fail("expected nested symbol reference identifier"));
  return SymbolRefAttr.ofPath(path);
}

const unlessNone = (type: Type | undefined): Type | undefined => (type === NoneType.instance ? undefined : type);

/** Given a `type`, the attribute is written without its own. */
export function parseOptionalAttribute(p: AttributeParser, type?: Type): Attribute | undefined {
  const trailingType = (): Type | undefined => type ?? (p.eat(":") ? p.type() : undefined);
  const number = parseOptionalNumber(p);
  if (number)
    return numberOfType(p, number, isBoolean(number) ? i1 : (trailingType() ?? (isFloat(number) ? f64 : i64)));
  if (p.at('"')) return StringAttr.get(p.string(), unlessNone(trailingType()));
  if (p.eat("[")) return ArrayAttr.get(p.listUntil("]", () => p.attribute()));
  if (p.at("{")) return p.dictionary();
  if (p.at("@")) return parseSymbolRef(p);
  if (p.at("#"))
    return parseDialectSymbol<Attribute>(p, {
      what: "attribute",
      aliases: p.attributeAliases,
      parsersOf: (dialect) => dialect.attributes,
      opaque: (dialect, body) => DialectAttr.get(dialect, body, unlessNone(trailingType())),
    });
  const parseRest = AFTER_KEYWORD.get(p.peekKeyword() ?? "");
  if (parseRest) {
    const start = p.offset;
    p.keyword();
    return parseRest(p, type, start);
  }
  const value = p.optionalType();
  return value && TypeAttr.get(value);
}
