import { type Operation, targetsOf, type Use, type Value } from "../../../dialects/kit.ts";
import { Condition, ExecuteRegion, If, IndexSwitch, Yield } from "../../../dialects/scf/ops.ts";
import { withResultTypes } from "../../../dialects/shared/region-edits.ts";
import type { Replacement } from "../model.ts";
import { always, type Bufferizable, type Model } from "../model.ts";
import type { Site } from "../site.ts";
import { isTensor, refuseIf, touchesTensors } from "../tensors.ts";

/** Each operand of a branch that becomes a block argument, with that argument. */
function passedBy(op: Operation): [Use, Value][] {
  const ranges = op.ask("successorOperands") ?? [];
  return targetsOf(op).flatMap(({ block }, i) =>
    block.arguments.map((argument): [Use, Value] => [op.use(ranges[i].start + argument.index), argument]),
  );
}

/** The op around a branch converts it, along with the blocks. */
export function branch(op: Operation): Bufferizable {
  const targets = new Map(passedBy(op));
  return { aliases: (use) => [targets.get(use) ?? []].flat() };
}

export function enterBlocks(op: Operation, site: Site): void {
  for (const { blocks } of op.regions) for (const block of blocks) site.retypeArguments(block);
}

export function convertBranches(op: Operation, site: Site): void {
  for (const { blocks } of op.regions)
    for (const { last } of blocks) {
      if (!last || last.successors.length === 0) continue;
      const isOpaque = !last.def.spec.successorOperands && last.operands.some(isTensor);
      refuseIf(last, isOpaque && "cannot be bufferized, since what it passes to its successors is unknown");
      for (const [use, { type }] of passedBy(last)) site.pass(use, type);
    }
}

/** An op that only passes tensors into, between and out of its regions. It converts its terminators too. */
export function passingOn(op: Operation): Bufferizable {
  return {
    enter: (site) => enterBlocks(op, site),
    rewrite(b, site): Replacement {
      const typeOf = (value: Value): Value["type"] => (isTensor(value) ? site.types.of(value) : value.type);
      convertBranches(op, site);
      for (const { sources, targets } of op.ask("regionFlow") ?? [])
        for (const [i, use] of sources.entries()) site.pass(use, typeOf(targets[i]));
      return touchesTensors(op) ? withResultTypes(b, op, op.results.map(typeOf)).results : undefined;
    },
  };
}

/** What a loop yields is its own affair. What any other op yields is its result. */
export function yielding({ parentOp }: Operation): Bufferizable {
  return {
    reads: always,
    isPinned: always,
    aliases: ({ index }) => (!parentOp || parentOp.def.spec.loop ? [] : [parentOp.resultAt(index)]),
  };
}

const choice = (op: Operation): Bufferizable => ({ ...passingOn(op), isChoice: true });

export const controlModels: readonly Model[] = [
  [If.name, choice],
  [IndexSwitch.name, choice],
  [ExecuteRegion.name, passingOn],
  [Yield.name, yielding],
  [Condition.name, yielding],
  // By name, so that the shape dialect need not load.
  ["shape.assuming", passingOn],
  ["shape.assuming_yield", yielding],
];
