import * as arith from "../../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  allDefined,
  DenseElementsAttr,
  DenseResourceAttr,
  DYNAMIC,
  elementOf,
  forEachIndex,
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
import { staticSize, type Term } from "../../terms/term.ts";
import { cannotCompile } from "../unsupported.ts";
import { checkEqual, checkedSizes, checkSlice } from "./checks.ts";
import { flattened } from "./flat.ts";
import type { Fuser } from "./fuser.ts";
import { type LazyTensor, loopsAmong } from "./lazy-tensor.ts";

type Handler = (fuser: Fuser, op: Operation) => LazyTensor;

function handler<S extends Slots>(
  def: OpDef<S>,
  handle: (fuser: Fuser, op: View<S>) => LazyTensor,
): [AnyOpDef, Handler] {
  return [def, (fuser, op): LazyTensor => handle(fuser, def.view(op))];
}

/** The checked sizes of a result of `type`, whose dynamic ones are `dynamic`. */
function newSizes(fuser: Fuser, type: RankedType, dynamic: readonly Value<IndexType>[], op: Operation): Term[] {
  return checkedSizes(fuser, joinMixed(type.shape, dynamic).map(fuser.termOfMixed), op);
}

function filled(fuser: Fuser, sizes: readonly Term[], op: Operation, element: Term): LazyTensor {
  return fuser.tensors.define(sizes, elementOf(op.result.type), op.location, () => element);
}

function generated(fuser: Fuser, sizes: readonly Term[], op: Operation, region: Region): LazyTensor {
  const indices = fuser.tensors.indicesFor(sizes);
  const { value, guards } = fuser.inLoops(loopsAmong(indices), () => fuser.liftBody(region.body, indices));
  return fuser.tensors.defined(sizes, elementOf(op.result.type), op.location, { indices, body: value[0], guards });
}

function zeroOf(fuser: Fuser, type: Type, op: Operation): Term {
  return isNumberType(type) ? fuser.algebra.number(type, 0) : cannotCompile(op, `'${type}' is not a number type`);
}

/** Checks that `lazy` has the static sizes of `type`. */
function conformed(fuser: Fuser, lazy: LazyTensor, type: Type, op: Operation): LazyTensor {
  if (!(type instanceof RankedType)) return lazy;
  if (type.rank !== lazy.sizes.length)
    cannotCompile(op, `a tensor of rank ${lazy.sizes.length} can never be a '${type}'`);
  for (const [dim, size] of type.shape.entries())
    if (size !== DYNAMIC)
      checkEqual(
        fuser,
        lazy.sizes[dim],
        fuser.algebra.integer(size),
        `dimension ${dim} does not have the size that '${type}' gives it`,
        op,
      );
  return lazy;
}

function reshaped(fuser: Fuser, source: Value, given: readonly Term[], op: Operation): LazyTensor {
  const { algebra, tensors } = fuser;
  const [lazy, sizes] = [fuser.tensorOf(source), checkedSizes(fuser, given, op)];
  checkEqual(
    fuser,
    algebra.mul(...sizes),
    algebra.mul(...lazy.sizes),
    "the new shape has another number of elements",
    op,
  );
  return conformed(
    fuser,
    tensors.reshape(
      lazy,
      sizes.map((size) => algebra.normalize(size)),
      op.location,
    ),
    op.result.type,
    op,
  );
}

function checkedSlice(fuser: Fuser, fields: SliceFields, whole: LazyTensor, op: Operation): Slice<Term> {
  const mixed = sliceOf(fields);
  const [offsets, strides] = [mixed.offsets.map(fuser.termOfMixed), mixed.strides.map(fuser.termOfMixed)];
  const slice = { offsets, strides, sizes: checkedSizes(fuser, mixed.sizes.map(fuser.termOfMixed), op) };
  checkSlice(fuser, slice, fuser.tensors.sizesOf(whole), op);
  return slice;
}

interface Piece extends Omit<Slice<Term>, "sizes"> {
  readonly source: LazyTensor;
}

