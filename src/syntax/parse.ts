import type { Attribute } from "../ir/attributes.ts";
import { Block, Region } from "../ir/block.ts";
import type { Context } from "../ir/context.ts";
import { DiagnosticError, errorAt } from "../ir/diagnostics.ts";
import type { Interned } from "../ir/interned.ts";
import { required } from "../ir/lists.ts";
import { FileLocation } from "../ir/location.ts";
import type { Operation } from "../ir/operation.ts";
import { Source } from "../ir/source.ts";
import type { Type } from "../ir/types.ts";
import { verify } from "../ir/verifier.ts";
import { AttributeParser } from "./attribute-parser.ts";
import { extentProblem } from "./extent.ts";
import { externalResources, parseFileMetadata, type ResourceGroups } from "./file-metadata.ts";
import { OpParser } from "./op-parser.ts";

export interface ParseOptions {
  /** The bytes of the source to read, as for one chunk of a split file. */
  readonly start?: number;
  readonly end?: number;
  /** True unless set. */
  readonly verify?: boolean;
  /** Whether top-level ops that are not one module are wrapped in one. True unless set. */
  readonly implicitModule?: boolean;
}

function parseAlias<T extends Interned>(p: OpParser, what: string, aliases: Map<string, T>, parseValue: () => T): void {
  const start = p.offset;
  const name = p.textOf(p.prefixedName(what)).slice(1);
  if (aliases.has(name)) p.fail(`redefinition of ${what} alias id '${name}'`, start);
  if (name.includes(".")) p.fail(`${what} names with a '.' are reserved for dialect-defined names`, start);
  p.expect("=", ` in ${what} alias definition`);
  const value = parseValue();
  const problem = extentProblem(value);
  if (problem) p.fail(problem, start);
  aliases.set(name, value);
}

/** The one op that stands for the top-level ops of a file, which are in `block`. */
export function finishFile(
  context: Context,
  source: Source,
  block: Block,
  external: ResourceGroups,
  options: ParseOptions,
): Operation {
  const moduleDef = required(context.op("builtin.module"), "builtin dialect");
  const location = new FileLocation({ file: source.name, line: 0, column: 0 });
  const wraps = options.implicitModule ?? true;
  let top = block.first;
  if (top && !top.next && (top.def === moduleDef || !wraps)) block.detach(top);
  else if (wraps) top = moduleDef.instantiate({ bodyRegion: new Region(block) }, location);
  else
    throw new DiagnosticError(
      errorAt(location, `source must contain a single top-level operation, found: ${block.ops.length}`),
    );
  externalResources.set(top, external);
  if (options.verify ?? true) verify(top);
  return top;
}

/** The module in the text `source`. Throws a `DiagnosticError`. */
export function parseSource(context: Context, source: Source, options: ParseOptions = {}): Operation {
  return parseFile(new OpParser(context, source, options.start, options.end), options);
}

/** As `parseSource`, with a parser of the caller's choice. */
export function parseFile(p: OpParser, options: ParseOptions): Operation {
  const block = new Block();
  const external: ResourceGroups = new Map();
  while (!p.atEnd) {
    if (p.at("#")) parseAlias(p, "attribute", p.attributeAliases, () => p.attribute());
    else if (p.at("!")) parseAlias(p, "type", p.typeAliases, () => p.type());
    else if (p.eat("{-#")) parseFileMetadata(p, external);
    else block.insert(p.operation());
  }
  p.finish();
  return finishFile(p.context, p.source, block, external, options);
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
