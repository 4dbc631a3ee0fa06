// Ops that make tensors or move their elements, with sizes that are attributes.

import {
  type Attribute,
  type DenseArrayAttr,
  type Directive,
  DYNAMIC,
  defineOp,
  ElementsAttr,
  IntegerType,
  i32,
  i64ArrayAttr,
  i64Attr,
  isPermutation,
  type OpBehavior,
  OpDef,
  type RequiredKind,
  rawKind,
  type TensorType,
  type UncheckedFields,
  type Value,
  variadic,
} from "../kit.ts";
import type { Dimensions } from "./attribute-forms.ts";
import {
  type Complaint,
  checkCounts,
  checkDimensions,
  checkPositive,
  checkResult,
  checkSameElements,
  checkShape,
  sizeFrom,
  sizesAt,
  spellShape,
} from "./checks.ts";
import type { Parsed } from "./syntax.ts";
import { FUNCTIONAL, LeadingOperands, sameTypeSyntax } from "./syntax.ts";
import { hloTensor, scalarIndex, scalarTensor } from "./types.ts";

export const oneResult = { results: { result: hloTensor }, traits: ["pure"] } as const;
const movesOne = { operands: { operand: hloTensor }, ...oneResult };

type ConstantSlots = {
  operands: Record<never, never>;
  attributes: { value: RequiredKind<ElementsAttr> };
  results: { result: typeof hloTensor };
  regions: Record<never, never>;
  successors: Record<never, never>;
};

/** `dense<...> : type`, or the generic form where the result's type is not that of the elements. */
const constantSyntax: Pick<OpBehavior<ConstantSlots>, "parse" | "print"> = {
  parse(p): UncheckedFields<ConstantSlots> {
    if (p.eat("(")) {
      p.expect(")");
      const isBracketed = p.eat("<");
      const discardable = p.attrDict();
      if (isBracketed) p.expect(">");
      p.expect(":");
      return { discardable, result: p.functionType().results[0] };
    }
    const discardable = p.attrDict();
    const start = p.offset;
    const value: Attribute = p.attribute();
    return value instanceof ElementsAttr
      ? { discardable, value, result: value.type }
      : p.failOp("expected elements", start);
  },
  print(p, { op, value, result }): void {
    if (value.type === result.type) {
      p.attrDict(op, ["value"]);
      p.print` ${value}`;
    } else p.print`() <{value = ${value}}> : () -> ${result.type}`;
  },
};

export function constantOp(dialect: string): OpDef<ConstantSlots> {
  return new OpDef<ConstantSlots>(`${dialect}.constant`, {
    summary: "A constant tensor",
    attributes: { value: rawKind(ElementsAttr, "constant vector/tensor attribute") },
    ...oneResult,
    ...constantSyntax,
    resultNames: ({ result }) => (result.type.element instanceof IntegerType ? "c" : "cst"),
    verify: ({ op, value }) => checkResult(op, value.type.shape, value.type.element),
  });
}

export const Constant = constantOp("stablehlo");

const checkStatic = ({ type }: Value<TensorType>): Complaint => !type.isStatic && "expects a result of static shape";

export const Iota = defineOp("stablehlo.iota", {
  summary: "Each element's own index along a dimension",
  attributes: { iota_dimension: i64Attr },
  ...oneResult,
  format: "`dim` `=` $iota_dimension attr-dict `:` type($result)",
  verify: ({ iota_dimension, result }) =>
    checkStatic(result) || checkDimensions("iota_dimension", [iota_dimension], result.type.rank),
});

export const Broadcast = defineOp("stablehlo.broadcast", {
  summary: "Repeats a tensor along new leading dimensions",
  ...movesOne,
  attributes: { broadcast_sizes: i64ArrayAttr },
  format: `$operand \`,\` \`sizes\` \`=\` $broadcast_sizes ${FUNCTIONAL}`,
  verify: ({ op, operand, broadcast_sizes }) => checkResult(op, [...broadcast_sizes, ...operand.type.shape]),
});

export function checkBroadcast(operand: Value<TensorType>, dims: Dimensions, result: Value<TensorType>): Complaint {
  const { shape, rank } = operand.type;
  return (
    checkSameElements("the operand and the result", [operand, result]) ||
    checkCounts({ broadcast_dimensions: dims }, rank) ||
    checkDimensions("broadcast_dimensions", dims, result.type.rank) ||
    checkShape(
      "an operand",
      operand,
      sizesAt(result.type.shape, dims).map((size, dim) => (shape[dim] === 1 ? 1 : size)),
    )
  );
}

