import { definePass, type Operation, type Pass, type Rewriter } from "../dialects/kit.ts";
import { evaluateConstantDispatches } from "./constants/constants.ts";
import { Decisions } from "./decisions.ts";
import { fuse } from "./fuse/fuse.ts";
import { type InputOptions, prepareInput } from "./input/input.ts";
import { legalize } from "./legalize/legalize.ts";
import { plan } from "./plan/plan.ts";
import { schedule } from "./schedule/schedule.ts";
import type { Target } from "./target.ts";

export const STAGES = ["input", "fuse", "constants", "plan", "legalize", "schedule"] as const;
export type Stage = (typeof STAGES)[number];

type Step = (module: Operation, rewriter: Rewriter) => void;

/** The compiler's stages in order, as passes. The output of each is ordinary MLIR that verifies and runs in the interpreter. */
export function stagePasses(target: Target, options: InputOptions, decisions = new Decisions()): Pass[] {
  const steps: Record<Stage, [summary: string, run: Step]> = {
    input: [
      "Inlines, demotes, and lowers to a few ops",
      (module, rewriter) => prepareInput(module, rewriter, target, options),
    ],
    fuse: ["Resolves shapes, adds checks and forms dispatches", (module) => fuse(module, target, decisions)],
    constants: [
      "Evaluates dispatches that read only constants",
      (module) => evaluateConstantDispatches(module, decisions),
    ],
    plan: ["Gives tensors buffers, by liveness", (module) => plan(module, decisions)],
    legalize: ["Expands narrow types and math functions", (module, rewriter) => legalize(module, rewriter, target)],
    schedule: [
      "Packs weights, and tiles, vectorizes and outlines kernels",
      (module, rewriter) =>
        target.device ? target.device.schedule(module, rewriter, decisions) : schedule(module, target, decisions),
    ],
  };
  return STAGES.map((name) =>
    definePass({ name, summary: steps[name][0], anchor: "builtin.module", isStage: true, run: steps[name][1] }),
  );
}
