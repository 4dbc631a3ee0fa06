import * as arith from "../arith/ops.ts";
import {
  allDefined,
  ComplexType,
  constantElements,
  DenseElementsAttr,
  elementBytes,
  integerLike,
  isEffectFree,
  producer,
  type Rule,
  rankedTensor,
  rule,
  type Value,
} from "../kit.ts";
import { Cast, constantPosition, Extract, FromElements, Generate } from "./ops.ts";

/** extract(cast(t), i) -> extract(t, i) */
const extractFromCast = rule("extract-from-tensor-cast", Extract, {
  match({ tensor }) {
    const original = producer(tensor, Cast)?.source;
    return original?.is(rankedTensor) && original;
  },
  build: (tensor, b, { indices }) => b.create(Extract, { tensor, indices }),
});

/** extract(index_cast(t), i) -> index_cast(extract(t, i)) */
const extractFromIndexCast = rule("extract-from-index-cast", Extract, {
  match({ tensor }) {
    const original = producer(tensor, arith.IndexCast)?.in;
    return original?.is(rankedTensor) && original;
  },
  build: (tensor, b, { indices, result }) =>
    b.create(arith.IndexCast, { in: b.create(Extract, { tensor, indices }).as(integerLike), out: result.type }),
});

/** extract(generate { f }, i) -> f(i), if f does not touch memory, which may have changed since */
const extractFromGenerate = rule("extract-from-generate", Extract, {
  match({ tensor }) {
    const generate = producer(tensor, Generate);
    return generate && isEffectFree(generate.op) && generate.body.body;
  },
  build: (body, b, { indices }) => b.cloneBody(body, indices)[0],
});

/** The bytes of an element of a dense constant. */
function bytesOfElement(element: Value): Uint8Array | undefined {
  const extract = producer(element, Extract);
  const constant = constantElements(extract?.tensor);
  if (!extract || !constant) return undefined;
  const position = constant.isSplat ? 0 : constantPosition(constant.type.shape, extract.indices);
  const size = elementBytes(element.type);
  return position === undefined ? undefined : constant.bytes.subarray(position * size, (position + 1) * size);
}

/** from_elements(extract(c, i), extract(d, j)) -> a constant, for complex numbers, which have no scalar constants */
const regatherConstants = rule("regather-constants", FromElements, {
  match: ({ elements, result }) =>
    result.type.element instanceof ComplexType && allDefined(elements.map(bytesOfElement)),
  build(parts, b, { result: { type } }) {
    const value = DenseElementsAttr.fromBytes(type, Uint8Array.from(parts.flatMap((part) => [...part])));
    return b.create(arith.Constant, { value }).as(rankedTensor);
  },
});

export const elementRules: readonly Rule[] = [
  extractFromCast,
  extractFromIndexCast,
  extractFromGenerate,
  regatherConstants,
];
