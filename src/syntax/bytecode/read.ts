import type { Context } from "../../ir/context.ts";
import type { Operation } from "../../ir/operation.ts";
import { Source } from "../../ir/source.ts";
import { bytesToString } from "../../ir/spelling.ts";
import { genericDefinition } from "../generic-definition.ts";
import { finishFile, type ParseOptions } from "../parse.ts";
import { Decoder } from "./decoder.ts";
import { bytecodeIn, LATEST_VERSION, MAGIC, Section, Since } from "./encoding.ts";
import { EntryReader, type Tables } from "./read-entries.ts";
import { type OpName, OpReader } from "./read-ops.ts";
import { readResources } from "./resources.ts";

function readSections(d: Decoder): Map<number, Decoder> {
  const sections = new Map<number, Decoder>();
  while (!d.atEnd) {
    const [id, content] = d.section();
    if (id > Section.properties) d.fail(`unknown section ${id}`);
    if (sections.has(id)) d.fail(`section ${id} appears twice`);
    sections.set(id, content);
  }
  return sections;
}

/** The lengths come first, in reverse, and count each string's closing zero. */
function readStrings(d: Decoder): string[] {
  return d
    .list(() => d.number())
    .reverse()
    .map((length) => bytesToString(d.bytes(length).subarray(0, -1)));
}

function readDialects(d: Decoder, strings: readonly string[], version: number): string[] {
  return d.list(() => {
    const [name, isVersioned] = version >= Since.dialectVersions ? d.flagged() : [d.number(), false];
    if (isVersioned) d.section();
    return d.pick(strings, "string", name);
  });
}

function readOpNames(d: Decoder, { context, strings, dialects }: Tables, version: number): OpName[] {
  const names: OpName[] = [];
  // The total, which the groups that follow make needless.
  if (version >= Since.optionalArgumentLocations) d.number();
  while (!d.atEnd) {
    const dialect = d.pick(dialects, "dialect");
    for (let left = d.count(); left > 0; left--) {
      const [index, wasRegistered] = version >= Since.properties ? d.flagged() : [d.number(), false];
      const mnemonic = d.pick(strings, "string", index);
      const name = mnemonic ? `${dialect}.${mnemonic}` : dialect;
      const def =
        context.dialect(dialect)?.bytecode?.ops?.find((own) => own.name === name) ?? genericDefinition(context, name);
      names.push({ def: typeof def === "string" ? d.refuse(def) : def, wasRegistered });
    }
  }
  return names;
}

/** The module in the bytecode `source`, whose weights stay views of the source's bytes. Throws a `DiagnosticError`. */
export function readBytecode(context: Context, source: Source, options: ParseOptions = {}): Operation {
  const bytes = bytecodeIn(source) ?? source.bytes;
  const d = new Decoder(new Source(source.name, bytes), MAGIC.length, bytes.length);
  const version = d.number();
  if (version > LATEST_VERSION)
    d.refuse(`bytecode version ${version} is newer than the current version ${LATEST_VERSION}`);
  // The producer's name.
  d.terminated();
  const sections = readSections(d);
  const section = (name: keyof typeof Section): Decoder =>
    sections.get(Section[name]) ?? d.fail(`the section of ${name} is missing`);

  const strings = readStrings(section("strings"));
  const dialects = readDialects(section("dialects"), strings, version);
  const { resources, external } = sections.has(Section.resourceOffsets)
    ? readResources(section("resourceOffsets"), section("resources"), strings, dialects)
    : { resources: [], external: new Map() };
  const tables = { context, strings, dialects, resources };
  const names = readOpNames(section("dialects"), tables, version);
  const entries = new EntryReader(tables, section("entryOffsets"), section("entries"));
  const properties = sections.get(Section.properties);
  const propertyData = properties?.list(() => properties.part(properties.number())) ?? [];
  const block = new OpReader(version, names, entries, propertyData).file(section("ir"));
  for (const name of dialects) context.dialect(name)?.bytecode?.upgrade?.(block);
  return finishFile(context, source, block, external, options);
}
