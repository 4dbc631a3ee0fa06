import { BOOL, type ElementType, INT32, widened } from "../../../builder/element-types.ts";
import type { Indices } from "../../../builder/nest.ts";
import type { Shape } from "../../../builder/program.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import * as chlo from "../../../dialects/chlo/ops.ts";
import { range, type Value } from "../../../dialects/kit.ts";
import type { DotDimensions } from "../../../dialects/stablehlo/attributes.ts";
import * as hlo from "../../../dialects/stablehlo/ops.ts";
import { convertNumber } from "../elements/conversions.ts";
import { type Lowering, lowering, type Scope } from "../scope.ts";
import { HloTensor } from "../tensor.ts";
import { convertTensor } from "./reductions.ts";

/** The result's type, but no narrower than float32 or than a float operand. Truths are counted. */
function accumulatorOf(operands: readonly HloTensor[], result: ElementType): ElementType {
  const floats = [result, ...operands.map(({ types }) => types[0])].filter(({ kind }) => kind === "float").map(widened);
  return floats.toSorted((a, b) => b.mlir.width - a.mlir.width)[0] ?? (result === BOOL ? INT32 : result);
}

/** A product of complex tensors is four of real ones. `ofParts` gives that of one part of each, summed in `type`. */
export function bilinear(
  operands: readonly HloTensor[],
  types: readonly ElementType[],
  ofParts: (left: number, right: number, type: ElementType) => TensorExpr,
): HloTensor {
  const type = accumulatorOf(operands, types[0]);
  const [lhs, rhs] = operands;
  const products = range(lhs.types.length).map((left) =>
    range(rhs.types.length).map((right) => ofParts(left, right, type)),
  );
  if (!lhs.isComplex && !rhs.isComplex) return convertTensor(HloTensor.of(products[0]), types);
  return HloTensor.compute(lhs.program, products[0][0].shape, (i) => {
    const at = (left: number, right: number): ScalarExpr =>
      products[left]?.[right]?.at(i) ?? lhs.program.number(0, type);
    return [at(0, 0).sub(at(1, 1)), at(0, 1).add(at(1, 0))]
      .slice(0, types.length)
      .map((part) => convertNumber(part, types[0]));
  });
}

type Label = string | number;

/** Einstein's summation: each dimension has a label, and the labels that `output` lacks are summed over. */
function contract(
  operands: readonly HloTensor[],
  labels: readonly (readonly Label[])[],
  output: readonly Label[],
  types: readonly ElementType[],
): HloTensor {
  const [{ program }] = operands;
  const sizes = new Map<Label, ScalarExpr>();
  for (const [side, { shape }] of operands.entries()) {
    if (shape.length !== labels[side].length) refuse("it needs a label for each dimension");
    for (const [dim, label] of labels[side].entries()) {
      program.requireEqual(shape[dim], sizes.get(label) ?? shape[dim], "dimensions that meet differ in size");
      sizes.set(label, shape[dim]);
    }
  }
  const summed = [...sizes.keys()].filter((label) => !output.includes(label));
  const sizesOf = (some: readonly Label[]): Shape =>
    some.map((label) => sizes.get(label) ?? refuse(`no operand has the label '${label}'`));
  const placeOf = (side: number, i: Indices, r: Indices): Indices =>
    labels[side].map((label) => i[output.indexOf(label)] ?? r[summed.indexOf(label)]);
  return bilinear(operands, types, (left, right, type) =>
    program.sum(sizesOf(output), sizesOf(summed), (i, r) =>
      operands[0]
        .at(placeOf(0, i, r))
        [left].to(type)
        .mul(operands[1].at(placeOf(1, i, r))[right].to(type)),
    ),
  );
}

