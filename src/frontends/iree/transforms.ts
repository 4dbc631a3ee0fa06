import type { Site } from "../../builder/lowering.ts";
import { buildNest, type Indices } from "../../builder/nest.ts";
import { refuse } from "../../builder/refusal.ts";
import type { ScalarExpr } from "../../builder/scalar.ts";
import type { TensorExpr } from "../../builder/tensor.ts";
import { pad, requireShape, transpose } from "../../builder/views.ts";
import * as ext from "../../dialects/iree_linalg_ext/ops.ts";
import { DenseElementsAttr, invertPermutation, type Rule, TensorType, type Value } from "../../dialects/kit.ts";
import { toomCookMatrices } from "../../dialects/linalg/winograd-ops.ts";
import * as math from "../../dialects/math/ops.ts";
import { joinMixed } from "../../dialects/shared/mixed.ts";
import { definedAs } from "./defined.ts";

/** Each run of 2^stage elements has halves a and b, and becomes a + w b and a - w b. */
const lowerFft = definedAs(ext.Fft, ({ stage, real_factors, imag_factors, real, imag }, site) => {
  const [re, im] = [real, imag].map(site.tensor);
  requireShape(im, re.shape);
  const axis = re.rank - 1;
  const half = site.scalar(stage).sub(1).powerOfTwo();
  const factorAt = (j: ScalarExpr): ScalarExpr[] => {
    if (real_factors && imag_factors)
      return [real_factors, imag_factors].map((list) => site.tensor(list).at([j]).to(re.type));
    const angle = j.to(re.type).mul(-Math.PI).div(half.to(re.type));
    return [angle.math(math.Cos), angle.math(math.Sin)];
  };
  const butterfly = (i: Indices): ScalarExpr[] => {
    const j = i[axis].rem(half);
    const first = i[axis].div(half.mul(2)).mul(half.mul(2)).add(j);
    const [a, b] = [first, first.add(half)].map((index) => i.with(axis, index));
    const [cos, sin] = factorAt(j);
    const turned = [cos.mul(re.at(b)).sub(sin.mul(im.at(b))), cos.mul(im.at(b)).add(sin.mul(re.at(b)))];
    const isFirst = i[axis].rem(half.mul(2)).lt(half);
    return [re, im].map((part, k) => part.at(a).add(isFirst.select(turned[k], turned[k].neg())));
  };
  return buildNest(site.program, { shape: re.shape, step: butterfly });
});

const { outputs: OUTPUTS, taps: TAPS, tile: TILE } = ext.WINOGRAD;

/** IREE's matrices are those of these points, with the first product negated twice. */
function winogradMatrix({ program, type }: TensorExpr, name: "G" | "BT" | "AT"): TensorExpr {
  const matrix = toomCookMatrices(OUTPUTS, TAPS, [0, 1, -1, 2, -2, 0.5, -0.5])[name];
  const entries = matrix.flatMap((row, i) => row.map((entry) => (i === 0 && name !== "AT" ? -entry : entry)));
  return program.constant(
    DenseElementsAttr.get(TensorType.get([matrix.length, matrix[0].length], type.mlir), entries),
    type,
  );
}

/** result[i, j, ...rest] = the sum over y and x of matrix[i, y] * matrix[j, x] * elementAt(y, x, rest) */
function sandwich(
  matrix: TensorExpr,
  rest: Indices,
  elementAt: (y: ScalarExpr, x: ScalarExpr, rest: Indices) => ScalarExpr,
): TensorExpr {
  const { program } = matrix;
  const [height, width] = matrix.shape;
  const rows = program.sum([height, width, ...rest], [width], ([i, x, ...at], [y]) =>
    matrix.at([i, y]).mul(elementAt(y, x, at)),
  );
  return program.sum([height, height, ...rest], [width], ([i, j, ...at], [x]) =>
    matrix.at([j, x]).mul(rows.at([i, x, ...at])),
  );
}

const TO_CHANNELS_LAST = [0, 2, 3, 1];
const isChannelsFirst = ([first]: readonly number[]): boolean => first === 2;

