import { runInNewContext } from "node:vm";
import { DIALECT_NAMES, loadDialects } from "../../dialects/lazy.ts";
import { Context } from "../../ir/context.ts";
import type { Operation } from "../../ir/operation.ts";
import { z3Solver } from "../../tools/proofs/z3.node.ts";
import { type JudgeOptions, OutOfTime } from "../../tools/values/judge.ts";
import type { JudgeFlags, ValueFlags } from "./flags.ts";
import { valueOptionsOf } from "./options.ts";

const MAX_COMPILED_SECONDS = 15;

/** Only a script's time limit can stop Wasm that runs on this thread. */
function withinTime<T>(action: () => T): T {
  try {
    return runInNewContext("action()", { action }, { timeout: MAX_COMPILED_SECONDS * 1000 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new OutOfTime(`compiled code takes more than ${MAX_COMPILED_SECONDS} s`);
  }
}

async function withEveryDialect({ dialects }: Context): Promise<Context> {
  return new Context([...new Set([...(await loadDialects(DIALECT_NAMES)), ...dialects])], true);
}

/** One for all inputs, since it takes a second to start. */
export const solver = z3Solver();

/** What the flags ask for, checked against `module`. */
export function judgeOptionsOf(given: ValueFlags & JudgeFlags, module: Operation, context: Context): JudgeOptions {
  return {
    ...valueOptionsOf(given, module),
    poison: !given["no-poison"],
    overlap: !given["no-overlap"],
    solver,
    proofSeconds: given["proof-timeout"],
    compiler: { context: () => withEveryDialect(context), withinTime },
  };
}
