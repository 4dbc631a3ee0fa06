// The three ways in which StableHLO and CHLO write attributes of their own.
import {
  type Attribute,
  type AttributeParser,
  type AttributeSyntax,
  attributeKind,
  DialectAttr,
  type DialectKind,
} from "../kit.ts";

interface Codec<T> {
  parse(p: AttributeParser): T;
  /** The text after the mnemonic. */
  spell(value: T): string;
}

/** A kind of attribute that is named `dialect.mnemonic`, and stands for a plain value. */
export type NamedKind<T> = Omit<DialectKind<T>, "write"> & { readonly mnemonic: string; write(value: T): Attribute };

export function namedKind<T>(name: string, codec: Codec<T>): NamedKind<T> {
  const [dialect, mnemonic] = name.split(".");
  // A dialect's attribute holds only its text.
  const values = new WeakMap<Attribute, T>();
  const write = (value: T): Attribute => {
    const attribute = DialectAttr.get(dialect, mnemonic + codec.spell(value));
    values.set(attribute, value);
    return attribute;
  };
  const kind = attributeKind<DialectAttr, T>(DialectAttr, `#${name} attribute`, {
    test: (attribute) => values.has(attribute),
    read: (attribute) => values.get(attribute) as T,
    write,
  });
  return { ...kind, write, mnemonic, parseBody: (p) => write(codec.parse(p)) };
}

/** A dialect's `attributes`. */
export const parsersOf = (kinds: readonly NamedKind<unknown>[]): Record<string, (p: AttributeParser) => Attribute> =>
  Object.fromEntries(kinds.map(({ mnemonic, parseBody }) => [mnemonic, parseBody]));

export type KeywordKind<Case> = NamedKind<Case> & {
  readonly choices: readonly Case[];
  readonly syntax: AttributeSyntax;
};

/** `#dialect<mnemonic CASE>`, written `CASE` in a format. */
export function keywordAttribute<const Case extends string>(name: string, choices: readonly Case[]): KeywordKind<Case> {
  const kind = namedKind<Case>(name, {
    parse: (p) =>
      (p.optionalKeyword(choices) as Case | undefined) ??
      p.failOp(`expected ${name} to be one of: ${choices.join(", ")}`),
    spell: (value) => ` ${value}`,
  });
  const parse = (p: AttributeParser): Attribute => (p.at("#") ? p.attribute() : kind.parseBody(p));
  return { ...kind, choices, syntax: { parse, spell: kind.read } };
}

/** `#dialect.mnemonic<...>`, whose content changes no result and is kept as it was written. */
export function hintAttribute(name: string): NamedKind<string> {
  return namedKind<string>(name, {
    parse: (p) => (p.at("<") ? p.balancedText().replace(/\s+/g, " ") : p.failExpected("'<'")),
    spell: (text) => text,
  });
}

export type Dimensions = readonly number[];
type Fields = Record<string, number | Dimensions>;

export const parseIntegers = (p: AttributeParser): number[] => p.list("[", () => p.integer());
export const spellIntegers = (values: readonly unknown[]): string => `[${values.join(", ")}]`;

/** `a = 1, b = [2, 3]>`, in any order, with or without a last comma. What is left out is as in `empty`. */
export function parseFields<T extends Fields>(p: AttributeParser, empty: T): T {
  const fields: Fields = {};
  while (!p.at(">")) {
    const start = p.offset;
    const name = p.optionalKeyword(Object.keys(empty)) ?? p.failExpected(`one of: ${Object.keys(empty).join(", ")}`);
    if (name in fields) p.fail(`duplicated '${name}' entry`, start);
    p.expect("=");
    fields[name] = typeof empty[name] === "number" ? p.integer() : parseIntegers(p);
    if (!p.eat(",")) break;
  }
  p.expect(">");
  return { ...empty, ...fields };
}

/** `#dialect.mnemonic<a = 1, b = [2, 3]>`. A zero or an empty list goes without saying. */
export function fieldsAttribute<T extends Fields>(name: string, empty: T): NamedKind<T> & { readonly empty: T } {
  const spellField = (field: string, value: number | Dimensions): string[] => {
    if (typeof value === "number") return value === 0 ? [] : [`${field} = ${value}`];
    return value.length === 0 ? [] : [`${field} = ${spellIntegers(value)}`];
  };
  const kind = namedKind<T>(name, {
    parse(p) {
      p.expect("<");
      return parseFields(p, empty);
    },
    spell: (value) =>
      `<${Object.keys(empty)
        .flatMap((field) => spellField(field, value[field]))
        .join(", ")}>`,
  });
  return { ...kind, empty };
}
