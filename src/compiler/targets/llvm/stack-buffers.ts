import * as func from "../../../dialects/func/ops.ts";
import { type Operation, range, type Value } from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import { ALIGNMENT } from "../../../runtime/module-format.ts";
import { isExported } from "../../functions.ts";
import { isKernel } from "../../kernel-functions.ts";
import type { Linker } from "../linker.ts";
import type { FunctionWriter } from "./function-writer.ts";

// Asking the runtime for memory takes longer than a small kernel does. So a buffer that only the function's own kernels
// see has a place on the stack, which it uses if it turns out to fit.

/** A row of 2,048 floats. */
export const STACK_BUFFER_BYTES = 8192;
const MAX_STACK_BUFFERS = 12;

/** For each buffer of a host function that has a place, its number. Buffers that are not alive at once share one. */
function placesIn(linker: Linker, fn: Operation): Map<Value, number> {
  const isLaunch = (op: Operation): boolean =>
    op.def === func.Call && isKernel(linker.functions[linker.positionOf(func.Call.view(op).callee)]);
  const staysHere = (buffer: Value): boolean => {
    const [release, ...others] = buffer.users.filter((user) => user.def !== memref.Load && !isLaunch(user));
    return others.length === 0 && release?.def === memref.Dealloc && release.block === buffer.block;
  };

  const places = new Map<Value, number>();
  // The frames of a function that may call itself stay small.
  let mayRecurse = false;
  fn.walk((op) => {
    mayRecurse ||= op.def === func.Call && !isLaunch(op) && !isExported(fn);
  });
  if (mayRecurse) return places;
  const free = range(MAX_STACK_BUFFERS).toReversed();
  for (const op of fn.regions[0].body.ops) {
    const place = op.def === memref.Alloc && staysHere(op.result) ? free.pop() : undefined;
    if (place !== undefined) places.set(op.result, place);
    const freed = op.def === memref.Dealloc ? places.get(op.operand(0)) : undefined;
    if (freed !== undefined) free.push(freed);
  }
  return places;
}

const bytesOf = (places: ReadonlyMap<Value, number>): number => new Set(places.values()).size * STACK_BUFFER_BYTES;

export const stackBufferBytesOf = (linker: Linker, fn: Operation): number => bytesOf(placesIn(linker, fn));

/** At the start of the host function `fn`. */
export function reserveStackBuffers(w: FunctionWriter, fn: Operation): void {
  const places = placesIn(w.linker, fn);
  if (places.size === 0) return;
  const start = w.named(`alloca i8, i64 ${bytesOf(places)}, align ${ALIGNMENT}`);
  for (const [buffer, place] of places)
    w.stackPlaces.set(buffer, w.named(`getelementptr i8, ptr ${start}, i64 ${place * STACK_BUFFER_BYTES}`));
}
