import { Call, Func } from "../../dialects/func/ops.ts";
import {
  anyMemRef,
  BlockArgument,
  Builder,
  definePass,
  FunctionType,
  lookupSymbol,
  type Operation,
  producer,
  symbolReferences,
  symbolVisibility,
  type Value,
} from "../../dialects/kit.ts";
import { areCastCompatible, Cast, castTo } from "../../dialects/memref/ops.ts";
import { dropResults } from "../../dialects/shared/region-edits.ts";
import { returnsOf } from "../bufferize/analysis/functions.ts";
import { entryOf } from "../bufferize/tensors.ts";

/** The position of the function argument that `value` is, or is a cast of. */
function argumentBehind(value: Value): number | undefined {
  let source = value;
  for (let cast = producer(source, Cast); cast; cast = producer(source, Cast)) source = cast.source;
  if (!(source instanceof BlockArgument && source.block.isEntry && source.is(anyMemRef))) return undefined;
  return source.type === value.type || areCastCompatible(source.type, value.as(anyMemRef).type)
    ? source.index
    : undefined;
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
    const b = Builder.before(call);
    for (const [i, argument] of sameAs.entries())
      if (argument !== undefined)
        call
          .resultAt(i)
          .replaceUsesWith(castTo(b, call.operand(argument).as(anyMemRef), call.resultAt(i).as(anyMemRef).type));
    Call.update(call, { res_attrs: undefined });
    dropResults(b, call, ({ index }) => sameAs[index] !== undefined);
  }
}

export const dropEquivalentBufferResults = definePass({
  name: "drop-equivalent-buffer-results",
  summary: "Drops each result of a private function that is one of its buffer arguments",
  anchor: "builtin.module",
  requires: ["memref"],
  run(root, rewriter) {
    const users = new Map<Operation | undefined, Operation[]>();
    root.walk((op) => {
      for (const symbol of symbolReferences(op)) entryOf(users, lookupSymbol(op, symbol), () => []).push(op);
    });
    for (const fn of root.regions[0].body.ops) {
      const returns = fn.def === Func && symbolVisibility(fn) === "private" ? returnsOf(fn) : [];
      const calls = users.get(fn) ?? [];
      const sameAs = (returns[0]?.operands ?? []).map((value, i) => {
        const argument = argumentBehind(value);
        return returns.every((exit) => argumentBehind(exit.operand(i)) === argument) ? argument : undefined;
      });
      if (sameAs.some((argument) => argument !== undefined) && calls.every(({ def }) => def === Call))
        rewriter.apply("drop-returned-arguments", fn, () => dropFrom(fn, sameAs, calls));
    }
  },
});
