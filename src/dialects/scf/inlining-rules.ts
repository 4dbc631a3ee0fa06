import { constantInt, isDead, type Rule, rule } from "../kit.ts";
import { inlineBody } from "../shared/region-edits.ts";
import { ExecuteRegion, IndexSwitch, switchRegionFor, Yield } from "./branch-ops.ts";
import { spliceExecuteRegion } from "./to-branches.ts";

/** execute_region { one block } -> the block's ops */
const inlineOneBlock = rule("inline-execute-region", ExecuteRegion, {
  match: ({ region, no_inline }) => !no_inline && region.hasOneBlock && Yield.match(region.body.last) && region.body,
  build: (body, b) => inlineBody(body, b),
});

/** execute_region { blocks } -> the blocks, where the region around it may have several */
const inlineBlocks = rule("splice-execute-region", ExecuteRegion, {
  match: ({ op: { parentOp }, no_inline }) =>
    !no_inline && (parentOp?.def === ExecuteRegion || parentOp?.def.spec.callableBody !== undefined),
  rewrite(_, b, { op }) {
    // Splitting the block at the later ones first moves each op once.
    for (const later of op.block?.ops.filter((each) => op.isBefore(each)).reverse() ?? []) {
      const view = ExecuteRegion.match(later);
      if (view && !view.no_inline && !view.region.hasOneBlock && !isDead(later)) spliceExecuteRegion(b, later);
    }
    spliceExecuteRegion(b, op);
  },
});

/** index_switch(constant) -> the region that it picks */
const inlineKnownCase = rule("inline-known-case", IndexSwitch, {
  match: ({ arg }) => constantInt(arg),
  build: (value, b, { op }) => inlineBody(switchRegionFor(op, value).body, b),
});

export const inliningRules: readonly Rule[] = [inlineOneBlock, inlineBlocks, inlineKnownCase];
