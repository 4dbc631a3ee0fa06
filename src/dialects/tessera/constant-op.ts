import type { DeferredBytes } from "../../runtime/deferred-bytes.ts";
import {
  anyOf,
  DenseElementsAttr,
  DYNAMIC,
  dataOfAttribute,
  defineOp,
  elementBytes,
  index,
  MemRefData,
  MemRefType,
  optional,
  producer,
  range,
  rankedMemRef,
  rankedTensor,
  rawKind,
  ShapedData,
  TensorType,
  UndefinedBehavior,
  Value,
} from "../kit.ts";

/** The bytes of `dense`, with a splat written out. */
export function allBytesOf({ type, bytes, isSplat }: DenseElementsAttr): Uint8Array {
  return isSplat ? new Uint8Array(type.elementCount * bytes.length).map((_, i) => bytes[i % bytes.length]) : bytes;
}

/** Constants one after another. They are only copied together if the whole is printed. */
class Stack implements DeferredBytes {
  readonly length: number;
  readonly partBytes: number;

  constructor(readonly layers: readonly DenseElementsAttr[]) {
    const { element, elementCount } = layers[0].type;
    this.length = layers.length * elementCount * elementBytes(element);
    this.partBytes = 4 * Math.ceil(this.length / 4);
  }

  write(target: Uint8Array): void {
    for (const [i, layer] of this.layers.entries())
      target.set(allBytesOf(layer), (i * this.length) / this.layers.length);
  }
}

/** The `value` of a constant that has these `layers`, which are all of one type. */
export function stacked(layers: readonly DenseElementsAttr[]): DenseElementsAttr {
  const { shape, element } = layers[0].type;
  return DenseElementsAttr.deferred(TensorType.get([layers.length, ...shape], element), new Stack(layers));
}

/** Each value that a constant can have: one for every layer, or just one. */
export function layersOf({
  value,
  layer,
}: {
  readonly value: DenseElementsAttr;
  readonly layer?: unknown;
}): readonly DenseElementsAttr[] {
  if (!layer) return [value];
  if (value.contents instanceof Stack) return value.contents.layers;
  const [count, ...shape] = value.type.shape;
  const bytes = allBytesOf(value);
  const size = bytes.length / count;
  const type = TensorType.get(shape, value.type.element);
  return range(count).map((i) => DenseElementsAttr.fromBytes(type, bytes.subarray(i * size, (i + 1) * size)));
}

export type ConstantView = ReturnType<typeof Constant.view>;

export const Constant = defineOp("tessera.constant", {
  summary: "Read-only elements, in any shape. Given a layer, they are that slice of the value's first dimension",
  operands: { layer: optional(index) },
  attributes: { value: rawKind(DenseElementsAttr, "dense elements attribute") },
  results: { result: anyOf([rankedTensor, rankedMemRef]) },
  traits: ["noMemoryEffect"],
  format: "$value (`at` $layer^)? attr-dict `as` type($result)",
  resultNames: "constant",
  verify({ layer, value: { type }, result }) {
    if (layer && !(type.shape[0] > 0)) return "needs a value with a dimension of layers";
    const isFlat = result.type.rank === 1 && result.type.shape[0] === DYNAMIC;
    const count = type.elementCount / (layer ? type.shape[0] : 1);
    const fits = isFlat || (result.type.isStatic && result.type.elementCount === count);
    return !(fits && result.type.element === type.element) && "result type does not hold the value's elements";
  },
  evaluate({ layer }, view) {
    const dense = layersOf(view)[Number(layer ?? 0n)];
    if (!dense) throw new UndefinedBehavior(`there is no layer ${layer}`);
    const { type } = view.result;
    const { elements } = dataOfAttribute(dense) as ShapedData;
    const data = new ShapedData(type.isStatic ? type.shape : [elements.length], elements);
    return type instanceof MemRefType ? MemRefData.holding(data) : data;
  },
});

/** The constant that gives `source`, if it is a value and one does. */
export function constantOf(source: unknown): ConstantView | undefined {
  return source instanceof Value ? producer(source, Constant) : undefined;
}
