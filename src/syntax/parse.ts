import type { Attribute } from "../ir/attributes.ts";
import { Block, Region } from "../ir/block.ts";
import type { Context } from "../ir/context.ts";
import { required } from "../ir/lists.ts";
import { FileLocation } from "../ir/location.ts";
import type { Operation } from "../ir/operation.ts";
import { Source } from "../ir/source.ts";
import type { Type } from "../ir/types.ts";
import { verify } from "../ir/verifier.ts";
import { AttributeParser } from "./attribute-parser.ts";
import { OpParser } from "./op-parser.ts";
import { parseFileMetadata } from "./parse-elements.ts";

export interface ParseOptions {
  /** The bytes of the source to read, as for one chunk of a split file. */
  readonly start?: number;
  readonly end?: number;
  /** True unless set. */
  readonly verify?: boolean;
}

function parseAlias<T>(p: OpParser, what: string, aliases: Map<string, T>, parseValue: () => T): void {
  const start = p.offset;
  const name = p.textOf(p.prefixedName(what)).slice(1);
  if (aliases.has(name)) p.fail(`redefinition of ${what} alias id '${name}'`, start);
  if (name.includes(".")) p.fail(`${what} names with a '.' are reserved for dialect-defined names`, start);
  p.expect("=", ` in ${what} alias definition`);
  aliases.set(name, parseValue());
}

/** The module in `source`. Top-level ops that are not one module are wrapped in one. Throws a `DiagnosticError`. */
export function parseSource(context: Context, source: Source, options: ParseOptions = {}): Operation {
  const p = new OpParser(context, source, options.start, options.end);
  const block = new Block();
  while (!p.atEnd) {
    if (p.at("#")) parseAlias(p, "attribute", p.attributeAliases, () => p.attribute());
    else if (p.at("!")) parseAlias(p, "type", p.typeAliases, () => p.type());
    else if (p.eat("{-#")) parseFileMetadata(p);
    else block.insert(p.operation());
  }
  p.finish();
  const moduleDef = required(context.op("builtin.module"), "builtin dialect");
  let module = block.first;
  if (module?.def === moduleDef && !module.next) block.detach(module);
  else
    module = moduleDef.instantiate(
      { bodyRegion: new Region(block) },
      new FileLocation({ file: source.name, line: 0, column: 0 }),
    );
  if (options.verify ?? true) verify(module);
  return module;
}

function parseWhole<T>(context: Context, text: string, parse: (p: AttributeParser) => T): T {
  const p = new AttributeParser(context, new Source("<text>", text));
  const parsed = parse(p);
  return p.atEnd ? parsed : p.fail("found trailing characters");
}

export function parseTypeText(context: Context, text: string): Type {
  return parseWhole(context, text, (p) => p.type());
}

export function parseAttributeText(context: Context, text: string): Attribute {
  return parseWhole(context, text, (p) => p.attribute());
}
