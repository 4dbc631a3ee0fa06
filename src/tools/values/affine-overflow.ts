import type { AppliedMap } from "../../dialects/affine/applied-map.ts";
import { boundOf, constraintMap, For, If } from "../../dialects/affine/control-ops.ts";
import { boundsOf, Parallel } from "../../dialects/affine/parallel-op.ts";
import {
  AffineBinary,
  type AffineExpr,
  AffineMap,
  type Evaluator,
  index,
  type Operation,
  UndefinedBehavior,
} from "../../dialects/kit.ts";
import type { Probe } from "./observe.ts";

function mapsOf(op: Operation): AppliedMap[] {
  const loop = For.match(op);
  if (loop) return [boundOf(loop, "lower"), boundOf(loop, "upper")];
  const branch = If.match(op);
  if (branch)
    return [{ map: constraintMap(branch.condition), operands: branch.operands.map((each) => each.as(index)) }];
  const nest = Parallel.match(op);
  if (nest) return [boundsOf(nest, "lower"), boundsOf(nest, "upper")];
  const map = op.def.dialect === "affine" && op.attribute("map");
  if (!(map instanceof AffineMap)) return [];
  return [{ map, operands: op.operands.slice(op.operandCount - map.inputCount).map((each) => each.as(index)) }];
}

function overflows(expr: AffineExpr, inputs: readonly bigint[], dimCount: number): boolean {
  if (!(expr instanceof AffineBinary)) return false;
  const value = expr.evaluate(inputs, inputs.slice(dimCount)) ?? 0n;
  return value !== BigInt.asIntN(64, value) || [expr.lhs, expr.rhs].some((part) => overflows(part, inputs, dimCount));
}

/**
 * Affine maps are composed and reordered as exact arithmetic, and lowered to 64 bits. Both are right only for a program
 * that does not overflow in them, so a run of the original that does says nothing about what is right.
 */
export const refuseAffineOverflow: Probe = {
  op(op, evaluate): Evaluator {
    const maps = mapsOf(op);
    if (maps.length === 0) return evaluate;
    return (given, machine): ReturnType<Evaluator> => {
      for (const { map, operands } of maps) {
        const inputs = operands.map((operand) => machine.read(operand));
        const areNumbers = inputs.every((each) => typeof each === "bigint");
        if (areNumbers && map.results.some((expr) => overflows(expr, inputs, map.dimCount)))
          throw new UndefinedBehavior("overflows");
      }
      return evaluate(given, machine);
    };
  },
};
