import { UsageError } from "../../rewrite/pass.ts";
import { numberCount, spellTensorType } from "../../runtime/elements.ts";
import type { Model } from "../../runtime/model.ts";
import type { Parameter } from "../../runtime/module-format.ts";
import { type KernelRow, kernelRows } from "../../tools/calls/profile-table.ts";
import { formatTensor, parseTensor } from "../../tools/calls/tensor-text.ts";
import { describeError } from "./program.ts";

const SHOWN_ELEMENTS = 256;
const MAX_SPELLED_ELEMENTS = 16;
const DYNAMIC_SIZE = 4;
/** A browser's clock is coarse, so a short call is timed over many. */
const PROFILE_MS = 200;

export interface Call {
  /** The first, if the module has none of this name. */
  readonly name: string | undefined;
  /** By position, written as for `tessera run --input`. One that is missing or empty is made up. */
  readonly inputs: readonly (string | undefined)[];
}

export interface Measured {
  readonly results: readonly string[];
  readonly milliseconds: number;
  readonly kernels: readonly KernelRow[];
}

export interface Executed {
  readonly functions: readonly string[];
  readonly name: string;
  readonly parameters: readonly { readonly label: string; readonly madeUp: string }[];
  readonly measured?: Measured;
  /** Why nothing was measured. */
  readonly failure?: string;
}

function madeUpInput(parameter: Parameter): string {
  const [type, shape] = [parameter.type, parameter.shape.map((size) => size ?? DYNAMIC_SIZE)];
  const count = numberCount({ type, shape });
  const length = count <= MAX_SPELLED_ELEMENTS ? count : numberCount({ type, shape: [] });
  const ramp = Array.from({ length }, (_, i) => (i + 1) / 4);
  return `${spellTensorType({ type, shape })}=${type.includes("f") ? ramp.join(" ") : 1}`;
}

function refuseFile(): never {
  throw new UsageError("a page cannot read an input from a file: write out its elements");
}

async function measure(model: Model, name: string, texts: readonly string[]): Promise<Measured> {
  const { inputs: parameters } = model.signature(name);
  const inputs = texts.map((text, i) => parseTensor(text, refuseFile, parameters[i].type));
  const call = (): ReturnType<Model["run"]> => model.run(inputs, { function: name });
  const tensors = await call();
  const results = await Promise.all(tensors.map(async (tensor) => formatTensor(await tensor.toData(), SHOWN_ELEMENTS)));
  for (const tensor of tensors) tensor.dispose();
  let runs = 0;
  const start = performance.now();
  const profile = await model.profile(async () => {
    for (; runs === 0 || performance.now() - start < PROFILE_MS; runs++)
      for (const tensor of await call()) tensor.dispose();
  });
  return { results, milliseconds: (performance.now() - start) / runs, kernels: kernelRows(profile, runs) };
}

export async function execute(model: Model, call: Call): Promise<Executed> {
  const functions = model.functions.map(({ name }) => name);
  const { name, inputs } = model.signature(functions.find((each) => each === call.name) ?? functions[0]);
  const parameters = inputs.map((input, i) => ({ label: input.name ?? `Input ${i}`, madeUp: madeUpInput(input) }));
  const texts = parameters.map(({ madeUp }, i) => call.inputs[i]?.trim() || madeUp);
  const outcome = await measure(model, name, texts).then(
    (measured) => ({ measured }),
    (error: unknown) => ({ failure: describeError(error) }),
  );
  return { functions, name, parameters, ...outcome };
}
