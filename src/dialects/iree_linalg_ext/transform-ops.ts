// The steps that IREE breaks Fourier transforms and convolutions into.
import {
  ArrayAttr,
  anyFloat,
  anyType,
  arrayOf,
  DenseArrayAttr,
  type Directive,
  DYNAMIC,
  defaulted,
  defineOp,
  haveCompatibleShapes,
  i64,
  i64ArrayAttr,
  i64Attr,
  index,
  isPermutation,
  type OperandRef,
  type Operation,
  type OpParser,
  type OpPrinter,
  optional,
  rankedTensor,
  rankedTensorOf,
  sameItems,
  type Value,
  type Verdict,
  variadic,
} from "../kit.ts";
import { RESULTS, verifyInsAndOuts } from "../shared/ins-and-outs.ts";
import { mixedList, parseMixedList } from "../shared/mixed.ts";
import type { Ranked } from "../tensor/types.ts";
import { listed, operandList, writingTo } from "./structure.ts";

const floats = rankedTensorOf(anyFloat);

export const Fft = defineOp("iree_linalg_ext.fft", {
  summary: "One stage of the butterflies of a Fourier transform along the last dimension",
  operands: {
    stage: index,
    real_factors: optional(floats),
    imag_factors: optional(floats),
    real: floats,
    imag: floats,
  },
  ...writingTo("real", "imag"),
  format: `attr-dict ${operandList("ins", "stage", "real_factors?", "imag_factors?")} ${operandList("outs", "real", "imag")} (\`:\` type($results)^)?`,
  verify: ({ op, real, imag, real_factors, imag_factors }) =>
    verifyInsAndOuts(listed(op, [real_factors, imag_factors], [real, imag]), [0, 2], 2) ||
    ((real.type.rank === 0 || !haveCompatibleShapes(real.type, imag.type)) && "expected outputs of one shape") ||
    ([real_factors, imag_factors].some((factors) => factors && factors.type.rank !== 1) && "expected lists of factors"),
});

/** The one variant that IREE has: F(6, 3), whose tiles have 8 rows and columns. */
export const WINOGRAD = { outputs: 6, taps: 3, tile: 8 };

interface WinogradView {
  readonly op: Operation;
  readonly input: Ranked;
  readonly output: Ranked;
  readonly output_tile_size: number;
  readonly kernel_size: number;
}

function verifyWinograd(
  view: WinogradView,
  ranks: readonly number[],
  dims: readonly number[],
  usual: readonly number[],
): Verdict {
  const { op, input, output } = view;
  if (view.output_tile_size !== WINOGRAD.outputs || view.kernel_size !== WINOGRAD.taps)
    return `supports only tiles of ${WINOGRAD.outputs} outputs and kernels of ${WINOGRAD.taps}`;
  if (!sameItems([input.type.rank, output.type.rank], ranks))
    return `expected operands of ranks ${ranks.join(" and ")}`;
  if (!sameItems(dims, usual) && !sameItems(dims, [2, 3]))
    return `expected the dimensions [${usual.join(", ")}] or [2, 3]`;
  return verifyInsAndOuts(listed(op, [input], [output]), [1], 1);
}

const winograd = { operands: { input: floats, output: floats }, ...writingTo("output") };
const winogradSizes = { output_tile_size: i64Attr, kernel_size: i64Attr };
const winogradFormat = (dims: string): string =>
  `attr-dict \`output_tile_size\` \`(\` $output_tile_size \`)\` \`kernel_size\` \`(\` $kernel_size \`)\` \`${dims}\` \`(\` $${dims} \`)\` ${operandList("ins", "input")} ${operandList("outs", "output")} ${RESULTS}`;

export const WinogradInput = defineOp("iree_linalg_ext.winograd.input_transform", {
  summary: "Winograd's transform of each tile of an image",
  ...winograd,
  attributes: { ...winogradSizes, image_dimensions: i64ArrayAttr },
  format: winogradFormat("image_dimensions"),
  verify: (view) => verifyWinograd(view, [4, 6], view.image_dimensions, [1, 2]),
});

export const WinogradFilter = defineOp("iree_linalg_ext.winograd.filter_transform", {
  summary: "Winograd's transform of a filter",
  ...winograd,
  attributes: { ...winogradSizes, kernel_dimensions: i64ArrayAttr },
  format: winogradFormat("kernel_dimensions"),
  verify: (view) => verifyWinograd(view, [4, 4], view.kernel_dimensions, [0, 1]),
});

export const WinogradOutput = defineOp("iree_linalg_ext.winograd.output_transform", {
  summary: "The image whose tiles have these Winograd transforms",
  ...winograd,
  attributes: { ...winogradSizes, image_dimensions: i64ArrayAttr },
  format: winogradFormat("image_dimensions"),
  verify: (view) => verifyWinograd(view, [6, 4], view.image_dimensions, [1, 2]),
});

