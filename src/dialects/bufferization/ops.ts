import {
  allocates,
  anyAttr,
  anyMemRef,
  anyShaped,
  anyTensor,
  bool,
  DictionaryAttr,
  defineOp,
  elementOf,
  haveCompatibleShapes,
  i1,
  index,
  indexType,
  MemRefData,
  type MemRefType,
  type Operation,
  optional,
  optionalAttr,
  plainError,
  poison,
  producer,
  RankedType,
  rankedTensor,
  reads,
  refine,
  ShapedData,
  type ShapedType,
  TensorType,
  type UnrankedMemRefType,
  type UnrankedTensorType,
  unitAttr,
  type Value,
  type Verdict,
  variadic,
  writes,
} from "../kit.ts";
import { AddressSpace, allocateBuffer, copyInto, freeBuffer, runtimeShape } from "../memref/memory.ts";
import { requireOneElementType } from "../shared/element-types.ts";
import { joinMixed, verifyDynamicSizes } from "../shared/mixed.ts";
import { sizesOf } from "../tensor/ops.ts";

export const AllocTensor = defineOp("bufferization.alloc_tensor", {
  summary: "A tensor that will have a buffer of its own, optionally filled from another tensor",
  operands: { dynamic_sizes: variadic(index), copy: optional(anyTensor), size_hint: optional(index) },
  attributes: { memory_space: optionalAttr(anyAttr) },
  results: { result: anyTensor },
  parse(p) {
    const sizes = p.operands("(");
    const copies = p.eat("copy") ? p.operands("(") : [];
    if (copies.length > 1) p.failOp("expected one tensor to copy");
    const hasHint = p.eat("size_hint");
    if (hasHint) p.expect("=");
    const hint = hasHint ? p.operand() : undefined;
    // LLVM 24 writes the memory space as a property.
    const properties = p.optionalList("<", () => p.dictionary());
    const discardable = DictionaryAttr.get([...properties, p.attrDict()].flatMap(({ entries }) => entries));
    p.expect(":");
    const result = p.typeOfKind(anyTensor);
    return {
      dynamic_sizes: p.resolveAll(sizes, indexType),
      copy: p.resolveAll(copies, result)[0],
      size_hint: hint && p.resolve(hint, indexType),
      result,
      discardable,
    };
  },
  print(p, { op, dynamic_sizes, copy, size_hint, memory_space, result }) {
    p.print`(${dynamic_sizes})`;
    if (copy) p.print` copy(${copy})`;
    if (size_hint) p.print` size_hint=${size_hint}`;
    const isProperty = memory_space && p.isForIree;
    if (isProperty) p.print` <{memory_space = ${memory_space}}>`;
    p.attrDict(op, isProperty ? ["memory_space"] : []);
    p.print` : ${result.type}`;
  },
  verify({ op, dynamic_sizes, copy, result: { type } }) {
    if (!copy)
      return type instanceof TensorType ? verifyDynamicSizes(type, dynamic_sizes) : "needs a ranked result type";
    if (dynamic_sizes.length > 0) return plainError(op, "dynamic sizes not needed when copying a tensor");
    return copy.type !== type && plainError(op, "expected that `copy` and return type match");
  },
  resultShapes({ dynamic_sizes, copy, result }) {
    if (!result.is(rankedTensor)) return undefined;
    return (b) => [copy ? sizesOf(b, copy.as(rankedTensor)) : joinMixed(result.type.shape, dynamic_sizes)];
  },
  evaluate: ({ dynamic_sizes, copy }, { result }) =>
    copy ?? ShapedData.filled(runtimeShape(result.as(rankedTensor).type, dynamic_sizes), poison),
});

export const DeallocTensor = defineOp("bufferization.dealloc_tensor", {
  summary: "Frees the buffer that a tensor will have",
  operands: { tensor: anyTensor },
  format: "$tensor attr-dict `:` type($tensor)",
  evaluate: () => undefined,
});

export const Clone = defineOp("bufferization.clone", {
  summary: "A buffer with the same contents, which may be the same buffer; neither may be written afterwards",
  operands: { input: anyMemRef },
  results: { output: anyMemRef },
  format: "$input attr-dict `:` type($input) `to` type($output)",
  effects: ({ input, output }) => [reads(input), writes(output), allocates(output)],
  evaluate(args, { input, output }) {
    requireOneElementType(input, output);
    return copyInto(allocateBuffer(output.type, args.input.shape), args.input);
  },
});

