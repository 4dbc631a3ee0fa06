import { DictionaryAttr } from "../../ir/attributes.ts";
import type { Block, Region } from "../../ir/block.ts";
import { DiagnosticError, errorAt, plainError } from "../../ir/diagnostics.ts";
import { unknownLocation } from "../../ir/location.ts";
import type { AnyOpDef } from "../../ir/op-definition.ts";
import type { Operation } from "../../ir/operation.ts";
import { stringToBytes } from "../../ir/spelling.ts";
import { externalResources } from "../file-metadata.ts";
import { isForIree, newerFormOf } from "../llvm-24.ts";
import { Encoder } from "./encoder.ts";
import { Has, LATEST_VERSION, MAGIC, Section, Since } from "./encoding.ts";
import { writeProperties } from "./properties.ts";
import { builtinGroup, writeResources } from "./resources.ts";
import { EntryWriter, Numbering } from "./write-entries.ts";

export interface BytecodeOptions {
  /** The version of the format, for older readers. The latest unless set. */
  readonly version?: number;
  /** Keep the names of resources, and leave out their data. */
  readonly elideResources?: boolean;
}

const PRODUCER = "Tessera";

/** Labels the blocks of `region`, and its values from `first` on. Gives the next free number. */
function numberRegion(region: Region, first: number): number {
  let next = first;
  for (let block = region.entry, label = 0; block; block = block.next) {
    block.label = label++;
    for (const argument of block.arguments) argument.label = next++;
    for (let op = block.first; op; op = op.next) for (const result of op.results) result.label = next++;
  }
  return next;
}

class FileWriter {
  private readonly entries = new EntryWriter();
  private readonly dialects = new Numbering<string>();
  private readonly names = new Numbering<AnyOpDef>();
  /** Ops with equal properties share one record. */
  private readonly propertyKeys = new Numbering<string>();
  private readonly propertyData = new Encoder();

  constructor(
    private readonly version: number,
    private readonly isForIree: boolean,
  ) {}

  private propertiesIndex(op: Operation): number | undefined {
    const { def, properties } = op;
    if (this.version < Since.properties) return undefined;
    const added = this.isForIree ? newerFormOf(def).added : [];
    if (def.isRegistered ? def.attributeNames.length + added.length === 0 : !properties[0]) return undefined;
    const known = this.propertyKeys.items.length;
    const index = this.propertyKeys.indexOf(
      `${def.name} ${properties.map((value) => value?.id)} ${added.length && op.attributes.id}`,
    );
    if (index === known) {
      const record = new Encoder();
      writeProperties(record, op, added, this.entries, this.version);
      this.propertyData.number(record.size);
      this.propertyData.append(record);
    }
    return index;
  }

  private attributesOf(op: Operation): DictionaryAttr {
    if (this.version >= Since.properties) return op.attributes;
    if (!op.def.isRegistered && op.properties[0])
      throw new DiagnosticError(plainError(op, `bytecode version ${this.version} cannot hold properties`));
    return DictionaryAttr.get(op.allAttributes);
  }

  private operation(out: Encoder, op: Operation, freeValue: number): void {
    const { entries } = this;
    const { results, uses, successors, regions } = op;
    const [attributes, properties] = [this.attributesOf(op), this.propertiesIndex(op)];
    const ifAny = ({ length }: readonly unknown[], bit: number): number => (length > 0 ? bit : 0);
    out.number(this.names.indexOf(op.def));
    out.byte(
      ifAny(attributes.entries, Has.attributes) |
        ifAny(results, Has.results) |
        ifAny(uses, Has.operands) |
        ifAny(successors, Has.successors) |
        ifAny(regions, Has.regions) |
        (properties === undefined ? 0 : Has.properties),
    );
    out.number(entries.indexOf(op.location));
    if (attributes.entries.length > 0) out.number(entries.indexOf(attributes));
    if (properties !== undefined) out.number(properties);
    if (results.length > 0) out.list(results, ({ type }) => out.number(entries.indexOf(type)));
    if (uses.length > 0) out.list(uses, ({ value }) => out.number(Number(value.label)));
    if (successors.length > 0) out.list(successors, ({ label }) => out.number(label));
    if (regions.length === 0) return;
    const isIsolated = op.has("isolatedFromAbove");
    out.flagged(regions.length, isIsolated);
    const content = isIsolated && this.version >= Since.isolatedSections ? new Encoder() : out;
    for (const region of regions) this.region(content, region, isIsolated ? 0 : freeValue);
    if (content !== out) out.section(Section.ir, content);
  }

