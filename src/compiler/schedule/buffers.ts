import * as func from "../../dialects/func/ops.ts";
import { producer, Value } from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { constantOf } from "../../dialects/tessera/ops.ts";
import { allLoadsIn, type Load, type Readable } from "../../terms/term.ts";
import { type Store, termsOf } from "../dispatch/nest.ts";

/** On a constant: it is laid out in whole panels, so a kernel may read past the last column. */
export const PACKED = "tessera.packed";

export const isConstant = (buffer: Readable): boolean => constantOf(buffer) !== undefined;
export const isPacked = (buffer: Readable): boolean => constantOf(buffer)?.op.attribute(PACKED) !== undefined;

/** All that matters to a kernel about where a buffer comes from. */
export function originOf(buffer: Readable): "packed" | "constant" | "own" | "outside" | "either" {
  if (isConstant(buffer)) return isPacked(buffer) ? "packed" : "constant";
  if (!(buffer instanceof Value)) return "either";
  if (buffer.definingOp?.def === memref.Alloc) return "own";
  const { definingOp, block } = producer(buffer, memref.Cast)?.source ?? buffer;
  const isOutside = definingOp
    ? definingOp.def === memref.GetGlobal
    : block?.isEntry && block.parentOp?.def === func.Func;
  return isOutside ? "outside" : "either";
}

/** Unless it may, an iteration can be done twice. */
export function mayReadOwnStores(store: Store): boolean {
  const mayBeBuffer = ({ source }: Load): boolean => source === store.buffer || originOf(source) === "either";
  return originOf(store.buffer) !== "own" || allLoadsIn(termsOf(store)).some(mayBeBuffer);
}
