import { type Slide, type Stencil, spanOf } from "../../../builder/ops/windows.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { Operand, ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import type { Node } from "../node.ts";

export const spatialOf = ({ shape }: TensorExpr): ScalarExpr[] => shape.slice(2);
const autoPadOf = (node: Node): string => node.choice("auto_pad", ["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]);

function stencilsOf(node: Node, g: TensorProgram, kernel: readonly Operand[], rank: number): Stencil[] {
  const listed = (name: string, length: number, least: number): readonly number[] => {
    const values = node.ints(name, []);
    if (values.length === 0) return new Array<number>(length).fill(least);
    return values.length === length && values.every((value) => value >= least)
      ? values
      : refuse(`its ${name} must be ${length} numbers of at least ${least}`);
  };
  if (kernel.length !== rank) refuse(`its kernel has ${kernel.length} spatial dimensions, but its input has ${rank}`);
  for (const [dim, size] of node.ints("kernel_shape", []).entries())
    g.requireEqual(g.int(kernel[dim] ?? 0), size, "its kernel_shape is not the shape of its weights");
  const [strides, dilations] = [listed("strides", rank, 1), listed("dilations", rank, 1)];
  const pads = g.ints(listed("pads", 2 * rank, 0));
  return g.sizes(kernel).map((taps, dim) => ({
    axis: dim + 2,
    taps,
    stride: strides[dim],
    dilation: dilations[dim],
    low: pads[dim],
    high: pads[dim + rank],
  }));
}

/** Splits `total` between the two sides. The odd element goes to the end only for SAME_UPPER. */
function balanced(node: Node, total: ScalarExpr): Pick<Stencil, "low" | "high"> {
  const half = total.div(2);
  return autoPadOf(node) === "SAME_UPPER" ? { low: half, high: total.sub(half) } : { low: total.sub(half), high: half };
}

/** The window of a convolution or a pooling over an input of `sizes`. */
export function slidesOver(
  node: Node,
  g: TensorProgram,
  sizes: readonly ScalarExpr[],
  kernel: readonly Operand[],
): Slide[] {
  return stencilsOf(node, g, kernel, sizes.length).map((stencil, dim) => {
    const { stride, low, high } = stencil;
    const size = sizes[dim];
    const span = spanOf(stencil);
    if (autoPadOf(node).startsWith("SAME")) {
      const count = size.ceilDiv(stride);
      return { ...stencil, ...balanced(node, count.sub(1).mul(stride).add(span).sub(size).max(0)), size, count };
    }
    const roundsUp = node.flag("ceil_mode") && autoPadOf(node) === "NOTSET";
    const room = size
      .add(low)
      .add(high)
      .sub(span)
      .add(roundsUp ? stride - 1 : 0);
    g.requireAtLeast(room.add(span), span, `dimension ${dim + 2} of its padded input is smaller than its window`);
    const last = room.div(stride);
    // Rounding up adds no window that would start after the input.
    return {
      ...stencil,
      size,
      count: roundsUp ? last.mul(stride).lt(size.add(low)).select(last.add(1), last) : last.add(1),
    };
  });
}

/** The window that would take `counts` positions, and the sizes that it would take them over. */
export function slidesUnder(
  node: Node,
  g: TensorProgram,
  counts: readonly ScalarExpr[],
  kernel: readonly Operand[],
): Slide[] {
  const wanted = node.ints("output_shape", []).slice(-counts.length);
  return stencilsOf(node, g, kernel, counts.length).map((stencil, dim) => {
    const { stride, low, high } = stencil;
    const count = counts[dim];
    const full = count
      .sub(1)
      .mul(stride)
      .add(spanOf(stencil))
      .add(node.ints("output_padding", [])[dim] ?? 0);
    const size = wanted.at(dim) ?? (autoPadOf(node).startsWith("SAME") ? count.mul(stride) : undefined);
    if (size === undefined) return { ...stencil, count, size: full.sub(low).sub(high) };
    return { ...stencil, ...balanced(node, full.sub(size).max(0)), count, size: g.int(size) };
  });
}