  private region(out: Encoder, region: Region, firstValue: number): void {
    const { blocks } = region;
    out.number(blocks.length);
    if (blocks.length === 0) return;
    const freeValue = numberRegion(region, firstValue);
    out.number(freeValue - firstValue);
    for (const block of blocks) {
      const { ops } = block;
      out.flagged(ops.length, block.arguments.length > 0);
      if (block.arguments.length > 0) this.blockArguments(out, block);
      for (const op of ops) this.operation(out, op, freeValue);
    }
  }

  private blockArguments(out: Encoder, block: Block): void {
    const { entries, version } = this;
    const mayOmitLocation = version >= Since.optionalArgumentLocations;
    out.list(block.arguments, ({ type, location }) => {
      const hasLocation = !mayOmitLocation || location !== unknownLocation;
      if (mayOmitLocation) out.flagged(entries.indexOf(type), hasLocation);
      else out.number(entries.indexOf(type));
      if (hasLocation) out.number(entries.indexOf(location));
    });
    if (version >= Since.useListOrders) out.byte(0);
  }

  private dialectSection(): Encoder {
    const {
      version,
      dialects,
      names,
      entries: { strings },
    } = this;
    const out = new Encoder();
    const name = (text: string, hasFlag: boolean, flag: boolean): void =>
      hasFlag ? out.flagged(strings.indexOf(text), flag) : out.number(strings.indexOf(text));
    for (const def of names.items) dialects.indexOf(def.dialect);
    out.list(dialects.items, (dialect) => name(dialect, version >= Since.dialectVersions, false));
    if (version >= Since.optionalArgumentLocations) out.number(names.items.length);
    for (const def of names.items) {
      out.number(dialects.indexOf(def.dialect));
      out.number(1);
      name(def.name.slice(def.dialect.length + 1), version >= Since.properties, def.isRegistered);
    }
    return out;
  }

  private stringSection(): Encoder {
    const out = new Encoder();
    const strings = this.entries.strings.items.map(stringToBytes);
    out.list(strings.toReversed(), ({ length }) => out.number(length + 1));
    for (const bytes of strings) out.terminated(bytes);
    return out;
  }

  file(top: Operation, withResourceData: boolean): Encoder {
    const [out, ir, properties] = [new Encoder(), new Encoder(), new Encoder()];
    const dialect = this.dialects.indexOf("builtin");
    ir.flagged(1, false);
    this.operation(ir, top, 0);
    const entries = this.entries.finish(dialect);
    const group = builtinGroup(this.entries.resources.items, withResourceData);
    const resources = writeResources({ dialect, group }, externalResources.get(top) ?? new Map(), this.entries.strings);
    properties.number(this.propertyKeys.items.length);
    properties.append(this.propertyData);

    out.bytes(Uint8Array.from(MAGIC));
    out.number(this.version);
    out.terminated(stringToBytes(PRODUCER));
    out.section(Section.dialects, this.dialectSection());
    out.section(Section.entryOffsets, entries.offsets);
    out.section(Section.entries, entries.data);
    out.section(Section.ir, ir);
    out.section(Section.resourceOffsets, resources.offsets);
    out.section(Section.resources, resources.data);
    out.section(Section.strings, this.stringSection());
    if (this.version >= Since.properties) out.section(Section.properties, properties);
    return out;
  }
}

/** The bytecode of a valid top-level op, in pieces. Weights are among the pieces as they are, not copied. */
export function bytecodeChunks(top: Operation, options: BytecodeOptions = {}): readonly Uint8Array[] {
  const { version = LATEST_VERSION, elideResources = false } = options;
  const refuse = (message: string): never => {
    throw new DiagnosticError(errorAt(top.location, message));
  };
  if (version > LATEST_VERSION)
    refuse(`unsupported version requested ${version}, must be in range [0, ${LATEST_VERSION}]`);
  if (top.results.length + top.uses.length > 0) refuse("the top-level op of bytecode can have no operands or results");
  return new FileWriter(version, isForIree(top)).file(top, !elideResources).chunks();
}
