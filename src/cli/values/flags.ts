import { UsageError } from "../../rewrite/pass.ts";
import { countFlag, type Flag, type FlagValues, listFlag, textFlag } from "../flags.ts";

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

/** For commands where these flags only refine `--verify-values`. */
export function refuseIdleValueFlags(
  given: ValueFlags & { readonly "verify-values": boolean },
  needed = "--verify-values",
): void {
  const names = Object.keys(valueFlags) as (keyof ValueFlags)[];
  const idle = given["verify-values"] ? undefined : names.find((name) => given[name] !== valueFlags[name].initial);
  if (idle) throw new UsageError(`'--${idle}' needs '${needed}'`);
}
