import { Call, Func, Return } from "../../../dialects/func/ops.ts";
import {
  anyMemRef,
  anyTensor,
  DictionaryAttr,
  FunctionType,
  IntegerAttr,
  lookupSymbol,
  type Operation,
  plainError,
  producer,
  RankedType,
  required,
  type Type,
  type Value,
} from "../../../dialects/kit.ts";
import { type BufferType, Cast, castTo } from "../../../dialects/memref/ops.ts";
import { withResultTypes } from "../../../dialects/shared/region-edits.ts";
import { returnsOf } from "../analysis/functions.ts";
import { anyBufferFor, bufferFor, defaultSpaceFor } from "../buffer-types.ts";
import type { Replacement } from "../model.ts";
import { always, type Model, model } from "../model.ts";
import type { Options } from "../options.ts";
import { isTensor, refuseIf } from "../tensors.ts";
import { convertBranches, enterBlocks } from "./control.ts";

const WRITABLE = "bufferization.writable";
const LAYOUT = "bufferization.buffer_layout";

export function hasTensorSignature(op: Operation): boolean {
  const type = Func.match(op)?.function_type;
  return type !== undefined && [...type.inputs, ...type.results].some((each) => anyTensor.test(each));
}

function boundaryType(type: Type, options: Options, attributes = DictionaryAttr.empty): Type {
  if (!anyTensor.test(type)) return type;
  const layout = attributes.get(LAYOUT);
  const space = defaultSpaceFor(type, options);
  if (layout || options["function-boundary-type-conversion"] === "identity-layout-map")
    return bufferFor(type, space, layout);
  return anyBufferFor(type, space);
}

function inputType(fn: Operation, i: number, options: Options): Type {
  const { function_type, arg_attrs } = Func.view(fn);
  return boundaryType(function_type.inputs[i], options, arg_attrs?.[i]);
}

const resultType = (fn: Operation, i: number, options: Options): Type =>
  boundaryType(Func.view(fn).function_type.results[i], options);

/** Returns what lies behind the casts of a result, if that has one type in all returns. Gives the result's type. */
function uncast(returns: readonly Operation[], i: number): Type {
  const sources = returns.map((op) => producer(op.operand(i), Cast)?.source ?? op.operand(i));
  if (sources.every(({ type }) => type === sources[0].type))
    for (const [at, op] of returns.entries()) op.setOperand(i, sources[at]);
  return returns[0].operand(i).type;
}

const func = model(Func, ({ op, function_type, arg_attrs, body }) => ({
  isReadOnly(argument): boolean {
    const writable = argument.block === body.entry ? arg_attrs?.[argument.index].get(WRITABLE) : undefined;
    return writable instanceof IntegerAttr && writable.value === 0n;
  },
  bufferType: ({ block, index }, { options }) =>
    block === body.entry ? (inputType(op, index, options) as BufferType) : undefined,
  enter: (site) => enterBlocks(op, site),
  rewrite(_, site): Replacement {
    const returns = returnsOf(op);
    const isEndless = !body.isEmpty && returns.length === 0 && hasTensorSignature(op);
    refuseIf(op, isEndless && plainError(op, "cannot bufferize func.func without func.return"));
    convertBranches(op, site);
    const inputs = function_type.inputs.map((_, i) => inputType(op, i, site.options));
    const results = function_type.results.map((old, i) => {
      const type = resultType(op, i, site.options);
      for (const each of returns) site.pass(each.use(i), type);
      return type !== old && site.infersResults && returns.length > 0 ? uncast(returns, i) : type;
    });
    const kept = body.isEmpty
      ? arg_attrs
      : arg_attrs?.map((list) => list.with(WRITABLE, undefined).with(LAYOUT, undefined));
    Func.update(op, {
      function_type: FunctionType.get(inputs, results),
      arg_attrs: kept?.some((list) => list !== DictionaryAttr.empty) ? kept : undefined,
    });
    return undefined;
  },
}));

const shapeOf = (type: Type): string => (type instanceof RankedType ? `${type.shape}` : "*");

/** A callee without a summary is recursive, and may do anything. */
const call = model(Call, ({ op, callee: name }) => {
  const callee = required(lookupSymbol(op, name), "callee");
  const tensors = op.results.filter(isTensor);
  return {
    reads: ({ index }, known) => known.summaryOf(callee)?.read.has(index) ?? true,
    writes: ({ index }, known) => known.summaryOf(callee)?.written.has(index) ?? true,
    aliases: ({ index }, known) =>
      tensors.filter((result) => known.summaryOf(callee)?.aliases[index].includes(result.index) ?? true),
    isPartial: ({ index }, result, known) => known.summaryOf(callee)?.sameAs[result.index] !== index,
    isReadOnly: ({ index }, known) => known.summaryOf(callee)?.readOnly.has(index) ?? true,
    bufferType(result, { options }): BufferType {
      const type = resultType(callee, result.index, options) as BufferType;
      return shapeOf(type) === shapeOf(result.type) ? type : anyBufferFor(result.type, type.memorySpace);
    },
    rewrite(b, site): Replacement {
      for (const use of op.uses) site.pass(use, inputType(callee, use.index, site.options));
      const { results } = withResultTypes(
        b,
        op,
        op.results.map(({ index }) => resultType(callee, index, site.options)),
      );
      return op.results.map(
        (old, i): Value => (isTensor(old) ? castTo(b, results[i].as(anyMemRef), site.types.of(old)) : results[i]),
      );
    },
  };
});

export const funcModels: readonly Model[] = [func, call, model(Return, () => ({ reads: always }))];
