import type { Operation } from "../ir/operation.ts";
import { keywordOrString, quote } from "../ir/spelling.ts";
import type { AttributeParser } from "./attribute-parser.ts";
import { parseOptionalHexString } from "./hex.ts";
import type { OpPrinter } from "./op-printer.ts";

// The `{-# ... #-}` section of a file.

export interface Blob {
  readonly bytes: Uint8Array;
  readonly alignment: number;
}

export type ResourceValue = boolean | string | Blob;
/** Values by key, in groups by the name of the tool or dialect that they are for. */
export type ResourceGroups = Map<string, Map<string, ResourceValue>>;

/** The `external_resources` that came with a top-level op, and are written out with it. */
export const externalResources: WeakMap<Operation, ResourceGroups> = new WeakMap();

export const isAlignment = (value: number): boolean => Number.isInteger(Math.log2(value));

function parseKey(p: AttributeParser, what: string): string {
  const name = p.optionalKeyword() ?? p.optionalString() ?? p.fail(`expected identifier key ${what}`);
  p.expect(":");
  return name;
}

function parseBlob(p: AttributeParser, key: string): Blob {
  const start = p.offset;
  const complaint = `expected hex string blob for key '${key}'`;
  const bytes = parseOptionalHexString(p, 4) ?? p.fail(complaint);
  if (bytes.length < 4) p.fail(`${complaint} to encode alignment in first 4 bytes`, start);
  const alignment = new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
  if (alignment !== 0 && !isAlignment(alignment))
    p.fail(`${complaint} to encode alignment in first 4 bytes, but got non-power-of-2 value: ${alignment}`, start);
  return { alignment: alignment || 1, bytes: bytes.subarray(4) };
}

function parseValue(p: AttributeParser, key: string): ResourceValue {
  if (p.at('"0x')) return parseBlob(p, key);
  const truth = p.optionalKeyword(["true", "false"]);
  return truth ? truth === "true" : (p.optionalString() ?? p.fail(`expected string value for key '${key}'`));
}

const ENTRY = "for 'resource' entry";

function parseDialectGroup(p: AttributeParser): void {
  const start = p.offset;
  const dialect = parseKey(p, ENTRY);
  if (!p.context.dialect(dialect)) p.fail(`dialect '${dialect}' is unknown`, start);
  if (dialect !== "builtin") p.fail(`unexpected 'resource' section for dialect '${dialect}'`);
  p.list("{", () => {
    const key = parseKey(p, ENTRY);
    Object.assign(p.resource(key), parseBlob(p, key));
  });
}

function parseExternalGroup(p: AttributeParser, groups: ResourceGroups): void {
  const name = parseKey(p, ENTRY);
  const group = groups.get(name) ?? new Map<string, ResourceValue>();
  groups.set(name, group);
  p.list("{", () => {
    const key = parseKey(p, "for 'external_resources' entry");
    group.set(key, parseValue(p, key));
  });
}

/** What follows `{-#`. */
export function parseFileMetadata(p: AttributeParser, external: ResourceGroups): void {
  const section = (): void => {
    const start = p.offset;
    const kind = parseKey(p, "in file metadata dictionary");
    if (kind === "dialect_resources") p.list("{", () => parseDialectGroup(p));
    else if (kind === "external_resources") p.list("{", () => parseExternalGroup(p, external));
    else p.fail(`unknown key '${kind}' in file metadata dictionary`, start);
  };
  if (!p.at("#-}")) p.separated(section);
  p.expect("#-}");
}

function printValue(p: OpPrinter, value: ResourceValue): void {
  if (typeof value !== "object") {
    p.write(typeof value === "string" ? quote(value) : String(value));
    return;
  }
  p.write('"0x');
  p.hex(new Uint8Array(Uint32Array.of(value.alignment).buffer));
  p.hex(value.bytes);
  p.write('"');
}

function printedLength(value: ResourceValue): number {
  if (typeof value === "object") return '"0x00000000"'.length + 2 * value.bytes.length;
  return typeof value === "string" ? quote(value).length : String(value).length;
}

/** Nested dictionaries, whose empty parts are left out. */
type Tree = readonly (readonly [key: string, value: ResourceValue | Tree])[];
const isTree = (value: ResourceValue | Tree): value is Tree => Array.isArray(value);
const withoutEmpty = (tree: Tree): Tree => tree.filter(([, value]) => !isTree(value) || value.length > 0);

function printEntries(p: OpPrinter, tree: Tree): void {
  p.indented(() => {
    for (const [i, [key, value]] of tree.entries()) {
      if (i > 0) p.write(",");
      p.newline();
      p.write(`${keywordOrString(key)}: `);
      if (isTree(value)) {
        p.write("{");
        printEntries(p, value);
        p.write("}");
      } else printValue(p, value);
    }
  });
  p.newline();
}

/** The blobs that `p` has mentioned, and the `external` resources. */
export function printFileMetadata(p: OpPrinter, external: ResourceGroups = new Map()): void {
  const limit = p.options.elideResourcesAbove ?? Number.POSITIVE_INFINITY;
  const section = (groups: ResourceGroups): Tree =>
    withoutEmpty(
      [...groups].map(([name, group]) => [name, [...group].filter(([, value]) => printedLength(value) <= limit)]),
    );
  const blobs = new Map<string, ResourceValue>();
  for (const [name, { bytes, alignment }] of p.aliases.resources) if (bytes) blobs.set(name, { bytes, alignment });
  const sections = withoutEmpty([
    ["dialect_resources", section(new Map([["builtin", blobs]]))],
    ["external_resources", section(external)],
  ]);
  if (sections.length === 0) return;
  p.write("\n{-#");
  printEntries(p, sections);
  p.write("#-}\n");
}
