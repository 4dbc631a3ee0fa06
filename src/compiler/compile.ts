import { type Context, type Operation, UsageError } from "../dialects/kit.ts";
import { verify } from "../ir/verifier.ts";
import { type Instrumentation, PassManager } from "../rewrite/pass-manager.ts";
import type { ModuleImage } from "../runtime/module-image.ts";
import { Decisions } from "./decisions.ts";
import type { InputOptions } from "./input/input.ts";
import { STAGES, type Stage, stagePasses } from "./pipeline.ts";
import type { Target } from "./target.ts";
import { Linker } from "./targets/linker.ts";
import { wasmTarget } from "./targets/wasm/wasm.ts";

export interface CompilerOptions extends InputOptions {
  /** Wasm unless set. */
  readonly target?: Target;
  /** Told of each stage and each rewrite. */
  readonly instrumentations?: readonly Instrumentation[];
}

/** Runs the stages on `module`, in place, up to and including `last`. */
export function compileTo(context: Context, module: Operation, last: Stage, options: CompilerOptions = {}): void {
  if (!STAGES.includes(last)) throw new UsageError(`there is no stage '${last}': the stages are ${STAGES.join(", ")}`);
  const manager = new PassManager(context, { instrumentations: options.instrumentations, verifyEach: false });
  const decisions = new Decisions(options.instrumentations);
  for (const pass of stagePasses(options.target ?? wasmTarget, options, decisions).slice(0, STAGES.indexOf(last) + 1)) {
    manager.runPass({ pass, options: {} }, module);
    // Most stages rebuild whole functions, which no local check sees.
    verify(module);
  }
}

/** Where a module will run: anywhere that its target does, or only in this process. */
export type Destination = "file" | "here";

/** Compiles `module`, which it uses up. */
export async function compileModule(
  context: Context,
  module: Operation,
  options: CompilerOptions,
  destination: Destination,
): Promise<ModuleImage> {
  const given = options.target ?? wasmTarget;
  const target = destination === "here" ? (given.forThisProcess?.() ?? given) : given;
  compileTo(context, module, "schedule", { ...options, target });
  return emitModule(module, { ...options, target });
}

/** The code and data of `module`, which has been through every stage. */
export async function emitModule(module: Operation, { target = wasmTarget }: CompilerOptions): Promise<ModuleImage> {
  const linker = new Linker(module);
  return linker.link(await target.emit(linker));
}
