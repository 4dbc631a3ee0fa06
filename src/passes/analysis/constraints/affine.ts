import {
  AffineBinary,
  AffineConstant,
  AffineDim,
  type AffineExpr,
  type AffineMap,
  AffineSymbol,
  affineBinary,
  required,
  simplifyAffineExpr,
  sumOf,
} from "../../../dialects/kit.ts";
import { Compound, Linear, type Unknown } from "./linear.ts";

export function linearOfExpr(expr: AffineExpr, dims: readonly Linear[], symbols: readonly Linear[] = []): Linear {
  if (expr instanceof AffineDim) return dims[expr.position];
  if (expr instanceof AffineSymbol) return symbols[expr.position];
  if (!(expr instanceof AffineBinary)) return Linear.from(required(expr.evaluate([]), "constant"));
  return linearOfExpr(expr.lhs, dims, symbols).apply(expr.operator, linearOfExpr(expr.rhs, dims, symbols));
}

/** The results of `map`. `inputs` are the dimensions and then the symbols. */
export function linearsOfMap(map: AffineMap, inputs: readonly Linear[]): Linear[] {
  const symbols = inputs.slice(map.dimCount);
  return map.results.map((result) => linearOfExpr(result, inputs, symbols));
}

/** `sum` as a simplified expression, with `leafOf` for each plain unknown. */
export function exprOfLinear(sum: Linear, leafOf: (unknown: Unknown) => AffineExpr): AffineExpr {
  const exprOf = (unknown: Unknown): AffineExpr =>
    unknown instanceof Compound
      ? affineBinary(unknown.operator, exprOfLinear(unknown.lhs, leafOf), exprOfLinear(unknown.rhs, leafOf))
      : leafOf(unknown);
  const terms = Array.from(sum.terms, ([unknown, factor]) => exprOf(unknown).mul(factor));
  return simplifyAffineExpr(sumOf([...terms, AffineConstant.get(sum.constant)]));
}
