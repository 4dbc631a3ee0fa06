import { repeatOver } from "../loops.ts";
import type { Indices } from "../nest.ts";
import type { Shape } from "../program.ts";
import type { ScalarExpr } from "../scalar.ts";
import type { TensorExpr } from "../tensor.ts";
import type { Combine } from "./reduction.ts";

/** A shape, and for each of its indices a place in the data. A gather reads there, and a scatter writes. */
export interface Addressing {
  readonly shape: readonly ScalarExpr[];
  placeOf(i: Indices): Indices;
}

/** Slices of the data, each of which starts where a vector of `starts` says. */
export interface Slices {
  readonly starts: TensorExpr;
  /** The dimension of `starts` that each vector lies along. If it is the rank, each vector is one element. */
  readonly vectorDim: number;
  /** The dimension of the data that each element of a vector is for. Slices start at 0 in the others. */
  readonly startDims: readonly number[];
  /** A slice's size in each dimension of the data. */
  readonly sizes: Shape;
  /** The dimensions of the data that a slice has one element of, and leaves out. */
  readonly collapsedDims: readonly number[];
  /** Where the others are among the addressed dimensions. Those of `starts` come first unless this is set. */
  readonly sliceDims?: readonly number[];
  /** Pairs of a dimension of the data, which is left out too, and the dimension of `starts` that moves along it. */
  readonly batching?: readonly (readonly [number, number])[];
  /** Moves a start in dimension `dim` of the data, as by clamping it. */
  adjust?(start: ScalarExpr, dim: number): ScalarExpr;
}

export function bySlices(slices: Slices): Addressing {
  const { starts, vectorDim, startDims, collapsedDims, batching = [], adjust } = slices;
  const { program } = starts;
  const sizes = program.ints(slices.sizes);
  const partners = new Map(batching);
  const kept = [...sizes.keys()].filter((dim) => !collapsedDims.includes(dim) && !partners.has(dim));
  const rows = starts.shape.toSpliced(vectorDim, 1);
  const { sliceDims = kept.map((_, k) => rows.length + k) } = slices;
  const dims = [...[...rows, ...kept].keys()];
  const rowDims = dims.filter((dim) => !sliceDims.includes(dim));
  return {
    shape: dims.map((dim) => rows[rowDims.indexOf(dim)] ?? sizes[kept[sliceDims.indexOf(dim)]]),
    placeOf(i): Indices {
      const row = rowDims.map((dim) => i[dim]);
      const at = (k: number): Indices => (vectorDim < starts.rank ? row.toSpliced(vectorDim, 0, program.int(k)) : row);
      return sizes.map((_, dim) => {
        const partner = partners.get(dim);
        if (partner !== undefined) return at(0)[partner];
        const offset = i[sliceDims[kept.indexOf(dim)]] ?? program.int(0);
        if (!startDims.includes(dim)) return offset;
        const start = starts.at(at(startDims.indexOf(dim)));
        return program.int(adjust ? adjust(start, dim) : start).add(offset);
      });
    },
  };
}

/** A place outside `data` is an error at run time. */
export function gather(data: TensorExpr, { shape, placeOf }: Addressing): TensorExpr {
  return data.program.compute(shape, (i) => data.at(placeOf(i)));
}

/** The slices of `x` along `axis` at a list of positions. */
export function selected(x: TensorExpr, axis: number, positions: TensorExpr): TensorExpr {
  const shape = x.shape.with(axis, positions.shape[0]);
  return gather(x, { shape, placeOf: (i) => i.with(axis, positions.at([i[axis]])) });
}

/** The elements of `x` at `positions` along `axis`, each from its own line. */
export function takeAlong(x: TensorExpr, axis: number, positions: TensorExpr): TensorExpr {
  return gather(x, { shape: positions.shape, placeOf: (i) => i.with(axis, x.program.int(positions.at(i))) });
}

export interface ScatterOptions {
  /** Gets the old elements and the updates. The updates replace them unless this is set. */
  readonly combine?: Combine;
  /** Drops the updates whose place is outside the data. Otherwise they are an error at run time. */
  readonly skipsOutside?: boolean;
}

/** Tensors of one shape, with each element of `updates` combined into its place, one after another. */
export function scatter(
  data: readonly TensorExpr[],
  updates: readonly TensorExpr[],
  placeOf: Addressing["placeOf"],
  { combine, skipsOutside = false }: ScatterOptions = {},
): readonly TensorExpr[] {
  const [{ program, shape, count }] = data;
  const update = (i: Indices, current: readonly TensorExpr[]): readonly TensorExpr[] => {
    const wanted = placeOf(i);
    const isInside = program.all(skipsOutside ? wanted.map((index, dim) => index.isBelow(shape[dim])) : []);
    const place = wanted.map((index) => isInside.select(index, 0));
    const old = current.map((each) => each.at(place));
    const fresh = updates.map((each) => each.at(i));
    const combined = combine?.(old, fresh) ?? fresh;
    return current.map((each, k) => each.with(place, isInside.select(combined[k], old[k])));
  };
  // What is skipped goes to the first element, and empty data has none.
  const rounds = skipsOutside ? program.int(count.gt(0)) : 1;
  return repeatOver(program, [rounds, ...updates[0].shape], data, ([, ...i], current) => update(i, current));
}
