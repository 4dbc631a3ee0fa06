// Ways around the limits that the WebAssembly JavaScript Interface sets on a function.
import * as func from "../../../dialects/func/ops.ts";
import type { Operation, Value } from "../../../dialects/kit.ts";
import { cannotCompile } from "../../unsupported.ts";
import type { FunctionWriter } from "./function-writer.ts";
import type { ValueType } from "./instructions.ts";
import { type Address, load, store } from "./memory.ts";

export const SLOT_BYTES = 8;
/** A function has up to 1,000 parameters and as many results. One is left for a kernel's scratch. The rest stay in the slots. */
export const MAX_PASSED = 999;
/** Of the 50,000, the parameters may take 1,000. */
const MAX_LOCALS = 49_000;

export const slotAt = (slot: number): Address => ({ base: "global.get $slots", offset: slot * SLOT_BYTES });

/** Writes `values` to the slots, from `firstSlot` on. The runtime reads whole slots, so an address fills its own. */
export function storeInSlots(w: FunctionWriter, values: readonly Value[], firstSlot: number): void {
  for (const [i, value] of values.entries()) {
    const address = slotAt(firstSlot + i);
    if (w.typeOf(value.type) !== "i32") w.line(store(w, value, address));
    else w.line(address.base, w.get(value), `i64.extend_i32_u i64.store offset=${address.offset}`);
  }
}

export function loadFromSlots(w: FunctionWriter, values: readonly Value[], firstSlot: number): void {
  for (const [i, value] of values.entries()) w.line(load(w, value.type, slotAt(firstSlot + i)), w.set([value]));
}

/**
 * A function's text, given the types of its locals `$v0`, `$v1` and so on. Those over the limit become globals, of which
 * each thread has its own.
 */
export function withLocals(
  fn: Operation,
  name: string,
  head: string,
  locals: readonly ValueType[],
  body: string,
): string {
  const declared = locals.slice(0, MAX_LOCALS).map((type, i) => `(local $v${i} ${type})`);
  const textOf = (code: string): string => `(func ${name} ${head}\n${declared.join(" ")}\n${code})`;
  if (locals.length <= MAX_LOCALS) return textOf(body);
  if (mayBeReentered(fn))
    cannotCompile(fn, `it may be recursive, and has more than ${MAX_LOCALS} values alive at once`);
  const globals = locals
    .slice(MAX_LOCALS)
    .map(
      (type, i) =>
        `(global ${name}v${MAX_LOCALS + i} (mut ${type}) (${type}.const ${type === "v128" ? "i64x2 0 0" : 0}))`,
    );
  const moved = body.replace(/local\.(get|set|tee) \$v(\d+)/g, (whole, access: string, number: string) => {
    if (Number(number) < MAX_LOCALS) return whole;
    const global = `${name}v${number}`;
    return access === "tee" ? `global.set ${global} global.get ${global}` : `global.${access} ${global}`;
  });
  return [...globals, textOf(moved)].join("\n");
}

/** Whether `fn` both is called and calls. */
function mayBeReentered(fn: Operation): boolean {
  const { sym_name } = func.Func.view(fn);
  let isCalled = false;
  let calls = false;
  fn.parentOp?.walk((op) => {
    isCalled ||= func.Call.match(op)?.callee === sym_name;
  });
  fn.walk((op) => {
    calls ||= op.def === func.Call;
  });
  return isCalled && calls;
}
