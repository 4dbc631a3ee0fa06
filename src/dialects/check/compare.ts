import { poison, type Scalar, type ShapedData, sameItems } from "../kit.ts";

/** An element may be off by `atol` plus `rtol` times the size of the expected one. */
export interface Tolerance {
  readonly atol: number;
  readonly rtol: number;
}

function agree(actual: Scalar, expected: Scalar, tolerance: Tolerance | undefined): boolean {
  if (Object.is(actual, expected)) return actual !== poison;
  if (!tolerance || typeof actual !== "number" || typeof expected !== "number") return false;
  return (
    Number.isFinite(expected) && Math.abs(actual - expected) <= tolerance.atol + tolerance.rtol * Math.abs(expected)
  );
}

const spell = (scalar: Scalar): string => (scalar === poison ? "poison" : String(scalar));

/** The first difference between two tensors, in words. NaN equals NaN. */
export function firstDifference(actual: ShapedData, expected: ShapedData, tolerance?: Tolerance): string | undefined {
  if (!sameItems(actual.shape, expected.shape))
    return `the shape is [${actual.shape.join(", ")}], but [${expected.shape.join(", ")}] was expected`;
  for (let i = 0; i < actual.elements.length; i++)
    if (!agree(actual.elements[i], expected.elements[i], tolerance))
      return `element ${i} is ${spell(actual.elements[i])}, but ${spell(expected.elements[i])} was expected`;
  return undefined;
}
