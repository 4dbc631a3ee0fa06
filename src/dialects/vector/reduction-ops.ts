import { fastmath } from "../arith/ops.ts";
import {
  anyType,
  anyVector,
  asScalar,
  boolAttr,
  defineOp,
  forEachIndex,
  i64ArrayAttr,
  i64Attr,
  optional,
  type Scalar,
  ShapedData,
  sameItems,
  type Type,
  type VectorType,
} from "../kit.ts";
import { requireOneElementType } from "../shared/element-types.ts";
import { combiner, combiningKind, combiningOp, neutralElement } from "./combining.ts";
import { enabledLanes, maskTypeOf } from "./maskable.ts";
import { checkSameElements, dimsOf, generate, lanesOf, vectorOrScalar, vectorWithDims, without } from "./shapes.ts";

export const Reduction = defineOp("vector.reduction", {
  summary: "Combines the accumulator, if any, and the elements of a 1-d vector, from first to last",
  operands: { vector: anyVector, acc: optional(anyType) },
  attributes: { kind: combiningKind, fastmath },
  results: { dest: anyType },
  traits: ["pure"],
  derivedTypes: { acc: { from: "dest", summary: "dest and acc have the same type", derive: (type) => type } },
  format: "$kind `,` $vector (`,` $acc^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($vector) `into` type($dest)",
  inferResults: ({ vector }) => [vector.type.element],
  verify: ({ vector, dest, kind }) =>
    checkSameElements(vector, dest, "source operand and result") ||
    (vector.type.rank > 1 && `unsupported reduction rank: ${vector.type.rank}`) ||
    ((dest.type !== vector.type.element || !combiningOp(kind, dest.type)) &&
      `unsupported reduction type ''${dest.type}'' for kind '${kind}'`),
  maskType: ({ vector }) => maskTypeOf(vector.type),
  evaluate({ vector, acc }, { op, kind, dest, fastmath }, machine) {
    const isOn = enabledLanes(op, machine);
    const lanes = Array.from(vector.elements).filter((_, i) => isOn(i));
    if (acc !== undefined) lanes.unshift(asScalar(acc));
    if (lanes.length === 0) return neutralElement(kind, dest.type);
    return lanes.reduce(combiner(kind, dest.type, machine, fastmath));
  },
});

const reducedType = (source: VectorType, dims: readonly number[]): Type =>
  vectorOrScalar(without(dimsOf(source), dims), source.element);

export const MultiDimReduction = defineOp("vector.multi_reduction", {
  summary: "Combines the elements along some dimensions into the accumulator",
  operands: { source: vectorWithDims, acc: anyType },
  attributes: { kind: combiningKind, reduction_dims: i64ArrayAttr },
  results: { dest: anyType },
  traits: ["pure"],
  sameTypes: [["dest", "acc"]],
  format: "$kind `,` $source `,` $acc attr-dict $reduction_dims `:` type($source) `to` type($dest)",
  verify: ({ source, dest, reduction_dims }) =>
    checkSameElements(source, dest, "source operand and result") ||
    (dest.type !== reducedType(source.type, reduction_dims) &&
      `destination type '${dest.type}' is incompatible with source type '${source.type}'`),
  maskType: ({ source }) => maskTypeOf(source.type),
  evaluate({ source, acc }, { op, kind, dest, reduction_dims }, machine) {
    const [isOn, combine, start] = [enabledLanes(op, machine), combiner(kind, dest.type, machine), lanesOf(acc)];
    const totals = Array.from(start.elements);
    forEachIndex(source.shape, (at, i) => {
      const target = start.positionOf(without(at, reduction_dims));
      if (isOn(i)) totals[target] = combine(totals[target], source.elements[i]);
    });
    return generate(dest.type, (i) => totals[i]);
  },
});

export const Scan = defineOp("vector.scan", {
  summary: "Running totals along one dimension, and the last of them. Only an exclusive scan reads the initial value",
  operands: { source: vectorWithDims, initial_value: anyVector },
  attributes: { kind: combiningKind, reduction_dim: i64Attr, inclusive: boolAttr },
  results: { dest: vectorWithDims, accumulated_value: anyVector },
  traits: ["pure"],
  resultNames: () => ["dest", "accumulated_value"],
  sameTypes: [
    ["source", "dest"],
    ["initial_value", "accumulated_value"],
  ],
  format: "$kind `,` $source `,` $initial_value attr-dict `:` type($source) `,` type($initial_value)",
  verify({ source: { type }, initial_value: { type: initial }, reduction_dim: dim, kind }) {
    if (dim < 0 || dim >= type.rank) return `reduction dimension ${dim} has to be less than ${type.rank}`;
    if (initial.rank !== type.rank - 1) return `initial value rank ${initial.rank} has to be equal to ${type.rank - 1}`;
    if (!sameItems(initial.shape, without(type.shape, [dim]))) return "incompatible input/initial value shapes";
    return !combiningOp(kind, type) && `unsupported reduction type '${type.element}' for kind '${kind}'`;
  },
  evaluate({ source, initial_value }, { kind, dest, accumulated_value, reduction_dim: dim, inclusive }, machine) {
    requireOneElementType(dest, accumulated_value);
    const combine = combiner(kind, dest.type, machine);
    const stride = source.strides[dim];
    const totals: Scalar[] = Array.from(initial_value.elements);
    const running = ShapedData.generate(source.shape, (at, i) => {
      const line = initial_value.positionOf(without(at, [dim]));
      if (at[dim] > 0) totals[line] = combine(totals[line], source.elements[inclusive ? i : i - stride]);
      else if (inclusive) totals[line] = source.elements[i];
      return totals[line];
    });
    return [running, new ShapedData(initial_value.shape, totals)];
  },
});
