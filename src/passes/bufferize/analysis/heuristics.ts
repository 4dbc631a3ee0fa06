import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import type { Operation } from "../../../dialects/kit.ts";
import type { Options } from "../options.ts";
import { isTensor } from "../tensors.ts";
import type { Facts } from "./facts.ts";

/** Each terminator of a region with flow, followed by the ops whose buffers it may yield; then the rest, bottom-up. */
function fromTerminators(facts: Facts): Operation[] {
  const order = new Set<Operation>();
  for (const terminator of facts.ops) {
    if (!terminator.has("returnLike") && !terminator.def.spec.parallelUpdate) continue;
    order.add(terminator);
    for (const yielded of terminator.operands.filter(isTensor))
      facts.trace(yielded, ({ definingOp }) => {
        if (!definingOp || order.has(definingOp)) return true;
        order.add(definingOp);
        return false;
      });
  }
  return [...new Set([...order, ...facts.ops.toReversed()])];
}

function shuffled(ops: readonly Operation[], seed: number): Operation[] {
  const source = xoroshiro128plus(seed);
  const keyed = ops.map((op) => ({ op, key: uniformInt(source, 0, 2 ** 30) }));
  return keyed.sort((a, b) => a.key - b.key).map(({ op }) => op);
}

/** The order in which operands are decided. Any order is correct, and an earlier operand is less likely to be copied. */
export function orderOfDecisions(facts: Facts, options: Options): readonly Operation[] {
  switch (options["analysis-heuristic"]) {
    case "bottom-up":
      return facts.ops.toReversed();
    case "top-down":
      return facts.ops;
    case "bottom-up-from-terminators":
      return fromTerminators(facts);
    case "fuzzer":
      return shuffled(facts.ops, options["analysis-fuzzer-seed"]);
  }
}
