import { Builder, producer, required, type Value } from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import { coversShape, sameSlice, sliceOf } from "../../../dialects/shared/slices.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import type { Replacement } from "../model.ts";
import { always, type Bufferizable, type Model, model } from "../model.ts";
import type { Site } from "../site.ts";

const dim = model(tensor.Dim, ({ source, index }) => ({
  rewrite: (b, site) => [b.create(memref.Dim, { source: site.buffer(source), index })],
}));

const rank = model(tensor.Rank, ({ tensor: source }) => ({
  rewrite: (b, site) => [b.create(memref.Rank, { memref: site.buffer(source) })],
}));

const extract = model(tensor.Extract, ({ tensor: source, indices }) => ({
  reads: always,
  rewrite: (b, site) => [b.create(memref.Load, { memref: site.ranked(source), indices })],
}));

const insert = model(tensor.Insert, ({ scalar, dest, indices, result }) => ({
  reads: always,
  writes: ({ index }) => index === 1,
  aliases: ({ index }) => (index === 1 ? [result] : []),
  rewrite(b, site): Replacement {
    const buffer = site.ranked(dest);
    b.create(memref.Store, { value: scalar, memref: buffer, indices });
    return [buffer];
  },
}));

function inserting(view: tensor.Insertion): Bufferizable {
  const { op, dest } = view;
  const isPart = (value: Value): boolean => {
    const part = producer(value, tensor.ExtractSlice);
    return part?.source === dest && sameSlice(sliceOf(part), sliceOf(view));
  };
  return { writes: ({ index }) => index === 1, insertion: { source: op.use(0), dest: op.use(1), isPart } };
}

/** Gives the whole buffer. A copy of a slice onto itself is left for `cse` and `canonicalize` to remove. */
function copyIntoSlice(b: Builder, view: tensor.Insertion, site: Site): Value {
  const whole = site.ranked(view.dest);
  const target = memref.subview(b, whole, sliceOf(view), tensor.droppedDimsOf(view));
  b.create(memref.Copy, { source: site.buffer(view.source), target });
  return whole;
}

const insertSlice = model(tensor.InsertSlice, (view) => ({
  ...inserting(view),
  reads: ({ index }) => index === 0 || !coversShape(sliceOf(view), view.dest.type.shape),
  aliases: ({ index }) => (index === 1 ? [view.result] : []),
  rewrite: (b, site) => [copyIntoSlice(b, view, site)],
}));

const parallelInsertSlice = model(tensor.ParallelInsertSlice, (view) => ({
  ...inserting(view),
  reads: always,
  isPinned: ({ index }) => index === 1,
  rewrite(b, site): Replacement {
    copyIntoSlice(Builder.before(required(view.op.parentOp, "terminator")).located(b.location), view, site);
    return [];
  },
}));

export const tensorElementModels: readonly Model[] = [dim, rank, extract, insert, insertSlice, parallelInsertSlice];
