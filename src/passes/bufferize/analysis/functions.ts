import { Call, Func, Return } from "../../../dialects/func/ops.ts";
import { lookupSymbol, type Operation, range, StringAttr, type Value } from "../../../dialects/kit.ts";
import type { Summary } from "../model.ts";
import { entryOf, isTensor } from "../tensors.ts";
import type { Decisions } from "./decisions.ts";

export const ACCESS = "bufferization.access";

export function returnsOf(fn: Operation): Operation[] {
  return fn.regions[0].blocks.flatMap(({ last }) => (last?.def === Return ? last : []));
}

/** `functions` with each after those that it calls, and apart from them those that reach a cycle of calls. */
export function calleesFirst(functions: readonly Operation[]): { ordered: Operation[]; recursive: Operation[] } {
  const callers = new Map<Operation, Set<Operation>>();
  const waiting = new Map(functions.map((fn) => [fn, new Set<Operation>()]));
  for (const [fn, callees] of waiting)
    fn.walk((op) => {
      const name = Call.match(op)?.callee;
      const callee = name !== undefined && [...op.operands, ...op.results].some(isTensor) && lookupSymbol(op, name);
      if (!callee) return;
      callees.add(callee);
      entryOf(callers, callee, () => new Set()).add(fn);
    });
  const ordered = functions.filter((fn) => waiting.get(fn)?.size === 0);
  for (const callee of ordered)
    for (const caller of callers.get(callee) ?? []) {
      const callees = waiting.get(caller);
      if (callees?.delete(callee) && callees.size === 0) ordered.push(caller);
    }
  return { ordered, recursive: functions.filter((fn) => waiting.get(fn)?.size !== 0) };
}

/** A declaration may read, write and return any argument, unless its attributes say otherwise. */
export function summarize(fn: Operation, decisions: Decisions): Summary {
  const { function_type, arg_attrs, body } = Func.view(fn);
  const args = body.entry?.arguments;
  const inputs = range(function_type.inputs.length);
  const results = range(function_type.results.length);
  const accessed = (kind: string, isFound: (argument: Value) => boolean): Set<number> =>
    new Set(
      inputs.filter((i) => {
        const stated = arg_attrs?.[i].get(ACCESS);
        return stated instanceof StringAttr
          ? stated.value.includes(kind)
          : !args || (isTensor(args[i]) && isFound(args[i]));
      }),
    );
  const returns = returnsOf(fn);
  const returned = results.map((i) => returns.map((op) => op.operand(i)).filter(isTensor));
  const share = (a: Value, b: Value): boolean => isTensor(a) && decisions.aliasesOf(a) === decisions.aliasesOf(b);
  const isShared = (value: Value, result: number): boolean =>
    returned.some((others, i) => i !== result && others.some((other) => share(value, other)));
  return {
    read: accessed("read", (argument) => decisions.isRead(argument)),
    written: accessed("write", (argument) => decisions.isWritten(argument)),
    aliases: inputs.map((i) => results.filter((j) => !args || returned[j].some((value) => share(args[i], value)))),
    sameAs: returned.map(
      (values) =>
        args?.findIndex((arg) => values.length > 0 && values.every((value) => decisions.areSame(arg, value))) ?? -1,
    ),
    readOnly: new Set(
      results.filter((i) => returned[i].some((value) => !decisions.isWritable(value) || isShared(value, i))),
    ),
  };
}
