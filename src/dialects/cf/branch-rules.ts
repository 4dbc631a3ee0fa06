import { Select } from "../arith/compare-ops.ts";
import {
  type Block,
  constantBool,
  type Operation,
  type Rule,
  required,
  rule,
  ruleForAny,
  targetsOf,
  type Use,
} from "../kit.ts";
import { lazyBool } from "../shared/conditions.ts";
import { Unreachable } from "../ub/ops.ts";
import { Assert, Branch, CondBranch } from "./branch-ops.ts";
import { Switch } from "./switch-op.ts";
import { forwardersFrom, jumpTo, sameTarget, skipForwarders, soleBranchTo } from "./targets.ts";

/** assert(true) -> nothing */
const dropTrueAssert = rule("drop-true-assert", Assert, {
  match: ({ arg }) => constantBool(arg),
  build: () => [],
});

/** The run of unconditional branches, each the only way into its block, that ends with `last`. Nothing if it is a ring. */
function straightRun(last: Operation): Operation[] | undefined {
  const run = [last];
  for (let branch = soleBranchTo(last.block); branch?.def === Branch; branch = soleBranchTo(branch.block)) {
    if (branch === last) return undefined;
    run.push(branch);
  }
  return run.reverse();
}

/** br ^b, the only way into ^b -> the ops of ^b */
const mergeWithSuccessor = rule("merge-with-sole-successor", Branch, {
  // Merging from the head of the run moves each op once, in whatever order the blocks are visited.
  match: ({ op, dest }) => soleBranchTo(dest) && straightRun(op),
  rewrite(run) {
    const head = required(run[0].block, "block");
    for (const branch of run) {
      const [{ block, args }] = targetsOf(branch);
      branch.erase();
      block.inlineInto(head, undefined, args);
    }
  },
});

/** branch to ^b, where ^b: br ^c -> branch to ^c */
const skipForwardingBlocks = ruleForAny("skip-forwarding-blocks", [Branch, CondBranch, Switch], {
  match: ({ successors }) => successors.some((block) => forwardersFrom(block).length > 0),
  rewrite: (_, _b, op) => op.ask("retarget")?.(targetsOf(op).map(skipForwarders)),
});

/** cond_br true, ^a, ^b -> br ^a */
const takeKnownBranch = rule("take-known-branch", CondBranch, {
  match({ op, condition }) {
    const holds = constantBool(condition);
    return holds !== undefined && targetsOf(op)[holds ? 0 : 1];
  },
  build: jumpTo,
});

/** cond_br c, ^a(x), ^a(y) -> br ^a(select(c, x, y)) */
const mergeTwinBranches = rule("merge-twin-branches", CondBranch, {
  match({ op, trueDest, falseDest }) {
    if (trueDest !== falseDest) return undefined;
    const [whenTrue, whenFalse] = targetsOf(op);
    return sameTarget(whenTrue, whenFalse) || trueDest.predecessors.length === 2;
  },
  build(_, b, { condition, trueDest, trueDestOperands, falseDestOperands }) {
    const args = trueDestOperands.map((true_value, i) => {
      const false_value = falseDestOperands[i];
      return true_value === false_value ? true_value : b.create(Select, { condition, true_value, false_value });
    });
    return jumpTo({ block: trueDest, args }, b);
  },
});

/** cond_br c, ^a, ^z, where ^a: cond_br c, ^b, ^c -> ... ^a: br ^b */
const repeatEarlierBranch = rule("repeat-earlier-branch", CondBranch, {
  match({ op, condition }) {
    const earlier = CondBranch.match(soleBranchTo(op.block));
    return earlier?.condition === condition && targetsOf(op)[earlier.trueDest === op.block ? 0 : 1];
  },
  build: jumpTo,
});

/** cond_br c, ^a, ^b, where ^a: use(c) -> ... ^a: use(true) */
const propagateCondition = rule("propagate-branch-condition", CondBranch, {
  match({ op, condition }) {
    const usesIn = (block: Block): Use[] =>
      soleBranchTo(block) ? block.ops.flatMap(({ uses }) => uses.filter(({ value }) => value === condition)) : [];
    const uses = condition.hasOneUse ? [] : op.successors.map(usesIn);
    return uses.some(({ length }) => length > 0) && uses;
  },
  rewrite(uses, b) {
    for (const [side, inBlock] of uses.entries()) {
      const known = lazyBool(b, side === 0);
      for (const use of inBlock) use.set(known());
    }
  },
});

/** cond_br c, ^a, ^b, where ^a: unreachable -> br ^b */
const avoidUnreachable = rule("avoid-unreachable-branch", CondBranch, {
  match({ op }) {
    const side = op.successors.findIndex(({ first }) => first?.def === Unreachable);
    return side >= 0 && targetsOf(op)[1 - side];
  },
  build: jumpTo,
});

export const branchRules: readonly Rule[] = [
  dropTrueAssert,
  mergeWithSuccessor,
  takeKnownBranch,
  skipForwardingBlocks,
  mergeTwinBranches,
  repeatEarlierBranch,
  propagateCondition,
  avoidUnreachable,
];
