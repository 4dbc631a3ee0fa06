import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { tensorOfData } from "../../interpreter/tensors.ts";
import { type Data, normalizer, type Scalar, ShapedData } from "../../ir/data.ts";
import { range } from "../../ir/lists.ts";
import { elementOf, FloatType, type FunctionType, RankedType, TensorType, type Type } from "../../ir/types.ts";
import { bytesOf, spellElement, type TensorData } from "../../runtime/elements.ts";
import { decodeNpy } from "../../runtime/npy.ts";
import { elementReader } from "../../tools/calls/tensor-text.ts";
import { HARNESS, harnessObstacle, readHarnessOutput, withHarness } from "../../tools/external/llvm-harness.ts";
import type { Call, Executable, Mishap, Toolchain } from "../../tools/external/toolchain.ts";
import { inputFlag } from "../../tools/fuzz/subject.ts";
import { observed, type Snapshot } from "../../tools/values/observe.ts";
import { readBytes, writeOutput } from "../files.ts";
import { textFlag } from "../flags.ts";
import { type Launcher, PLACEHOLDER, takesPath, type Words } from "./launcher.ts";
import { besideProgram, isIreeCompile, spellCommand, withoutOutput, wordsOf } from "./words.ts";

export const runWithFlag = textFlag(
  "COMMAND",
  "Run what the tool makes with iree-run-module or mlir-runner, and compare the results",
);

/** For a compiler or a runner, unless the user gives a limit. */
export const TOOLCHAIN_LIMIT_SECONDS = 60;

/** For a command that names no target. */
const IREE_CPU = [
  "--iree-hal-target-device=local",
  "--iree-hal-local-target-device-backends=llvm-cpu",
  "--iree-llvmcpu-target-cpu=generic",
];
const IREE_ELEMENT = /^(index|i1|[su]?i(8|16|32|64)|f16|f32|f64)$/;
const IREE_SCALAR = /^(index|i1|i8|i16|i32|i64|f32|f64)$/;

const badResults = (message: string): Mishap => ({
  step: "runner",
  outcome: { ending: 0, message, matched: undefined },
});

/** `words`, which run `iree-compile`, with a target and an input. */
export function withIreeDefaults(words: Words): Words {
  const hasTarget = words.some((word) => /^--?iree-hal-target-(device|backends)/.test(word));
  return [...words, ...(hasTarget ? [] : IREE_CPU), ...(takesPath(words) || words.includes("-") ? [] : [PLACEHOLDER])];
}

const ireeTypeOf = ({ shape, type }: TensorData): string => [...shape, type.replace("index", "i64")].join("x");

/** As `iree-run-module` takes it: a bare number for a scalar, and bytes in hexadecimal for a tensor of `i1`. */
function ireeInputText(value: Data, type: Type): string {
  const tensor = tensorOfData(value, type);
  const read = elementReader(tensor);
  const words = range(tensor.data.length).map((i) => spellElement(read(i), tensor.type));
  if (!(type instanceof RankedType)) return words[0];
  return `${ireeTypeOf(tensor)}=${words.map((word) => (tensor.type === "i1" ? `0${word}` : word)).join(" ")}`;
}

/** A tensor goes into the file at `path`, since it may be too long for a command line. */
function ireeInput(value: Data, type: Type, path: string): string {
  if (!(type instanceof RankedType)) return ireeInputText(value, type);
  const tensor = tensorOfData(value, type);
  writeOutput(path, [bytesOf(tensor.data)]);
  return `${ireeTypeOf(tensor)}=@${path}`;
}

/** The result may have a wider or narrower type than the source says: the VM has no `i8`, and flags demote. */
function ireeResult(tensor: TensorData, type: Type): Snapshot {
  const read = elementReader(tensor);
  const normalize = normalizer(elementOf(type));
  const isFloat = elementOf(type) instanceof FloatType;
  const elementAt = (position: number): Scalar => normalize(isFloat ? Number(read(position)) : BigInt(read(position)));
  return type instanceof RankedType ? ShapedData.generate(tensor.shape, (_, at) => elementAt(at)) : elementAt(0);
}

/** A compiler's command and a runner's, and how long each may take. */
export interface Commands {
  readonly launcher: Launcher;
  readonly compiler: Words;
  readonly runner: Words;
  readonly limitSeconds: number;
}

class IreeToolchain implements Toolchain {
  readonly printOptions = { forIree: true };

  constructor(private readonly commands: Commands) {}

