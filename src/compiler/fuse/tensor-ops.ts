import * as arith from "../../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  bool,
  DenseElementsAttr,
  DenseResourceAttr,
  DYNAMIC,
  elementOf,
  type IndexType,
  i64,
  isNumberType,
  type OpDef,
  type Operation,
  RankedType,
  type Region,
  range,
  type Slots,
  type Type,
  type Value,
  type View,
} from "../../dialects/kit.ts";
import { joinMixed } from "../../dialects/shared/mixed.ts";
import { type Slice, type SliceFields, sliceOf, withDropped, withoutDropped } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import { SIZE_LIMIT } from "../../runtime/size-limits.ts";
import { staticSize, type Term } from "../../terms/term.ts";
import { cannotCompile } from "../unsupported.ts";
import { checkEqual, checkedSizes, checkSlice } from "./checks.ts";
import type { Fusion } from "./fusion.ts";
import { type LazyTensor, loopsAmong } from "./lazy-tensor.ts";
import { cropped, overwritten, overwrittenScalars, padded } from "./pieces.ts";

type Handler = (fusion: Fusion, op: Operation) => LazyTensor;

function handler<S extends Slots>(
  def: OpDef<S>,
  handle: (fusion: Fusion, op: View<S>) => LazyTensor,
): [AnyOpDef, Handler] {
  return [def, (fusion, op): LazyTensor => handle(fusion, def.view(op))];
}

/** The checked sizes of a result of `type`, whose dynamic ones are `dynamic`. */
function newSizes(fusion: Fusion, type: RankedType, dynamic: readonly Value<IndexType>[], op: Operation): Term[] {
  return checkedSizes(fusion, joinMixed(type.shape, dynamic).map(fusion.termOfMixed), op);
}

function filled(fusion: Fusion, sizes: readonly Term[], op: Operation, element: Term): LazyTensor {
  return fusion.tensors.define(sizes, elementOf(op.result.type), op.location, () => element);
}

function generated(fusion: Fusion, sizes: readonly Term[], op: Operation, region: Region): LazyTensor {
  const indices = fusion.tensors.indicesFor(sizes);
  const { value, guards } = fusion.inLoops(loopsAmong(indices), () => fusion.liftBody(region.body, indices));
  return fusion.tensors.defined(sizes, elementOf(op.result.type), op.location, { indices, body: value[0], guards });
}

function zeroOf(fusion: Fusion, type: Type, op: Operation): Term {
  return isNumberType(type) ? fusion.algebra.number(type, 0) : cannotCompile(op, `'${type}' is not a number type`);
}

/** Checks that `lazy` has the static sizes of `type`. */
function conformed(fusion: Fusion, lazy: LazyTensor, type: Type, op: Operation): LazyTensor {
  if (!(type instanceof RankedType)) return lazy;
  if (type.rank !== lazy.sizes.length)
    cannotCompile(op, `a tensor of rank ${lazy.sizes.length} can never be a '${type}'`);
  for (const [dim, size] of type.shape.entries())
    if (size !== DYNAMIC)
      checkEqual(
        fusion,
        lazy.sizes[dim],
        fusion.algebra.integer(size),
        `dimension ${dim} does not have the size that '${type}' gives it`,
        op,
      );
  return lazy;
}

function reshaped(fusion: Fusion, source: Value, given: readonly Term[], op: Operation): LazyTensor {
  const { algebra, tensors } = fusion;
  const [lazy, sizes] = [fusion.tensorOf(source), checkedSizes(fusion, given, op)];
  checkEqual(
    fusion,
    algebra.mul(...sizes),
    algebra.mul(...lazy.sizes),
    "the new shape has another number of elements",
    op,
  );
  return conformed(
    fusion,
    tensors.reshape(
      lazy,
      sizes.map((size) => algebra.normalize(size)),
      op.location,
    ),
    op.result.type,
    op,
  );
}

function checkedSlice(fusion: Fusion, fields: SliceFields, whole: LazyTensor, op: Operation): Slice<Term> {
  const mixed = sliceOf(fields);
  const [offsets, strides] = [mixed.offsets.map(fusion.termOfMixed), mixed.strides.map(fusion.termOfMixed)];
  const slice = { offsets, strides, sizes: checkedSizes(fusion, mixed.sizes.map(fusion.termOfMixed), op) };
  checkSlice(fusion, slice, fusion.tensors.sizesOf(whole), op);
  return slice;
}

