import { INT64 } from "../../../builder/element-types.ts";
import { repeat } from "../../../builder/loops.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { narrow } from "../../../builder/views.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import { range } from "../../../dialects/kit.ts";

const SIZE_BITS = 31;

/** NaN counts as the largest number. */
const isLess = (a: ScalarExpr, b: ScalarExpr): ScalarExpr => (a.isFloat ? a.lt(b).or(a.eq(a).and(b.ne(b))) : a.lt(b));

/**
 * The positions that sort `keys` along the last axis; equal keys stay in order. This is a bitonic network in which every
 * exchange goes the same way, so a partner beyond the end is simply left out.
 */
export function argsort(keys: TensorExpr, isDescending = false): TensorExpr {
  const { program: g, shape } = keys;
  const [last, size] = [keys.rank - 1, shape[keys.rank - 1]];
  const stages = g.total(range(SIZE_BITS).map((bit) => g.int(size.gt(2 ** bit))));
  const exchange = (order: TensorExpr, mask: ScalarExpr): TensorExpr =>
    order.map((own, i) => {
      const partner = i[last].xor(mask);
      const other = order.at(i.with(last, partner.min(size.sub(1))));
      const [a, b] = (isDescending ? [other, own] : [own, other]).map((position) => keys.at(i.with(last, position)));
      const ownIsFirst = isLess(a, b).or(isLess(b, a).not().and(own.lt(other)));
      return partner
        .lt(size)
        .and(ownIsFirst.ne(i[last].lt(partner)))
        .select(other, own);
    });
  return repeat(g, stages, [g.compute(shape, (i) => i[last])], (stage, start) =>
    repeat(g, stage.add(1), start, (step, [order]): [TensorExpr] => {
      const distance = g.int(1).apply(arith.ShLI, stage.sub(step));
      return [exchange(order, step.eq(0).select(distance.mul(2).sub(1), distance))];
    }),
  )[0];
}

/** The positions at which a list is not zero. */
export function positionsOf(flags: TensorExpr): TensorExpr {
  const { program: g } = flags;
  const [size] = flags.sizes(1);
  const [positions, count] = repeat(
    g,
    size,
    [g.empty([size], INT64), g.int(0)],
    (i, [found, next]): [TensorExpr, ScalarExpr] => [found.with([next], i), next.add(g.int(flags.at([i]).ne(0)))],
  );
  return narrow(positions, 0, 0, count);
}

/** The slices of `x` along `axis` at a list of positions. */
export function selected(x: TensorExpr, axis: number, positions: TensorExpr): TensorExpr {
  return x.program.compute(x.shape.with(axis, positions.shape[0]), (i) => x.at(i.with(axis, positions.at([i[axis]]))));
}
