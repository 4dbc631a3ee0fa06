import { required } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { TOO_MUCH } from "../proofs/formulas.ts";
import { type ProofOptions, proveFunction } from "../proofs/prove.ts";
import { DEFAULT_VALUE_OPTIONS } from "./baseline.ts";
import { type Comparison, notTested } from "./compare.ts";
import type { Compiler } from "./compiled-function.ts";
import { findReachable } from "./functions.ts";
import { mutableGlobalsBeside } from "./globals.ts";
import { dependsOnVscale } from "./scalable.ts";
import { searchFunction } from "./search.ts";
import { signatureOf, unlowered } from "./signatures.ts";

/** With fewer inputs than this from the interpreter, compiled code adds more. */
const ENOUGH_INPUTS = 8;

/** What does not compile gets this many times the steps, for one input. */
const PATIENCE = 4;

export interface JudgeOptions extends ProofOptions {
  /** For programs that are too large for the interpreter. */
  readonly compiler?: Compiler;
}

/** Thrown by a compiler's `withinTime`. */
export class OutOfTime extends Error {}

/** What compiled code would not show. */
function hiddenFromCompiledCode(fn: Operation): string | undefined {
  if (dependsOnVscale(fn)) return "compiled code has only one vscale";
  if (mutableGlobalsBeside(fn).length > 0) return "compiled code does not show its globals";
  return findReachable(fn, ({ name }) => name === "vector.print") && "compiled code does not show what it prints";
}

async function compareCompiled(
  name: string,
  before: Operation,
  after: Operation,
  options: JudgeOptions,
  compiler: Compiler,
): Promise<Comparison> {
  const hidden = hiddenFromCompiledCode(before) ?? hiddenFromCompiledCode(after);
  if (hidden) return notTested(name, hidden);
  try {
    return await (await import("./compiled-search.ts")).searchCompiled(name, before, after, options, compiler);
  } catch (error) {
    if (error instanceof OutOfTime) return { ...notTested(name, error.message), isTooLarge: true };
    // Whatever stops the compiler, the interpreter may still give a verdict.
    if (error instanceof Error) return notTested(name, `the programs do not compile: ${error.message}`);
    throw error;
  }
}

/**
 * The best verdict there is on whether `after` refines `before`. It tests them in the interpreter, then looks for a
 * proof, and runs compiled code if the interpreter was too slow for enough inputs.
 */
export async function judge(
  name: string,
  before: Operation,
  given: Operation | undefined,
  options: JudgeOptions = {},
): Promise<Comparison> {
  const after = given && unlowered(given, required(signatureOf(before), "function type"));
  let tested = searchFunction(name, before, after, options);
  if (!after || tested.outcome === "counterexample") return tested;
  const isTooLarge = tested.outcome === "untested" && tested.isTooLarge;
  const mayProve = !options.inputs && options.proofSeconds !== 0;
  if (tested.outcome === "agree" && mayProve) {
    const proof = proveFunction(name, before, after, options, tested.example);
    if (proof.outcome === "counterexample") return proof;
    if (proof.outcome === "proved") return { ...tested, isProved: true };
    tested = { ...tested, whyNotProved: proof.reason };
  }
  // The few inputs on which the original is defined may be ones that only a solver finds.
  if (tested.outcome === "untested" && !isTooLarge && mayProve) {
    const proof = proveFunction(name, before, after, options);
    if (proof.outcome === "counterexample") return proof;
  }
  const isThin = tested.outcome === "agree" && tested.isCutShort && tested.inputs < ENOUGH_INPUTS;
  if (!options.compiler || !(isTooLarge || isThin)) return tested;

  const compiled = await compareCompiled(name, before, after, options, options.compiler);
  if (compiled.outcome === "counterexample") return compiled;
  if (tested.outcome === "agree")
    return compiled.outcome === "agree"
      ? { ...tested, inputs: tested.inputs + compiled.inputs, compiled: compiled.inputs }
      : tested;
  const whyNotProved = options.inputs ? undefined : TOO_MUCH;
  if (compiled.outcome === "agree") return { ...compiled, whyNotProved };

  const maxSteps = DEFAULT_VALUE_OPTIONS.maxSteps * PATIENCE;
  const mayRetry = !compiled.isTooLarge && options.maxSteps === undefined;
  const last = mayRetry ? searchFunction(name, before, after, { ...options, maxSteps, samples: 1 }) : tested;
  if (last.outcome === "untested") return { ...last, reason: `${last.reason}; and ${compiled.reason}` };
  return last.outcome === "agree" ? { ...last, whyNotProved } : last;
}
