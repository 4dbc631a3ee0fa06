import type { CompilerOptions } from "../../compiler/compile.ts";
import { registerOnDemand } from "../../compiler/on-demand/loaders.ts";
import type { ParameterFile } from "../../compiler/weights/parameter-files.ts";
import { allDialects } from "../../dialects/all.ts";
import { isOnnx } from "../../frontends/onnx/format/detect.ts";
import type { Specialization } from "../../frontends/onnx/specialize.ts";
import { Context } from "../../ir/context.ts";
import type { Operation } from "../../ir/operation.ts";
import { UsageError } from "../../rewrite/pass.ts";
import type { Instrumentation } from "../../rewrite/pass-manager.ts";
import { isModule } from "../../runtime/module-format.ts";
import { readModule } from "../../syntax/read.ts";
import { readBytes, readSource } from "../files.ts";
import type { FlagValues } from "../flags.ts";
import { showProgress } from "../progress.ts";
import { tuneEngineFor } from "../tune-engine.ts";
import type { compilerFlags } from "./compiler-flags.ts";
import { refuseOnnxFlags, specializationOf } from "./onnx-flags.ts";
import type { Plugins } from "./plugins.ts";
import { targetOf } from "./target-flags.ts";

export interface Compilation {
  readonly context: Context;
  readonly module: Operation;
  readonly options: CompilerOptions;
}

function readParameters(spec: string): ParameterFile {
  const [, scope, name] = /^([^=/]*)=(.+)$/s.exec(spec) ?? [spec, undefined, spec];
  return { scope, name, bytes: readBytes(name) };
}

async function pluginsOf(flags: FlagValues<typeof compilerFlags>): Promise<Plugins> {
  const paths = [...flags["load-dialect-plugin"], ...flags["load-pass-plugin"]];
  if (paths.length === 0 && !flags["iree-preprocessing-pass-pipeline"])
    return { dialects: [], preprocess: () => undefined };
  return (await import("./plugins.ts")).loadPlugins(flags);
}

/** Reads a source file, unless its `bytes` are given, and turns the flags into the compiler's options. */
export async function openSource(
  path: string,
  flags: FlagValues<typeof compilerFlags>,
  bytes?: Uint8Array,
  specialization: Specialization = specializationOf(flags),
): Promise<Compilation> {
  const target = await targetOf(flags);
  const context = new Context(allDialects, true);
  const source = readSource(path, bytes);
  if (isModule(source.bytes)) throw new UsageError(`'${source.name}' is compiled already: give it to 'tessera run'`);
  await tuneEngineFor("compile", source);
  showProgress(`Reading ${source.name}`, source.bytes.length > 1 << 24);
  const options: CompilerOptions = {
    target,
    demoteI64: flags["iree-input-demote-i64-to-i32"],
    demoteF64: flags["iree-input-demote-f64-to-f32"],
    parameters: [...flags["iree-parameter-import"], ...flags["iree-opt-import-parameters"], ...flags.parameters].map(
      readParameters,
    ),
    standInWeights: flags["stand-in-weights"],
    instrumentations: [{ beforePass: ({ name, summary }) => showProgress(`Compiling: ${name}. ${summary}`) }],
  };
  const plugins = await pluginsOf(flags);
  for (const dialect of plugins.dialects) context.register(dialect);
  const isModel = isOnnx(path, source.bytes);
  if (!isModel) refuseOnnxFlags(flags);
  if (!isModel) await registerOnDemand(context, source);
  const module = isModel
    ? await (await import("./read-onnx.ts")).readOnnx(
        path,
        specialization,
        target?.device ? "gpu" : "compile",
        source.bytes,
      )
    : readModule(context, source);
  plugins.preprocess(context, module);
  return { context, module, options };
}

export function followedBy(options: CompilerOptions, followers: readonly Instrumentation[]): CompilerOptions {
  return { ...options, instrumentations: [...(options.instrumentations ?? []), ...followers] };
}
