import { type Convolution, convolve, convolveTransposed, type Layout } from "../../../builder/ops/convolution.ts";
import { slide, spanOf } from "../../../builder/ops/windows.ts";
import type { Shape } from "../../../builder/program.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { reverse } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import * as hlo from "../../../dialects/stablehlo/ops.ts";
import { type Lowering, lowering, type Scope } from "../scope.ts";
import type { HloTensor } from "../tensor.ts";
import { bilinear } from "./products.ts";
import { slidesOver, type Window } from "./reductions.ts";

type Layouts = Required<Pick<Convolution, "input" | "weights" | "output">>;

const layoutOf = ([batch, channel, ...spatial]: readonly number[]): Layout => ({ batch, channel, spatial });

export const inPairs = (amounts: Shape): Shape[] =>
  range(amounts.length / 2).map((dim) => amounts.slice(2 * dim, 2 * dim + 2));

/** The gradient of a strided convolution has gaps in its input. As a transposed one, it spends no work on them. */
function convolveAcrossGaps(x: TensorExpr, weights: TensorExpr, layouts: Layouts, window: Window): TensorExpr {
  const slides = layouts.input.spatial.map((axis, k) => {
    const stride = window.baseDilations?.[k] ?? 1;
    const [low = 0, high = 0] = window.padding?.[k] ?? [];
    const stencil = slide(x, axis, window.sizes[k], { stride, dilation: window.dilations?.[k] });
    const reach = spanOf(stencil).sub(1);
    const count = x.shape[axis];
    const size = count.sub(1).mul(stride).add(1).max(0).add(low).add(high).sub(reach).max(0);
    return { ...stencil, count, size, low: reach.sub(low), high: reach.sub(high) };
  });
  const { batch, channel, spatial } = layouts.weights;
  return convolveTransposed(x, reverse(weights, spatial), {
    ...layouts,
    slides,
    weights: { batch: channel, channel: batch, spatial },
  });
}

function convolution(scope: Scope, view: hlo.ConvolutionView, padding: readonly Shape[] | undefined): HloTensor {
  const operands = [view.lhs, view.rhs].map(scope.tensor);
  const { input, kernel, output } = view.dimension_numbers;
  const layouts = { input: layoutOf(input), weights: layoutOf(kernel), output: layoutOf(output) };
  const flipped = layouts.weights.spatial.filter((_, k) => view.window_reversal?.[k]);
  const sizes = layouts.weights.spatial.map((dim) => operands[1].shape[dim]);
  const window = {
    sizes,
    padding,
    strides: view.window_strides,
    baseDilations: view.lhs_dilation,
    dilations: view.rhs_dilation,
  };
  const groups = { groups: view.feature_group_count, batchGroups: view.batch_group_count };
  const steps = [...(view.window_strides ?? []), groups.groups, groups.batchGroups];
  const hasOnlyGaps = view.lhs_dilation?.some((step) => step > 1) && steps.every((step) => step === 1);
  return bilinear(operands, scope.typesOf(view.result), (left, right, type) => {
    const x = operands[0].parts[left].to(type);
    const weights = reverse(operands[1].parts[right].to(type), flipped);
    if (hasOnlyGaps) return convolveAcrossGaps(x, weights, layouts, window);
    const { spaced, slides } = slidesOver(x, layouts.input.spatial, window, scope.program.number(0, type));
    return convolve(spaced, weights, { slides, ...layouts, ...groups });
  });
}

export const CONVOLUTIONS: readonly Lowering[] = [
  lowering(hlo.Convolution, (view, scope) => convolution(scope, view, view.padding)),
  lowering(hlo.DynamicConv, (view, scope) => convolution(scope, view, inPairs(scope.integers(view.padding)))),
];
