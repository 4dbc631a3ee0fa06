import { INT32, INT64 } from "../../../builder/element-types.ts";
import type { Indices } from "../../../builder/nest.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { range } from "../../../dialects/kit.ts";

/** The weight of a sample by its distance, which is 0 from `radius` on. */
export interface Filter {
  readonly radius: number;
  weight(distance: ScalarExpr): ScalarExpr;
}

export const LINEAR: Filter = { radius: 1, weight: (distance) => distance.like(1).sub(distance).max(0) };

/** Keys' cubic convolution. */
export const cubic = (a: number): Filter => ({
  radius: 2,
  weight(d): ScalarExpr {
    const near = d
      .mul(a + 2)
      .sub(a + 3)
      .mul(d.square())
      .add(1);
    const far = d.sub(5).mul(d).add(8).mul(d).sub(4).mul(a);
    return d.le(1).select(near, d.lt(2).select(far, 0));
  },
});

/** Brings an index that may be outside a dimension of `size` into it. */
export type Border = (index: ScalarExpr, size: ScalarExpr) => ScalarExpr;

export const clamped: Border = (index, size) => index.clamp(0, size.sub(1));

/** Back and forth, without repeating the ends. */
export const reflected: Border = (index, size) => {
  const period = size.sub(1).mul(2).max(1);
  const phase = index.abs().rem(period);
  return phase.min(period.sub(phase));
};

/** Back and forth, with each end twice. */
export const mirrored: Border = (index, size) => {
  const phase = index.mod(size.mul(2));
  return phase.min(size.mul(2).sub(1).sub(phase));
};

const FARTHEST = 2 ** 30;

/** A whole-numbered float as an index. Even an infinite one gives an index that arithmetic cannot wrap. */
export function indexOf(coordinate: ScalarExpr): ScalarExpr {
  return coordinate.gt(-FARTHEST).select(coordinate.min(FARTHEST), -FARTHEST).to(INT32).to(INT64);
}

/** The element of `x` at `outer` and then `at`. Without a `border`, it is 0 outside. */
export function sampled(x: TensorExpr, outer: Indices, at: Indices, border?: Border): ScalarExpr {
  const sizes = x.shape.slice(outer.length);
  const element = x.at([...outer, ...at.map((index, dim) => (border ?? clamped)(index, sizes[dim]))]).widened();
  return border ? element : x.program.all(at.map((index, dim) => index.isBelow(sizes[dim]))).select(element, 0);
}

/** The weighted samples around fractional `coordinates`. */
export function weightedSamples(
  x: TensorExpr,
  outer: Indices,
  coordinates: Indices,
  filter: Filter,
  border?: Border,
): ScalarExpr[] {
  const around = (at: Indices): ScalarExpr[] => {
    const coordinate = coordinates.at(at.length);
    if (!coordinate) return [sampled(x, outer, at, border)];
    return range(2 * filter.radius).flatMap((tap) => {
      const position = coordinate.floor().add(tap + 1 - filter.radius);
      const weight = filter.weight(position.sub(coordinate).abs());
      return around([...at, indexOf(position)]).map((sample) => weight.mul(sample.to(weight.type)));
    });
  };
  return around([]);
}

export function interpolated(
  x: TensorExpr,
  outer: Indices,
  coordinates: Indices,
  filter: Filter,
  border?: Border,
): ScalarExpr {
  return weightedSamples(x, outer, coordinates, filter, border).reduce((a, b) => a.add(b));
}
