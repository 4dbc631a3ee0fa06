import assert from "node:assert/strict";
import { dialectsFor } from "../api/dialects.ts";
import { parse } from "../api/ir.ts";
import * as func from "../dialects/func/ops.ts";
import { required, symbolIn } from "../dialects/kit.ts";
import { interpret } from "../interpreter/interpreter.ts";
import { dataOfTensor, tensorOfData } from "../interpreter/tensors.ts";
import { spellTensorType, type TensorData } from "../runtime/elements.ts";
import { print } from "../syntax/print.ts";
import { elementReader, formatTensor, parseTensor } from "../tools/calls/tensor-text.ts";
import { modelOf } from "./compiled.ts";

export const tensorFrom = (text: string): TensorData => parseTensor(text, () => new Uint8Array());

/** Asserts that `actual` is the tensor that `expected` spells. Floats may be off by `tolerance`, relative to their size. */
export function assertTensor(actual: TensorData, expected: string, tolerance = 1e-5): void {
  const wanted = tensorFrom(expected);
  const [got, want] = [actual, wanted].map(elementReader);
  const agree = (a: number | bigint, b: number | bigint): boolean =>
    a === b ||
    Object.is(a, b) ||
    (wanted.type.includes("f") && Math.abs(Number(a) / Number(b) - 1) <= tolerance) ||
    (b === 0 && wanted.type.includes("f") && Math.abs(Number(a)) <= tolerance);
  const isRight =
    spellTensorType(actual) === spellTensorType(wanted) && [...wanted.data.keys()].every((i) => agree(got(i), want(i)));
  assert.ok(isRight, `it is ${formatTensor(actual, 100)}, not ${expected}`);
}

/**
 * Asserts that `@main` gives `expected` for `inputs`, all written as `tessera run` takes them, both compiled and in the
 * interpreter. The interpreter gets the text after printing it, in the custom and then the generic form.
 */
export async function assertGives(
  text: string,
  inputs: readonly string[],
  expected: readonly string[],
  tolerance?: number,
): Promise<void> {
  const dialects = await dialectsFor(text);
  const custom = print(parse(text, { dialects }));
  const module = parse(print(parse(custom, { dialects }), { generic: true }), { dialects });
  assert.equal(print(module), custom);
  const main = required(symbolIn(module, "main"), "@main");
  const type = func.Func.view(main).function_type;
  const tensors = inputs.map(tensorFrom);
  const interpreted = interpret(
    main,
    tensors.map((tensor, i) => dataOfTensor(tensor, type.inputs[i])),
  ).map((data, i) => tensorOfData(data, type.results[i]));
  const compiled = await (await modelOf(text)).run(tensors, { function: "main" });
  assert.equal(compiled.length, expected.length);
  for (const [i, wanted] of expected.entries())
    for (const actual of [interpreted[i], await compiled[i].toData()]) assertTensor(actual, wanted, tolerance);
}