  obstacleTo({ inputs, results }: FunctionType): string | undefined {
    const isPassed = (type: Type): boolean =>
      type instanceof TensorType ? IREE_ELEMENT.test(String(type.element)) : IREE_SCALAR.test(String(type));
    const odd = [...inputs, ...results].find((type) => !isPassed(type));
    return (
      odd && `iree-run-module cannot be given or write a value of ${odd instanceof TensorType ? odd.element : odd}`
    );
  }

  commandFor({ function: name, signature, args }: Call): string {
    const { compiler, runner } = this.commands;
    const inputs = args.map((value, i) => `--input=${ireeInputText(value, signature.inputs[i])}`);
    return `${spellCommand(compiler)} | ${spellCommand([...runner, "--module=-", `--function=${name}`, ...inputs])}`;
  }

  compile(text: string, flags: Words = []): Promise<Executable | Mishap> {
    const { launcher, compiler, limitSeconds } = this.commands;
    return launcher.inFolder(async (folder) => {
      const path = join(folder, "module.vmfb");
      const outcome = await launcher.run([...compiler, ...flags, "-o", path], text, { limitSeconds });
      if (outcome.ending !== 0 || !existsSync(path)) return { step: "compiler", outcome };
      const module = readBytes(path);
      return { run: this.run.bind(this, module) };
    });
  }

  private run(module: Uint8Array, call: Call): Promise<readonly Snapshot[] | Mishap> {
    const { launcher, runner, limitSeconds } = this.commands;
    const { inputs, results } = call.signature;
    return launcher.inFolder(async (folder) => {
      const outputs = results.map((_, i) => join(folder, `result-${i}.npy`));
      const words = [
        ...runner,
        `--module=${PLACEHOLDER}`,
        `--function=${call.function}`,
        ...inputs.map((type, i) => `--input=${ireeInput(call.args[i], type, join(folder, `input-${i}.bin`))}`),
        ...outputs.map((path) => `--output=@${path}`),
      ];
      const outcome = await launcher.run(words, module, { limitSeconds, extension: ".vmfb" });
      if (outcome.ending !== 0) return { step: "runner", outcome };
      if (!outputs.every((path) => existsSync(path))) return badResults("it wrote no results");
      return outputs.map((path, i) => ireeResult(decodeNpy(readBytes(path)), results[i]));
    });
  }
}

/** A pipeline that prints the llvm dialect, and `mlir-runner`. */
class RunnerToolchain implements Toolchain {
  readonly printOptions = {};
  readonly obstacleTo = harnessObstacle;

  constructor(private readonly commands: Commands) {}

  commandFor({ signature, args }: Call): string {
    const { compiler, runner } = this.commands;
    const inputs = args.map((value, i) => inputFlag(observed("", signature.inputs[i], value))).join("");
    return `tessera reduce {} ${spellCommand([`--run-with=${spellCommand(runner)}`])}${inputs} -- ${spellCommand(compiler)}`;
  }

  async compile(text: string, flags: Words = []): Promise<Executable | Mishap> {
    const { launcher, compiler, limitSeconds } = this.commands;
    const { output, ...outcome } = await launcher.capture([...compiler, ...flags], text, { limitSeconds });
    if (outcome.ending !== 0) return { step: "compiler", outcome };
    return { run: this.run.bind(this, output) };
  }

  private run(lowered: string, call: Call): Promise<readonly Snapshot[] | Mishap> {
    const { launcher, runner, limitSeconds } = this.commands;
    return launcher.inFolder(async (folder) => {
      const path = join(folder, "results.bin");
      const words = [...runner, "-e", HARNESS, "--entry-point-result=void"];
      const outcome = await launcher.run(words, withHarness(lowered, call, path), { limitSeconds });
      if (outcome.ending !== 0) return { step: "runner", outcome };
      if (!existsSync(path)) return badResults("it wrote no results");
      try {
        return readHarnessOutput(readBytes(path), call);
      } catch (error) {
        if (error instanceof RangeError) return badResults("a result has impossible sizes or strides");
        throw error;
      }
    });
  }
}

/** The runner that `--run-with` names, or the one that goes with `iree-compile`. */
export function runnerFor(compiler: Words, runWith: string | undefined): Words | undefined {
  if (runWith !== undefined) return wordsOf(runWith, "--run-with", "mlir-runner");
  return isIreeCompile(compiler) ? [besideProgram(compiler[0], "iree-run-module")] : undefined;
}

export function toolchainOf(commands: Commands): Toolchain {
  const compiler = withoutOutput(commands.compiler);
  const isIree = isIreeCompile(compiler) || basename(commands.runner[0]).startsWith("iree-run-module");
  return isIree
    ? new IreeToolchain({ ...commands, compiler: withIreeDefaults(compiler) })
    : new RunnerToolchain({ ...commands, compiler });
}
