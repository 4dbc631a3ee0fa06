import { Builder, f16, f32, i1, i8, i16, i32, i64, type Operation } from "../../dialects/kit.ts";
import * as elementwise from "../../dialects/linalg/elementwise-ops.ts";
import { generalize } from "../../dialects/linalg/ops.ts";
import type { Toolchain } from "../external/toolchain.ts";
import { signatureOf } from "../values/observe.ts";
import type { ProgramSource } from "./campaign.ts";
import { COMPILE_PROFILE } from "./compile-profile.ts";
import { type Profile, weighted } from "./palette.ts";
import { mainOf, type Program } from "./program.ts";

/**
 * Tensor programs for other compilers. It leaves out what they need not keep, or their runners cannot pass: `f64`,
 * which IREE demotes, `bf16` and `i4`, empty tensors, and extreme numbers.
 */
export const TOOLCHAIN_PROFILE: Profile = {
  ...COMPILE_PROFILE,
  dialects: weighted({ linalg: 6, tensor: 4, scf: 1, arith: 2, math: 1 }),
  containers: ["tensor"],
  elements: [i1, i8, i16, i32, i32, i32, i64, f16, f32, f32, f32, f32, f32],
  sizes: COMPILE_PROFILE.sizes.filter((size) => size > 0),
  cornerRates: [0],
  nonFiniteRates: [0],
  specialties: [],
};

const MAX_DRAWS = 8;
/** Keeps the later draws apart from the programs of any run. */
const DRAW_SPACING = 100_000_000;
const KEPT_BY_LLVM_24: readonly unknown[] = [elementwise.Copy, elementwise.Fill, elementwise.Elementwise];
const GONE_FROM_LLVM_24 = new Set<unknown>(Object.values(elementwise).filter((def) => !KEPT_BY_LLVM_24.includes(def)));

/** Writes `linalg.add` and its like as `linalg.generic`. */
function generalizeRetiredOps(module: Operation): void {
  module.walkPostOrder((op) => {
    const nest = GONE_FROM_LLVM_24.has(op.def) && op.ask("structured");
    if (!nest) return;
    const { results } = generalize(Builder.before(op), nest);
    for (const [i, result] of op.results.entries()) result.replaceUsesWith(results[i]);
    op.erase();
  });
}

/** Programs of `source` that `toolchain` can read, and whose arguments and results its runner can pass. */
export function suitedTo(toolchain: Toolchain, source: ProgramSource): ProgramSource {
  const isCallable = ({ module }: Program): boolean => {
    const fn = mainOf(module);
    const signature = fn && signatureOf(fn);
    return signature !== undefined && toolchain.obstacleTo(signature) === undefined;
  };
  return {
    seed: source.seed,
    program(number): Program {
      let program = source.program(number);
      for (let draw = 1; draw < MAX_DRAWS && !isCallable(program); draw++)
        program = source.program(number + draw * DRAW_SPACING);
      if (toolchain.printOptions.forIree) generalizeRetiredOps(program.module);
      return { ...program, number };
    },
  };
}
