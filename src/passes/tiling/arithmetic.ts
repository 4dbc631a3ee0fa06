// Index arithmetic whose maps take their operands as dimensions, which is how MLIR's tiling prints them.
import { foldedApply, foldedMax, foldedMin } from "../../dialects/affine/ops.ts";
import { indexValue } from "../../dialects/arith/ops.ts";
import {
  AffineDim,
  type AffineExpr,
  AffineMap,
  AffineSymbol,
  type Builder,
  index,
  type Value,
} from "../../dialects/kit.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";

type Binary = (b: Builder, lhs: Mixed, rhs: Mixed) => Mixed;

export const pairMap = (combine: (lhs: AffineExpr, rhs: AffineExpr) => AffineExpr): AffineMap =>
  AffineMap.get(2, 0, [combine(AffineDim.get(0), AffineDim.get(1))]);

const binary =
  (build: typeof foldedApply, map: AffineMap): Binary =>
  (b, lhs, rhs): Mixed =>
    build(b, map, [lhs, rhs]);

export const plus = binary(
  foldedApply,
  pairMap((x, y) => x.add(y)),
);
export const minus = binary(
  foldedApply,
  pairMap((x, y) => x.sub(y)),
);
export const floorDiv = binary(
  foldedApply,
  pairMap((x, y) => x.floorDiv(y)),
);
export const ceilDiv = binary(
  foldedApply,
  pairMap((x, y) => x.ceilDiv(y)),
);
export const lesser = binary(foldedMin, AffineMap.identity(2));
export const greater = binary(foldedMax, AffineMap.identity(2));
export const times = binary(foldedApply, AffineMap.get(1, 1, [AffineDim.get(0).mul(AffineSymbol.get(0))]));

/** Gives the present uses of an index what `change` builds from it. */
export function reindex(b: Builder, position: Value, change: (position: Mixed) => Mixed): void {
  const { uses } = position;
  const changed = indexValue(b, change(position.as(index)));
  for (const use of uses) use.set(changed);
}
