import { INT64, UINT8 } from "../../../builder/element-types.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import { range } from "../../../dialects/kit.ts";
import type { Node, Operators } from "../node.ts";
import { dequantizePacked } from "./gguf.ts";

/** A group of codes is one number in base `radix`, and each such number takes `width` bits. */
interface Grouping {
  readonly radix: bigint;
  readonly size: number;
  readonly width: number;
}

const MAX_GROUP_WIDTH = 63;

function groupingOf(node: Node): Grouping {
  const isPlain = node.has("bits");
  const radix = isPlain ? 2 ** node.int("bits") : node.int("radix");
  const size = isPlain ? 1 : node.int("group_size");
  if (!(radix >= 2 && radix <= 256 && size >= 1 && radix ** size < 2 ** MAX_GROUP_WIDTH))
    refuse(`groups of ${size} codes in base ${radix} are out of range`);
  return { radix: BigInt(radix), size, width: (BigInt(radix) ** BigInt(size) - 1n).toString(2).length };
}

/** `length` bits from bit `start` on, in a stream of pieces of `width` bits each, the lowest first. */
function bitsAt(
  pieceAt: (piece: ScalarExpr) => ScalarExpr,
  width: number,
  start: ScalarExpr,
  length: number,
): ScalarExpr {
  const first = start.div(width);
  const skipped = start.rem(width);
  const parts = range(Math.ceil((length - 1) / width) + 1).map((k) => {
    const piece = pieceAt(first.add(k));
    if (k === 0) return piece.apply(arith.ShRUI, skipped);
    return piece.apply(
      arith.ShLI,
      skipped
        .like(k * width)
        .sub(skipped)
        .min(MAX_GROUP_WIDTH),
    );
  });
  return parts.reduce((a, b) => a.or(b)).and((1n << BigInt(length)) - 1n);
}

/** The element of `x` at `position` along `axis`, or 0 past the end. */
function paddedAt(x: TensorExpr, i: readonly ScalarExpr[], axis: number, position: ScalarExpr): ScalarExpr {
  const size = x.shape[axis];
  return position.lt(size).select(x.at(i.with(axis, position.min(size.sub(1)))).to(INT64), 0);
}

function pack(node: Node, g: TensorProgram): TensorExpr {
  const x = node.input();
  const axis = x.axis(node.int("axis", -1));
  const { radix, size, width } = groupingOf(node);
  const type = node.elementType("output_type", UINT8);
  const wordWidth = type.mlir.width;
  const groups = g.compute(x.shape.with(axis, x.shape[axis].ceilDiv(size)), (i) =>
    g.total(range(size).map((k) => paddedAt(x, i, axis, i[axis].mul(size).add(k)).mul(radix ** BigInt(k)))),
  );
  return g.compute(x.shape.with(axis, groups.shape[axis].mul(width).ceilDiv(wordWidth)), (i) =>
    bitsAt((group) => paddedAt(groups, i, axis, group), width, i[axis].mul(wordWidth), wordWidth).to(type),
  );
}

function unpack(node: Node, g: TensorProgram): TensorExpr {
  const x = node.input();
  const axis = x.axis(node.int("axis", -1));
  const [count] = g.sizes([node.input(1).item()]);
  const { radix, size, width } = groupingOf(node);
  const wordWidth = x.type.mlir.width;
  g.requireEqual(
    x.shape[axis],
    count.ceilDiv(size).mul(width).ceilDiv(wordWidth),
    "its count does not fit the number of words",
  );
  const powers = range(size).map((k) => g.int(radix ** BigInt(k)));
  return g.compute(x.shape.with(axis, count), (i) => {
    const group = bitsAt((word) => paddedAt(x, i, axis, word), wordWidth, i[axis].div(size).mul(width), width);
    return group
      .div(g.pick(powers, i[axis].rem(size)))
      .rem(radix)
      .to(UINT8);
  });
}

export const PACKING: Operators = { Pack: pack, Unpack: unpack, DequantizePacked: dequantizePacked };
