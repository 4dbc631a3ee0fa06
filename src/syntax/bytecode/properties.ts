import { unitProperty } from "../../ir/attribute-kinds.ts";
import { type Attribute, DenseArrayAttr } from "../../ir/attributes.ts";
import type { AnyOpDef } from "../../ir/op-definition.ts";
import type { Operation } from "../../ir/operation.ts";
import { i32 } from "../../ir/types.ts";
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

function attributeSlots(def: AnyOpDef, version: number): number[] {
  const others = [...flagSlots(def), hasNativeSegments(def, version) ? def.segmentSlot : -1];
  return def.sortedAttributeSlots.filter((slot) => !others.includes(slot));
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

export function readProperties(
  d: Decoder,
  def: AnyOpDef,
  entries: EntryReader,
  version: number,
): (Attribute | undefined)[] {
  const properties = new Array<Attribute | undefined>(def.attributeNames.length).fill(undefined);
  for (const slot of attributeSlots(def, version)) {
    const [index, isPresent] = def.attributeKinds[slot].presence === "required" ? [d.number(), true] : d.flagged();
    if (isPresent) properties[slot] = entries.attribute(d, index);
  }
  for (const slot of flagSlots(def)) properties[slot] = unitProperty.write(d.byte() !== 0);
  if (hasNativeSegments(def, version))
    properties[def.segmentSlot] = DenseArrayAttr.ofIntegers(i32, readSegmentSizes(d, def.operandGroups.list.length));
  if (!d.atEnd) d.fail(`the properties of '${def.name}' are not those of MLIR 22`);
  return properties;
}

export function writeProperties(out: Encoder, op: Operation, entries: EntryWriter, version: number): void {
  const { def } = op;
  if (!def.isRegistered && op.properties[0]) out.number(entries.indexOf(op.properties[0]));
  for (const slot of attributeSlots(def, version)) {
    const value = op.properties[slot];
    const index = value ? entries.indexOf(value) : 0;
    if (def.attributeKinds[slot].presence === "required") out.number(index);
    else out.flagged(index, value !== undefined);
  }
  for (const slot of flagSlots(def)) out.byte(unitProperty.read(op.properties[slot]) ? 1 : 0);
  if (!hasNativeSegments(def, version)) return;
  const sizes = def.segmentSizes(op) ?? [];
  out.flagged(sizes.length, false);
  for (const size of sizes) out.number(size);
}
