import { TensorProgram } from "../../builder/tensor.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  type Block,
  Builder,
  lookupSymbol,
  type Operation,
  type Rewriter,
  symbolName,
  symbolReferences,
  symbolVisibility,
} from "../../dialects/kit.ts";
import * as sdy from "../../dialects/sdy/ops.ts";
import * as hlo from "../../dialects/stablehlo/ops.ts";
import { eraseDeadSymbols } from "../../passes/symbol-dce.ts";
import { LOWERINGS } from "./lowerings.ts";
import { Scope } from "./scope.ts";
import { flattenSignature } from "./signatures.ts";

/** Most become several ops, so a function of this many is near the compiler's own limit. */
const MAX_LOWERED_OPS = 250_000;

export const scopeIn = (program: TensorProgram): Scope =>
  new Scope({ program, lowerings: LOWERINGS, budget: MAX_LOWERED_OPS });

/** Replaces the ops of `block`, but for its terminator. */
function lowerBlock(module: Operation, block: Block): void {
  const { terminator } = block;
  const old = block.ops.slice(0, -1);
  const scope = scopeIn(new TensorProgram(module.regions[0].body, Builder.before(terminator)));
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

/** The functions that `ops` name, anywhere inside them. */
function namesUsedBy(ops: readonly Operation[]): Set<string | undefined> {
  const names = new Set<string>();
  for (const outer of ops) outer.walk((op) => symbolReferences(op).map(({ path }) => names.add(path[0])));
  return names;
}

/** JAX leaves the computations of custom calls public, though only those calls are meant to use them. */
function hideComputations(module: Operation): void {
  module.walk((op) => {
    for (const name of hlo.CustomCall.match(op)?.called_computations ?? []) {
      const callee = func.Func.match(lookupSymbol(op, name));
      if (callee) func.Func.update(callee.op, { sym_visibility: "private" });
    }
  });
}

/** Turns StableHLO and CHLO into linalg on tensors. */
export function lowerStableHlo(module: Operation, rewriter: Rewriter): void {
  const { body } = module.regions[0];
  hideComputations(module);
  for (const op of body.ops)
    if (op.def === sdy.Mesh) op.erase();
    else if (symbolVisibility(op) === "public") flattenSignature(op);
  for (;;) {
    eraseDeadSymbols(module, rewriter);
    const pending = body.ops.filter((op) => blocksToLower(op).length > 0);
    if (pending.length === 0) return;
    // Callers go first, since most functions are dead once they have been inlined.
    const called = namesUsedBy(pending);
    const callers = pending.filter((op) => !called.has(symbolName(op)));
    for (const op of callers.length > 0 ? callers : pending)
      rewriter.apply("lower-stablehlo", op, () => {
        for (const block of blocksToLower(op)) lowerBlock(module, block);
      });
  }
}