const lowerWinogradInput = definedAs(ext.WinogradInput, ({ input, output, image_dimensions }, site) => {
  const given = site.tensor(input).widened();
  const image = isChannelsFirst(image_dimensions) ? transpose(given, TO_CHANNELS_LAST) : given;
  const rest = site.tensor(output).shape.slice(2);
  const lacking = [1, 2].map((dim) =>
    rest[dim]
      .mul(OUTPUTS)
      .add(TILE - OUTPUTS)
      .sub(image.shape[dim])
      .max(0),
  );
  const padded = pad(image, [0, 0, 0, 0], [0, ...lacking, 0], site.program.number(0, image.type));
  return sandwich(winogradMatrix(image, "BT"), rest, (y, x, [n, h, w, c]) =>
    padded.at([n, h.mul(OUTPUTS).add(y), w.mul(OUTPUTS).add(x), c]),
  );
});

const lowerWinogradFilter = definedAs(ext.WinogradFilter, ({ input, kernel_dimensions }, site) => {
  const given = site.tensor(input).widened();
  const filter = isChannelsFirst(kernel_dimensions) ? transpose(given, [2, 3, 1, 0]) : given;
  requireShape(filter, [TAPS, TAPS, ...filter.shape.slice(2)]);
  return sandwich(winogradMatrix(filter, "G"), filter.shape.slice(2), (y, x, at) => filter.at([y, x, ...at]));
});

const lowerWinogradOutput = definedAs(ext.WinogradOutput, ({ input, output, image_dimensions }, site) => {
  const source = site.tensor(input).widened();
  requireShape(source, [TILE, TILE, ...source.shape.slice(2)]);
  const tiles = sandwich(winogradMatrix(source, "AT"), source.shape.slice(2), (y, x, at) => source.at([y, x, ...at]));
  return site.program.compute(site.tensor(output).shape, (i) => {
    const [n, h, w, c] = isChannelsFirst(image_dimensions) ? TO_CHANNELS_LAST.map((dim) => i[dim]) : i;
    return tiles.at([h.rem(OUTPUTS), w.rem(OUTPUTS), n, h.div(OUTPUTS), w.div(OUTPUTS), c]);
  });
});

const mixed = (site: Site, statics: readonly number[], dynamics: readonly Value[]): ScalarExpr[] =>
  site.program.ints(joinMixed(statics, dynamics.map(site.scalar)));

/** Each dimension of the output stands for some loops: those of the batch, then the windows, then the places in one. */
const lowerIm2col = definedAs(ext.Im2col, (view, site) => {
  const { program } = site;
  const { batch_pos, m_pos, k_pos, static_output_sizes, pad_value } = view;
  if ([...view.static_output_pad_low, ...view.static_output_pad_high].some((amount) => amount !== 0))
    refuse("it pads its output");
  const given = site.tensor(view.input);
  const low = mixed(site, view.static_input_pad_low, view.input_pad_low);
  const high = mixed(site, view.static_input_pad_high, view.input_pad_high);
  const image = pad_value && low.length > 0 ? pad(given, low, high, site.scalar(pad_value)) : given;
  const offsets = mixed(site, view.static_offsets, view.offsets);
  const allSizes = mixed(site, static_output_sizes.flat(), view.output_sizes);
  const sizes = static_output_sizes.map(({ length }) => allSizes.splice(0, length));
  const windowDims = [...m_pos, ...k_pos].sort((a, b) => a - b);
  const places = view.input_k_perm.map((at) => windowDims[at]);
  return program.compute(site.tensor(view.output).shape, (i) => {
    const loops = invertPermutation(view.output_perm).flatMap((at, dim) =>
      program.delinearize(i[at].add(offsets[dim]), sizes[dim]),
    );
    const within = loops.slice(batch_pos.length + m_pos.length);
    return image.at(
      image.shape.map((_, dim) => {
        if (batch_pos.includes(dim)) return loops[batch_pos.indexOf(dim)];
        const m = m_pos.indexOf(dim);
        const offset = within[places.indexOf(dim)];
        return m < 0 ? offset : loops[batch_pos.length + m].mul(view.strides[m]).add(offset.mul(view.dilations[m]));
      }),
    );
  });
});

export const transformRules: readonly Rule[] = [
  lowerFft,
  lowerWinogradInput,
  lowerWinogradFilter,
  lowerWinogradOutput,
  lowerIm2col,
];
