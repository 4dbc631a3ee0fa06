// From its `abi` stage on, IREE's functions take buffers and fences. These steps give them their tensors back.
import * as arith from "../../dialects/arith/ops.ts";
import { UnrealizedConversionCast } from "../../dialects/builtin/ops.ts";
import { TYPE_ATTRIBUTE } from "../../dialects/func/interface-attributes.ts";
import * as hal from "../../dialects/hal/ops.ts";
import {
  ArrayAttr,
  type Block,
  type Builder,
  type Context,
  constantInt,
  DictionaryAttr,
  DYNAMIC,
  FunctionType,
  IntegerType,
  i32,
  lookupSymbol,
  type Operation,
  producer,
  type Rewriter,
  type Rule,
  rankedTensor,
  rule,
  ruleForAny,
  StringAttr,
  SymbolRefAttr,
  sameItems,
  symbolIn,
  symbolName,
  symbolVisibility,
  TensorType,
  type Type,
  TypeAttr,
  typesOf,
  type Value,
} from "../../dialects/kit.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import { Null } from "../../dialects/util/value-ops.ts";
import { inlineCall } from "../../passes/inline-call.ts";
import { lower } from "../../rewrite/lower.ts";
import { parseTypeText } from "../../syntax/parse.ts";
import { cannotLower } from "./refusal.ts";
import { reinterpreted, standingFor } from "./views.ts";

function typeOf(fn: Operation | undefined): FunctionType | undefined {
  const type = fn?.attribute("function_type");
  return type instanceof TypeAttr && type.value instanceof FunctionType ? type.value : undefined;
}

function takesBuffers(fn: Operation | undefined): fn is Operation {
  const type = typeOf(fn);
  return type !== undefined && [...type.inputs, ...type.results].some(hal.isHalType);
}

/** A function that takes buffers and is called, as the asynchronous twin of each PyTorch function is, is inlined. */
function inlineBufferCalls(module: Operation, rewriter: Rewriter): void {
  const pending: [call: Operation, callers: readonly (Operation | undefined)[]][] = [];
  module.walk((op) => op.def.spec.call && pending.push([op, []]));
  for (const [call, callers] of pending) {
    const name = call.ask("call")?.callee;
    const callee = name instanceof SymbolRefAttr ? lookupSymbol(call, name) : undefined;
    if (!takesBuffers(callee)) continue;
    const copies = callers.includes(callee) ? undefined : inlineCall(call, callee, rewriter);
    if (!copies) cannotLower(call, "it passes buffers to a function that has no body, or that calls itself");
    for (const op of copies) if (op.def.spec.call) pending.push([op, [...callers, callee]]);
  }
  for (const fn of module.regions[0].body.ops.filter(takesBuffers)) {
    const [, synchronous] = /^(.*)\$async$/s.exec(symbolName(fn) ?? "") ?? [];
    const isTwin = synchronous !== undefined && symbolIn(module, synchronous) !== undefined;
    if (isTwin || symbolVisibility(fn) !== "public") rewriter.apply("erase-buffer-function", fn, () => fn.erase());
  }
}

