import { compatibleShapes, DYNAMIC, invertPermutation, range, TensorType } from "../kit.ts";

/** How a packed tensor holds an unpacked one: the outer dimensions, permuted, and then one dimension for each tile. */
export interface PackLayout {
  /** Empty for the identity. */
  readonly outer_dims_perm: readonly number[];
  readonly inner_dims_pos: readonly number[];
  readonly static_inner_tiles: readonly number[];
}

/** The unpacked dimension that each outer dimension stands for. */
export function outerOrder({ outer_dims_perm }: PackLayout, rank: number): readonly number[] {
  return outer_dims_perm.length > 0 ? outer_dims_perm : range(rank);
}

/** For each unpacked dimension, its outer dimension in the packed tensor, and its inner one if it is tiled. */
export function packedDims(layout: PackLayout, rank: number): number[][] {
  return invertPermutation(outerOrder(layout, rank)).map((outer, dim) => {
    const tile = layout.inner_dims_pos.indexOf(dim);
    return tile < 0 ? [outer] : [outer, rank + tile];
  });
}

export function packedShape(layout: PackLayout, unpacked: readonly number[]): number[] {
  const tiles = layout.static_inner_tiles;
  const outer = outerOrder(layout, unpacked.length).map((dim) => {
    const [size, tile = 1] = [unpacked[dim], tiles[layout.inner_dims_pos.indexOf(dim)]];
    return size === DYNAMIC || tile === DYNAMIC ? DYNAMIC : Math.ceil(size / tile);
  });
  return [...outer, ...tiles];
}

/** Whether the static sizes show that some tile is not full. */
export function hasPartialTiles(layout: PackLayout, unpacked: readonly number[], packed: readonly number[]): boolean {
  return packedDims(layout, unpacked.length).some(([outer, inner], dim) => {
    if (inner === undefined || unpacked[dim] === DYNAMIC) return false;
    const divisor = packed[inner] === DYNAMIC ? packed[outer] : packed[inner];
    return divisor !== DYNAMIC && unpacked[dim] % divisor > 0;
  });
}

/** Whether the static sizes show that every tile is full. */
export function hasFullTiles(layout: PackLayout, unpacked: readonly number[]): boolean {
  return layout.inner_dims_pos.every((dim, i) => {
    const tile = layout.static_inner_tiles[i];
    return unpacked[dim] !== DYNAMIC && tile !== DYNAMIC && unpacked[dim] % tile === 0;
  });
}

const areDistinctDims = (dims: readonly number[], rank: number): boolean =>
  new Set(dims).size === dims.length && dims.every((dim) => dim >= 0 && dim < rank);

/** Why `packed` cannot hold `unpacked` in this layout, if it cannot. */
export function layoutProblem(layout: PackLayout, unpacked: TensorType, packed: TensorType): string | undefined {
  const { outer_dims_perm: order, inner_dims_pos: tiled, static_inner_tiles: tiles } = layout;
  const { rank } = unpacked;
  if (tiles.includes(0)) return "invalid zero tile factor";
  if (!areDistinctDims(tiled, rank)) return "invalid inner_dims_pos vector";
  if (!areDistinctDims(order, rank)) return "invalid outer_dims_perm vector";
  if (order.length > 0 && order.length !== rank) return "outer_dims_perm must be a permutation or empty";
  if (tiles.length > rank)
    return "tiling factors must be less than or equal to the input rank for pack or output rank for unpack";
  if (tiles.length !== tiled.length) return "tiling factors must equal the number of dimensions to tile";
  if (packed.rank !== rank + tiles.length)
    return `packed rank != (unpacked rank + num tiling factors), got ${packed.rank} != ${rank + tiles.length}`;
  if (tiles.some((tile, i) => tile !== packed.shape[rank + i]))
    return "mismatch in inner tile sizes specified and shaped of tiled dimension in the packed type";
  const expected = packedShape(layout, unpacked.shape);
  if (compatibleShapes(expected, packed.shape)) return undefined;
  return `expected '${TensorType.get(expected, unpacked.element)}' for the packed domain value, got '${packed}'`;
}
