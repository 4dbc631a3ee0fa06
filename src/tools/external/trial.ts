import { elementsOfData } from "../../interpreter/tensors.ts";
import type { Data } from "../../ir/data.ts";
import type { Baseline, Run } from "../values/baseline.ts";
import { type Counterexample, counterexampleOf } from "../values/compare.ts";
import { valueDifference } from "../values/refinement.ts";
import { differenceBeyondRounding } from "../values/rounding.ts";
import { type Executable, isMishap, type Mishap } from "./toolchain.ts";

/** Other compilers approximate functions more loosely than Tessera does, and flush denormals. */
export const COMPILED_TOLERANCE = 1e-4;

/** Other compilers need not keep NaNs, infinities and denormals, nor overflow where the interpreter does. */
const TAME_FLOATS = { least: 1e-4, most: 1e4 };

function isTame(arg: Data): boolean {
  const elements = Array.from(elementsOfData(arg).elements);
  const isModerate = (size: number): boolean => size === 0 || (size >= TAME_FLOATS.least && size <= TAME_FLOATS.most);
  return elements.length > 0 && elements.every((each) => typeof each !== "number" || isModerate(Math.abs(each)));
}

/** The runs that are worth a process, the best first. The earliest are corners, such as all zeros, which hide most faults. */
export function runsToCompile({ runs }: Baseline): Run[] {
  const returned = runs.filter(({ behavior }) => !behavior.stop).reverse();
  const tame = returned.filter(({ args }) => args.every(isTame));
  return tame.length > 0 ? tame : returned;
}

/** Runs compiled code on the input of `run`. Gives nothing if it agrees with the interpreter. */
export async function checkCompiled(
  executable: Executable,
  name: string,
  baseline: Baseline,
  run: Run,
): Promise<Counterexample | Mishap | undefined> {
  const { signature, tolerance, rounding } = baseline;
  const actual = await executable.run({ function: name, signature, args: run.args });
  if (isMishap(actual)) return actual;
  const expected = run.behavior.values;
  const difference = rounding
    ? differenceBeyondRounding(rounding.fn, run.args, expected, actual, {
        tolerance,
        isEverywhere: rounding.isEverywhere,
      })
    : actual.map((value, i) => valueDifference(expected[i], value, tolerance)).find(Boolean);
  return difference && counterexampleOf(name, baseline, run, difference);
}
