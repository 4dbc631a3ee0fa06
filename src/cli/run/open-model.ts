import { closeSync, openSync, readSync, statSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { isOnnx } from "../../frontends/onnx/format/detect.ts";
import { needsSpecializing, type Specialization } from "../../frontends/onnx/specialize.ts";
import { allDefined } from "../../ir/lists.ts";
import { UsageError } from "../../rewrite/pass.ts";
import type { TensorData } from "../../runtime/elements.ts";
import { type LoadOptions, load, loadImage } from "../../runtime/load.ts";
import { Model } from "../../runtime/model.ts";
import { isModule, type Parameter } from "../../runtime/module-format.ts";
import { IGNORED, parseTensors } from "../../tools/calls/tensor-text.ts";
import { accessing, kindOfArray, protectInput, readBytes } from "../files.ts";
import { type CommandLine, choiceFlag, countFlag, listFlag, textFlag } from "../flags.ts";
import { showProgress, withProgress } from "../progress.ts";
import { asksForTracing, withTracing } from "../trace/flags.ts";
import type { Compilation } from "./compile-source.ts";
import { compilerFlags } from "./compiler-flags.ts";
import { refuseOnnxFlags, specializationOf } from "./onnx-flags.ts";

/** The flags of every command that runs a module. */
export const modelFlags = {
  module: textFlag("FILE", "A compiled module, or a source file to compile first; - is standard input"),
  threads: countFlag("Threads to run on; by default one for each core, up to 8", 1),
  device: choiceFlag(["local-task", "local-sync"], "IREE's names for many threads and for one"),
  task_topology_group_count: countFlag("IREE's name for --threads"),
  ...compilerFlags,
};

export const callFlags = {
  function: textFlag("NAME", "The function to run, if the module has more than one"),
  input: listFlag(
    "VALUE",
    "An input: 2x2xf32=1,2,3,4 or 2x2xf32=@raw.bin or @array.npy; +array.npy is its next, and *array.npy the rest",
  ),
};

const MAGIC_BYTES = 4;

interface ModelFile {
  readonly path: string;
  readonly bytes: Uint8Array;
  readonly isWhole: boolean;
}

/** The start of a regular file. Anything else can be read only once, so it is read whole. */
function peek({ flags, positionals }: CommandLine<typeof modelFlags>): ModelFile {
  const paths = [flags.module ?? [], positionals].flat();
  if (paths.length !== 1) throw new UsageError("name one module or source file, as FILE or as --module=FILE");
  const [path] = paths;
  if (path === "-" || !accessing("read", path, () => statSync(path)).isFile())
    return { path, bytes: readBytes(path), isWhole: true };
  protectInput(path);
  const [bytes, descriptor] = [new Uint8Array(MAGIC_BYTES), accessing("read", path, () => openSync(path, "r"))];
  readSync(descriptor, bytes);
  closeSync(descriptor);
  return { path, bytes, isWhole: false };
}

/** Gives what is to run a source file in place of compiled code, if anything is. */
type Substitute<Other> = (compilation: Compilation) => Promise<Other | undefined>;

async function loaderOf<Other>(
  { path, bytes, isWhole }: ModelFile,
  flags: CommandLine<typeof modelFlags>["flags"],
  specialization?: Specialization,
  substitute?: Substitute<Other>,
): Promise<(options: LoadOptions) => Promise<Model | Other>> {
  if (isModule(bytes) || path.endsWith(".vmfb")) {
    refuseOnnxFlags(flags);
    if (flags.parameters.length > 0)
      throw new UsageError("a compiled module holds its weights already: give '--parameters' to 'compile'");
    if (asksForTracing(flags))
      throw new UsageError("'--trace' and '--rewrite-limit' are for compiling: give the source file, not its module");
    return (options) => load(isWhole ? bytes : path, options);
  }
  const [{ followedBy, openSource }, { compileModule }] = await Promise.all([
    import("./compile-source.ts"),
    import("../../compiler/compile.ts"),
  ]);
  const { context, module, options } = await openSource(path, flags, isWhole ? bytes : undefined, specialization);
  const other = await substitute?.({ context, module, options });
  if (other) return async () => other;
  const image = await withTracing(flags, (followers) =>
    compileModule(context, module, followedBy(options, followers), "here"),
  );
  return (loadOptions) => loadImage(image, loadOptions);
}

/** Compiles if need be. Each model that the result loads has its own globals. */
export async function modelLoader<Other = never>(
  line: CommandLine<typeof modelFlags>,
  file: ModelFile = peek(line),
  specialization?: Specialization,
  substitute?: Substitute<Other>,
): Promise<() => Promise<Model | Other>> {
  const { flags } = line;
  // From Node 22 on, relaxed SIMD needs no flag.
  if (Number.parseInt(process.versions.node, 10) < 22) setFlagsFromString("--experimental-wasm-relaxed-simd");
  const threads = flags.threads ?? (flags.device === "local-sync" ? 1 : flags.task_topology_group_count || undefined);
  const onProgress = (loaded: number, total: number): void =>
    showProgress(`Loading: ${Math.floor((100 * loaded) / total)}%`);
  const loader = await withProgress(() => loaderOf(file, flags, specialization, substitute));
  return () => withProgress(() => loader({ threads, onProgress, allowNative: true }));
}

/**
 * A command that opens a model and calls it. If an ONNX model turns out to need more knowledge of its inputs, the
 * command starts again with a module that has it.
 */
export function withModel<Line extends CommandLine<typeof modelFlags & typeof callFlags>>(
  command: (
    line: Line,
    openModel: <Other = never>(substitute?: Substitute<Other>) => Promise<Model | Other>,
  ) => Promise<number>,
): (line: Line) => Promise<number> {
  return async (line) => {
    let file: ModelFile | undefined;
    let model: Model | undefined;
    let untried: Specialization[] | undefined;
    let specialization: Specialization | undefined;
    const open = async <Other>(substitute?: Substitute<Other>): Promise<Model | Other> => {
      file ??= peek(line);
      model?.dispose();
      const opened = await (await modelLoader(line, file, specialization, substitute))();
      model = opened instanceof Model ? opened : undefined;
      return opened;
    };
    for (;;)
      try {
        return await command(line, open);
      } catch (error) {
        if (!needsSpecializing(error) || !file || isModule(file.bytes) || !isOnnx(file.path, file.bytes)) throw error;
        const { specializationsFor } = await import("./read-onnx.ts");
        const bytes = file.isWhole ? file.bytes : readBytes(file.path);
        untried ??= specializationsFor(bytes, line.flags.input, specializationOf(line.flags));
        specialization = untried.shift();
        if (!specialization) throw error;
      }
  };
}

/** The values that `texts` spell, for the outputs of a function. Some may be left out. */
export function readExpected(
  texts: readonly string[],
  parameters: readonly Pick<Parameter, "type">[],
): (TensorData | undefined)[] {
  return parseTensors(
    texts,
    (path) => readBytes(path, kindOfArray(path)),
    parameters.map(({ type }) => type),
  );
}

export function readInputs(texts: readonly string[], inputs: readonly Pick<Parameter, "type">[]): TensorData[] {
  const values = allDefined(readExpected(texts, inputs));
  if (!values) throw new UsageError(`an input cannot be ${IGNORED}`);
  return values;
}
