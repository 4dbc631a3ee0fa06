import * as arith from "../../dialects/arith/ops.ts";
import {
  type Builder,
  DenseElementsAttr,
  DYNAMIC,
  elementBytes,
  FloatType,
  f32,
  f64,
  IntegerType,
  indexType,
  MemRefType,
  TensorType,
  type Type,
  type Value,
} from "../../dialects/kit.ts";

/** The type that an element takes in memory: f32, f64, or an integer of 8, 16, 32 or 64 bits. */
export function storageOf(element: Type): Type {
  return element === f32 || element === f64
    ? element
    : IntegerType.get(8 * 2 ** Math.ceil(Math.log2(elementBytes(element))));
}

export const bufferOf = (element: Type): MemRefType => MemRefType.get([DYNAMIC], storageOf(element));

/** The same elements in one dimension, as they lie in memory. */
export function asStored(dense: DenseElementsAttr): DenseElementsAttr {
  const { element, elementCount } = dense.type;
  const type = TensorType.get([elementCount], storageOf(element));
  return elementBytes(type.element) === elementBytes(element)
    ? dense.reshape(type)
    : DenseElementsAttr.get(type, dense.stored);
}

const bitsOf = (element: Type): IntegerType => IntegerType.get(arith.widthOf({ type: element }));

/** A narrow value takes the low bits, as it does in a dense attribute. */
export function toStorage(b: Builder, value: Value): Value {
  const { type } = value;
  const out = storageOf(type);
  if (type === out) return value;
  if (type === indexType) return b.create(arith.IndexCast, { in: value, out });
  const bits = type instanceof FloatType ? b.create(arith.Bitcast, { in: value, out: bitsOf(type) }) : value;
  return bits.type === out ? bits : b.create(arith.ExtUI, { in: bits, out });
}

export function fromStorage(b: Builder, stored: Value, element: Type): Value {
  if (stored.type === element) return stored;
  if (element === indexType) return b.create(arith.IndexCast, { in: stored, out: element });
  const bits = stored.type === bitsOf(element) ? stored : b.create(arith.TruncI, { in: stored, out: bitsOf(element) });
  return element instanceof FloatType ? b.create(arith.Bitcast, { in: bits, out: element }) : bits;
}
