import { pipelineFor } from "../../api/ir.ts";
import type { Context, Dialect } from "../../ir/context.ts";
import type { Operation } from "../../ir/operation.ts";
import { loadOnDemandPasses } from "../../passes/on-demand.ts";
import { PassManager } from "../../rewrite/pass-manager.ts";
import { parsePipelineText, passNames } from "../../rewrite/pipeline.ts";
import type { FlagValues } from "../flags.ts";
import { Registry } from "../opt/registry.ts";
import type { compilerFlags } from "./compiler-flags.ts";

export interface Plugins {
  readonly dialects: readonly Dialect[];
  /** Runs the pipeline that was asked for, or else the passes of the plugins, in order. */
  preprocess(context: Context, module: Operation): void;
}

export async function loadPlugins(flags: FlagValues<typeof compilerFlags>): Promise<Plugins> {
  const registry = await Registry.withPlugins(flags["load-dialect-plugin"], flags["load-pass-plugin"]);
  const pipeline = flags["iree-preprocessing-pass-pipeline"] ?? registry.pluginPasses.map(({ name }) => name).join(",");
  const passes = [...registry.pluginPasses, ...(await loadOnDemandPasses(passNames(parsePipelineText(pipeline))))];
  return {
    dialects: await registry.dialects(passes.flatMap(({ requires }) => requires ?? [])),
    preprocess(context, module): void {
      if (pipeline) new PassManager(context).run(pipelineFor(module, pipeline, passes), module);
    },
  };
}
