// The loads and stores of a dispatch's body, as ops on the tensors that it was given.
import * as bufferization from "../../dialects/bufferization/ops.ts";
import { droppedDimsOf, type Load, type Store } from "../../dialects/iree_tensor_ext/ops.ts";
import { type Builder, MemRefType, rankedTensor, TensorType, type Value, type ViewOf } from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { joinMixed, type Mixed, splitMixed } from "../../dialects/shared/mixed.ts";
import { leadingSlice, type Slice, sameSlice, sliceOf, withoutDropped } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import { type Dims, recast } from "./views.ts";

/** What stands for an argument or a result of a dispatch while its body is rebuilt, in order. */
export interface Binding {
  load(b: Builder, op: ViewOf<typeof Load>): Ranked;
  store(b: Builder, op: ViewOf<typeof Store>): void;
  contents(b: Builder): Ranked;
}

function isWhole(slice: Slice, whole: TensorType, dims: Dims, part: TensorType): boolean {
  return part.rank === whole.rank && sameSlice(slice, leadingSlice(joinMixed(whole.shape, dims)));
}

/** Each store makes a new tensor, which is all that it takes if none is inside a loop or a branch. */
export class TensorBinding implements Binding {
  constructor(private current: Ranked) {}

  load(b: Builder, op: ViewOf<typeof Load>): Ranked {
    const slice = sliceOf(op);
    const { type } = op.result;
    if (isWhole(slice, op.source.type.tensor, op.source_dims, type)) return recast(b, this.current, type);
    return recast(b, tensor.extractSlice(b, this.current, slice, droppedDimsOf(op, type)), type);
  }

  store(b: Builder, op: ViewOf<typeof Store>): void {
    const slice = sliceOf(op);
    const { value } = op;
    const { type } = this.current;
    const sizes: readonly Mixed[] = withoutDropped(slice.sizes, droppedDimsOf(op, value.type));
    this.current = isWhole(slice, op.target.type.tensor, op.target_dims, value.type)
      ? recast(b, value, type)
      : tensor.insertSlice(b, recast(b, value, type.withShape(splitMixed(sizes).statics)), this.current, slice);
  }

  contents(): Ranked {
    return this.current;
  }
}

function read(b: Builder, buffer: Value<MemRefType>): Ranked {
  const result = TensorType.get(buffer.type.shape, buffer.type.element);
  return b.create(bufferization.ToTensor, { buffer, restrict: true, result }).as(rankedTensor);
}

function write(b: Builder, value: Ranked, dest: Value<MemRefType>): void {
  const source = recast(b, value, TensorType.get(dest.type.shape, dest.type.element));
  b.create(bufferization.MaterializeInDestination, { source, dest, writable: true });
}

/** Stores from anywhere go to one buffer. */
export class BufferBinding implements Binding {
  private readonly buffer: Value<MemRefType>;

  constructor(
    b: Builder,
    private readonly initial: Ranked,
  ) {
    const { shape, element } = initial.type;
    const dynamicSizes = splitMixed(tensor.sizesOf(b, initial)).dynamics;
    this.buffer = b.create(memref.Alloc, { dynamicSizes, memref: MemRefType.get(shape, element) });
    write(b, initial, this.buffer);
  }

  load(b: Builder, op: ViewOf<typeof Load>): Ranked {
    const { type } = op.result;
    return recast(b, read(b, memref.subview(b, this.buffer, sliceOf(op), droppedDimsOf(op, type))), type);
  }

  store(b: Builder, op: ViewOf<typeof Store>): void {
    write(b, op.value, memref.subview(b, this.buffer, sliceOf(op), droppedDimsOf(op, op.value.type)));
  }

  contents(b: Builder): Ranked {
    const contents = recast(b, read(b, this.buffer), this.initial.type);
    b.create(memref.Dealloc, { memref: this.buffer });
    return contents;
  }
}
