import { compileAndLoad } from "../../api/compile.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { numberCount, spellTensorType, type TensorData } from "../../runtime/elements.ts";
import type { Model } from "../../runtime/model.ts";
import type { Parameter } from "../../runtime/module-format.ts";
import { fittingShapes, type ProgramOrder, programOrderOf, type Shape } from "../../tools/calls/fitting-shapes.ts";
import { type KernelRow, kernelRows } from "../../tools/calls/profile-table.ts";
import { formatTensor, parseTensor } from "../../tools/calls/tensor-text.ts";
import { resultsAfter } from "./interpret.ts";
import { describeError, parseProgram, type Submission } from "./program.ts";

const SHOWN_ELEMENTS = 256;
const MAX_SPELLED_ELEMENTS = 16;
/** A browser's clock is coarse, so a short call is timed over many. */
const PROFILE_MS = 200;

export interface Call {
  /** The first, if the module has none of this name. */
  readonly name: string | undefined;
  /** By position, written as for `tessera run --input`. One that is missing or empty is made up. */
  readonly inputs: readonly (string | undefined)[];
  /** What `@NAME.npy` can name. */
  readonly arrays: readonly File[];
  /** If set, what these passes make of the program is run too. */
  readonly pipeline?: string;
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
  /** The results of what the call's pipeline made. */
  readonly afterPipeline?: readonly string[];
  /** Why one of those is missing. */
  readonly failure?: string;
}

export interface Runnable {
  readonly program: Submission;
  readonly model: Model;
  readonly order: ProgramOrder;
}

export async function compileToRun(program: Submission): Promise<Runnable> {
  const module = await parseProgram(program);
  const order = programOrderOf(module);
  return { program, order, model: await compileAndLoad(module, { demoteI64: program.demoteI64 }) };
}

function madeUpInput({ type }: Parameter, shape: Shape): string {
  const count = numberCount({ type, shape });
  const length = count <= MAX_SPELLED_ELEMENTS ? count : numberCount({ type, shape: [] });
  const ramp = Array.from({ length }, (_, i) => (i + 1) / 4);
  return `${spellTensorType({ type, shape })}=${type.includes("f") ? ramp.join(" ") : 1}`;
}

/** The file that has an input's name, or else ends in its position. A lone file goes with a lone input. */
function arrayFor(position: number, parameters: readonly Parameter[], arrays: readonly File[]): string | undefined {
  const names = arrays.map(({ name }) => name).reverse();
  const found =
    names.find((name) => name === `${parameters[position].name}.npy`) ??
    names.find((name) => !name.startsWith("output") && Number(/(\d+)\.npy$/.exec(name)?.[1]) === position) ??
    (parameters.length === 1 ? names[0] : undefined);
  return found && `@${found}`;
}

type InputReader = (text: string, position: number) => TensorData;

async function inputReader(parameters: readonly Parameter[], arrays: readonly File[]): Promise<InputReader> {
  const contents = new Map<string, Uint8Array>();
  for (const file of arrays) contents.set(file.name, new Uint8Array(await file.arrayBuffer()));
  const readFile = (name: string): Uint8Array => {
    const bytes = contents.get(name);
    if (!bytes) throw new UsageError(`there is no file '${name}' here: drop it on the page`);
    return bytes;
  };
  return (text, position) => parseTensor(text, readFile, parameters[position].type);
}

async function measure(model: Model, name: string, inputs: readonly TensorData[]): Promise<Measured> {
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

export async function execute({ program, model, order }: Runnable, call: Call): Promise<Executed> {
  const functions = model.functions.map(({ name }) => name);
  const { name, inputs } = model.signature(functions.find((each) => each === call.name) ?? functions[0]);
  const fromFiles = inputs.map((_, i) => arrayFor(i, inputs, call.arrays));
  let madeUp = fromFiles.map((text) => text ?? "");
  let outcome: Pick<Executed, "measured" | "afterPipeline" | "failure"> = {};
  try {
    const read = await inputReader(inputs, call.arrays);
    const texts = fromFiles.map((text, i) => call.inputs[i]?.trim() || text);
    const given = texts.map((text, i) => (text === undefined ? undefined : read(text, i)));
    const inputsOf = (shapes: readonly Shape[]): TensorData[] =>
      given.map((tensor, i) => tensor ?? read(madeUpInput(inputs[i], shapes[i]), i));
    const attempt = async (shapes: readonly Shape[]): Promise<void> => {
      for (const tensor of await model.run(inputsOf(shapes), { function: name })) tensor.dispose();
    };
    const shapes = await fittingShapes(
      inputs,
      order,
      attempt,
      given.map((tensor) => tensor?.shape),
    );
    madeUp = fromFiles.map((text, i) => text ?? madeUpInput(inputs[i], shapes[i]));
    outcome = { measured: await measure(model, name, inputsOf(shapes)) };
    const after =
      call.pipeline === undefined ? undefined : await resultsAfter(program, call.pipeline, name, inputsOf(shapes));
    outcome = { ...outcome, afterPipeline: after?.map((tensor) => formatTensor(tensor, SHOWN_ELEMENTS)) };
  } catch (error) {
    outcome = { ...outcome, failure: describeError(error) };
  }
  const parameters = inputs.map((input, i) => ({ label: input.name ?? `Input ${i}`, madeUp: madeUp[i] }));
  return { functions, name, parameters, ...outcome };
}
