import type { Operation } from "../../ir/operation.ts";
import { differenceBeyondRounding } from "../fuzz/rounding.ts";
import type { Baseline, Run } from "../values/baseline.ts";
import type { Counterexample } from "../values/compare.ts";
import { observed } from "../values/observe.ts";
import { valueDifference } from "../values/refinement.ts";
import { type Executable, isMishap, type Mishap } from "./toolchain.ts";

/** Other compilers approximate functions more loosely than Tessera does, and flush denormals. */
export const COMPILED_TOLERANCE = 1e-4;

/** What a function should do. */
export interface Reference {
  readonly function: string;
  readonly baseline: Baseline;
  /** A module whose first public function it is. With it, a difference that rounding explains is excused. */
  readonly module?: Operation;
}

/** Runs compiled code on the input of `run`. Gives nothing if it agrees with the interpreter. */
export async function checkCompiled(
  executable: Executable,
  { function: name, baseline: { signature, tolerance }, module }: Reference,
  run: Run,
): Promise<Counterexample | Mishap | undefined> {
  const actual = await executable.run({ function: name, signature, args: run.args });
  if (isMishap(actual)) return actual;
  const expected = run.behavior.values;
  const beyondTolerance = actual.map((value, i) => valueDifference(expected[i], value, tolerance)).find(Boolean);
  const difference =
    beyondTolerance && module
      ? differenceBeyondRounding(module, run.args, expected, actual, tolerance)
      : beyondTolerance;
  if (!difference) return undefined;
  const args = run.args.map((arg, i) => observed(`%arg${i}`, signature.inputs[i], arg));
  return { outcome: "counterexample", function: name, args, difference, run };
}
