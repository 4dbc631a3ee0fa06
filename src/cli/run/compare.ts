import { spellElement, spellTensorType, type TensorData } from "../../runtime/elements.ts";
import { elementReader } from "../../tools/calls/tensor-text.ts";

/** Floats may be `absolute + relative * |expected|` apart. */
export interface Tolerance {
  readonly absolute: number;
  readonly relative: number;
}

/** How `actual` differs from `expected`, if it does. Without a tolerance, floats must be the same. */
export function differenceOf(
  expected: TensorData,
  actual: TensorData,
  tolerance: Tolerance | undefined,
): string | undefined {
  const [wanted, got] = [expected, actual].map((tensor) =>
    spellTensorType(tensor)
      .replace(/[su]i(?=\d)/, "i")
      .replace("index", "i64"),
  );
  if (wanted !== got) return `it is ${spellTensorType(actual)}, not ${spellTensorType(expected)}`;
  const [readExpected, readActual] = [expected, actual].map(elementReader);
  const width = Number(/i(\d+)$/.exec(wanted)?.[1]);
  const isClose = (wanted: number, given: number): boolean =>
    tolerance !== undefined &&
    Number.isFinite(wanted) &&
    Math.abs(wanted - given) <= tolerance.absolute + tolerance.relative * Math.abs(wanted);
  const agree = (a: number | bigint, b: number | bigint): boolean =>
    width ? BigInt.asUintN(width, BigInt(a) - BigInt(b)) === 0n : Object.is(a, b) || isClose(Number(a), Number(b));
  let [count, first] = [0, 0];
  for (let i = actual.data.length - 1; i >= 0; i--)
    if (!agree(readExpected(i), readActual(i))) [count, first] = [count + 1, i];
  if (count === 0) return undefined;
  const [was, should] = [readActual(first), readExpected(first)].map((value) => spellElement(value, actual.type));
  return `${count} of ${actual.data.length} elements differ; the first, at position ${first}, is ${was} and not ${should}`;
}