/** As `overwritten`, for a tensor that is kept as scalars. Nothing if the pieces' places are not known yet. */
function overwrittenScalars(
  fuser: Fuser,
  dest: LazyTensor,
  pieces: readonly Piece[],
  op: Operation,
): LazyTensor | undefined {
  const { algebra, tensors } = fuser;
  const shape = tensors.scalarizedShape(dest);
  const isKnown = (terms: readonly Term[]): boolean => allDefined(terms.map(staticSize)) !== undefined;
  if (
    !shape ||
    !pieces.every(
      ({ source, offsets, strides }) => tensors.scalarizedShape(source) && isKnown([...offsets, ...strides]),
    )
  )
    return undefined;
  const elements: Term[] = [];
  const integers = (numbers: readonly number[]): Term[] => numbers.map((number) => algebra.integer(number));
  forEachIndex(shape, (at) => elements.push(tensors.readNow(dest, integers(at))));
  for (const { source, offsets, strides } of pieces)
    forEachIndex(tensors.scalarizedShape(source) ?? [], (at) => {
      const position =
        staticSize(
          algebra.linearize(
            at.map((i, dim) => algebra.add(offsets[dim], algebra.mul(i, strides[dim]))),
            integers(shape),
          ),
        ) ?? -1;
      if (position in elements) elements[position] = tensors.readNow(source, integers(at));
    });
  return tensors.ofElements(elements, dest.sizes, dest.element, op.location);
}

/** `dest` with each piece written into it. `isCovered` says that none of its own elements remain. */
function overwritten(
  fuser: Fuser,
  dest: LazyTensor,
  pieces: readonly Piece[],
  op: Operation,
  isCovered = false,
): LazyTensor {
  const { tensors, emitter } = fuser;
  const scalars = overwrittenScalars(fuser, dest, pieces, op);
  if (scalars) return scalars;
  const sizes = tensors.sizesOf(dest);
  let value = isCovered ? tensor.empty(emitter.builder, sizes.map(emitter.index), dest.element) : tensors.shaped(dest);
  for (const piece of pieces) value = tensors.insertSlice(piece.source, value, piece);
  return tensors.holding(flattened(emitter.builder, value), sizes, op.location);
}

