import { UsageError } from "../../rewrite/pass.ts";
import { countFlag, type Flag, type FlagValues, listFlag, switchFlag, textFlag } from "../flags.ts";

const toleranceFlag: Flag<number | undefined> = {
  help: "How far floats may be apart, relative to the larger of 1 and the original",
  valueName: "X",
  initial: undefined,
  take: (text) => (text !== "" && Number(text) >= 0 ? Number(text) : undefined),
};

/** The flags of every command that compares values. */
export const valueFlags = {
  function: textFlag("NAME", "Compare only this function, instead of each public one"),
  input: listFlag("VALUE", "For each argument in turn, instead of generated inputs: 2x2xf32=1 2 3 4, or @array.npy"),
  seed: countFlag("Generate other inputs"),
  samples: countFlag("How many inputs to generate for each function", 1),
  tolerance: toleranceFlag,
  "max-steps": countFlag("Roughly how many ops the interpreter may run for each function", 1),
};

export type ValueFlags = FlagValues<typeof valueFlags>;

export const proofTimeoutFlag = countFlag(
  "Seconds that the solver may take for each function (default 10); 0 only tests",
);

/** The further flags of the commands that compare two programs. */
export const judgeFlags = {
  "proof-timeout": proofTimeoutFlag,
  "no-poison": switchFlag("Assume that no argument is poison"),
  "no-overlap": switchFlag("Assume that no two memref arguments overlap"),
};

export type JudgeFlags = FlagValues<typeof judgeFlags>;

/** For commands where these flags only refine `--verify-values`. */
export function refuseIdleValueFlags(
  given: ValueFlags & Partial<JudgeFlags> & { readonly "verify-values": boolean },
  needed = "--verify-values",
): void {
  const all = { ...valueFlags, ...judgeFlags };
  const names = Object.keys(all) as (keyof typeof all)[];
  const idle = given["verify-values"]
    ? undefined
    : names.find((name) => name in given && given[name] !== all[name].initial);
  if (idle) throw new UsageError(`'--${idle}' needs '${needed}'`);
}
