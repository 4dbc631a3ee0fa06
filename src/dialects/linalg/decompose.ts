import { foldedApply } from "../affine/ops.ts";
import { AffineMap, type Builder, invertPermutation, type TensorType, type Value, type ViewOf } from "../kit.ts";
import { type Mixed, splitMixed } from "../shared/mixed.ts";
import { collapsedShape, groupsOfLengths, type Reassociation } from "../shared/reshapes.ts";
import { leadingSlice } from "../shared/slices.ts";
import * as tensor from "../tensor/ops.ts";
import { generic } from "./build.ts";
import { hasFullTiles, packedDims } from "./pack-layout.ts";
import { type Pack, type Relayout, tilesOf, type Unpack } from "./pack-ops.ts";

// Each function builds the value that replaces the op's result, from generics and tensor ops.

type Ranked = Value<TensorType>;

/** The packed tensor with each inner dimension moved next to its outer one, which makes it a reshape of the unpacked. */
export interface Interleaved {
  /** The packed dimension that each dimension is. */
  readonly order: readonly number[];
  readonly groups: Reassociation;
  readonly sizes: readonly Mixed[];
}

export function interleavedDims(op: Relayout, rank: number): Omit<Interleaved, "sizes"> {
  const dims = packedDims(op, rank);
  return { order: dims.flat(), groups: groupsOfLengths(dims.map((group) => group.length)) };
}

export function interleave(b: Builder, op: Relayout, packed: Ranked): Interleaved {
  const tiles = tilesOf(op);
  const rank = packed.type.rank - tiles.length;
  const { order, groups } = interleavedDims(op, rank);
  const sizes = order.map((dim) => (dim < rank ? tensor.sizeOf(b, packed, dim) : tiles[dim - rank]));
  return { order, groups, sizes };
}

/** What fills up the last tile along each dimension of `source`. */
export function paddingToTiles(b: Builder, source: Ranked, { groups, sizes }: Interleaved): tensor.Padding {
  const high = groups.map((group, dim) => {
    const [count, tile] = group.map((each) => sizes[each]);
    if (tile === undefined) return 0;
    return foldedApply(b, (n, m, size) => n.mul(m).sub(size), [count, tile, tensor.sizeOf(b, source, dim)]);
  });
  return { low: groups.map(() => 0), high };
}

function copy(b: Builder, source: Ranked, sourceDims: readonly number[], dest: Ranked): Ranked {
  const { rank } = dest.type;
  const indexingMaps = [AffineMap.projection(rank, sourceDims), AffineMap.identity(rank)];
  return generic(b, { inputs: [source], inits: [dest], indexingMaps }, (_, [element]) => element)[0];
}

/** Pads to whole tiles, splits the tiled dimensions, and transposes into the destination. */
export function decomposePack(b: Builder, op: ViewOf<typeof Pack>): Ranked {
  const { source, dest, padding_value: padding } = op;
  const interleaved = interleave(b, op, dest);
  const { order, groups, sizes } = interleaved;
  const padded =
    padding && !hasFullTiles(op, source.type.shape)
      ? tensor.pad(b, source, paddingToTiles(b, source, interleaved), padding)
      : source;
  const flat = tensor.castTo(b, padded, source.type.withShape(collapsedShape(splitMixed(sizes).statics, groups)));
  return copy(b, order.length > groups.length ? tensor.expandShape(b, flat, groups, sizes) : flat, order, dest);
}

/** Transposes, merges the tiled dimensions, and slices off the padding. */
export function decomposeUnpack(b: Builder, op: ViewOf<typeof Unpack>): Ranked {
  const { source, dest } = op;
  const { order, groups, sizes } = interleave(b, op, source);
  const split = copy(b, source, invertPermutation(order), tensor.empty(b, sizes, source.type.element));
  const padded = order.length > groups.length ? tensor.collapseShape(b, split, groups) : split;
  const whole = hasFullTiles(op, dest.type.shape)
    ? padded
    : tensor.extractSlice(b, padded, leadingSlice(tensor.sizesOf(b, dest)));
  return tensor.castTo(b, whole, dest.type);
}