export const BroadcastInDim = defineOp("stablehlo.broadcast_in_dim", {
  summary: "Puts each dimension at a place in the result, and repeats along the others and those of size 1",
  ...movesOne,
  attributes: { broadcast_dimensions: i64ArrayAttr },
  format: `$operand \`,\` \`dims\` \`=\` $broadcast_dimensions ${FUNCTIONAL}`,
  verify: ({ operand, broadcast_dimensions, result }) => checkBroadcast(operand, broadcast_dimensions, result),
});

export function checkReshape(operand: Value<TensorType>, result: Value<TensorType>): Complaint {
  const from = operand.type;
  const to = result.type;
  if (from.isStatic && to.isStatic && from.elementCount !== to.elementCount)
    return `cannot reshape ${spellShape(from.shape)} to ${spellShape(to.shape)}`;
  return checkSameElements("the operand and the result", [operand, result]);
}

export const Reshape = defineOp("stablehlo.reshape", {
  summary: "The same elements in another shape",
  ...movesOne,
  format: `$operand ${FUNCTIONAL}`,
  verify: ({ operand, result }) => checkReshape(operand, result),
});

export const Transpose = defineOp("stablehlo.transpose", {
  summary: "Permutes dimensions",
  ...movesOne,
  attributes: { permutation: i64ArrayAttr },
  format: `$operand \`,\` \`dims\` \`=\` $permutation ${FUNCTIONAL}`,
  verify: ({ op, operand: { type }, permutation }) =>
    permutation.length !== type.rank || !isPermutation(permutation)
      ? `expects a permutation of ${type.rank} dimensions, but has ${spellShape(permutation)}`
      : checkResult(op, sizesAt(type.shape, permutation)),
});

export const Reverse = defineOp("stablehlo.reverse", {
  summary: "Reverses the order along some dimensions",
  ...movesOne,
  attributes: { dimensions: i64ArrayAttr },
  ...sameTypeSyntax(["operand"], "`,` `dims` `=` $dimensions"),
  verify: ({ op, operand: { type }, dimensions }) =>
    checkDimensions("dimensions", dimensions, type.rank) || checkResult(op, type.shape),
});

/** `[0:4, 1:9:2]` */
const Ranges: Directive = {
  parse(p): Parsed {
    const ranges = p.list("[", () => {
      const start = p.integer();
      p.expect(":");
      return [start, p.integer(), p.eat(":") ? p.integer() : 1];
    });
    return [0, 1, 2].map((part) => i64ArrayAttr.write(ranges.map((each) => each[part])));
  },
  print(p, starts: DenseArrayAttr, limits: DenseArrayAttr, strides: DenseArrayAttr): void {
    const step = (dim: number): string => (strides.numbers[dim] === 1 ? "" : `:${strides.numbers[dim]}`);
    p.print`[${starts.numbers.map((start, dim) => `${start}:${limits.numbers[dim]}${step(dim)}`)}]`;
  },
};

export const Slice = defineOp("stablehlo.slice", {
  summary: "The elements in a range of each dimension",
  ...movesOne,
  attributes: { start_indices: i64ArrayAttr, limit_indices: i64ArrayAttr, strides: i64ArrayAttr },
  format: `$operand custom<Ranges>($start_indices, $limit_indices, $strides) ${FUNCTIONAL}`,
  directives: { Ranges },
  verify({ op, operand: { type }, start_indices, limit_indices, strides }) {
    const isOutside = (size: number, dim: number): boolean =>
      start_indices[dim] < 0 ||
      start_indices[dim] > limit_indices[dim] ||
      (size !== DYNAMIC && limit_indices[dim] > size);
    return (
      checkCounts({ start_indices, limit_indices, strides }, type.rank) ||
      checkPositive({ strides }) ||
      (type.shape.some(isOutside) && `has a range that is outside the shape ${spellShape(type.shape)}`) ||
      checkResult(
        op,
        strides.map((stride, dim) => Math.ceil((limit_indices[dim] - start_indices[dim]) / stride)),
      )
    );
  },
});

