import {
  allDefined,
  anyType,
  asScalar,
  type Builder,
  constantNumber,
  type Data,
  DenseElementsAttr,
  defineOp,
  type IndexType,
  index,
  indexType,
  isNumberType,
  type Machine,
  plainError,
  poison,
  type Region,
  rankedTensor,
  refine,
  type Scalar,
  ShapedData,
  TensorType,
  type Type,
  type Value,
  variadic,
} from "../kit.ts";
import { joinMixed, type Mixed, splitMixed, verifyDynamicSizes } from "../shared/mixed.ts";
import type { ShapeBuilder } from "../shared/result-shapes.ts";
import { isKnownNonNegative } from "../shared/speculation.ts";
import { elementTypeOf, type Ranked } from "./types.ts";

function givenSizes({ type }: Ranked, dynamicSizes: readonly Value<IndexType>[]): ShapeBuilder {
  return () => [joinMixed(type.shape, dynamicSizes)];
}

export const shapeAtRunTime = ({ type }: Ranked, dynamicSizes: readonly bigint[]): number[] =>
  joinMixed(type.shape, dynamicSizes).map(Number);

/** For `evaluate`: what a region that takes an element's indices yields. */
export function yieldedAt(machine: Machine, region: Region, indices: readonly number[]): Scalar {
  const args: Data[] = indices.map(BigInt);
  return asScalar(machine.run(region, args)[0]);
}

export const Empty = defineOp("tensor.empty", {
  summary: "A tensor of a given shape, whose elements must not be relied on",
  operands: { dynamicSizes: variadic(index) },
  results: { result: rankedTensor },
  traits: ["pure"],
  format: "`(` $dynamicSizes `)` attr-dict `:` type($result)",
  verify: ({ result, dynamicSizes }) => verifyDynamicSizes(result.type, dynamicSizes),
  speculatable: ({ dynamicSizes }) => dynamicSizes.every(isKnownNonNegative),
  resultShapes: ({ result, dynamicSizes }) => givenSizes(result, dynamicSizes),
  evaluate: ({ dynamicSizes }, { result }) => ShapedData.filled(shapeAtRunTime(result, dynamicSizes), poison),
});

/** A `tensor.empty` that is static wherever `sizes` has a number. */
export function empty(b: Builder, sizes: readonly Mixed[], element: Type, encoding?: TensorType["encoding"]): Ranked {
  const { statics, dynamics } = splitMixed<Value<IndexType>>(sizes);
  return b.create(Empty, { dynamicSizes: dynamics, result: TensorType.get(statics, element, encoding) });
}

export const Splat = defineOp("tensor.splat", {
  summary: "A tensor with one value everywhere",
  operands: { input: anyType, dynamicSizes: variadic(index) },
  results: { aggregate: rankedTensor },
  traits: ["pure"],
  derivedTypes: { input: elementTypeOf("aggregate", "operand type matches element type of result") },
  format: "$input (`[` $dynamicSizes^ `]`)? attr-dict `:` type($aggregate)",
  resultNames: "splat",
  verify: ({ aggregate, dynamicSizes }) => verifyDynamicSizes(aggregate.type, dynamicSizes),
  speculatable: ({ dynamicSizes }) => dynamicSizes.every(isKnownNonNegative),
  resultShapes: ({ aggregate, dynamicSizes }) => givenSizes(aggregate, dynamicSizes),
  fold: ({ input, aggregate }) => constantOfScalars(aggregate.type, [input]),
  evaluate: ({ input, dynamicSizes }, { aggregate }) =>
    ShapedData.filled(shapeAtRunTime(aggregate, dynamicSizes), asScalar(input)),
});

function constantOfScalars(type: TensorType, scalars: readonly Value[]): DenseElementsAttr | undefined {
  const numbers = type.isStatic && isNumberType(type.element) && allDefined(scalars.map(constantNumber));
  return numbers ? DenseElementsAttr.fromAttributes(type, numbers) : undefined;
}

/** More operands than a file could list; it keeps a huge type from being expanded. */
const MAX_LISTED_ELEMENTS = 2 ** 24;

export const FromElements = defineOp("tensor.from_elements", {
  summary: "A tensor of the given scalars, in row-major order",
  operands: { elements: variadic(anyType) },
  results: {
    result: refine(rankedTensor, "statically shaped tensor of any type values", (type) => type.isStatic),
  },
  traits: ["pure"],
  derivedTypes: {
    elements: {
      from: "result",
      summary: "operand types match result element type",
      derive: (type) =>
        type instanceof TensorType && type.isStatic && type.elementCount <= MAX_LISTED_ELEMENTS
          ? new Array<Type>(type.elementCount).fill(type.element)
          : undefined,
    },
  },
  format: "$elements attr-dict `:` type($result)",
  resultNames: "from_elements",
  verify: ({ elements, result }) =>
    elements.length !== result.type.elementCount && "failed to verify that operand types match result element type",
  fold: ({ elements, result }) => constantOfScalars(result.type, elements),
  evaluate: ({ elements }, { result }) => new ShapedData(result.type.shape, elements.map(asScalar)),
});

export const Generate = defineOp("tensor.generate", {
  summary: "A tensor whose elements a region computes from their indices",
  operands: { dynamicExtents: variadic(index) },
  results: { result: rankedTensor },
  regions: { body: "oneBlock" },
  traits: ["recursiveEffects"],
  implicitTerminator: "tensor.yield",
  format: "$dynamicExtents $body attr-dict `:` type($result)",
  resultNames: "generated",
  verify: ({ result, dynamicExtents }) => verifyDynamicSizes(result.type, dynamicExtents),
  verifyRegions({ op, result, body: { body } }) {
    if (body.arguments.some(({ type }) => type !== indexType))
      return plainError(op, "all body arguments must be index");
    if (body.arguments.length !== result.type.rank)
      return plainError(op, "must have one body argument per input dimension");
    return (
      body.terminator.operand(0).type !== result.type.element &&
      "body must be terminated with a `yield` operation of the tensor element type"
    );
  },
  resultShapes: ({ result, dynamicExtents }) => givenSizes(result, dynamicExtents),
  evaluate: ({ dynamicExtents }, { result, body }, machine) =>
    ShapedData.generate(shapeAtRunTime(result, dynamicExtents), (indices) => yieldedAt(machine, body, indices)),
});

export const Yield = defineOp("tensor.yield", {
  summary: "Gives one element to the enclosing op",
  operands: { value: anyType },
  traits: ["pure", "returnLike", "terminator"],
  parents: ["tensor.generate", "tensor.pad"],
  format: "$value attr-dict `:` type($value)",
});
