import { Call, Func } from "../../dialects/func/ops.ts";
import {
  allDefined,
  anyMemRef,
  Builder,
  booleanOption,
  DictionaryAttr,
  definePass,
  FunctionType,
  index,
  lookupSymbol,
  MemRefType,
  type Operation,
  opError,
  producer,
  Refusal,
  rankedMemRef,
  symbolVisibility,
  UnitAttr,
  type Value,
} from "../../dialects/kit.ts";
import { Alloc, areCastCompatible, Copy, castTo, GetGlobal, Global } from "../../dialects/memref/ops.ts";
import { dropResults } from "../../dialects/shared/region-edits.ts";
import { returnsOf } from "../bufferize/analysis/functions.ts";
import { usersOfSymbols } from "../symbol-dce.ts";
import { AliasClasses, isBuffer } from "./aliasing.ts";

const OPTIONS = {
  "add-result-attr": booleanOption(false, "Marks each new argument with `bufferize.result`"),
  "hoist-dynamic-allocs": booleanOption(false, "As `hoist-static-allocs`, where the sizes are arguments"),
  "hoist-static-allocs": booleanOption(false, "Uses the new argument instead of a returned allocation of static size"),
  "modify-public-functions": booleanOption(false, "Also changes the functions that are not private"),
};
type Options = Readonly<Record<keyof typeof OPTIONS, boolean>>;

/** A result that becomes an argument. */
interface OutParam {
  readonly position: number;
  readonly type: MemRefType;
  /** The allocation that the argument takes the place of. Without one, the result is copied. */
  readonly hoisted: Operation | undefined;
  /** The positions of the arguments that are its dynamic sizes, if they all are. */
  readonly sizes: readonly number[] | undefined;
}

const contiguous = ({ shape, element, memorySpace }: MemRefType): MemRefType =>
  MemRefType.get(shape, element, undefined, memorySpace);

function outParamOf(fn: Operation, position: number, type: MemRefType, options: Options): OutParam {
  const [first, ...others] = returnsOf(fn).map((exit) => exit.operand(position));
  const { entry } = fn.regions[0];
  // An allocation in a later block may be made again while the last one is in use.
  const alloc = first?.block === entry && others.every((other) => other === first) ? producer(first, Alloc) : undefined;
  const given =
    alloc &&
    allDefined(alloc.dynamicSizes.map((size) => (size.block === entry && !size.definingOp ? size.index : undefined)));
  const isStatic = type.dynamicCount === 0;
  const isWanted = options[isStatic ? "hoist-static-allocs" : "hoist-dynamic-allocs"];
  const isOnlyReturned = first?.uses.every(
    ({ owner, index: at }) => !owner.has("returnLike") || owner.parentOp !== fn || at === position,
  );
  const hoisted = isWanted && given && isOnlyReturned ? alloc.op : undefined;
  return { position, type, hoisted, sizes: isStatic ? [] : hoisted && given };
}

/** Whether a result may be an argument, a global or another result, which a copy of it would no longer be. */
function mayShareResult(fn: Operation): boolean {
  const classes = new AliasClasses(fn);
  const outside: Value[] = fn.regions[0].entry?.arguments.filter(isBuffer) ?? [];
  fn.walk((op) => {
    const global = GetGlobal.match(op);
    if (global && !Global.match(lookupSymbol(op, global.name))?.constant) outside.push(op.result);
  });
  const shared = new Set(outside.map((value) => classes.classOf(value)));
  return returnsOf(fn).some(({ operands }) => {
    const results = operands.filter(isBuffer).map((value) => classes.classOf(value));
    return results.some((each, i) => shared.has(each) || (each && results.indexOf(each) < i));
  });
}

