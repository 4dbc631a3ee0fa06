import * as arith from "../../../dialects/arith/ops.ts";
import {
  constantInt,
  elementBytes,
  elementOf,
  i8,
  i16,
  indexType,
  type Operation,
  producer,
  type Type,
  type Value,
  VectorType,
} from "../../../dialects/kit.ts";
import { WASM_DATA_ADDRESS } from "../../../runtime/wasm-backend.ts";
import type { FunctionWriter } from "./function-writer.ts";

/** Code that pushes an address, and a constant that the instruction adds to it. */
export interface Address {
  readonly base: string;
  readonly offset: number;
}

const ACCESSES = ["memref.load", "memref.store", "memref.prefetch", "vector.load", "vector.store"];

/** The terms of a kernel's sum, outermost first. */
function partsOf(position: Value): Value[] {
  const sum = producer(position, arith.AddI);
  return sum ? [...partsOf(sum.lhs), sum.rhs] : [position];
}

/** Whether `op` is a sum that only addresses use, each of which adds up its parts anew. */
export function isOnlyInAddresses(op: Operation): boolean {
  if (op.def !== arith.AddI || op.result.type !== indexType) return false;
  for (let use = op.result.firstUse; use; use = use.nextUse) {
    const isAccess = ACCESSES.includes(use.owner.name);
    if (!isAccess && !(use.index === 0 && isOnlyInAddresses(use.owner))) return false;
  }
  return true;
}

/** The parts of a sum are scaled and added one by one, so that accesses share them, and they can leave their loops. */
export function addressOf(w: FunctionWriter, buffer: Value, position: Value): Address {
  const size = elementBytes(elementOf(buffer.type));
  let [base, offset]: [string | Value, number] = [buffer, 0];
  const pushed = (): string => (typeof base === "string" ? base : w.get(base));
  for (const part of w.isKernel ? partsOf(position) : [position]) {
    const constant = Number(constantInt(part)) * size;
    // The rest of the address stays positive, since no buffer lies below the data.
    if (constant >= 0 && offset + constant < WASM_DATA_ADDRESS) offset += constant;
    else
      base =
        w.addresses?.plus(base, part, size) ??
        `${pushed()} ${w.get(part)} i32.wrap_i64 i32.const ${Math.log2(size)} i32.shl i32.add`;
  }
  return { base: pushed(), offset };
}

const laneBits = (type: VectorType): number => 8 * elementBytes(type.element) * type.elementCount;

export function load(w: FunctionWriter, type: Type, { base, offset }: Address): string {
  const instruction =
    type instanceof VectorType
      ? `v128.load${laneBits(type) === 128 ? "" : `${laneBits(type)}_zero`}`
      : `${w.typeOf(type)}.load${type === i8 ? "8_u" : type === i16 ? "16_u" : ""}`;
  return `${base} ${instruction} offset=${offset} align=1`;
}

export function store(w: FunctionWriter, value: Value, { base, offset }: Address): string {
  const { type } = value;
  const isPart = type instanceof VectorType && laneBits(type) < 128;
  const instruction = isPart
    ? `v128.store${laneBits(type)}_lane`
    : `${w.typeOf(type)}.store${type === i8 ? "8" : type === i16 ? "16" : ""}`;
  return `${base} ${w.get(value)} ${instruction} offset=${offset} align=1${isPart ? " 0" : ""}`;
}
