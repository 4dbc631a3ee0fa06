import { Call, Func } from "../../dialects/func/ops.ts";
import {
  anyMemRef,
  BlockArgument,
  Builder,
  definePass,
  FunctionType,
  type Operation,
  producer,
  symbolVisibility,
  type Value,
} from "../../dialects/kit.ts";
import { areCastCompatible, Cast, castTo } from "../../dialects/memref/ops.ts";
import { dropResults } from "../../dialects/shared/region-edits.ts";
import { returnsOf } from "../bufferize/analysis/functions.ts";
import { usersOfSymbols } from "../symbol-dce.ts";

/** The position of the function argument that `value` is, or is a cast of. */
function argumentBehind(value: Value): number | undefined {
  let source = value;
  for (let cast = producer(source, Cast); cast; cast = producer(source, Cast)) source = cast.source;
  if (!(source instanceof BlockArgument && source.block.isEntry && source.is(anyMemRef))) return undefined;
  return source.type === value.type || areCastCompatible(source.type, value.as(anyMemRef).type)
    ? source.index
    : undefined;
}

/** For each result of `fn`, the position of the buffer argument that it always is. */
export function returnedArguments(fn: Operation): (number | undefined)[] {
  const returns = returnsOf(fn);
  return (returns[0]?.operands ?? []).map((value, i) => {
    const argument = argumentBehind(value);
    return returns.every((exit) => argumentBehind(exit.operand(i)) === argument) ? argument : undefined;
  });
}

/** Makes the users of those results of `call` use its operands. */
export function useArguments(call: Operation, sameAs: readonly (number | undefined)[]): void {
  for (const [i, argument] of sameAs.entries()) {
    if (argument === undefined) continue;
    const result = call.resultAt(i).as(anyMemRef);
    result.replaceUsesWith(castTo(Builder.before(call), call.operand(argument).as(anyMemRef), result.type));
  }
}

/** `sameAs` has an argument's position for each result to drop. */
function dropFrom(fn: Operation, sameAs: readonly (number | undefined)[], calls: readonly Operation[]): void {
  const { function_type, res_attrs } = Func.view(fn);
  const isKept = (_: unknown, i: number): boolean => sameAs[i] === undefined;
  for (const exit of returnsOf(fn)) exit.setOperands(exit.operands.filter(isKept));
  const attributes = res_attrs?.filter(isKept);
  Func.update(fn, {
    function_type: FunctionType.get(function_type.inputs, function_type.results.filter(isKept)),
    res_attrs: attributes?.length ? attributes : undefined,
  });
  for (const call of calls) {
    useArguments(call, sameAs);
    Call.update(call, { res_attrs: undefined });
    dropResults(Builder.before(call), call, ({ index }) => sameAs[index] !== undefined);
  }
}

export const dropEquivalentBufferResults = definePass({
  name: "drop-equivalent-buffer-results",
  summary: "Drops each result of a private function that is one of its buffer arguments",
  anchor: "builtin.module",
  requires: ["memref"],
  run(root, rewriter) {
    const users = usersOfSymbols(root);
    for (const fn of root.regions[0].body.ops) {
      const calls = users.get(fn) ?? [];
      const sameAs = fn.def === Func && symbolVisibility(fn) === "private" ? returnedArguments(fn) : [];
      if (sameAs.some((argument) => argument !== undefined) && calls.every(({ def }) => def === Call))
        rewriter.apply("drop-returned-arguments", fn, () => dropFrom(fn, sameAs, calls));
    }
  },
});
