// `_mlir_ciface_f` is `f` as C can call or define it: a memref is a pointer to its descriptor, and a result that is a
// struct is written through a first argument.
import {
  Block,
  Builder,
  DictionaryAttr,
  type FunctionType,
  type Type,
  type Value,
  type ViewOf,
} from "../../dialects/kit.ts";
import * as llvm from "../../dialects/llvm/ops.ts";
import { alloca, indexConstant, load, spilled, store } from "./building.ts";
import { isBuffer } from "./calling.ts";
import { packed, unpacked } from "./descriptors.ts";
import type { Site } from "./lowering.ts";

type Lowered = ViewOf<typeof llvm.Func>;

export const cNameOf = (name: string): string => `_mlir_ciface_${name}`;

function call(b: Builder, { sym_name, function_type }: Lowered, args: readonly Value[]): Value | undefined {
  return b.createOp(llvm.Call, { callee: sym_name, callee_operands: args, result: function_type.results[0] }).result;
}

function bodyOf({ op, body, function_type }: Lowered): { b: Builder; args: Value[] } {
  const entry = new Block(function_type.inputs, op.location);
  body.insert(entry);
  return { b: new Builder(entry, undefined, op.location), args: [...entry.arguments] };
}

/** The wrapper loads descriptors, and calls `fn`. */
function defineWrapper(wrapper: Lowered, fn: Lowered, inputs: readonly Type[], site: Site): void {
  const { b, args } = bodyOf(wrapper);
  const out = args.length > inputs.length ? args.shift() : undefined;
  const passed = inputs.flatMap((type, i) =>
    isBuffer(type) ? unpacked(b, load(b, args[i], site.type(type))) : args[i],
  );
  const result = call(b, fn, passed);
  if (out && result) store(b, result, out);
  b.create(llvm.Return, { arg: out ? undefined : result });
}

/** `fn` stores descriptors, and calls the wrapper, which C defines. */
function defineByWrapper(fn: Lowered, wrapper: Lowered, inputs: readonly Type[], site: Site): void {
  const { b, args } = bodyOf(fn);
  const one = (): Value => indexConstant(b, site.types.index, 1);
  const { result } = fn.function_type;
  const out = result instanceof llvm.StructType ? alloca(b, one(), result) : undefined;
  const passed = inputs.flatMap((type) => {
    const whole = site.type(type);
    if (!isBuffer(type) || !(whole instanceof llvm.StructType)) return args.splice(0, 1);
    const descriptor = packed(b, whole, args.splice(0, llvm.fieldTypesOf(whole).length));
    return spilled(b, descriptor, one());
  });
  const given = call(b, wrapper, out ? [out, ...passed] : passed);
  b.create(llvm.Return, { arg: out ? load(b, out, result) : given });
  llvm.Func.update(fn.op, { linkage: "private" });
}

/** Adds the C form of `fn`, which was lowered from a function of `type` whose arguments had `attributes`. */
export function addCInterface(
  fn: Lowered,
  { inputs }: FunctionType,
  attributes: readonly DictionaryAttr[] | undefined,
  site: Site,
): void {
  const { result } = fn.function_type;
  const writesResult = result instanceof llvm.StructType;
  const args = inputs.map((type) => (isBuffer(type) ? llvm.ptr : site.type(type)));
  const wrapper = Builder.after(fn.op).createOp(llvm.Func, {
    sym_name: cNameOf(fn.sym_name),
    sym_visibility: fn.sym_visibility,
    function_type: writesResult ? llvm.funcType(llvm.voidType, [llvm.ptr, ...args]) : llvm.funcType(result, args),
    arg_attrs: attributes && writesResult ? [DictionaryAttr.empty, ...attributes] : attributes,
    res_attrs: writesResult ? undefined : fn.res_attrs,
    discardable: fn.op.attributes,
  });
  if (fn.body.isEmpty) defineByWrapper(fn, wrapper, inputs, site);
  else defineWrapper(wrapper, fn, inputs, site);
}
