import { closeSync, openSync, readSync, statSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { UsageError } from "../../rewrite/pass.ts";
import type { TensorData } from "../../runtime/elements.ts";
import { type LoadOptions, load, loadImage } from "../../runtime/load.ts";
import type { Model } from "../../runtime/model.ts";
import { isModule, type Signature } from "../../runtime/module-format.ts";
import { parseTensor } from "../../tools/calls/tensor-text.ts";
import { accessing, kindOfArray, protectInput, readBytes } from "../files.ts";
import { type CommandLine, choiceFlag, countFlag, listFlag, textFlag } from "../flags.ts";
import { showProgress, withProgress } from "../progress.ts";
import { compilerFlags } from "./compiler-flags.ts";

/** The flags of every command that runs a module. */
export const modelFlags = {
  module: textFlag("FILE", "A compiled module, or a source file to compile first; - is standard input"),
  threads: countFlag("Threads to run on; by default one for each core, up to 8", 1),
  device: choiceFlag(["local-task", "local-sync"], "IREE's names for many threads and for one"),
  ...compilerFlags,
};

export const callFlags = {
  function: textFlag("NAME", "The function to run, if the module has more than one"),
  input: listFlag("VALUE", "An input: 2x2xf32=1,2,3,4 or 2x2xf32=@raw.bin or @array.npy"),
};

const MAGIC_BYTES = 4;

/** The start of a regular file. Anything else can be read only once, so it is read whole. */
function peek(path: string): { bytes: Uint8Array; isWhole: boolean } {
  if (path === "-" || !accessing("read", path, () => statSync(path)).isFile())
    return { bytes: readBytes(path), isWhole: true };
  protectInput(path);
  const [bytes, descriptor] = [new Uint8Array(MAGIC_BYTES), accessing("read", path, () => openSync(path, "r"))];
  readSync(descriptor, bytes);
  closeSync(descriptor);
  return { bytes, isWhole: false };
}

type Loader = (options: LoadOptions) => Promise<Model>;

async function loaderOf(path: string, flags: CommandLine<typeof modelFlags>["flags"]): Promise<Loader> {
  const { bytes, isWhole } = peek(path);
  if (isModule(bytes) || path.endsWith(".vmfb")) {
    if (flags.parameters.length > 0)
      throw new UsageError("a compiled module holds its weights already: give '--parameters' to 'compile'");
    return (options) => load(isWhole ? bytes : path, options);
  }
  const [{ openSource }, { compileModule }] = await Promise.all([
    import("./compile-source.ts"),
    import("../../compiler/compile.ts"),
  ]);
  const { context, module, options } = await openSource(path, flags, isWhole ? bytes : undefined);
  const image = await compileModule(context, module, options, "here");
  return (loadOptions) => loadImage(image, loadOptions);
}

/** Compiles if need be. Each model that the result loads has its own globals. */
export async function modelLoader({
  flags,
  positionals,
}: CommandLine<typeof modelFlags>): Promise<() => Promise<Model>> {
  const paths = [flags.module ?? [], positionals].flat();
  if (paths.length !== 1) throw new UsageError("name one module or source file, as FILE or as --module=FILE");
  // From Node 22 on, relaxed SIMD needs no flag.
  if (Number.parseInt(process.versions.node, 10) < 22) setFlagsFromString("--experimental-wasm-relaxed-simd");
  const threads = flags.threads ?? (flags.device === "local-sync" ? 1 : undefined);
  const onProgress = (loaded: number, total: number): void =>
    showProgress(`Loading: ${Math.floor((100 * loaded) / total)}%`);
  const loader = await withProgress(() => loaderOf(paths[0], flags));
  return () => withProgress(() => loader({ threads, onProgress, allowNative: true }));
}

export async function openModel(line: CommandLine<typeof modelFlags>): Promise<Model> {
  return (await modelLoader(line))();
}

export function readInputs(texts: readonly string[], { inputs }: Signature): TensorData[] {
  return texts.map((text, i) => parseTensor(text, (path) => readBytes(path, kindOfArray(path)), inputs.at(i)?.type));
}