/** The labels of the dimensions of rhs and of the result, where those of lhs are their own numbers. */
function labelsOf(lhs: HloTensor, rhs: HloTensor, numbers: DotDimensions): { labels: number[]; output: number[] } {
  const left = [...numbers.lhs_batching_dimensions, ...numbers.lhs_contracting_dimensions];
  const right = [...numbers.rhs_batching_dimensions, ...numbers.rhs_contracting_dimensions];
  const labels = range(rhs.rank).map((dim) => left[right.indexOf(dim)] ?? lhs.rank + dim);
  const [freeLeft, freeRight] = hlo.freeDimensions(lhs.rank, rhs.rank, numbers);
  const output = [...numbers.lhs_batching_dimensions, ...freeLeft, ...freeRight.map((dim) => labels[dim])];
  return { labels, output };
}

function dot(lhs: HloTensor, rhs: HloTensor, numbers: DotDimensions, types: readonly ElementType[]): HloTensor {
  const { labels, output } = labelsOf(lhs, rhs, numbers);
  return contract([lhs, rhs], [range(lhs.rank), labels], output, types);
}

/** `ab,bc->ac`, or `ab->a` for one operand, which is then multiplied by 1. */
function einsum(scope: Scope, operands: readonly Value[], config: string, result: Value): HloTensor {
  const [, left, right, output] =
    /^([a-z]*)(?:,([a-z]*))?->([a-z]*)$/i.exec(config.replaceAll(" ", "")) ?? refuse(`'${config}' is not supported`);
  const { program } = scope;
  const [lhs, rhs = HloTensor.single(program, [program.number(1, lhs.types[0])])] = operands.map(scope.tensor);
  return contract([lhs, rhs], [[...left], [...(right ?? "")]], [...output], scope.typesOf(result));
}

/** Each row of lhs meets the slice of rhs for its own group, or zeros if it is past them all. */
const raggedDot = lowering(
  chlo.RaggedDot,
  ({ lhs, rhs, group_sizes, ragged_dot_dimension_numbers: numbers, result }, scope) => {
    const { program } = scope;
    const [x, weights, sizes] = [lhs, rhs, group_sizes].map(scope.tensor);
    const [ragged] = numbers.lhs_ragged_dimensions;
    const [groupDim] = numbers.rhs_group_dimensions;
    if (numbers.lhs_batching_dimensions.includes(ragged)) return dot(x, weights, numbers, scope.typesOf(result));
    if (sizes.rank !== 1) refuse("it needs one list of group sizes");
    const [count] = sizes.shape;
    const ends = program.sum([count], [count], ([group], [k]) => k.le(group).select(program.int(sizes.at([k])[0]), 0));
    const groupOf = program.sum([x.shape[ragged]], [count], ([row], [group]) => program.int(ends.at([group]).le(row)));
    const masked = HloTensor.compute(program, [count, ...x.shape], ([group, ...i]) =>
      x.at(i).map((part) => groupOf.at([i[ragged]]).eq(group).select(part, 0)),
    );
    const { labels, output } = labelsOf(x, weights, numbers);
    // The groups are summed over if rhs has a slice for each, and otherwise come first in the result.
    const group = labels[groupDim] ?? "group";
    const kept = groupDim === undefined ? [group, ...output] : output.filter((label) => label !== group);
    return contract([masked, weights], [[group, ...range(x.rank)], labels], kept, scope.typesOf(result));
  },
);

export const PRODUCTS: readonly Lowering[] = [
  lowering(hlo.Dot, ({ lhs, rhs, result }, scope) =>
    dot(scope.tensor(lhs), scope.tensor(rhs), hlo.plainDot(lhs.type.rank), scope.typesOf(result)),
  ),
  lowering(hlo.DotGeneral, ({ lhs, rhs, dot_dimension_numbers, result }, scope) =>
    dot(scope.tensor(lhs), scope.tensor(rhs), dot_dimension_numbers, scope.typesOf(result)),
  ),
  lowering(hlo.Einsum, ({ lhs, rhs, einsum_config, result }, scope) =>
    einsum(scope, [lhs, rhs], einsum_config, result),
  ),
  lowering(hlo.UnaryEinsum, ({ operand, einsum_config, result }, scope) =>
    einsum(scope, [operand], einsum_config, result),
  ),
  raggedDot,
];