function faultOf(fn: Operation, params: readonly OutParam[], calls: readonly Operation[]): string | undefined {
  if (calls.length === 0) return undefined;
  if (calls.some(({ def }) => def !== Call)) return "cannot change the results of a function that is not only called";
  if (params.some(({ sizes }) => !sizes)) return "cannot create out param for dynamically shaped result";
  if (params.some(({ type }) => type !== contiguous(type) && !areCastCompatible(contiguous(type), type)))
    return "cannot create out param for result with unsupported layout";
  if (mayShareResult(fn))
    return "cannot copy a result that may share its buffer; try --drop-equivalent-buffer-results first";
  return undefined;
}

function rewriteFunction(fn: Operation, params: readonly OutParam[], options: Options): void {
  const {
    function_type: { inputs, results },
    arg_attrs,
    res_attrs,
    body,
  } = Func.view(fn);
  const isKept = (_: unknown, i: number): boolean => params.every(({ position }) => position !== i);
  for (const { position, type, hoisted } of params) {
    const target = body.body.addArgument(type, fn.location);
    if (hoisted) hoisted.replaceWith([target]);
    else
      for (const exit of returnsOf(fn))
        Builder.before(exit).create(Copy, { source: exit.operand(position).as(anyMemRef), target });
  }
  for (const exit of returnsOf(fn)) exit.setOperands(exit.operands.filter(isKept));
  const marker = options["add-result-attr"] ? UnitAttr.instance : undefined;
  const added = params.map(({ position }) => {
    const attributes = res_attrs?.[position] ?? DictionaryAttr.empty;
    return marker ? attributes.with("bufferize.result", marker) : attributes;
  });
  const unlessEmpty = (lists: readonly DictionaryAttr[] = []): readonly DictionaryAttr[] | undefined =>
    lists.some(({ entries }) => entries.length > 0) ? lists : undefined;
  Func.update(fn, {
    function_type: FunctionType.get([...inputs, ...params.map(({ type }) => type)], results.filter(isKept)),
    arg_attrs: unlessEmpty([...(arg_attrs ?? inputs.map(() => DictionaryAttr.empty)), ...added]),
    res_attrs: unlessEmpty(res_attrs?.filter(isKept)),
  });
}

function rewriteCall(call: Operation, params: readonly OutParam[]): void {
  const b = Builder.before(call);
  const buffers = params.map(({ position, type, hoisted, sizes = [] }) => {
    const dynamicSizes = sizes.map((i) => call.operand(i).as(index));
    const alignment = Alloc.match(hoisted)?.alignment;
    const buffer = castTo(b, b.create(Alloc, { dynamicSizes, alignment, memref: contiguous(type) }), type);
    call.resultAt(position).replaceUsesWith(buffer);
    return buffer;
  });
  Call.update(call, { args: [...call.operands, ...buffers], arg_attrs: undefined, res_attrs: undefined });
  dropResults(b, call, (result) => params.some(({ position }) => position === result.index));
}

export const bufferResultsToOutParams = definePass({
  name: "buffer-results-to-out-params",
  summary: "Turns the buffer results of private functions into arguments, which their callers allocate",
  anchor: "builtin.module",
  options: OPTIONS,
  requires: ["memref"],
  run(root, rewriter, options) {
    const users = usersOfSymbols(root);
    for (const fn of root.regions[0].body.ops) {
      if (fn.def !== Func || fn.regions[0].isEmpty) continue;
      if (symbolVisibility(fn) === "public" && !options["modify-public-functions"]) continue;
      const params = Func.view(fn).function_type.results.flatMap((type, i) =>
        rankedMemRef.test(type) ? outParamOf(fn, i, type, options) : [],
      );
      if (params.length === 0) continue;
      const calls = users.get(fn) ?? [];
      const fault = faultOf(fn, params, calls);
      if (fault) throw new Refusal(opError(fn, fault));
      rewriter.apply("results-to-out-params", fn, () => {
        rewriteFunction(fn, params, options);
        for (const call of calls) rewriteCall(call, params);
      });
    }
  },
});
