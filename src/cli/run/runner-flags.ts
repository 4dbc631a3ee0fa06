// The flags of mlir-runner, so that its tests run with `tessera run` in its place.
import { printedFloat } from "../../ir/printf-numbers.ts";
import { UsageError } from "../../rewrite/pass.ts";
import type { TensorData } from "../../runtime/elements.ts";
import type { Signature } from "../../runtime/module-format.ts";
import { choiceFlag, type FlagValues, listFlag, switchFlag, textFlag } from "../flags.ts";

const optimization = switchFlag("Accepted for mlir-runner's sake");

export const runnerFlags = {
  e: textFlag("NAME", "Run this function as mlir-runner does: print only what it prints, and its one number"),
  "entry-point-result": choiceFlag(["f32", "i32", "i64", "void"], "The same for main, or -e, which returns this"),
  "shared-libs": listFlag("FILES", "Accepted for mlir-runner's sake: its print functions are built in"),
  O0: optimization,
  O1: optimization,
  O2: optimization,
  O3: optimization,
};

type RunnerFlags = FlagValues<typeof runnerFlags>;

/** The function to run, if the flags ask for a run as mlir-runner's. */
export function runnerEntry(flags: RunnerFlags): string | undefined {
  const isAsked = flags["entry-point-result"] !== undefined || flags["shared-libs"].length > 0;
  return flags.e ?? (isAsked ? "main" : undefined);
}

export function checkRunnerResult(flags: RunnerFlags, { name, outputs }: Signature): void {
  const returned =
    outputs.map(({ kind, type }) => (kind === "scalar" ? type.replace("index", "i64") : kind)).join(", ") || "void";
  const wanted = flags["entry-point-result"];
  if (!(wanted ? [wanted] : ["f32", "i32", "i64", "void"]).includes(returned))
    throw new UsageError(`'${name}' returns ${returned}, and not ${wanted ?? "f32, i32, i64 or void"}`);
}

export const spellRunnerResult = ({ type, data: [number] }: TensorData): string =>
  `${type === "f32" ? printedFloat(Number(number), "e") : number}\n`;
