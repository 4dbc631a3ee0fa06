import { composedApply } from "../../../dialects/affine/ops.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import {
  type Builder,
  index,
  invertPermutation,
  type Operation,
  type Value,
  type ViewOf,
} from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import { outerOrder } from "../../../dialects/linalg/pack-layout.ts";
import { constantOfMixed, type Mixed, sameMixed } from "../../../dialects/shared/mixed.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import { ceilDiv, floorDiv, lesser, minus, pairMap, plus, times } from "../arithmetic.ts";
import { type Box, boxOf, partOf, type Span, spansOf, whole } from "../boxes.ts";
import { gridOf, leastOf } from "../indices.ts";
import type { Tile, Tileable } from "../tileable.ts";
import { copyOnto } from "./copy.ts";

const QUOTIENT = pairMap((x, y) => x.floorDiv(y));
const REMAINDER = pairMap((x, y) => x.mod(y));

/** The size of the blocks that the op cuts an unpacked dimension into, if it does. */
const blockAlong = (op: linalg.Relayout, dim: number): Mixed | undefined =>
  linalg.tilesOf(op)[op.inner_dims_pos.indexOf(dim)];

/** A box of the outer dimensions of a packed tensor, with all of each block. */
function withBlocks(b: Builder, packed: Value, box: Box): Box {
  const blocks = linalg.sizesOf(b, packed).slice(box.sizes.length);
  return boxOf([...spansOf(box), ...blocks.map(whole)]);
}

function tileOfPack(b: Builder, pack: ViewOf<typeof linalg.Pack>, box: Box, init: Value): Tile {
  const { op, source } = pack;
  const outer = spansOf(box);
  const extents = tensor.sizesOf(b, source);
  const spans = invertPermutation(outerOrder(pack, source.type.rank)).map((loop, dim): Span => {
    const block = blockAlong(pack, dim);
    const [offset, size] = [outer[loop].offset, outer[loop].size].map((count) =>
      block === undefined ? count : times(b, count, block),
    );
    return { offset, size: pack.padding_value ? lesser(b, size, minus(b, extents[dim], offset)) : size };
  });
  const parts = [partOf(b, source, boxOf(spans)), partOf(b, init, withBlocks(b, init, box))];
  return copyOnto(b, op, [...parts, ...op.operands.slice(2)], parts.slice(1));
}

export function tileablePack(op: Operation): Tileable | undefined {
  const pack = linalg.Pack.match(op);
  if (!pack) return undefined;
  const { rank } = pack.source.type;
  return {
    op,
    shape: pack.dest.type.shape.slice(0, rank),
    extents: (b) => tensor.sizesOf(b, pack.dest).slice(0, rank),
    tile: (b, box, [init]) => tileOfPack(b, pack, box, init),
    resultBox: (b, _, box) => withBlocks(b, pack.dest, box),
    iterationsFor(_, wanted): (() => Box) | undefined {
      const spans = spansOf(wanted);
      const hasWholeBlocks = linalg
        .tilesOf(pack)
        .every((block, i) => sameMixed(spans[rank + i].offset, 0) && sameMixed(spans[rank + i].size, block));
      return hasWholeBlocks ? (): Box => boxOf(spans.slice(0, rank)) : undefined;
    },
  };
}

/** The blocks that hold a span of an unpacked dimension. */
interface Blocks extends Span {
  /** Set unless the span starts with a block: where it starts in the first, and how many elements all of them hold. */
  readonly overhang?: Span;
}

function unalignedBlocks(b: Builder, { offset, size }: Span, block: Mixed): Blocks {
  const start = [offset, block].map((each) => arith.indexValue(b, each));
  const [first, skipped] = [QUOTIENT, REMAINDER].map((map) => composedApply(b, map, start));
  const end = [minus(b, plus(b, offset, size), 1), block].map((each) => arith.indexValue(b, each));
  const count = plus(b, minus(b, composedApply(b, QUOTIENT, end), first), 1);
  const [lhs, rhs] = [count, block].map((each) => arith.indexValue(b, each));
  const held = b.create(arith.MulI, { lhs, rhs }).as(index);
  return { offset: first, size: count, overhang: { offset: skipped, size: held } };
}

function blocksHolding(b: Builder, span: Span, block: Mixed | undefined): Blocks {
  if (block === undefined) return span;
  const { multiple, bound } = gridOf(span.offset, span.size);
  const known = constantOfMixed(block) ?? Number.NaN;
  if (multiple % known !== 0 || bound % known !== 0) return unalignedBlocks(b, span, block);
  const offset = floorDiv(b, span.offset, block);
  return { offset, size: bound === known && leastOf(span.size) > 0n ? 1 : ceilDiv(b, span.size, block) };
}

function tileOfUnpack(b: Builder, unpack: ViewOf<typeof linalg.Unpack>, box: Box, init: Value): Tile {
  const { op, source, dest } = unpack;
  const blocks = spansOf(box).map((span, dim) => blocksHolding(b, span, blockAlong(unpack, dim)));
  const outer = outerOrder(unpack, dest.type.rank).map((dim) => blocks[dim]);
  const inner = linalg.tilesOf(unpack).map(whole);
  const packed = partOf(b, source, boxOf([...outer, ...inner]));
  const into = (part: Value): Tile => copyOnto(b, op, [packed, part, ...unpack.inner_tiles], [part]);
  if (!blocks.some(({ overhang }) => overhang)) return into(partOf(b, init, box));
  const held = boxOf(blocks.map(({ overhang }, dim) => overhang ?? whole(box.sizes[dim])));
  const larger = into(tensor.empty(b, held.sizes, dest.type.element));
  return { op: larger.op, values: [partOf(b, larger.op.result, { offsets: held.offsets, sizes: box.sizes })] };
}

export function tileableUnpack(op: Operation): Tileable | undefined {
  const unpack = linalg.Unpack.match(op);
  if (!unpack) return undefined;
  return {
    op,
    shape: unpack.dest.type.shape,
    extents: (b) => tensor.sizesOf(b, unpack.dest),
    tile: (b, box, [init]) => tileOfUnpack(b, unpack, box, init),
    resultBox: (_, __, box) => box,
    iterationsFor: (_, wanted) => () => wanted,
  };
}
