import { attributeKind, denseArrayKind, type RequiredKind, stringAttr } from "../ir/attribute-kinds.ts";
import {
  type Attribute,
  DenseArrayAttr,
  DialectAttr,
  IntegerAttr,
  StringAttr,
  SymbolRefAttr,
} from "../ir/attributes.ts";
import { Pool } from "../ir/interned.ts";
import { keywordOrString } from "../ir/spelling.ts";
import { type IntegerType, i1, i32, i64 } from "../ir/types.ts";
import type { AttributeParser } from "./attribute-parser.ts";
import { parseDenseArrayItems } from "./parse-attribute.ts";

// Attribute kinds that have a short form inside an op's format.

/** A dense array, written `[1, 2]`. */
function listKind(element: IntegerType): RequiredKind<readonly number[]> {
  const parse = (p: AttributeParser, _name: string, isRequired: boolean): Attribute | undefined => {
    if (!isRequired && !p.at("[")) return undefined;
    p.expect("[");
    const array = p.at("]") ? DenseArrayAttr.get(element, []) : parseDenseArrayItems(p, element);
    p.expect("]");
    return array;
  };
  return { ...denseArrayKind(element), syntax: { parse, spell: (array: DenseArrayAttr) => `[${array.spellItems()}]` } };
}

export const i64ArrayAttr: RequiredKind<readonly number[]> = listKind(i64);
export const i32ArrayAttr: RequiredKind<readonly number[]> = listKind(i32);
/** Reads as -1 for true and 0 for false. */
export const i1ArrayAttr: RequiredKind<readonly number[]> = listKind(i1);

/** A string, written `@name`. */
export const symbolNameAttr: RequiredKind<string> = {
  ...stringAttr,
  syntax: {
    parse: (p, _name, isRequired) => (isRequired || p.at("@") ? StringAttr.get(p.symbolName()) : undefined),
    spell: ({ value }: StringAttr) => String(SymbolRefAttr.get(value)),
  },
};

/** An integer that stands for the case at its position, counted from `first`, and is written as a keyword. */
export function integerEnum<const Case extends string>(
  type: IntegerType,
  cases: readonly Case[],
  summary: string,
  first = 0,
): RequiredKind<Case> {
  const kind = attributeKind<IntegerAttr, Case>(IntegerAttr, summary, {
    test: (attribute) => attribute.type === type && cases[Number(attribute.value) - first] !== undefined,
    read: ({ value }) => cases[Number(value) - first],
    write: (name) => IntegerAttr.get(type, cases.indexOf(name) + first),
  });
  const parse = (p: AttributeParser, name: string, isRequired: boolean): Attribute | undefined => {
    const start = p.offset;
    const text = p.optionalKeyword(cases) ?? p.optionalString();
    if (text === undefined)
      return isRequired
        ? p.failOp(
            `expected string or keyword containing one of the following enum values for attribute '${name}' [${cases.join(", ")}]`,
          )
        : undefined;
    return cases.includes(text as Case)
      ? kind.write(text as Case)
      : p.failOp(`invalid ${name} attribute specification: "${text}"`, start);
  };
  return { ...kind, choices: cases, syntax: { parse, spell: (attribute) => keywordOrString(kind.read(attribute)) } };
}

/** An attribute kind that is also an entry of its dialect's `attributes`. */
export type DialectKind<T> = RequiredKind<T> & { readonly parseBody: (p: AttributeParser) => Attribute };

/** `#dialect.mnemonic<...>`, written `<...>` in a format. */
function bracketedKind<T>(
  name: string,
  summary: string,
  codec: { choices: readonly T[]; parse(p: AttributeParser): T; spell(value: T): string; read(text: string): T },
): DialectKind<T> {
  const [dialect, mnemonic] = name.split(".");
  const bySpelling = new Pool<Attribute>();
  const write = (value: T): Attribute => {
    const text = codec.spell(value);
    return bySpelling.get(text, () => DialectAttr.get(dialect, `${mnemonic}<${text}>`));
  };
  const kind = attributeKind<DialectAttr, T>(DialectAttr, summary, {
    test: (attribute) =>
      attribute.dialect === dialect && attribute.body.startsWith(mnemonic) && attribute.body[mnemonic.length] === "<",
    read: ({ body }) => codec.read(body.slice(mnemonic.length + 1, -1)),
    write,
  });
  const parseBody = (p: AttributeParser): Attribute => {
    p.expect("<");
    const value = codec.parse(p);
    p.expect(">");
    return write(value);
  };
  const parse = (p: AttributeParser, _name: string, isRequired: boolean): Attribute | undefined =>
    p.at("#") ? p.attribute() : isRequired || p.at("<") ? parseBody(p) : undefined;
  const spell = ({ body }: DialectAttr): string => body.slice(mnemonic.length);
  return { ...kind, choices: codec.choices, parseBody, syntax: { parse, spell } };
}

function parseCase<Case extends string>(p: AttributeParser, name: string, cases: readonly Case[]): Case {
  return (
    (p.optionalKeyword(cases) as Case | undefined) ?? p.failOp(`expected ${name} to be one of: ${cases.join(", ")}`)
  );
}

/** One of `cases`, as in `#vector.kind<add>`. */
export function enumAttribute<const Case extends string>(
  name: string,
  cases: readonly Case[],
  summary: string,
): DialectKind<Case> {
  return bracketedKind<Case>(name, summary, {
    choices: cases,
    parse: (p) => parseCase(p, name, cases),
    spell: String,
    read: (text) => text as Case,
  });
}

/** Any set of `flags`, as in `#arith.overflow<nsw, nuw>`. `all`, if given, is a name for the whole set. */
export function flagsAttribute<const Flag extends string>(
  name: string,
  flags: readonly Flag[],
  { summary, separator, all }: { summary: string; separator: string; all?: string },
): DialectKind<readonly Flag[]> {
  const words = ["none", ...flags, ...(all ? [all] : [])];
  const among = (given: readonly string[]): Flag[] =>
    flags.filter((flag) => given.includes(flag) || (all && given.includes(all)));
  return bracketedKind<readonly Flag[]>(name, summary, {
    choices: flags.map((flag) => [flag]),
    parse: (p) => among(p.separated(() => parseCase(p, name, words))),
    spell: (set) => (all && among(set).length === flags.length ? all : among(set).join(separator) || "none"),
    read: (text) => among(text.split(separator)),
  });
}