export const checkFits = (what: string, sizes: Dimensions, shape: Dimensions): Complaint =>
  sizes.some((size, dim) => size !== DYNAMIC && (size < 0 || (shape[dim] !== DYNAMIC && size > shape[dim]))) &&
  `has ${what} of ${spellShape(sizes)}, which does not fit in ${spellShape(shape)}`;

export const DynamicSlice = defineOp("stablehlo.dynamic_slice", {
  summary: "A block of fixed size, at a start that is moved so that the block fits",
  ...oneResult,
  operands: { operand: hloTensor, start_indices: variadic(scalarIndex) },
  attributes: { slice_sizes: i64ArrayAttr },
  format: `$operand \`,\` custom<LeadingOperands>($start_indices) \`sizes\` \`=\` $slice_sizes ${FUNCTIONAL}`,
  directives: { LeadingOperands },
  verify: ({ op, operand: { type }, start_indices, slice_sizes }) =>
    checkCounts({ start_indices, slice_sizes }, type.rank) ||
    checkFits("a slice", slice_sizes, type.shape) ||
    checkResult(op, slice_sizes),
});

export const DynamicUpdateSlice = defineOp("stablehlo.dynamic_update_slice", {
  summary: "A tensor with a block written into it, at a start that is moved so that the block fits",
  ...oneResult,
  operands: { operand: hloTensor, update: hloTensor, start_indices: variadic(scalarIndex) },
  format: `operands ${FUNCTIONAL}`,
  verify: ({ op, operand, update, start_indices }) =>
    checkCounts({ start_indices, "the update's shape": update.type.shape }, operand.type.rank) ||
    checkSameElements("the operand and the update", [operand, update]) ||
    checkFits("an update", update.type.shape, operand.type.shape) ||
    checkResult(op, operand.type.shape),
});

export const Concatenate = defineOp("stablehlo.concatenate", {
  summary: "Joins tensors along a dimension",
  ...oneResult,
  operands: { inputs: variadic(hloTensor) },
  attributes: { dimension: i64Attr },
  format: `custom<LeadingOperands>($inputs) \`dim\` \`=\` $dimension ${FUNCTIONAL}`,
  directives: { LeadingOperands },
  verify({ op, inputs, dimension }) {
    if (inputs.length === 0) return "needs at least one input";
    const { shape, rank } = inputs[0].type;
    const sizes = inputs.map(({ type }) => type.shape[dimension]);
    const total = sizes.includes(DYNAMIC) ? DYNAMIC : sizes.reduce((a, b) => a + b);
    return (
      checkDimensions("dimension", [dimension], rank) ||
      checkSameElements("all inputs", inputs) ||
      inputs.map((input) => checkShape("inputs", input, shape.with(dimension, DYNAMIC))).find(Boolean) ||
      checkResult(op, shape.with(dimension, total))
    );
  },
});

export const Pad = defineOp("stablehlo.pad", {
  summary: "Puts a value around and between the elements. A negative amount removes elements",
  ...oneResult,
  operands: { operand: hloTensor, padding_value: scalarTensor },
  attributes: { edge_padding_low: i64ArrayAttr, edge_padding_high: i64ArrayAttr, interior_padding: i64ArrayAttr },
  format: `$operand \`,\` $padding_value \`,\` \`low\` \`=\` $edge_padding_low \`,\` \`high\` \`=\` $edge_padding_high
    \`,\` \`interior\` \`=\` $interior_padding ${FUNCTIONAL}`,
  verify({ op, operand, padding_value, edge_padding_low: low, edge_padding_high: high, interior_padding: interior }) {
    const padded = (size: number, dim: number): number =>
      sizeFrom([size], () => low[dim] + size + Math.max(size - 1, 0) * interior[dim] + high[dim]);
    return (
      checkCounts({ low, high, interior }, operand.type.rank) ||
      (interior.some((amount) => amount < 0) && "expects interior padding that is not negative") ||
      checkSameElements("the operand and the padding", [operand, padding_value]) ||
      checkResult(op, operand.type.shape.map(padded))
    );
  },
});

export const GetDimensionSize = defineOp("stablehlo.get_dimension_size", {
  summary: "The size of a dimension",
  ...movesOne,
  attributes: { dimension: i64Attr },
  format: `$operand \`,\` \`dim\` \`=\` $dimension ${FUNCTIONAL}`,
  verify: ({ op, operand, dimension }) =>
    checkDimensions("dimension", [dimension], operand.type.rank) || checkResult(op, [], i32),
});
