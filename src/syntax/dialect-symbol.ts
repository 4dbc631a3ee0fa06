import type { Dialect } from "../ir/context.ts";
import type { AttributeParser } from "./attribute-parser.ts";

/** What tells `#...` from `!...`. */
export interface SymbolSyntax<T> {
  readonly what: "attribute" | "type";
  readonly aliases: ReadonlyMap<string, T>;
  parsersOf(dialect: Dialect): Readonly<Record<string, (p: AttributeParser) => T>> | undefined;
  opaque(dialect: string, body: string): T;
}

const STRING_OR_ALIAS = /"(?:\\.|[^"\\])*"|[#!][\w$.-]+<?/g;
/** Each alias of a chain can double the text. */
const MAX_GROWTH = 2 ** 24;

/** An unregistered body is kept as text, and would outlive the definitions of the aliases in it. */
function withoutAliases(p: AttributeParser, body: string, start: number): string {
  let growth = 0;
  return body.replace(STRING_OR_ALIAS, (word) => {
    const aliases = word.startsWith("#") ? p.attributeAliases : word.startsWith("!") ? p.typeAliases : undefined;
    const text = aliases?.get(word.slice(1))?.toString() ?? word;
    growth += text.length - word.length;
    return growth > MAX_GROWTH ? p.fail(`the aliases here spell more than ${MAX_GROWTH} characters`, start) : text;
  });
}

/** An alias, `#dialect.name<...>` or `#dialect<...>`, or the same with `!`. */
export function parseDialectSymbol<T>(p: AttributeParser, syntax: SymbolSyntax<T>): T {
  const start = p.offset;
  const written = p.textOf(p.prefixedName(syntax.what));
  const name = written.slice(1);
  const hasBody = p.offset === p.previousEnd && p.at("<");
  const dot = name.indexOf(".");
  if (dot < 0 && !hasBody)
    return syntax.aliases.get(name) ?? p.fail(`undefined symbol alias id '${name}'`, p.previousEnd);

  const dialectName = dot < 0 ? name : name.slice(0, dot);
  const dialect = p.context.dialect(dialectName);
  const isLeftOut = dialect?.isPartial && !Object.hasOwn(syntax.parsersOf(dialect) ?? {}, name.slice(dot + 1));
  const mayBeKept = p.context.allowUnregistered || dialect?.keepsUnknownSymbols;
  if (!dialect || (isLeftOut && mayBeKept)) {
    if (!mayBeKept)
      p.fail(
        `${syntax.what} '${written}' is of the unregistered dialect '${dialectName}': pass --allow-unregistered-dialect to keep it as it is`,
        start,
      );
    const body = hasBody ? withoutAliases(p, p.balancedText(), start) : "";
    return syntax.opaque(dialectName, dot < 0 ? body.slice(1, -1) : name.slice(dot + 1) + body);
  }
  if (dot < 0) p.expect("<");
  const mnemonic = dot < 0 ? p.keyword() : name.slice(dot + 1);
  const parsers =
    syntax.parsersOf(dialect) ?? p.fail(`dialect '${dialectName}' provides no ${syntax.what} parsing hook`, start);
  if (!Object.hasOwn(parsers, mnemonic))
    p.fail(`unknown ${syntax.what} \`${mnemonic}\` in dialect \`${dialectName}\``, start);
  const parsed = parsers[mnemonic](p);
  if (dot < 0) p.expect(">");
  return parsed;
}
