import { spellElement, spellTensorType, type TensorData } from "../../runtime/elements.ts";
import { elementReader } from "../../tools/calls/tensor-text.ts";

/** How `actual` differs from `expected`, if it does. Floats may be `tolerance` apart. */
export function differenceOf(expected: TensorData, actual: TensorData, tolerance: number): string | undefined {
  const [wanted, got] = [expected, actual].map((tensor) =>
    spellTensorType(tensor)
      .replace(/[su]i(?=\d)/, "i")
      .replace("index", "i64"),
  );
  if (wanted !== got) return `it is ${spellTensorType(actual)}, not ${spellTensorType(expected)}`;
  const [readExpected, readActual] = [expected, actual].map(elementReader);
  const width = Number(/i(\d+)$/.exec(wanted)?.[1]);
  const agree = (a: number | bigint, b: number | bigint): boolean =>
    width
      ? BigInt.asUintN(width, BigInt(a) - BigInt(b)) === 0n
      : Object.is(a, b) || Math.abs(Number(a) - Number(b)) <= tolerance;
  let [count, first] = [0, 0];
  for (let i = actual.data.length - 1; i >= 0; i--)
    if (!agree(readExpected(i), readActual(i))) [count, first] = [count + 1, i];
  if (count === 0) return undefined;
  const [was, should] = [readActual(first), readExpected(first)].map((value) => spellElement(value, actual.type));
  return `${count} of ${actual.data.length} elements differ; the first, at position ${first}, is ${was} and not ${should}`;
}
