// A lowered unranked memref is its rank, and a pointer to a descriptor of that rank.
import { type Builder, i8, type Type, type Value } from "../../dialects/kit.ts";
import * as llvm from "../../dialects/llvm/ops.ts";
import { add, alloca, extract, gep, indexConstant, insert, load, mul, poisonOf, store } from "./building.ts";
import { ALIGNED } from "./descriptors.ts";

export const RANK = 0;
export const DESCRIPTOR = 1;
export const POINTER_BYTES = 8;

const indexOf = (unranked: Value): Type => (unranked.type as llvm.StructType).members[RANK];

/** The bytes of the descriptor: two pointers, the offset, and a size and a stride for each dimension. */
export function descriptorBytes(b: Builder, unranked: Value): Value {
  const index = indexOf(unranked);
  const [one, two, indexBytes, pointerBytes] = [1, 2, llvm.layoutOf(index).storedSize, POINTER_BYTES].map((number) =>
    indexConstant(b, index, number),
  );
  const ofPointers = mul(b, two, pointerBytes);
  const numberCount = add(b, mul(b, two, extract(b, unranked, [RANK])), one);
  return add(b, ofPointers, mul(b, numberCount, indexBytes));
}

/** An unranked memref of `type`, whose descriptor is on the stack and yet to be written. */
export function blankUnranked(b: Builder, type: Type, rank: Value): { value: Value; address: Value; bytes: Value } {
  const ranked = insert(b, poisonOf(b, type), rank, [RANK]);
  const bytes = descriptorBytes(b, ranked);
  const address = alloca(b, bytes, i8);
  return { value: insert(b, ranked, address, [DESCRIPTOR]), address, bytes };
}

export const loadAligned = (b: Builder, address: Value, pointer: Type): Value =>
  load(b, gep(b, address, pointer, [ALIGNED]), pointer);

/** The two pointers of the descriptor at `address`. */
export const loadPointers = (b: Builder, address: Value, pointer: Type): [allocated: Value, aligned: Value] => [
  load(b, address, pointer),
  loadAligned(b, address, pointer),
];

export function storePointers(b: Builder, address: Value, [allocated, aligned]: readonly Value[]): void {
  store(b, allocated, address);
  store(b, aligned, gep(b, address, aligned.type, [ALIGNED]));
}
