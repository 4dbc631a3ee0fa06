import type { AttributeParser } from "../kit.ts";
import { type Dimensions, namedKind, parseFields, spellIntegers } from "./attribute-forms.ts";
import { NONE } from "./attributes.ts";

export const NO_CONVOLUTION_DIMENSIONS = {
  input_batch_dimension: 0,
  input_feature_dimension: 0,
  input_spatial_dimensions: NONE,
  kernel_input_feature_dimension: 0,
  kernel_output_feature_dimension: 0,
  kernel_spatial_dimensions: NONE,
  output_batch_dimension: 0,
  output_feature_dimension: 0,
  output_spatial_dimensions: NONE,
};

/** For each tensor, where its dimensions are in the order that the comments give. */
export interface ConvolutionLayouts {
  /** Batch, feature, space. */
  readonly input: Dimensions;
  /** Output feature, input feature, space. */
  readonly kernel: Dimensions;
  /** Batch, feature, space. */
  readonly output: Dimensions;
}

export function layoutsOf(raw: typeof NO_CONVOLUTION_DIMENSIONS): ConvolutionLayouts {
  return {
    input: [raw.input_batch_dimension, raw.input_feature_dimension, ...raw.input_spatial_dimensions],
    kernel: [raw.kernel_output_feature_dimension, raw.kernel_input_feature_dimension, ...raw.kernel_spatial_dimensions],
    output: [raw.output_batch_dimension, raw.output_feature_dimension, ...raw.output_spatial_dimensions],
  };
}

const IMAGE_LETTERS = ["b", "f"];
const KERNEL_LETTERS = ["o", "i"];

const labelOf = (letters: readonly string[], role: number): string => letters[role] ?? String(role - letters.length);

/** `[b, 0, 1, f]` */
function parseLayout(p: AttributeParser, letters: readonly string[]): Dimensions {
  const start = p.offset;
  const labels = p.list("[", () => p.optionalKeyword(letters) ?? String(p.integer()));
  const layout = labels.map((_, role) => labels.indexOf(labelOf(letters, role)));
  if (layout.length < letters.length || layout.includes(-1))
    p.fail(`expected each of ${letters.join(", ")} and the spatial dimensions from 0, once`, start);
  return layout;
}

const spellLayout = (layout: Dimensions, letters: readonly string[]): string =>
  spellIntegers(layout.map((_, dim) => labelOf(letters, layout.indexOf(dim))));

/** `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]` */
export function parseLayouts(p: AttributeParser): ConvolutionLayouts {
  const input = parseLayout(p, IMAGE_LETTERS);
  p.expect("x");
  const kernel = parseLayout(p, KERNEL_LETTERS);
  p.expect("->");
  return { input, kernel, output: parseLayout(p, IMAGE_LETTERS) };
}

export const spellLayouts = ({ input, kernel, output }: ConvolutionLayouts): string =>
  `${spellLayout(input, IMAGE_LETTERS)}x${spellLayout(kernel, KERNEL_LETTERS)}->${spellLayout(output, IMAGE_LETTERS)}`;

export const convolutionDimensions = namedKind<ConvolutionLayouts>("stablehlo.conv", {
  parse(p) {
    p.expect("<");
    if (p.eat("raw")) return layoutsOf(parseFields(p, NO_CONVOLUTION_DIMENSIONS));
    const layouts = parseLayouts(p);
    p.expect(">");
    return layouts;
  },
  spell: (layouts) => `<${spellLayouts(layouts)}>`,
});
