import assert from "node:assert/strict";
import { type CompileOptions, compile, compileToStage } from "../api/compile.ts";
import { parse } from "../api/ir.ts";
import type { Stage } from "../compiler/pipeline.ts";
import * as func from "../dialects/func/ops.ts";
import {
  type Data,
  DYNAMIC,
  elementOf,
  FloatType,
  normalizer,
  type Operation,
  poison,
  RankedType,
  required,
  type Scalar,
  ShapedData,
  symbolIn,
  type Type,
} from "../dialects/kit.ts";
import { interpret } from "../interpreter/interpreter.ts";
import { dataOfTensor, elementsOfData, tensorOfData } from "../interpreter/tensors.ts";
import { nativeTarget } from "../native.node.ts";
import { load } from "../runtime/load.ts";
import type { Model } from "../runtime/model.ts";
import { print } from "../syntax/print.ts";
import { webgpuTarget } from "../webgpu.ts";
import { COMPILED, leaveSample } from "./rule-check/samples.ts";

const { TESSERA_TEST_CPU: cpu, TESSERA_TEST_GPU: gpu } = process.env;
/**
 * What the tests run on: Wasm, unless `TESSERA_TEST_CPU` names a CPU to build machine code for, such as `host`, or
 * `TESSERA_TEST_GPU` is set.
 */
export const testTarget: CompileOptions["target"] = gpu ? webgpuTarget : cpu ? await nativeTarget({ cpu }) : undefined;

export async function modelOf(
  text: string,
  options: CompileOptions & { readonly threads?: number } = {},
): Promise<Model> {
  const bytes = await compile(text, { target: testTarget, ...options });
  if (Object.keys(options).length === 0) leaveSample([text, COMPILED]);
  return load(bytes, {
    threads: options.threads ?? 1,
    allowNative: true,
  });
}

/** Small, seeded values for `types`. Their dynamic sizes are taken from `sizes`, in order. */
function sampleInputs(types: readonly Type[], sizes: readonly number[]): Data[] {
  let [state, next] = [1, 0];
  return types.map((type) => {
    const element = elementOf(type);
    const draw = (): Scalar => {
      state = (state * 48271) % 0x7fffffff;
      return normalizer(element)(element instanceof FloatType ? (state % 2001) / 1000 - 1 : BigInt((state % 15) - 7));
    };
    return type instanceof RankedType
      ? ShapedData.generate(
          type.shape.map((size) => (size === DYNAMIC ? sizes[next++] : size)),
          draw,
        )
      : draw();
  });
}

/** Asserts that `actual` has the shape and elements of `expected`, where those are not poison. */
export function assertRefines(actual: Data, expected: Data, tolerance = 1e-4): void {
  const [got, wanted] = [elementsOfData(actual), elementsOfData(expected)];
  assert.deepEqual(got.shape, wanted.shape);
  for (let i = 0; i < wanted.elements.length; i++) {
    const [a, b] = [got.elements[i], wanted.elements[i]];
    const isClose =
      typeof a === "number" && typeof b === "number" && Math.abs(a - b) <= tolerance * Math.max(1, Math.abs(b));
    if (b !== poison && !isClose) assert.equal(a, b, `element ${i} is ${String(a)}, not ${String(b)}`);
  }
}

const mainIn = (text: string): Operation =>
  required(symbolIn(parse(text, { allowUnregistered: true }), "main"), "@main");

/** Asserts that the compiled `@main` gives the interpreter's results, on sample inputs with each list of dynamic sizes. */
export async function assertCompiles(
  text: string,
  sizeLists: readonly (readonly number[])[] = [[]],
  options: CompileOptions = {},
): Promise<void> {
  const main = mainIn(text);
  const { inputs, results } = func.Func.view(main).function_type;
  const model = await modelOf(text, options);
  for (const sizes of sizeLists) {
    const args = sampleInputs(inputs, sizes);
    const tensors = await model.run(
      args.map((arg, i) => tensorOfData(arg, inputs[i])),
      { function: "main" },
    );
    for (const [i, expected] of interpret(main, args).entries())
      assertRefines(dataOfTensor(await tensors[i].toData(), results[i]), expected);
    for (const tensor of tensors) tensor.dispose();
  }
}

/** Asserts that the compiled `@main` stops with `message`, on sample inputs with these dynamic sizes. */
export async function assertFails(text: string, sizes: readonly number[], message: RegExp): Promise<void> {
  const { inputs } = func.Func.view(mainIn(text)).function_type;
  const [model, args] = [await modelOf(text), sampleInputs(inputs, sizes)];
  await assert.rejects(
    model.run(
      args.map((arg, i) => tensorOfData(arg, inputs[i])),
      { function: "main" },
    ),
    message,
  );
}

/** The text of a `@main` that runs `body` and returns `returned`. */
export function mainOf(args: string, results: string, body: string, returned = "%r"): string {
  return `func.func @main(${args}) -> (${results}) {\n${body}\nreturn ${returned} : ${results}\n}`;
}

/** The MLIR of `text` after a stage of the compiler. */
export function textAfter(text: string, stage: Stage, options: CompileOptions = {}): string {
  const module = parse(text, { ...options, allowUnregistered: true });
  compileToStage(module, stage, options);
  return print(module);
}

const callsIn = (text: string): string[] => [...text.matchAll(/call @([a-z]+)_\d+/g)].map((match) => match[1]);

/** The kinds of kernel that `text` launches, in the order of the code. */
export function launchesOf(text: string): string[] {
  return callsIn(textAfter(text, "schedule").split("tessera.kernel")[0]);
}

/** The kinds of routine that the kernels of `text` call, in the order of the code. */
export function routinesOf(text: string): string[] {
  return callsIn(textAfter(text, "schedule")).slice(launchesOf(text).length);
}
