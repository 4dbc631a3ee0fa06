import type { IntegerPredicate } from "../../dialects/arith/attributes.ts";
import * as arith from "../../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  Block,
  Builder,
  constantAttribute,
  definePass,
  materializeConstant,
  numberAttribute,
  Operation,
  type Rewriter,
  typesOf,
  type Value,
} from "../../dialects/kit.ts";
import { findRanges, type RangeOf } from "../analysis/ranges/index.ts";
import { opsInside } from "../ops-inside.ts";
import { applyPatterns } from "../patterns.ts";

/** x -> c, if the range of x is [c, c] */
function replaceIfConstant(rewriter: Rewriter, owner: Operation, value: Value, rangeOf: RangeOf): void {
  const known = value.isUsed && !constantAttribute(value) ? rangeOf(value)?.value : undefined;
  const attribute = known === undefined ? undefined : numberAttribute(value.type, known);
  const { block } = value;
  if (!attribute || !block) return;
  const staging = new Builder(new Block(), undefined, value.location);
  const build = (dialect: string): Value | undefined =>
    materializeConstant(rewriter.context, dialect, staging, attribute, value.type);
  const constant = build(owner.def.dialect) ?? build("arith");
  if (!constant) return;
  rewriter.apply("constant-from-range", owner, () => {
    for (const op of staging.block.ops) block.insert(op, value.definingOp ?? block.first);
    value.replaceUsesWith(constant);
  });
}

/** x % m -> x, if 0 <= x < m */
function isTrivialRemainder(op: Operation, rangeOf: RangeOf): boolean {
  if (op.def !== arith.RemSI && op.def !== arith.RemUI) return false;
  const [dividend, modulus] = op.operands.map(rangeOf);
  return !!dividend?.isNonNegative && dividend.signed.max < (modulus?.value ?? 0n);
}

export const intRangeOptimizations = definePass({
  name: "int-range-optimizations",
  summary: "Replaces the integers and comparisons that their ranges decide, and drops remainders that change nothing",
  requires: ["arith"],
  run(root, rewriter) {
    const rangeOf = findRanges(root);
    // Users come first, while their operands are still the values that were analysed.
    for (const op of opsInside(root).reverse()) {
      const args = op.regions.flatMap(({ blocks }) => blocks.flatMap((block) => block.arguments));
      for (const value of [...op.results, ...args]) replaceIfConstant(rewriter, op, value, rangeOf);
      if (op.isUsed && isTrivialRemainder(op, rangeOf) && op.operand(0) !== op.result)
        rewriter.apply("drop-trivial-remainder", op, () => op.replaceWith([op.operand(0)]));
    }
    applyPatterns(rewriter, root, []);
  },
});

const UNSIGNED_OPS = new Map<AnyOpDef, AnyOpDef>([
  [arith.CeilDivSI, arith.CeilDivUI],
  [arith.DivSI, arith.DivUI],
  [arith.ExtSI, arith.ExtUI],
  [arith.FloorDivSI, arith.DivUI],
  [arith.MaxSI, arith.MaxUI],
  [arith.MinSI, arith.MinUI],
  [arith.RemSI, arith.RemUI],
]);

const UNSIGNED_PREDICATES: Partial<Record<IntegerPredicate, IntegerPredicate>> = {
  sge: "uge",
  sgt: "ugt",
  sle: "ule",
  slt: "ult",
};

function replaceByUnsigned(b: Builder, op: Operation, def: AnyOpDef): void {
  const unsigned = b.insert(new Operation(def, op.location, op.operands, typesOf(op.results), def.defaultProperties));
  for (const [name, value] of op.allAttributes) unsigned.setAttribute(name, value);
  op.replaceWith(unsigned.results);
}

export const unsignedWhenEquivalent = definePass({
  name: "arith-unsigned-when-equivalent",
  summary: "Replaces signed ops by unsigned ones where no operand can be negative",
  requires: ["arith"],
  run(root, rewriter) {
    const rangeOf = findRanges(root);
    const candidates = opsInside(root).filter((op) => op.operands.every((operand) => rangeOf(operand)?.isNonNegative));
    for (const op of candidates) {
      const def = UNSIGNED_OPS.get(op.def);
      const comparison = arith.CmpI.match(op);
      const predicate = comparison && UNSIGNED_PREDICATES[comparison.predicate];
      if (def) rewriter.apply("use-unsigned-op", op, (b) => replaceByUnsigned(b, op, def));
      else if (predicate) rewriter.apply("use-unsigned-comparison", op, () => arith.CmpI.update(op, { predicate }));
    }
  },
});
