import {
  type Builder,
  type Context,
  DYNAMIC,
  invertPermutation,
  type Operation,
  range,
  rankedTensor,
  sameItems,
  type ViewOf,
} from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import { splitMixed } from "../../../dialects/shared/mixed.ts";
import { collapsedShape } from "../../../dialects/shared/reshapes.ts";
import { droppedDims, leadingSlice, verifiable } from "../../../dialects/shared/slices.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import { permuted } from "../../../dialects/vector/ops.ts";
import { buildElement, zeroOf } from "../padding/constants.ts";
import type { Plan } from "../plan.ts";

export interface LowerPackOptions {
  /** Transposes also where there is one tile in all, for which a slice would do. */
  readonly alwaysTransposes?: boolean;
}

export interface LoweredPack {
  readonly pad?: Operation;
  readonly expand?: Operation;
  readonly transpose?: Operation;
}

export interface LoweredUnpack {
  readonly empty?: Operation;
  readonly transpose?: Operation;
  readonly collapse?: Operation;
  readonly slice?: Operation;
}

/** Whether `packed` is one tile, with its elements in their unpacked order. */
function isOneTile({ inner_dims_pos: tiled }: linalg.Relayout, { type: { shape } }: tensor.Ranked): boolean {
  return (
    sameItems(tiled, range(tiled.length)) && shape.slice(0, shape.length - tiled.length).every((size) => size === 1)
  );
}

function typeProblem({ source, dest }: linalg.Relayout): string | undefined {
  const isAlike = source.type.element === dest.type.element && source.type.encoding === dest.type.encoding;
  return isAlike ? undefined : "the source and the destination differ in element type or encoding";
}

function padToTiles(
  context: Context,
  b: Builder,
  { source, padding_value }: ViewOf<typeof linalg.Pack>,
  interleaved: linalg.Interleaved,
  shape: readonly number[],
): tensor.Ranked {
  const { element } = source.type;
  const padding = linalg.paddingToTiles(b, source, interleaved);
  const known = tensor
    .paddedShape(source.type.shape, padding)
    .map((size, dim) => (size === DYNAMIC ? shape[dim] : size));
  const value = padding_value ?? buildElement(context, b, zeroOf(element), element);
  return tensor.pad(b, source, padding, value, source.type.withShape(known));
}

/** pack(t) -> transpose(expand_shape(pad(t))), or insert_slice(pad(t)) if there is one tile */
export function planLowerPack(
  context: Context,
  pack: ViewOf<typeof linalg.Pack>,
  options: LowerPackOptions,
): Plan<LoweredPack> {
  const { op, dest } = pack;
  return (
    typeProblem(pack) ??
    ((b): LoweredPack => {
      const interleaved = linalg.interleave(b, pack, dest);
      const { order, groups, sizes } = interleaved;
      const shape = collapsedShape(splitMixed(sizes).statics, groups);
      const padded = padToTiles(context, b, pack, interleaved, shape);
      const pad = padded.definingOp;
      const whole = tensor.castTo(b, padded, padded.type.withShape(shape));
      if (!options.alwaysTransposes && isOneTile(pack, dest) && droppedDims(dest.type.shape, shape)) {
        op.replaceWith([tensor.insertSlice(b, whole, dest, leadingSlice(tensor.sizesOf(b, dest)))]);
        return { pad };
      }
      const input = tensor.expandShape(b, whole, groups, sizes);
      const transpose = b.createOp(linalg.Transpose, { input, init: dest, permutation: invertPermutation(order) }).op;
      op.replaceWith(transpose.results);
      return { pad, expand: input.definingOp, transpose };
    })
  );
}

function sliceOneTile(b: Builder, { op, source, dest, inner_dims_pos }: linalg.Relayout): LoweredUnpack {
  const { shape } = dest.type;
  const sizes = [...shape.map(() => 1), ...tensor.sizesOf(b, dest).slice(0, inner_dims_pos.length)];
  const whole = verifiable(b, leadingSlice(sizes), source.type.shape);
  const slice = tensor.extractSlice(b, source, whole, droppedDims(splitMixed(sizes).statics, shape));
  op.replaceWith([slice]);
  return { slice: slice.definingOp };
}

/** unpack(t) -> copy(extract_slice(collapse_shape(transpose(t)))), or extract_slice(t) if there is one tile */
export function planLowerUnpack(unpack: linalg.Relayout, options: LowerPackOptions): Plan<LoweredUnpack> {
  const { op, source, dest, inner_dims_pos } = unpack;
  const problem = typeProblem(unpack);
  if (problem) return problem;
  if (!options.alwaysTransposes && isOneTile(unpack, source) && inner_dims_pos.length === dest.type.rank)
    return (b) => sliceOneTile(b, unpack);
  return (b) => {
    const { order, groups } = linalg.interleavedDims(unpack, dest.type.rank);
    const init = tensor.empty(b, permuted(tensor.sizesOf(b, source), order), source.type.element, source.type.encoding);
    const transpose = b.createOp(linalg.Transpose, { input: source, init, permutation: order }).op;
    const collapsed = tensor.collapseShape(b, transpose.result.as(rankedTensor), groups);
    const slice = tensor.extractSlice(b, collapsed, leadingSlice(tensor.sizesOf(b, dest)));
    op.replaceWith(b.create(linalg.Copy, { inputs: [slice], outputs: [dest] }));
    return { empty: init.definingOp, transpose, collapse: collapsed.definingOp, slice: slice.definingOp };
  };
}
