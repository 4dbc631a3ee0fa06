import type { Operation } from "../../ir/operation.ts";
import type { Baseline, Run } from "../values/baseline.ts";
import { type Counterexample, counterexampleOf, functionsOf } from "../values/compare.ts";
import { valueDifference } from "../values/refinement.ts";
import { differenceBeyondRounding } from "../values/rounding.ts";
import { type Executable, isMishap, type Mishap } from "./toolchain.ts";

/** Other compilers approximate functions more loosely than Tessera does, and flush denormals. */
export const COMPILED_TOLERANCE = 1e-4;

/** What a function should do. */
export interface Reference {
  readonly function: string;
  readonly baseline: Baseline;
  /** The module that holds it. With it, a difference that rounding explains is excused. */
  readonly module?: Operation;
}

/** Runs compiled code on the input of `run`. Gives nothing if it agrees with the interpreter. */
export async function checkCompiled(
  executable: Executable,
  { function: name, baseline, module }: Reference,
  run: Run,
): Promise<Counterexample | Mishap | undefined> {
  const { signature, tolerance } = baseline;
  const actual = await executable.run({ function: name, signature, args: run.args });
  if (isMishap(actual)) return actual;
  const expected = run.behavior.values;
  const beyondTolerance = actual.map((value, i) => valueDifference(expected[i], value, tolerance)).find(Boolean);
  const fn = module && functionsOf(module).get(name);
  const difference =
    beyondTolerance && fn ? differenceBeyondRounding(fn, run.args, expected, actual, { tolerance }) : beyondTolerance;
  return difference && counterexampleOf(name, baseline, run, difference);
}
