import * as arith from "../../../dialects/arith/ops.ts";
import { Assert } from "../../../dialects/cf/ops.ts";
import { type Builder, bool, type Value } from "../../../dialects/kit.ts";
import { shapeOf, sizeOf } from "../../../dialects/linalg/ops.ts";
import type { Mixed } from "../../../dialects/shared/mixed.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import type { Dim } from "../../../dialects/vector/shapes.ts";
import type { Linear } from "../../analysis/constraints/index.ts";
import { ValueBounds } from "../../analysis/value-bounds.ts";
import { UNFIT_SIZE } from "./options.ts";

// A mask would silently leave out what does not fit its vector. So a size that is not proved to fit is checked as it runs.

const lanesIn = (bounds: ValueBounds, { size, scalable }: Dim): Linear =>
  scalable ? bounds.vscale.times(size) : bounds.of(size);

function assertThat(b: Builder, size: Mixed, predicate: "ule" | "eq", dim: Dim): void {
  const least = arith.indexValue(b, dim.size);
  const rhs = dim.scalable ? b.create(arith.MulI, { lhs: b.create(vector.VectorScale, {}), rhs: least }) : least;
  const arg = b.create(arith.CmpI, { predicate, lhs: arith.indexValue(b, size), rhs }).as(bool);
  b.create(Assert, { arg, msg: UNFIT_SIZE });
}

/** Makes sure that a dimension of a tensor or buffer has at most as many elements as `dim` has lanes. */
export function requireFit(b: Builder, shaped: Value, axis: number, dim: Dim): void {
  const bounds = new ValueBounds();
  if (!bounds.provesAtMost(bounds.sizeOf(shaped, axis), lanesIn(bounds, dim)))
    assertThat(b, sizeOf(b, shaped, axis), "ule", dim);
}

export function requireAllFit(b: Builder, shaped: Value, dims: readonly Dim[]): void {
  for (const axis of shapeOf(shaped).keys()) requireFit(b, shaped, axis, dims[axis]);
}

export function requireExactly(b: Builder, size: Mixed, dim: Dim): void {
  const bounds = new ValueBounds();
  if (!bounds.provesEqual(size, lanesIn(bounds, dim))) assertThat(b, size, "eq", dim);
}
