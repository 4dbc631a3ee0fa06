import {
  anyFloat,
  anyInteger,
  anyOf,
  anyTensor,
  type Builder,
  compatibleShapes,
  DenseElementsAttr,
  defineOp,
  haveCompatibleShapes,
  poison,
  producer,
  RankedType,
  type Scalar,
  ShapedData,
  TensorType,
  type Type,
  tensorOf,
  UndefinedBehavior,
  type Value,
  type Verdict,
} from "../kit.ts";
import { type AnyTensorType, isAtLeastAsStatic, type Ranked } from "./types.ts";

const format = "$source attr-dict `:` type($source) `to` type($dest)";

function verifyCast(from: AnyTensorType, to: AnyTensorType, elementsAgree: boolean): Verdict {
  return (
    !(elementsAgree && haveCompatibleShapes(from, to)) &&
    `operand type '${from}' and result type '${to}' are cast incompatible`
  );
}

/** For `evaluate`: a shape that contradicts the static sizes of its type is undefined behaviour. */
export function checkedAs(type: Type, data: ShapedData): ShapedData {
  if (type instanceof RankedType && !compatibleShapes(type.shape, data.shape))
    throw new UndefinedBehavior(`shape [${data.shape.join(", ")}] does not fit '${type}'`);
  return data;
}

/** Whether every shape that `other` allows fits `type`. */
const statesNoMore = (type: AnyTensorType, other: AnyTensorType): boolean =>
  !(type instanceof TensorType) || isAtLeastAsStatic(other, type.withElement(other.element));

export const Cast = defineOp("tensor.cast", {
  summary: "The same tensor, with more or less of its shape in its type",
  operands: { source: anyTensor },
  results: { dest: anyTensor },
  traits: ["pure"],
  format,
  resultNames: "cast",
  verify: ({ source, dest }) => verifyCast(source.type, dest.type, source.type.element === dest.type.element),
  speculatable: ({ source, dest }) => statesNoMore(dest.type, source.type),
  fold: ({ source, dest }) => source.type === dest.type && source,
  evaluate: ({ source }, { dest }) => checkedAs(dest.type, source),
});

const number = anyOf(
  [anyInteger, anyFloat],
  "signless integer or unsigned integer or signed integer or floating-point",
);
const widthOf = ({ element }: AnyTensorType): number | false => number.test(element) && element.width;

export const Bitcast = defineOp("tensor.bitcast", {
  summary: "Reads the bits of each element as another type of the same width",
  operands: { source: tensorOf(number) },
  results: { dest: tensorOf(number) },
  traits: ["pure"],
  format,
  verify: ({ source, dest }) => verifyCast(source.type, dest.type, widthOf(source.type) === widthOf(dest.type)),
  speculatable: ({ source, dest }) => statesNoMore(dest.type, source.type),
  fold: ({ source, dest }) => source.type === dest.type && source,
  evaluate({ source: { shape, elements } }, { source, dest }) {
    const [from, to] = [source, dest].map(({ type }) => TensorType.get([], type.element));
    const reread = (element: Scalar): Scalar =>
      element === poison ? poison : DenseElementsAttr.get(from, [element]).reshape(to).stored[0];
    return checkedAs(dest.type, new ShapedData(shape, Array.from(elements, reread)));
  },
});

/** `value` as a `type`, through a cast if it has another. */
export function castTo<T extends AnyTensorType>(b: Builder, value: Value<AnyTensorType>, type: T): Value<T> {
  return (value.type === type ? value : b.create(Cast, { source: value, dest: type })) as Value<T>;
}

/** The source of the cast that defines `value`, if that cast only forgets sizes. Its users may as well take the source. */
export function moreStaticSource(value: Value): Ranked | undefined {
  const source = producer(value, Cast)?.source;
  return source && isAtLeastAsStatic(source.type, value.type) ? (source as Ranked) : undefined;
}