/** For each op that makes a tensor, the lazy tensor that it makes. */
export const TENSOR_OPS: ReadonlyMap<AnyOpDef, Handler> = new Map([
  handler(arith.Constant, ({ tensors }, { op, value }) => {
    const dense = value instanceof DenseResourceAttr ? value.toDense() : value;
    if (dense instanceof DenseElementsAttr) return tensors.constant(dense, op.location);
    return cannotCompile(op, dense ? "only dense constants are supported" : "the file leaves out its elements");
  }),
  handler(tensor.Empty, (fuser, { op, result, dynamicSizes }) =>
    filled(fuser, newSizes(fuser, result.type, dynamicSizes, op), op, zeroOf(fuser, result.type.element, op)),
  ),
  handler(tensor.Splat, (fuser, { op, aggregate, input, dynamicSizes }) =>
    filled(fuser, newSizes(fuser, aggregate.type, dynamicSizes, op), op, fuser.termOf(input)),
  ),
  handler(tensor.Generate, (fuser, { op, result, dynamicExtents, body }) =>
    generated(fuser, newSizes(fuser, result.type, dynamicExtents, op), op, body),
  ),
  handler(tensor.FromElements, (fuser, { op, result: { type }, elements }) =>
    fuser.tensors.ofElements(elements.map(fuser.termOf), type.shape.map(fuser.termOfMixed), type.element, op.location),
  ),
  handler(tensor.Cast, (fuser, { op, source, dest }) => conformed(fuser, fuser.tensorOf(source), dest.type, op)),

  handler(tensor.ExpandShape, (fuser, view) =>
    reshaped(fuser, view.src, tensor.outputShapeOf(view).map(fuser.termOfMixed), view.op),
  ),
  handler(tensor.CollapseShape, (fuser, { op, src, reassociation }) => {
    const sizes = fuser.tensors.sizesOf(fuser.tensorOf(src));
    return reshaped(
      fuser,
      src,
      reassociation.map((group) => fuser.algebra.mul(...group.map((dim) => sizes[dim]))),
      op,
    );
  }),
  handler(tensor.Reshape, (fuser, { op, source, shape }) => {
    const { algebra, tensors } = fuser;
    const lazy = fuser.tensorOf(shape);
    const rank = staticSize(tensors.sizesOf(lazy)[0]) ?? cannotCompile(op, "the rank of its result is not known");
    const sizes = range(rank).map((dim) => tensors.readNow(lazy, [algebra.integer(dim)]));
    return reshaped(
      fuser,
      source,
      sizes.map((size) => (size.type === i64 ? size : algebra.op(arith.ExtSI, [size], i64))),
      op,
    );
  }),

  handler(tensor.ExtractSlice, (fuser, view) => {
    const { algebra, tensors } = fuser;
    const [source, dropped] = [fuser.tensorOf(view.source), tensor.droppedDimsOf(view)];
    const { offsets, sizes, strides } = checkedSlice(fuser, view, source, view.op);
    return tensors.define(withoutDropped(sizes, dropped), source.element, view.op.location, (indices) =>
      tensors.access(
        source,
        withDropped(indices, dropped, algebra.integer(0)).map((i, dim) =>
          algebra.add(offsets[dim], algebra.mul(i, strides[dim])),
        ),
      ),
    );
  }),
  handler(tensor.InsertSlice, (fuser, view) => {
    const { op } = view;
    const [source, dest, dropped] = [
      fuser.tensorOf(view.source),
      fuser.tensorOf(view.dest),
      tensor.droppedDimsOf(view),
    ];
    const { sizes, ...place } = checkedSlice(fuser, view, dest, op);
    for (const [dim, size] of withoutDropped(sizes, dropped).entries())
      checkEqual(fuser, source.sizes[dim], size, `the source and the slice differ in size at dimension ${dim}`, op);
    if (sizes.length === 0) return source;
    const full = dropped.includes(true)
      ? fuser.tensors.reshape(source, withDropped(source.sizes, dropped, fuser.algebra.integer(1)), op.location)
      : source;
    return overwritten(fuser, dest, [{ source: full, ...place }], op);
  }),
  handler(tensor.Insert, (fuser, { op, scalar, dest, indices }) => {
    const { algebra, tensors, emitter } = fuser;
    const [lazy, offsets] = [fuser.tensorOf(dest), indices.map(fuser.termOf)];
    fuser.checkedAccess(lazy, offsets, op);
    const ones = offsets.map(() => algebra.integer(1));
    const source = tensors.ofElements([fuser.termOf(scalar)], ones, lazy.element, op.location);
    const scalars = overwrittenScalars(fuser, lazy, [{ source, offsets, strides: ones }], op);
    if (scalars) return scalars;
    const fields = {
      scalar: fuser.rebuilt(scalar),
      dest: tensors.store(lazy),
      indices: [emitter.index(algebra.linearize(offsets, tensors.sizesOf(lazy)))],
    };
    return tensors.holding(emitter.builder.create(tensor.Insert, fields), lazy.sizes, op.location);
  }),
  handler(tensor.Concat, (fuser, { op, inputs, dim: along, result }) => {
    const { algebra, tensors } = fuser;
    const sources = inputs.map(fuser.tensorOf);
    let end = algebra.integer(0);
    const pieces = sources.map((source, i) => {
      for (const [dim, size] of source.sizes.entries())
        if (dim !== along)
          checkEqual(
            fuser,
            size,
            sources[0].sizes[dim],
            `the operands' sizes disagree at dimension ${dim} of operand #${i}`,
            op,
          );
      const offsets = source.sizes.map((_, dim) => (dim === along ? end : algebra.integer(0)));
      end = algebra.add(end, tensors.sizesOf(source)[along]);
      return { source, offsets, strides: offsets.map(() => algebra.integer(1)) };
    });
    const dest = filled(
      fuser,
      checkedSizes(fuser, tensors.sizesOf(sources[0]).with(along, end), op),
      op,
      zeroOf(fuser, result.type.element, op),
    );
    return conformed(fuser, overwritten(fuser, dest, pieces, op, true), result.type, op);
  }),
  handler(tensor.Pad, (fuser, view) => {
    const { algebra, tensors } = fuser;
    const { op } = view;
    const [source, padding] = [fuser.tensorOf(view.source), tensor.paddingOf(view)];
    const [low, high] = [padding.low, padding.high].map((side) => side.map(fuser.termOfMixed));
    for (const amount of [...low, ...high]) checkedSizes(fuser, [amount], op);
    if ([...low, ...high].every((amount) => staticSize(amount) === 0))
      return conformed(fuser, source, view.result.type, op);
    const sizes = checkedSizes(
      fuser,
      tensors.sizesOf(source).map((size, dim) => algebra.add(low[dim], size, high[dim])),
      op,
    );
    const piece = { source, offsets: low, strides: low.map(() => algebra.integer(1)) };
    return conformed(
      fuser,
      overwritten(fuser, generated(fuser, sizes, op, view.region), [piece], op),
      view.result.type,
      op,
    );
  }),
]);
