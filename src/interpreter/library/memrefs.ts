// The runner's functions that print and compare memrefs.
import {
  ComplexType,
  type Data,
  FloatType,
  i8,
  MemRefData,
  poison,
  range,
  type Scalar,
  sameItems,
  splitComplex,
  type Type,
} from "../../dialects/kit.ts";
import type { MemRefFunction } from "../../dialects/shared/runner.ts";
import { printedNumber } from "../../ir/printf-numbers.ts";
import { elementsOfData } from "../tensors.ts";

function spellElement(element: Scalar, type: Type): string {
  if (element === poison) return "poison";
  if (type instanceof ComplexType)
    return `(${splitComplex(type, BigInt(element)).map((part) => printedNumber(part, type.part))})`;
  // C++ prints a byte as a character.
  return type === i8 ? String.fromCharCode(Number(element) & 0xff) : printedNumber(element, type);
}

/** The address is always 0, so that runs can be compared. */
export function spellLayout(data: Data, { rank }: MemRefFunction): string {
  const { shape, strides } = data instanceof MemRefData ? data : elementsOfData(data);
  const offset = data instanceof MemRefData ? data.offset : 0;
  const head = `${rank === undefined ? "Unranked " : ""}Memref base@ = 0x0 rank = ${shape.length} offset = ${offset}`;
  return `${head} sizes = [${shape.join(", ")}] strides = [${strides.join(", ")}]`;
}

export function spellContents(data: Data, { element }: MemRefFunction): string {
  const { shape, elements } = elementsOfData(data);
  let next = 0;
  const spellFrom = (depth: number): string => {
    if (depth === shape.length) return spellElement(elements[next++], element);
    const separator = depth === shape.length - 1 ? `, ${" ".repeat(depth + 1)}` : `, \n${" ".repeat(depth + 1)}`;
    return `[${range(shape[depth])
      .map(() => spellFrom(depth + 1))
      .join(separator)}]`;
  };
  return shape.length === 0 ? `[${spellFrom(0)}]` : spellFrom(0);
}

const RELATIVE_TOLERANCE = 1e-6;

function agree(actual: Scalar, expected: Scalar, type: Type): boolean {
  if (!(type instanceof FloatType) || typeof actual !== "number" || typeof expected !== "number")
    return actual === expected && actual !== poison;
  return Number.isFinite(expected) && Math.abs(actual - expected) <= RELATIVE_TOLERANCE * Math.abs(expected);
}

/** How many elements differ, or -1 if the shapes do. */
export function countDifferences(args: readonly Data[], { element }: MemRefFunction): bigint {
  const [actual, expected] = args.map(elementsOfData);
  if (!sameItems(actual.shape, expected.shape)) return -1n;
  return BigInt(Array.from(actual.elements).filter((each, i) => !agree(each, expected.elements[i], element)).length);
}
