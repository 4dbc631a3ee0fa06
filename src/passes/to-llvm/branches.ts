import * as cf from "../../dialects/cf/ops.ts";
import { type AnyOpDef, Block, mayHoldBranches, Operation, required } from "../../dialects/kit.ts";
import * as llvm from "../../dialects/llvm/ops.ts";
import * as ub from "../../dialects/ub/ops.ts";
import { conversionRuleForAny } from "../../rewrite/conversion/index.ts";
import { poisonOf } from "./building.ts";
import { type Lowering, lowering, nameOfLowering, type Site } from "./lowering.ts";
import { callLibrary, printString } from "./runtime.ts";
import type { LlvmTypes } from "./types.ts";

export const canBranchAt = (op: Operation): boolean => mayHoldBranches(op.block?.region);

/** Ends a block, without a terminator, before `op`, and gives it. `op` then starts a block without arguments. */
export function endBlockBefore(op: Operation): Block {
  const block = required(op.block, "block");
  if (block.isEntry || block.arguments.length > 0 || block.predecessors.length > 1) {
    block.splitBefore(op);
    return block;
  }
  // Ops are lowered in order, so after an earlier split few come before `op`, and many may follow it.
  const head = new Block();
  block.region?.insert(head, block);
  for (let moved = block.first; moved && moved !== op; moved = block.first) head.insert(moved);
  for (const branch of [...block.predecessors])
    branch.setSuccessors(branch.successors.map((successor) => (successor === block ? head : successor)));
  return head;
}

const isConverted = (block: Block, types: LlvmTypes): boolean => block.arguments.every(({ type }) => types.keeps(type));

const isConvertible = (block: Block, types: LlvmTypes): boolean =>
  isConverted(block, types) || block.predecessors.every((branch) => branch.ask("successorOperands"));

/** Converts the arguments of `block`, and what every branch passes to them. */
function convertTarget(block: Block, site: Site): void {
  if (isConverted(block, site.types)) return;
  site.convertSignature(block);
  for (const branch of new Set(block.predecessors))
    for (const [edge, { start, count }] of required(branch.ask("successorOperands"), "operands").entries())
      if (branch.successors[edge] === block)
        for (let i = start; i < start + count; i++) branch.setOperand(i, site.value(branch.operand(i)));
}

/** A branch -> its twin, which has the same parts */
function branch(def: AnyOpDef, twin: AnyOpDef): Lowering {
  return conversionRuleForAny(nameOfLowering(def), [def], {
    match: (op, types: LlvmTypes) => op.successors.every((block) => isConvertible(block, types)),
    rewrite(op, b, site) {
      for (const block of op.successors) convertTarget(block, site);
      const properties = twin.attributeNames.map((name) => op.attribute(name));
      b.insert(
        new Operation(twin, op.location, site.values(op.operands), [], properties, op.attributes, [], op.successors),
      );
      op.erase();
    },
  });
}

/** assert(c) -> cond_br c, ^rest, ^failed, which prints the message and aborts */
const lowerAssert = lowering(cf.Assert, {
  match: ({ op }) => canBranchAt(op),
  rewrite({ op, arg, msg }, b, site) {
    const head = endBlockBefore(op);
    const falseDest = new Block();
    head.region?.insert(falseDest);
    const failed = b.atEnd(falseDest);
    printString(failed, site, op, "assert_msg", msg, "puts");
    callLibrary(failed, op, "abort", []);
    failed.create(llvm.Unreachable, {});
    b.atEnd(head).create(llvm.CondBr, { condition: arg, trueDest: required(op.block, "block"), falseDest });
    op.erase();
  },
});

export const cfRules: readonly Lowering[] = [
  branch(cf.Branch, llvm.Br),
  branch(cf.CondBranch, llvm.CondBr),
  branch(cf.Switch, llvm.Switch),
  lowerAssert,
];

export const ubRules: readonly Lowering[] = [
  lowering(ub.Poison, { build: ({ result }, b, site) => poisonOf(b, site.type(result.type)) }),
  lowering(ub.Unreachable, { build: (_, b) => b.create(llvm.Unreachable, {}) }),
];