/** `[[2], [%n, 3]]` */
const NestedMixed: Directive = {
  parse(p: OpParser): [OperandRef[], ArrayAttr] {
    const lists = p.list("[", () => parseMixedList(p, "["));
    return [lists.flatMap(([refs]) => refs), ArrayAttr.get(lists.map(([, statics]) => statics))];
  },
  print(p: OpPrinter, dynamics: readonly Value[], { items }: ArrayAttr): void {
    const left = [...dynamics];
    p.write("[");
    p.separated(items as DenseArrayAttr[], (statics) =>
      mixedList.print(p, left.splice(0, statics.numbers.filter((size) => size === DYNAMIC).length), statics),
    );
    p.write("]");
  },
};

const PADDINGS = ["input_pad_low", "input_pad_high", "output_pad_low", "output_pad_high"];

/** `name = [...]` for each padding that is not empty. */
const Paddings: Directive = {
  parse: (p: OpParser) =>
    PADDINGS.flatMap((name) =>
      p.eat(name) && p.eat("=") ? parseMixedList(p, "[") : [[], DenseArrayAttr.ofIntegers(i64, [])],
    ),
  print(p: OpPrinter, ...lists): void {
    for (const [i, name] of PADDINGS.entries()) {
      if ((lists[2 * i + 1] as DenseArrayAttr).items.length === 0) continue;
      p.write(` ${name} = `);
      mixedList.print(p, ...lists.slice(2 * i, 2 * i + 2));
    }
  },
};

const assigned = (...names: string[]): string => names.map((name) => `\`${name}\` \`=\` $${name}`).join(" ");
const assignedMixed = (name: string, directive = "Mixed"): string =>
  `\`${name}\` \`=\` custom<${directive}>($${name}, $static_${name})`;
const sizes = variadic(index);
const padding = defaulted(i64ArrayAttr, []);

export const Im2col = defineOp("iree_linalg_ext.im2col", {
  summary: "The windows of an image, laid out so that a convolution is a matrix product",
  operands: {
    input: rankedTensor,
    output: rankedTensor,
    kernel_size: sizes,
    offsets: sizes,
    output_sizes: sizes,
    input_pad_low: sizes,
    input_pad_high: sizes,
    output_pad_low: sizes,
    output_pad_high: sizes,
    pad_value: optional(anyType),
  },
  attributes: {
    strides: i64ArrayAttr,
    dilations: i64ArrayAttr,
    static_kernel_size: i64ArrayAttr,
    static_offsets: i64ArrayAttr,
    static_output_sizes: arrayOf(i64ArrayAttr, "lists of sizes"),
    batch_pos: i64ArrayAttr,
    m_pos: i64ArrayAttr,
    k_pos: i64ArrayAttr,
    input_k_perm: i64ArrayAttr,
    output_perm: i64ArrayAttr,
    static_input_pad_low: padding,
    static_input_pad_high: padding,
    static_output_pad_low: padding,
    static_output_pad_high: padding,
  },
  ...writingTo("output"),
  format: [
    `attr-dict ${assigned("strides", "dilations")} ${assignedMixed("kernel_size")} ${assignedMixed("offsets")}`,
    assignedMixed("output_sizes", "NestedMixed"),
    assigned("batch_pos", "m_pos", "k_pos", "input_k_perm", "output_perm"),
    `\`\` custom<Paddings>(${PADDINGS.map((name) => `$${name}, $static_${name}`).join(", ")})`,
    "(`pad_value` `(` $pad_value^ `:` type($pad_value) `)`)?",
    `${operandList("ins", "input")} ${operandList("outs", "output")} ${RESULTS}`,
  ].join(" "),
  directives: { Mixed: mixedList, NestedMixed, Paddings },
  verify(view) {
    const { op, input, output, batch_pos, m_pos, k_pos, input_k_perm, output_perm } = view;
    const orders: [readonly number[], number][] = [
      [[...batch_pos, ...m_pos, ...k_pos], input.type.rank],
      [input_k_perm, m_pos.length + k_pos.length],
      [output_perm, output.type.rank],
    ];
    if (orders.some(([order, length]) => order.length !== length || !isPermutation(order)))
      return "expected positions and permutations that name each dimension once";
    if ([view.strides, view.dilations, view.static_kernel_size].some(({ length }) => length !== m_pos.length))
      return "expected a stride, a dilation and a kernel size for each dimension of the windows";
    const parts = view.static_output_sizes;
    if ([parts, view.static_offsets].some(({ length }) => length !== output.type.rank))
      return "expected an offset and a list of sizes for each dimension of the output";
    if (parts.flat().length !== input.type.rank + m_pos.length) return "expected a size for each loop";
    return verifyInsAndOuts(listed(op, [input], [output]), [1], 1);
  },
});
