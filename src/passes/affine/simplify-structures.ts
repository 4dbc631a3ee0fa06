import { inputAt } from "../../dialects/affine/applied-map.ts";
import { constraintMap } from "../../dialects/affine/control-ops.ts";
import { Apply, If } from "../../dialects/affine/ops.ts";
import {
  AffineConstant,
  type AffineExpr,
  AffineMap,
  type Attribute,
  applyGreedily,
  definePass,
  IntegerSet,
  isPureAffine,
  type Operation,
  type Rewriter,
  range,
  simplifyAffineMap,
} from "../../dialects/kit.ts";
import { ConstraintSystem, exprOfLinear, Linear, linearsOfMap } from "../analysis/constraints/index.ts";
import { canonicalRulesNamed, foldingRules } from "../patterns.ts";
import { findOps, isFor } from "./loops.ts";

/** Without constraints that always hold or that a parallel one implies. A set with no points becomes `1 == 0`. */
function simplifySet(set: IntegerSet): IntegerSet {
  const map = constraintMap(set);
  if (!map.results.every(isPureAffine)) return set;
  const inputs = range(map.inputCount).map((i) => Linear.of(inputAt(map, i)));
  const sums = linearsOfMap(map, inputs);
  const system = new ConstraintSystem(sums.map((sum, i) => ({ sum, isEquality: set.constraints[i].isEquality })));
  const isEmpty = system.isEmpty();
  const varying = isEmpty ? [] : system.constraints.filter(({ sum }) => sum.value === undefined);
  const tightest = new Map<string, Linear>();
  for (const row of varying.filter(({ isEquality }) => !isEquality)) {
    const sum = row.sum.floorDiv(row.sum.commonFactor);
    if (sum.constant <= (tightest.get(sum.key) ?? sum).constant) tightest.set(sum.key, sum);
  }
  const constraints = [
    ...varying.filter(({ isEquality }) => isEquality),
    ...Array.from(tightest.values(), (sum) => ({ sum, isEquality: false })),
  ].map(({ sum, isEquality }) => ({ expr: exprOfLinear(sum, (leaf) => leaf as AffineExpr), isEquality }));
  const settled = { expr: AffineConstant.get(Number(isEmpty)), isEquality: true };
  return IntegerSet.get(set.dimCount, set.symbolCount, constraints.length > 0 ? constraints : [settled]);
}

function simplifyAttribute(attribute: Attribute): Attribute {
  if (attribute instanceof IntegerSet) return simplifySet(attribute);
  return attribute instanceof AffineMap ? simplifyAffineMap(attribute) : attribute;
}

function simplifyAttributes(rewriter: Rewriter, op: Operation): void {
  for (const [name, attribute] of op.allAttributes) {
    const simpler = simplifyAttribute(attribute);
    if (simpler !== attribute) rewriter.apply("affine-simplify-attribute", op, () => op.setAttribute(name, simpler));
  }
}

const isStructure = (op: Operation): boolean => isFor(op) || op.def === If || op.def === Apply;

const isSettled = (op: Operation): boolean =>
  If.match(op)?.condition.constraints.every(({ expr }) => expr instanceof AffineConstant) ?? false;

const RULE_NAMES = ["affine-compose-map", "affine-if-drop-empty-else", "affine-if-settled"];

export const affineSimplifyStructures = definePass({
  name: "affine-simplify-structures",
  summary: "Simplifies affine maps and sets, and the loops, conditions and `affine.apply` ops that hold them",
  anchor: "func.func",
  requires: ["arith"],
  run(root, rewriter) {
    const { context } = rewriter;
    root.walk((op) => op !== root && simplifyAttributes(rewriter, op));
    const rules = [...foldingRules(context), ...canonicalRulesNamed(context, RULE_NAMES)];
    // What comes out of a condition that is settled is cleaned up too.
    const freed = new Set(
      findOps(root, isSettled).flatMap(({ regions }) => regions.flatMap(({ entry }) => entry?.ops ?? [])),
    );
    applyGreedily(rewriter, root, rules, { only: (op) => isStructure(op) || freed.has(op), simplifyRegions: false });
  },
});
