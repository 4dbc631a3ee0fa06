import * as arith from "../../../dialects/arith/ops.ts";
import {
  AffineMap,
  type Builder,
  DYNAMIC,
  invertPermutation,
  range,
  required,
  type Value,
  type ViewOf,
} from "../../../dialects/kit.ts";
import { type Pack, type Relayout, tilesOf, type Unpack } from "../../../dialects/linalg/ops.ts";
import { packedDims } from "../../../dialects/linalg/pack-layout.ts";
import { constantOfMixed } from "../../../dialects/shared/mixed.ts";
import { hasUnitStrides, sliceOf, withoutDropped } from "../../../dialects/shared/slices.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { type Dim, vectorType } from "../../../dialects/vector/shapes.ts";
import { paddingValueAt } from "../../tensor/padding.ts";
import { transposed } from "../../vector/building.ts";
import type { Plan } from "../plan.ts";
import { requireAllFit, requireExactly, requireFit } from "./checks.ts";
import { dimsCovering, fixedDims, isExactly, type VectorizeOptions } from "./options.ts";
import { type Clipping, overAllOf, read, readAll, write, writeAll } from "./transfers.ts";

type Planned = Plan<readonly Value[]>;

const clippingFor = ({ sizes = [] }: VectorizeOptions): Clipping => (sizes.length > 0 ? "mask" : "bounds");

/** pad(t) -> write(read(t, padding), empty) */
export function planPad(pad: ViewOf<typeof tensor.Pad>, options: VectorizeOptions): Planned {
  const { op, source, result } = pad;
  if (!tensor.paddingValueOf(pad)) return "the padding depends on the position";
  if (tensor.paddingOf(pad).low.some((amount) => constantOfMixed(amount) !== 0)) return "there may be low padding";
  const dims = dimsCovering(result.type.shape, options.sizes);
  if (typeof dims === "string") return dims;
  return (b) => {
    const [sizes] = required(op.ask("resultShapes"), "sizes of a pad")(b);
    const isCropped = source.type.shape.some((size, dim) => size > dims[dim].size);
    const padded = readAll(b, source, dims, isCropped ? "bounds" : "mask", paddingValueAt(b, pad));
    const dest = tensor.empty(b, sizes, result.type.element, result.type.encoding);
    requireAllFit(b, dest, dims);
    return writeAll(b, padded, tensor.castTo(b, dest, result.type), "mask");
  };
}

/** insert_slice(t, u) -> write(read(t), u) */
export function planInsertion(insertion: ViewOf<typeof tensor.InsertSlice>, options: VectorizeOptions): Planned {
  const { source, dest } = insertion;
  const slice = sliceOf(insertion);
  if (!hasUnitStrides(slice)) return "the slice has gaps";
  const kept = withoutDropped(range(dest.type.rank), tensor.droppedDimsOf(insertion));
  const bounds = source.type.shape.map((size, dim) => (size === DYNAMIC ? dest.type.shape[kept[dim]] : size));
  const dims = dimsCovering(options.sizes?.length ? source.type.shape : bounds, options.sizes);
  if (typeof dims === "string") return dims;
  return (b) => {
    const { element } = source.type;
    if (options.sizes?.length) requireAllFit(b, source, dims);
    const part = overAllOf(b, source, dims, "mask");
    const value = read(b, source, vectorType(dims, element), part, arith.constant(b, element, 0));
    return write(b, value, dest, { ...part, indices: slice.offsets, map: AffineMap.projection(dest.type.rank, kept) });
  };
}

/** The vectors that hold a packed tensor, and the same with each tile merged back into its dimension. */
interface PackedVectors {
  readonly packed: readonly Dim[];
  readonly unpacked: readonly Dim[];
  /** The packed dimensions, with each tile after its outer dimension. */
  readonly interleaved: readonly number[];
}

/** The sizes may leave out the tiles. */
function packedVectors(
  op: Relayout,
  shape: readonly number[],
  { sizes = [] }: VectorizeOptions,
): PackedVectors | string {
  const tiles = tilesOf(op).map((tile) => constantOfMixed(tile) ?? DYNAMIC);
  const rank = shape.length - tiles.length;
  const given = sizes.length === rank && rank > 0 ? [...sizes, ...fixedDims(tiles)] : sizes;
  const packed = dimsCovering([...shape.slice(0, rank), ...tiles], given);
  if (typeof packed === "string") return packed;
  // A larger vector would put gaps between the tiles. A dynamic tile is checked as it runs.
  if (tiles.some((tile, i) => tile !== DYNAMIC && !isExactly(packed[rank + i], tile)))
    return "a vector size is not its tile's";
  const groups = packedDims(op, rank).map((group) => group.map((dim) => packed[dim]));
  if (groups.some((group) => group.filter(({ scalable }) => scalable).length > 1))
    return "a tile and its count are both scalable";
  const unpacked = groups.map((group) =>
    group.reduce((all, dim) => ({ size: all.size * dim.size, scalable: all.scalable || dim.scalable })),
  );
  return { packed, unpacked, interleaved: packedDims(op, rank).flat() };
}

function requireTilesFit(b: Builder, op: Relayout, tiled: Value, packed: readonly Dim[]): void {
  const tiles = tilesOf(op);
  const rank = packed.length - tiles.length;
  for (const axis of range(rank)) requireFit(b, tiled, axis, packed[axis]);
  for (const [i, tile] of tiles.entries()) requireExactly(b, tile, packed[rank + i]);
}

/** pack(t) -> write(transpose(shape_cast(read(t, padding)))) */
export function planPack(pack: ViewOf<typeof Pack>, options: VectorizeOptions): Planned {
  const { source, dest, padding_value: padding } = pack;
  const vectors = packedVectors(pack, dest.type.shape, options);
  if (typeof vectors === "string") return vectors;
  const { packed, unpacked, interleaved } = vectors;
  return (b: Builder) => {
    requireTilesFit(b, pack, dest, packed);
    const flat = readAll(b, source, unpacked, clippingFor(options), padding);
    const split = vector.shapeCast(b, flat, vectorType(vector.permuted(packed, interleaved), flat.type.element));
    return writeAll(b, transposed(b, split, invertPermutation(interleaved)), dest, clippingFor(options));
  };
}

/** unpack(t) -> write(shape_cast(transpose(read(t)))) */
export function planUnpack(unpack: ViewOf<typeof Unpack>, options: VectorizeOptions): Planned {
  const { source, dest } = unpack;
  const vectors = packedVectors(unpack, source.type.shape, options);
  if (typeof vectors === "string") return vectors;
  const { packed, unpacked, interleaved } = vectors;
  return (b) => {
    requireTilesFit(b, unpack, source, packed);
    const split = transposed(b, readAll(b, source, packed, clippingFor(options)), interleaved);
    return writeAll(
      b,
      vector.shapeCast(b, split, vectorType(unpacked, split.type.element)),
      dest,
      clippingFor(options),
    );
  };
}
