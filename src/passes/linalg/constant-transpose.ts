import { Constant } from "../../dialects/arith/ops.ts";
import {
  constantElements,
  DenseElementsAttr,
  elementBytes,
  forEachIndex,
  type Rule,
  rowMajorStrides,
  ruleForAny,
  type TensorType,
} from "../../dialects/kit.ts";
import { isStructuredDef, isTensor } from "../../dialects/linalg/ops.ts";

/** Dimension `i` of `type` is dimension `permutation[i]` of `elements`. Moves bytes, so it is exact for any element. */
function transposeElements(
  elements: DenseElementsAttr,
  permutation: readonly number[],
  type: TensorType,
): DenseElementsAttr {
  if (elements.isSplat) return elements.reshape(type);
  const { bytes } = elements;
  const size = elementBytes(type.element);
  const sourceStrides = rowMajorStrides(elements.type.shape);
  const steps = permutation.map((axis) => sourceStrides[axis] * size);
  const moved = new Uint8Array(bytes.length);
  forEachIndex(type.shape, (indices, position) => {
    let from = 0;
    for (let dim = 0; dim < steps.length; dim++) from += indices[dim] * steps[dim];
    for (let byte = 0; byte < size; byte++) moved[position * size + byte] = bytes[from + byte];
  });
  return DenseElementsAttr.fromBytes(type, moved);
}

/** transpose(constant) -> constant, where nothing else needs the original */
export const constantTranspose: Rule = ruleForAny("linalg-transpose-constant", isStructuredDef, {
  match(op) {
    const elements = op.operandCount === 2 && op.operand(0).hasOneUse && constantElements(op.operand(0));
    const nest = elements && op.resultCount === 1 && op.ask("structured");
    if (!elements || !nest || !isTensor(op.result) || !op.result.type.isStatic) return undefined;
    const { body, indexingMaps } = nest;
    const [read, written] = indexingMaps.map((map) => (map.isPermutation ? map.projectedDims : undefined));
    const isCopy = body.first === body.last && body.terminator.operand(0) === body.arguments[0];
    return (
      isCopy &&
      read &&
      written && { elements, type: op.result.type, permutation: written.map((loop) => read.indexOf(loop)) }
    );
  },
  build: ({ elements, permutation, type }, b) =>
    b.create(Constant, { value: transposeElements(elements, permutation, type) }),
});
