import { unitProperty } from "../../ir/attribute-kinds.ts";
import { type Attribute, DenseArrayAttr, DictionaryAttr } from "../../ir/attributes.ts";
import { type AnyOpDef, SEGMENT_SIZES } from "../../ir/op-definition.ts";
import type { Operation } from "../../ir/operation.ts";
import { i32 } from "../../ir/types.ts";
import { newerFormOf } from "../llvm-24.ts";
import type { Decoder } from "./decoder.ts";
import type { Encoder } from "./encoder.ts";
import { Since } from "./encoding.ts";
import type { EntryReader } from "./read-entries.ts";
import type { EntryWriter } from "./write-entries.ts";

// An op's properties are its inherent attributes in the order of their names, then its flags, then its segment sizes.

const MAX_INDEX_BITS = 8;

const hasNativeSegments = (def: AnyOpDef, version: number): boolean =>
  def.segmentSlot >= 0 && version >= Since.nativeSegmentSizes;

const flagSlots = (def: AnyOpDef): number[] =>
  def.attributeKinds.flatMap((kind, slot) => (kind === unitProperty ? slot : []));

/** The attributes that a record begins with, given those that its release has `added` to the op. */
function fieldsOf(def: AnyOpDef, added: readonly string[], version: number): { name: string; isRequired: boolean }[] {
  const others = [...flagSlots(def), hasNativeSegments(def, version) ? def.segmentSlot : -1];
  const own = def.attributeNames.filter((_, slot) => !others.includes(slot));
  // `dlti` is no plain attribute, and follows those that are.
  const names = [...own, ...added].sort().sort((a, b) => Number(a === "dlti") - Number(b === "dlti"));
  return names.map((name) => {
    const kind = def.attributeKinds[def.attributeNames.indexOf(name)];
    return { name, isRequired: kind ? kind.presence === "required" : name.endsWith("_map") };
  });
}

/** Either every size, or the sizes that are not zero, each with its position in the low bits. */
function readSegmentSizes(d: Decoder, groups: number): number[] {
  const sizes = new Array<number>(groups).fill(0);
  const [count, isSparse] = d.flagged();
  const indexBits = isSparse && count > 0 ? d.number() : 0;
  if (count > groups || indexBits > MAX_INDEX_BITS) d.fail("invalid operand segment sizes");
  for (let i = 0; i < count; i++) {
    const packed = d.number();
    const position = isSparse ? packed % 2 ** indexBits : i;
    if (position >= groups) d.fail("invalid operand segment sizes");
    sizes[position] = Math.floor(packed / 2 ** indexBits);
  }
  return sizes;
}

/** The attributes in a record of properties, by name, or nothing if the record is not laid out with `added`. */
function readRecord(
  d: Decoder,
  def: AnyOpDef,
  added: readonly string[],
  entries: EntryReader,
  version: number,
): Map<string, Attribute | undefined> | undefined {
  const indices = new Map<string, number>();
  for (const { name, isRequired } of fieldsOf(def, added, version)) {
    if (d.atEnd) return undefined;
    const [index, isPresent] = isRequired ? [d.number(), true] : d.flagged();
    if (isPresent) indices.set(name, index);
  }
  const record = new Map<string, Attribute | undefined>();
  for (const slot of flagSlots(def)) record.set(def.attributeNames[slot], unitProperty.write(d.byte() !== 0));
  if (hasNativeSegments(def, version)) {
    if (d.atEnd) return undefined;
    record.set(SEGMENT_SIZES, DenseArrayAttr.ofIntegers(i32, readSegmentSizes(d, def.operandGroups.list.length)));
  }
  if (!d.atEnd) return undefined;
  for (const [name, index] of indices) record.set(name, entries.attribute(d, index));
  return record;
}

/** Nothing in a file says which release laid out its records, so their length does. */
export function readProperties(d: Decoder, def: AnyOpDef, entries: EntryReader, version: number): DictionaryAttr {
  const record =
    readRecord(d.rest(), def, [], entries, version) ??
    readRecord(d.rest(), def, newerFormOf(def).added, entries, version) ??
    d.fail(`the properties of '${def.name}' are those of neither MLIR 22 nor LLVM 24`);
  return DictionaryAttr.get([...record].flatMap(([name, value]) => (value ? [[name, value] as const] : [])));
}

export function writeProperties(
  out: Encoder,
  op: Operation,
  added: readonly string[],
  entries: EntryWriter,
  version: number,
): void {
  const { def } = op;
  if (!def.isRegistered && op.properties[0]) out.number(entries.indexOf(op.properties[0]));
  for (const { name, isRequired } of fieldsOf(def, added, version)) {
    const value = isRequired || def.attributeSlots.has(name) ? op.attribute(name) : undefined;
    const index = value ? entries.indexOf(value) : 0;
    if (isRequired) out.number(index);
    else out.flagged(index, value !== undefined);
  }
  for (const slot of flagSlots(def)) out.byte(unitProperty.read(op.properties[slot]) ? 1 : 0);
  if (!hasNativeSegments(def, version)) return;
  const sizes = def.segmentSizes(op) ?? [];
  out.flagged(sizes.length, false);
  for (const size of sizes) out.number(size);
}
