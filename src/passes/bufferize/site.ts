import { ToBuffer, ToTensor } from "../../dialects/bufferization/ops.ts";
import {
  anyMemRef,
  anyTensor,
  type Block,
  Builder,
  type IndexType,
  MemRefType,
  type Operation,
  producer,
  rankedMemRef,
  required,
  type Type,
  type Use,
  type Value,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { splitMixed } from "../../dialects/shared/mixed.ts";
import { retypeArgument } from "../../dialects/shared/region-edits.ts";
import { type BufferTypes, bufferFor } from "./buffer-types.ts";
import { ConstantGlobals } from "./globals.ts";
import type { Options } from "./options.ts";
import { entryOf, isTensor, refuseIf } from "./tensors.ts";

export type Buffer = Value<memref.BufferType>;

export function asTensor(b: Builder, buffer: Value, type: Type): Value {
  return b.create(ToTensor, { buffer: buffer.as(anyMemRef), result: type });
}

function isSafeCast(from: memref.BufferType, to: memref.BufferType): boolean {
  if (!memref.areCastCompatible(from, to)) return false;
  if (!(from instanceof MemRefType && to instanceof MemRefType) || from.layout === to.layout) return true;
  return memref.isAtLeastAsStatic(from, to);
}

/** What an op's `rewrite` works with. */
export class Site {
  private readonly alignment: number | undefined;

  constructor(
    readonly types: BufferTypes,
    readonly options: Options,
    private readonly globals: Map<Operation, ConstantGlobals>,
    /** Whether a function's results may take the types of what it returns, which its callers must not have seen yet. */
    readonly infersResults: boolean,
  ) {
    this.alignment = options["buffer-alignment"] || undefined;
  }

  /** The buffer of a tensor. One whose op is not converted, or not yet, gets a `to_buffer`. */
  buffer(tensor: Value): Buffer {
    const known = producer(tensor, ToTensor)?.buffer;
    if (known) return known;
    const block = required(tensor.block, "block");
    const b = new Builder(block, tensor.definingOp ? tensor.definingOp.next : block.first, tensor.location);
    return b.create(ToBuffer, { tensor: tensor.as(anyTensor), buffer: this.types.of(tensor) });
  }

  ranked(tensor: Value): Value<MemRefType> {
    return this.buffer(tensor).as(rankedMemRef);
  }

  /** The operands of `op`, with buffers for tensors. */
  operandsOf(op: Operation): Value[] {
    return op.operands.map((operand) => (isTensor(operand) ? this.buffer(operand) : operand));
  }

  /** A new buffer for a tensor result. */
  allocate(b: Builder, result: Value, dynamicSizes: readonly Value<IndexType>[]): Value<MemRefType> {
    return b.create(memref.Alloc, { dynamicSizes, alignment: this.alignment, memref: this.types.of(result) });
  }

  /** A new buffer with the elements of `source`, contiguous unless a type is given. */
  copy(
    b: Builder,
    source: Value<MemRefType>,
    type = bufferFor(source.type, source.type.memorySpace),
  ): Value<MemRefType> {
    const dynamicSizes = splitMixed(memref.sizesOf(b, source)).dynamics;
    const target = b.create(memref.Alloc, { dynamicSizes, alignment: this.alignment, memref: type });
    b.create(memref.Copy, { source, target });
    return target;
  }

  /** `buffer` as `type` for `user`: a cast where that cannot fail, and otherwise a copy. */
  convert(b: Builder, buffer: Buffer, type: memref.BufferType, user: Operation): Buffer {
    if (buffer.type === type || isSafeCast(buffer.type, type)) return memref.castTo(b, buffer, type);
    const isFixed = type instanceof MemRefType && memref.layoutMap(type).symbolCount === 0;
    const allocated = isFixed ? type : bufferFor(type, type.memorySpace);
    const isPossible = buffer.is(rankedMemRef) && (isFixed || isSafeCast(allocated, type));
    refuseIf(user, !isPossible && `cannot pass a buffer of type '${buffer.type}' as '${type}'`);
    return memref.castTo(b, this.copy(b, buffer.as(rankedMemRef), allocated), type);
  }

  /** Makes a tensor operand its buffer, as `type`. */
  pass(use: Use, type: Type): void {
    if (isTensor(use.value) && anyMemRef.test(type))
      use.set(this.convert(Builder.before(use.owner), this.buffer(use.value), type, use.owner));
  }

  retypeArguments(block: Block): void {
    const b = new Builder(block, block.first, block.parentOp?.location);
    for (const old of block.arguments.filter(isTensor))
      retypeArgument(b, old, this.types.of(old), (start, buffer) => asTensor(start, buffer, old.type));
  }

  globalsFor(user: Operation): ConstantGlobals {
    const table = required(
      user.findParent(({ def }) => def.is.symbolTable),
      "symbol table",
    );
    return entryOf(this.globals, table, () => new ConstantGlobals(table, this.alignment));
  }
}
