import { type ComplexType, DenseElementsAttr, elementBytes } from "../kit.ts";

/** The real and the imaginary parts of a complex constant. */
export function partsOfElements(elements: DenseElementsAttr): DenseElementsAttr[] {
  const { type, bytes } = elements;
  const { part } = type.element as ComplexType;
  const size = elementBytes(part);
  return [0, size].map((offset) =>
    DenseElementsAttr.fromBytes(
      type.withElement(part),
      new Uint8Array(bytes.length / 2).map((_, i) => bytes[2 * i - (i % size) + offset]),
    ),
  );
}
