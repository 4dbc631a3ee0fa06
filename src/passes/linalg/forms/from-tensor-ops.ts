import * as arith from "../../../dialects/arith/ops.ts";
import {
  AffineMap,
  type Builder,
  DYNAMIC,
  definePass,
  elementOf,
  type IndexType,
  Operation,
  type Pass,
  type Rewriter,
  type Rule,
  RuleSet,
  range,
  ruleForAny,
  ShapedType,
  type TensorType,
  type Value,
} from "../../../dialects/kit.ts";
import { generic, isTensor, rankOf } from "../../../dialects/linalg/ops.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import { decomposePad } from "../../tensor/padding.ts";

/** An operand of the result's type if there is one, since that needs no allocation. */
function initFor(b: Builder, type: TensorType, sources: readonly tensor.Ranked[]): tensor.Ranked {
  const sizeAt = (dim: number): Value<IndexType> => tensor.dimOf(b, sources[0], dim);
  return (
    sources.find((source) => source.type === type) ??
    tensor.empty(
      b,
      type.shape.map((size, dim) => (size === DYNAMIC ? sizeAt(dim) : size)),
      type.element,
      type.encoding,
    )
  );
}

const isScalarOrTensor = (value: Value): boolean => isTensor(value) || !(value.type instanceof ShapedType);

/** One condition may choose between tensors whose sizes differ, which no loop can run over together. */
const selectsUnknownSizes = (op: Operation): boolean =>
  op.def === arith.Select && !isTensor(op.operand(0)) && isTensor(op.result) && !op.result.type.isStatic;

/** op(tensors) -> generic { op(elements) } */
const elementwiseToLinalg = ruleForAny("elementwise-to-linalg", (def) => def.traits.has("elementwise"), {
  match: (op) =>
    op.regions.length === 0 &&
    op.resultCount > 0 &&
    op.results.every(isTensor) &&
    op.operands.every(isScalarOrTensor) &&
    op.operands.some(isTensor) &&
    !selectsUnknownSizes(op),
  build(_, b, op) {
    const inputs = op.operands;
    const inits = op.results.filter(isTensor).map(({ type }) => initFor(b, type, inputs.filter(isTensor)));
    const { rank } = inits[0].type;
    const indexingMaps = [...inputs, ...inits].map((each) => AffineMap.projection(rank, range(rankOf(each))));
    const types = op.results.map(({ type }) => elementOf(type));
    return generic(b, { inputs, inits, indexingMaps }, (inner, args) => {
      const elements = args.slice(0, inputs.length);
      return inner.insert(new Operation(op.def, op.location, elements, types, op.properties, op.attributes)).results;
    });
  },
});

/** Applies `only` once to each op that it matches, and folds nothing. */
function applyOnce(rewriter: Rewriter, root: Operation, only: Rule): void {
  const rules = new RuleSet([only]);
  root.walkPostOrder((op) => {
    const change = rules.for(op.def)[0]?.attempt(op);
    if (change) rewriter.apply(only.name, op, change);
  });
}

export const convertElementwiseToLinalg: Pass = definePass({
  name: "convert-elementwise-to-linalg",
  summary: "Writes each elementwise op on ranked tensors as a linalg.generic",
  requires: ["linalg"],
  run: (op, rewriter) => applyOnce(rewriter, op, elementwiseToLinalg),
});

export const convertTensorToLinalg: Pass = definePass({
  name: "convert-tensor-to-linalg",
  summary: "Replaces each tensor.pad by a fill and an inserted slice",
  requires: ["linalg"],
  run: (op, rewriter) => applyOnce(rewriter, op, decomposePad),
});