export const MaterializeInDestination = defineOp("bufferization.materialize_in_destination", {
  summary: "Places a tensor's elements in a given tensor or buffer",
  operands: { source: anyTensor, dest: anyShaped },
  attributes: { restrict: unitAttr, writable: unitAttr },
  results: { result: optional(anyTensor) },
  format:
    "$source `in` (`restrict` $restrict^)? (`writable` $writable^)? $dest attr-dict `:` functional-type(operands, results)",
  verify({ source, dest, restrict, writable, result }) {
    const [from, to, isBuffer] = [source.type, dest.type, anyMemRef.test(dest.type)];
    if (from.element !== to.element) return "failed to verify that all of {source, dest} have same element type";
    if (!isBuffer && !anyTensor.test(to)) return "'dest' must be a tensor or a memref";
    if (!isBuffer && !result) return "tensor 'dest' implies exactly one tensor result";
    if (isBuffer && result) return "memref 'dest' implies zero results";
    if (result && result.type !== to) return "result and 'dest' types must match";
    if (restrict && !isBuffer) return "'restrict' is valid only for memref destinations";
    if (writable !== isBuffer) return "'writable' must be specified if and only if the destination is of memref type";
    if (from instanceof RankedType !== to instanceof RankedType) return "source/destination shapes are incompatible";
    if (from instanceof RankedType && to instanceof RankedType && from.rank !== to.rank)
      return "rank mismatch between source and destination shape";
    return !haveCompatibleShapes(from, to) && "source/destination shapes are incompatible";
  },
  effects: ({ dest, result }) => (result ? [] : [writes(dest)]),
  destinations: ({ dest }) => [dest],
  resultShapes: ({ dest }) => (dest.is(rankedTensor) ? (b) => [sizesOf(b, dest)] : undefined),
  evaluate({ source, dest }) {
    if (dest instanceof ShapedData) return copyInto(MemRefData.holding(dest), source).snapshot();
    return dest instanceof MemRefData ? void copyInto(dest, source) : source;
  },
});

function verifyCounterparts(op: Operation, tensor: ShapedType, buffer: ShapedType): Verdict {
  const [tensorShape, bufferShape] = [tensor, buffer].map((type) =>
    type instanceof RankedType ? `${type.shape}` : "*",
  );
  if (tensorShape !== bufferShape) return plainError(op, "shapes do not match");
  return tensor.element !== buffer.element && plainError(op, "element types do not match");
}

const tensorLike = refine(anyTensor, "TensorLikeType instance");
const bufferLike = refine(anyMemRef, "BufferLikeType instance");

export const ToTensor = defineOp("bufferization.to_tensor", {
  summary: "The contents of a buffer, as a tensor",
  operands: { buffer: bufferLike },
  attributes: { restrict: unitAttr, writable: unitAttr },
  results: { result: tensorLike },
  format: "$buffer (`restrict` $restrict^)? (`writable` $writable^)? attr-dict `:` type($buffer) `to` type($result)",
  verify: ({ op, buffer, result }) => verifyCounterparts(op, result.type, buffer.type),
  effects: ({ buffer }) => [reads(buffer)],
  fold({ op, buffer, result }): Value<TensorType | UnrankedTensorType> | false {
    // Anything in between could have written to the buffer.
    const origin = producer(buffer, ToBuffer);
    return origin?.op.next === op && origin.tensor.type === result.type && origin.tensor;
  },
  evaluate: ({ buffer }) => buffer.snapshot(),
});

export const ToBuffer = defineOp("bufferization.to_buffer", {
  summary: "The buffer that a tensor will have",
  operands: { tensor: tensorLike },
  attributes: { read_only: unitAttr },
  results: { buffer: bufferLike },
  traits: ["pure"],
  format: "$tensor (`read_only` $read_only^)? attr-dict `:` type($tensor) `to` type($buffer)",
  verify: ({ op, tensor, buffer }) => verifyCounterparts(op, tensor.type, buffer.type),
  fold({ tensor, buffer }): Value<MemRefType | UnrankedMemRefType> | false {
    const origin = producer(tensor, ToTensor)?.buffer;
    return origin?.type === buffer.type && origin;
  },
  evaluate: ({ tensor }, { buffer }) => copyInto(allocateBuffer(buffer.type, tensor.shape), tensor),
});

export const Dealloc = defineOp("bufferization.dealloc", {
  summary: "Frees each buffer whose condition holds, unless a retained buffer aliases it and takes it over",
  operands: { memrefs: variadic(anyMemRef), conditions: variadic(bool), retained: variadic(anyMemRef) },
  results: { updatedConditions: variadic(bool) },
  format:
    "(` ` `(` $memrefs^ `:` type($memrefs) `)` `if` ` ` `(` $conditions `)`)? (`retain` ` ` `(` $retained^ `:` type($retained) `)`)? attr-dict",
  inferResults: ({ retained }) => retained.map(() => i1),
  verify({ memrefs, conditions, retained, updatedConditions }) {
    if (memrefs.length !== conditions.length) return "must have the same number of conditions as memrefs to deallocate";
    return (
      retained.length !== updatedConditions.length &&
      "must have the same number of updated conditions (results) as retained operands"
    );
  },
  evaluate({ memrefs, conditions, retained }, op, machine) {
    const values = [...op.memrefs, ...op.retained];
    const addresses = [...memrefs, ...retained].map(({ storage }, i) =>
      AddressSpace.of(machine).addressOf(storage, elementOf(values[i].type)),
    );
    const owned = new Map(memrefs.flatMap((buffer, i) => (conditions[i] === 0n ? [] : [[addresses[i], buffer]])));
    const kept = addresses.slice(memrefs.length);
    for (const [start, buffer] of owned) if (!kept.includes(start)) freeBuffer(buffer);
    // The address of a buffer that has been freed may or may not be another's by now.
    return kept.map((start, i) => (retained[i].storage.isFreed ? poison : BigInt(owned.has(start))));
  },
});