/** The types of the arguments, as the text in a function's reflection attributes states them. */
function declaredInputs(context: Context, fn: Operation): Map<number, Type> {
  const reflection = fn.attribute("iree.reflection");
  const declaration = reflection instanceof DictionaryAttr ? reflection.get("iree.abi.declaration") : undefined;
  const inputs =
    declaration instanceof StringAttr
      ? declaration.value
          .split(") -> (")[0]
          .split(/[(, ]%[^:]+: /)
          .slice(1)
      : [];
  return new Map(
    inputs.flatMap((text, i) => {
      const [type] = /^tensor<[\dx?]*[a-z]\w*(<\w+>)?>/.exec(text) ?? [];
      return type ? [[i, parseTypeText(context, type)]] : [];
    }),
  );
}

/** The type of the tensor that a buffer holds, if one of its uses says. */
function heldBy(buffer: Value): Type | undefined {
  const users = buffer.uses.map(({ owner }) => owner);
  const imported = users.map((op) => hal.TensorImport.match(op)).find(Boolean);
  const alias = users.map((op) => hal.TensorAlias.match(op)).find(Boolean);
  if (imported && alias) cannotLower(alias.op, "it writes to an input of the function, and inputs are read-only here");
  if (users.some(({ def }) => def === hal.TensorTransients)) return TensorType.get([DYNAMIC], IntegerType.get(8));
  return imported?.target_encoding ?? alias?.source.type;
}

/** The tensor that stands behind a buffer, once arguments and exports have been lowered. */
function behind(user: Operation, buffer: Value): Ranked {
  const source = producer(buffer, UnrealizedConversionCast)?.inputs[0];
  return source?.is(rankedTensor) ? source : cannotLower(user, "its buffer is neither an argument nor an export");
}

/** Names such as `input0` are IREE's defaults. */
function named(attributes: DictionaryAttr | undefined, name: string | undefined): DictionaryAttr {
  const isGiven = name !== undefined && !/^(in|out)put\d+$/.test(name);
  return isGiven
    ? (attributes ?? DictionaryAttr.empty).with("iree.abi.name", StringAttr.get(name))
    : (attributes ?? DictionaryAttr.empty);
}

function listOf(fn: Operation, name: string): DictionaryAttr[] {
  const list = fn.attribute(name);
  return list instanceof ArrayAttr ? list.items.filter((item) => item instanceof DictionaryAttr) : [];
}

const returnsOf = (fn: Operation): Operation[] =>
  fn.regions[0].blocks.map(({ terminator }) => terminator).filter((op) => op.has("returnLike"));

/** Gives `fn` tensors for its buffers, and takes its fences away. */
function takeTensors(context: Context, fn: Operation, b: Builder): void {
  const entry: Block = fn.regions[0].body;
  const old = [...entry.arguments];
  const declared = declaredInputs(context, fn);
  const start = b.atStart(entry);
  const lists = listOf(fn, "arg_attrs");
  const kept = old.flatMap((argument, i) => {
    if (hal.fence.test(argument.type)) {
      argument.replaceUsesWith(start.create(Null, { result: argument.type }));
      return [];
    }
    const type = hal.isHalType(argument.type) ? (heldBy(argument) ?? declared.get(i)) : argument.type;
    if (!type) return cannotLower(fn, `nothing in the file says what type of tensor its argument ${i} is`);
    const name = argument.uses.map(({ owner }) => hal.TensorImport.match(owner)?.name).find(Boolean);
    argument.replaceUsesWith(standingFor(start, entry.addArgument(type), argument.type));
    return [named(lists[i], name)];
  });
  entry.eraseArguments((argument) => old.includes(argument));
  fn.setAttribute("arg_attrs", ArrayAttr.get(kept));
  const results = typeOf(fn)?.results ?? [];
  fn.setAttribute("function_type", TypeAttr.get(FunctionType.get(typesOf(entry.arguments), results)));
  const returned = returnsOf(fn)[0]?.operands ?? [];
  const resultLists = listOf(fn, "res_attrs");
  const names = results.map((_, i) => named(resultLists[i], producer(returned[i], hal.TensorExport)?.name));
  fn.setAttribute("res_attrs", ArrayAttr.get(names));
}

function giveTensors(fn: Operation): void {
  const returns = returnsOf(fn);
  for (const op of returns) {
    op.setOperands(op.operands.map((value) => (hal.isHalType(value.type) ? behind(op, value) : value)));
    if (!sameItems(typesOf(op.operands), typesOf(returns[0].operands)))
      cannotLower(op, "it returns tensors of other types than another return of its function does");
  }
  const type = FunctionType.get(typesOf(fn.regions[0].body.arguments), typesOf(returns[0]?.operands ?? []));
  fn.setAttribute("function_type", TypeAttr.get(type));
}

/** export(t) -> t, as its callers see it */
const lowerExport = rule("lower-hal-export", hal.TensorExport, {
  match: () => true,
  build: (_, b, { source, source_encoding, source_dims, target }) =>
    standingFor(b, reinterpreted(b, source, source_encoding, source_dims), target.type).as(hal.storage),
});

/** import(buffer) -> its tensor */
const lowerImport = rule("lower-hal-import", hal.TensorImport, {
  match: () => true,
  build(_, b, { op, source, byte_offset, target, target_dims }) {
    if (byte_offset && constantInt(byte_offset) !== 0n) cannotLower(op, "it reads from the middle of a buffer");
    return reinterpreted(b, behind(op, source), target.type, target_dims);
  },
});

/** buffer_view.dim -> tensor.dim */
const lowerDim = rule("lower-buffer-view-dim", hal.BufferViewDim, {
  match: () => true,
  build(_, b, { op, buffer_view, index }) {
    const source = behind(op, buffer_view);
    if (index < 0 || index >= source.type.rank) cannotLower(op, `its buffer holds a '${source.type}'`);
    return tensor.dimOf(b, source, index);
  },
});

/** buffer_view.rank -> a constant */
const lowerRank = rule("lower-buffer-view-rank", hal.BufferViewRank, {
  match: () => true,
  build: (_, b, { op, buffer_view }) => arith.indexValue(b, behind(op, buffer_view).type.rank),
});

/** fence.await -> 0, and fence.signal -> nothing */
const lowerWait = ruleForAny("lower-fence-wait", [hal.FenceAwait, hal.FenceSignal], {
  match: () => true,
  build: (_, b, op) => op.results.map(() => arith.constant(b, i32, 0)),
});

const importRules: readonly Rule[] = [lowerImport, lowerDim, lowerRank, lowerWait];

/** At the `input` stage, the type that callers see is an attribute. */
function keepSigns(fn: Operation, rewriter: Rewriter): void {
  for (const name of ["arg_attrs", "res_attrs"]) {
    const lists = listOf(fn, name);
    const marked = lists.map((list) =>
      list.with(TYPE_ATTRIBUTE, list.get("iree.abi.encoding") ?? list.get(TYPE_ATTRIBUTE)),
    );
    if (!sameItems(lists, marked))
      rewriter.apply("keep-abi-signs", fn, () => fn.setAttribute(name, ArrayAttr.get(marked)));
  }
}

export function lowerCallingConvention(module: Operation, rewriter: Rewriter): void {
  inlineBufferCalls(module, rewriter);
  const symbols = module.regions[0].body.ops;
  for (const fn of symbols.filter((op) => typeOf(op) && !takesBuffers(op))) keepSigns(fn, rewriter);
  const wrappers = symbols.filter(takesBuffers);
  for (const fn of wrappers) rewriter.apply("buffers-to-tensors", fn, (b) => takeTensors(rewriter.context, fn, b));
  lower(module, rewriter, [lowerExport]);
  lower(module, rewriter, importRules);
  for (const fn of wrappers) rewriter.apply("return-tensors", fn, () => giveTensors(fn));
}
