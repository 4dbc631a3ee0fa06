import { Global, globalBuffer } from "../../dialects/memref/allocation-ops.ts";
import { loadGlobal } from "../../dialects/shared/globals.ts";
import { type Data, type Machine, NoSemantics, poison } from "../../ir/data.ts";
import type { Operation } from "../../ir/operation.ts";
import { symbolName } from "../../ir/symbols.ts";
import type { Type } from "../../ir/types.ts";

/** What one call can leave behind for the next. */
export interface MutableGlobal {
  readonly name: string;
  readonly type: Type;
  read(machine: Machine): Data;
}

/** Contents that the file does not hold may be anything. */
export function contentsOfGlobal(global: MutableGlobal, machine: Machine): Data {
  try {
    return global.read(machine);
  } catch (error) {
    if (error instanceof NoSemantics) return poison;
    throw error;
  }
}

export function mutableGlobalsBeside(fn: Operation): MutableGlobal[] {
  return (fn.block?.ops ?? []).flatMap((op): MutableGlobal | [] => {
    const [name = "", variable, buffer] = [symbolName(op), op.ask("globalVariable"), Global.match(op)];
    if (variable?.isMutable) return { name, type: variable.type, read: (machine) => loadGlobal(op, name, machine) };
    return buffer && !buffer.constant ? { name, type: buffer.type, read: (machine) => globalBuffer(op, machine) } : [];
  });
}
