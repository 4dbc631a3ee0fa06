import { type Index, isAlwaysDefined } from "../../../dialects/affine/applied-map.ts";
import { boundOf, constantBound } from "../../../dialects/affine/control-ops.ts";
import { For, isValidSymbol, Max, Min } from "../../../dialects/affine/ops.ts";
import {
  AffineConstant,
  AffineDim,
  AffineMap,
  type AffineOperator,
  AffineSymbol,
  affineBinary,
  Builder,
  type Operation,
} from "../../../dialects/kit.ts";
import { variableOf } from "../dependences/domain.ts";
import { buildApply, setBound, spansAtLeast } from "../loops.ts";
import type { Counter } from "./counter.ts";

const S0 = AffineSymbol.get(0);

export function canCountAffineLoop(loop: Operation): boolean {
  const { lowerBoundMap, upperBoundMap, upperBoundOperands, step } = For.view(loop);
  const isSymbolic = upperBoundOperands.every((operand) => isValidSymbol(operand));
  return constantBound(lowerBoundMap) === 0n && step === 1n && isSymbolic && isAlwaysDefined(upperBoundMap);
}

function combine(b: Builder, lhs: Index, operator: AffineOperator, rhs: Index): Index {
  const map = AffineMap.get(1, 1, [affineBinary(operator, AffineDim.get(0), S0)]);
  return buildApply(b, { map, operands: [lhs, rhs] });
}

function buildSize(b: Builder, loop: Operation, isClamped: boolean): Index {
  const bound = boundOf(For.view(loop), "upper");
  const end = bound.map.results.length > 1 ? b.create(Min, bound) : buildApply(b, bound);
  return isClamped ? b.create(Max, { map: AffineMap.get(0, 1, [S0, AffineConstant.get(0)]), operands: [end] }) : end;
}

export const countAffineBand: Counter = (band) => {
  const [outermost] = band;
  const b = Builder.before(outermost);
  // Two negative sizes would have a positive product, so all but one are raised to zero.
  const doubtful = band.filter((loop) => !spansAtLeast(loop, 0));
  const sizes: Index[] = [];
  let total: Index | undefined;
  for (const loop of band) {
    const size = buildSize(b, loop, doubtful.indexOf(loop) > 0);
    total = total ? combine(b, total, "*", size) : size;
    sizes.push(size);
  }
  setBound(outermost, "upper", { map: AffineMap.get(0, 1, [S0]), operands: total ? [total] : [] });
  const inner = Builder.before(band[1]);
  const counts: Index[] = [];
  let rest = variableOf(outermost);
  for (const size of sizes.slice(1).reverse()) {
    counts.unshift(combine(inner, rest, "mod", size));
    rest = combine(inner, rest, "floordiv", size);
  }
  counts.unshift(rest);
  return { counts, variables: counts };
};
