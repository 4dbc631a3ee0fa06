import type { Operation } from "../ir/operation.ts";
import { Source } from "../ir/source.ts";
import { allPasses } from "../passes/all.ts";
import { refuseMissingPass } from "../passes/missing.ts";
import type { Pass } from "../rewrite/pass.ts";
import { PassManager, type PassManagerOptions } from "../rewrite/pass-manager.ts";
import { type Pipeline, parsePipelineText, passNames, resolvePipeline } from "../rewrite/pipeline.ts";
import { readModule } from "../syntax/read.ts";
import { type ContextOptions, createContext } from "./context.ts";

// They have a file of their own, so that the compiler's worker does without the passes.
export { type ContextOptions, createContext };

/** Parses and verifies a module, from text or bytecode. Throws a `DiagnosticError`. `fileName` is for diagnostics. */
export function parse(
  input: string | Uint8Array,
  options: ContextOptions & { readonly fileName?: string } = {},
): Operation {
  return readModule(createContext(options), new Source(options.fileName ?? "<input>", input));
}

export interface RunPassesOptions extends ContextOptions, PassManagerOptions {
  /** Passes besides the built-in ones. */
  readonly passes?: readonly Pass[];
}

/** @internal */
export function pipelineFor(module: Operation, text: string, passes: readonly Pass[] = []): Pipeline {
  const steps = parsePipelineText(text);
  const inner = steps.length === 1 && steps[0].name === module.name ? steps[0].steps : undefined;
  const offered = [...allPasses, ...passes];
  for (const name of passNames(steps)) if (!offered.some((pass) => pass.name === name)) refuseMissingPass(name);
  return resolvePipeline(module.name, inner ?? steps, offered);
}

/** Runs a pipeline such as `canonicalize, func.func(cse)` on `module`, in place. Throws a `DiagnosticError` if a pass fails. */
export function runPasses(module: Operation, pipeline: string, options: RunPassesOptions = {}): void {
  new PassManager(createContext(options), options).run(pipelineFor(module, pipeline, options.passes), module);
}
