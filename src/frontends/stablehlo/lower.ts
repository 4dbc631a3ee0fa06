import { TensorProgram } from "../../builder/program.ts";
import * as func from "../../dialects/func/ops.ts";
import { type Block, Builder, type Operation, type Rewriter, symbolVisibility } from "../../dialects/kit.ts";
import * as hlo from "../../dialects/stablehlo/ops.ts";
import { eraseDeadSymbols } from "../../passes/symbol-dce.ts";
import { LOWERINGS } from "./lowerings.ts";
import { Scope } from "./scope.ts";
import { flattenSignature } from "./signatures.ts";

const MAX_LOWERED_OPS = 2 ** 20;

/** A scope that builds at `b`. Globals go into `module`. */
export const scopeAt = (module: Block, b: Builder): Scope =>
  new Scope({ program: new TensorProgram(module, b), lowerings: LOWERINGS, budget: MAX_LOWERED_OPS });

/** Replaces the ops of `block`, but for its terminator. */
function lowerBlock(module: Operation, block: Block): void {
  const { terminator } = block;
  const old = block.ops.slice(0, -1);
  const scope = scopeAt(module.regions[0].body, Builder.before(terminator));
  for (const op of old) scope.lower(op);
  // Last first, so that the only uses that are left are the terminator's and those of other blocks.
  for (const op of old.toReversed()) {
    for (const result of op.results)
      if (result.isUsed) result.replaceUsesWith(scope.at(op, () => scope.materialize(result)));
    op.erase();
  }
  if (terminator.def !== hlo.Return || block.parentOp?.def !== func.Func) return;
  Builder.before(terminator).create(func.Return, { values: terminator.operands });
  terminator.erase();
}

/** The outermost blocks inside `op` that hold StableHLO. */
function blocksToLower(op: Operation): Block[] {
  return op.regions
    .flatMap(({ blocks }) => blocks)
    .flatMap((block) => {
      const { ops } = block;
      const isOurs = (inner: Operation): boolean =>
        LOWERINGS.has(inner.def) || (inner.def === hlo.Return && op.def === func.Func);
      return block.last?.has("terminator") && ops.some(isOurs) ? [block] : ops.flatMap(blocksToLower);
    });
}

const isPrivateFunction = (op: Operation): boolean => op.def === func.Func && symbolVisibility(op) !== "public";

/** Turns StableHLO and CHLO into linalg on tensors. */
export function lowerStableHlo(module: Operation, rewriter: Rewriter): void {
  for (const op of module.regions[0].body.ops) if (!isPrivateFunction(op)) flattenSignature(op);
  for (;;) {
    const pending = module.regions[0].body.ops.filter((op) => blocksToLower(op).length > 0);
    if (pending.length === 0) return;
    // Most private functions are inlined into the others, and are then dead.
    const first = pending.every(isPrivateFunction) ? pending : pending.filter((op) => !isPrivateFunction(op));
    for (const op of first)
      rewriter.apply("lower-stablehlo", op, () => {
        for (const block of blocksToLower(op)) lowerBlock(module, block);
      });
    eraseDeadSymbols(module, rewriter);
  }
}