/** For each op that makes a tensor, the lazy tensor that it makes. */
export const TENSOR_OPS: ReadonlyMap<AnyOpDef, Handler> = new Map([
  handler(arith.Constant, ({ tensors }, { op, value }) => {
    const dense = value instanceof DenseResourceAttr ? value.toDense() : value;
    if (dense instanceof DenseElementsAttr) return tensors.constant(dense, op.location);
    return cannotCompile(op, dense ? "only dense constants are supported" : "the file leaves out its elements");
  }),
  handler(tessera.Constant, (fusion, view) => {
    const { op, value, result } = view;
    const layer = view.layer && fusion.termOf(view.layer);
    const known = layer && tessera.layersOf(view)[staticSize(layer) ?? -1];
    const lazy = known
      ? fusion.tensors.constant(known, op.location)
      : fusion.tensors.constant(value, op.location, layer);
    return result.type.isStatic ? lazy : fusion.tensors.reshape(lazy, [fusion.algebra.mul(...lazy.sizes)], op.location);
  }),
  handler(tensor.Empty, (fusion, { op, result, dynamicSizes }) =>
    filled(fusion, newSizes(fusion, result.type, dynamicSizes, op), op, zeroOf(fusion, result.type.element, op)),
  ),
  handler(tessera.Reuse, (fusion, { op, source, condition, result, dynamicSizes }) => {
    const { algebra, emitter, tensors } = fusion;
    const sizes = newSizes(fusion, result.type, dynamicSizes, op);
    const flat = tensors.store(fusion.tensorOf(source));
    const fields = {
      source: flat,
      condition: fusion.rebuilt(condition).as(bool),
      dynamicSizes: [emitter.index(algebra.mul(...sizes))],
      result: flat.type,
    };
    return tensors.holding(emitter.builder.create(tessera.Reuse, fields), sizes, op.location);
  }),
  handler(tensor.Splat, (fusion, { op, aggregate, input, dynamicSizes }) =>
    filled(fusion, newSizes(fusion, aggregate.type, dynamicSizes, op), op, fusion.termOf(input)),
  ),
  handler(tensor.Generate, (fusion, { op, result, dynamicExtents, body }) =>
    generated(fusion, newSizes(fusion, result.type, dynamicExtents, op), op, body),
  ),
  handler(tensor.FromElements, (fusion, { op, result: { type }, elements }) =>
    fusion.tensors.ofElements(elements.map(fusion.termOf), {
      sizes: type.shape.map(fusion.termOfMixed),
      element: type.element,
      location: op.location,
    }),
  ),
  handler(tensor.Cast, (fusion, { op, source, dest }) => conformed(fusion, fusion.tensorOf(source), dest.type, op)),

  handler(tensor.ExpandShape, (fusion, view) =>
    reshaped(fusion, view.src, tensor.outputShapeOf(view).map(fusion.termOfMixed), view.op),
  ),
  handler(tensor.CollapseShape, (fusion, { op, src, reassociation }) => {
    const sizes = fusion.tensors.sizesOf(fusion.tensorOf(src));
    return reshaped(
      fusion,
      src,
      reassociation.map((group) => fusion.algebra.mul(...group.map((dim) => sizes[dim]))),
      op,
    );
  }),
  handler(tensor.Reshape, (fusion, { op, source, shape }) => {
    const { algebra, tensors } = fusion;
    const lazy = fusion.tensorOf(shape);
    const rank = staticSize(tensors.sizesOf(lazy)[0]) ?? cannotCompile(op, "the rank of its result is not known");
    const sizes = range(rank).map((dim) => tensors.readNow(lazy, [algebra.integer(dim)]));
    return reshaped(
      fusion,
      source,
      sizes.map((size) => (size.type === i64 ? size : algebra.op(arith.ExtSI, [size], i64))),
      op,
    );
  }),

  handler(tensor.ExtractSlice, (fusion, view) => {
    const { algebra, tensors } = fusion;
    const [source, dropped] = [fusion.tensorOf(view.source), tensor.droppedDimsOf(view)];
    const { offsets, sizes, strides } = checkedSlice(fusion, view, source, view.op);
    return tensors.define(withoutDropped(sizes, dropped), source.element, view.op.location, (indices) =>
      tensors.access(
        source,
        withDropped(indices, dropped, algebra.integer(0)).map((i, dim) =>
          algebra.add(offsets[dim], algebra.mul(i, strides[dim])),
        ),
      ),
    );
  }),
  handler(tensor.InsertSlice, (fusion, view) => {
    const { op } = view;
    const [source, dest, dropped] = [
      fusion.tensorOf(view.source),
      fusion.tensorOf(view.dest),
      tensor.droppedDimsOf(view),
    ];
    const { sizes, ...place } = checkedSlice(fusion, view, dest, op);
    for (const [dim, size] of withoutDropped(sizes, dropped).entries())
      checkEqual(fusion, source.sizes[dim], size, `the source and the slice differ in size at dimension ${dim}`, op);
    if (sizes.length === 0) return source;
    const full = dropped.includes(true)
      ? fusion.tensors.reshape(source, withDropped(source.sizes, dropped, fusion.algebra.integer(1)), op.location)
      : source;
    return overwritten(fusion, dest, [{ source: full, ...place }], op);
  }),
  handler(tensor.Insert, (fusion, { op, scalar, dest, indices }) => {
    const { algebra, tensors, emitter } = fusion;
    const [lazy, offsets] = [fusion.tensorOf(dest), indices.map(fusion.termOf)];
    fusion.checkedAccess(lazy, offsets, op);
    const ones = offsets.map(() => algebra.integer(1));
    const source = tensors.ofElements([fusion.termOf(scalar)], {
      sizes: ones,
      element: lazy.element,
      location: op.location,
    });
    const scalars = overwrittenScalars(fusion, lazy, [{ source, offsets, strides: ones }], op);
    if (scalars) return scalars;
    const fields = {
      scalar: fusion.rebuilt(scalar),
      dest: tensors.store(lazy),
      indices: [emitter.index(algebra.linearize(offsets, tensors.sizesOf(lazy)))],
    };
    return tensors.holding(emitter.builder.create(tensor.Insert, fields), lazy.sizes, op.location);
  }),
  handler(tensor.Concat, (fusion, { op, inputs, dim: along, result }) => {
    const { algebra, tensors } = fusion;
    const sources = inputs.map(fusion.tensorOf);
    let end = algebra.integer(0);
    const pieces = sources.map((source, i) => {
      for (const [dim, size] of source.sizes.entries())
        if (dim !== along)
          checkEqual(
            fusion,
            size,
            sources[0].sizes[dim],
            `the operands' sizes disagree at dimension ${dim} of operand #${i} and of operand #0 of '${op.name}'`,
            op,
          );
      const offsets = source.sizes.map((_, dim) => (dim === along ? end : algebra.integer(0)));
      end = algebra.add(end, tensors.sizesOf(source)[along]);
      return { source, offsets, strides: offsets.map(() => algebra.integer(1)) };
    });
    const dest = filled(
      fusion,
      checkedSizes(fusion, tensors.sizesOf(sources[0]).with(along, end), op),
      op,
      zeroOf(fusion, result.type.element, op),
    );
    return conformed(fusion, overwritten(fusion, dest, pieces, op, true), result.type, op);
  }),
  handler(tensor.Pad, (fusion, view) => {
    const { algebra, tensors } = fusion;
    const { op } = view;
    const [source, padding] = [fusion.tensorOf(view.source), tensor.paddingOf(view)];
    const [low, high] = [padding.low, padding.high].map((side) => side.map(fusion.termOfMixed));
    for (const amount of [...low, ...high])
      fusion.require(
        () => algebra.compare("ult", algebra.add(amount, SIZE_LIMIT), 2 * SIZE_LIMIT),
        "a padding is too large",
        op,
      );
    if ([...low, ...high].every((amount) => staticSize(amount) === 0))
      return conformed(fusion, source, view.result.type, op);
    const sizes = checkedSizes(
      fusion,
      tensors.sizesOf(source).map((size, dim) => algebra.add(low[dim], size, high[dim])),
      op,
    );
    const kept = cropped(fusion, source, low, high, op);
    const offsets = low.map((amount) => algebra.max(amount, 0));
    const result = padded(fusion, kept, offsets, generated(fusion, sizes, op, view.region), op);
    return conformed(fusion, result, view.result.type, op);
  }),
]);
