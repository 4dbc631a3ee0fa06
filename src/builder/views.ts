import { DenseElementsAttr, isPermutation, range, type TensorType, type Value } from "../dialects/kit.ts";
import * as tensor from "../dialects/tensor/ops.ts";
import { INT64 } from "./element-types.ts";
import type { Shape } from "./program.ts";
import { refuse } from "./refusal.ts";
import type { Operand, ScalarExpr } from "./scalar.ts";
import { spellShape, staticShape, tensorType } from "./shapes.ts";
import { TensorExpr } from "./tensor.ts";

// Ways to move elements without changing them. The compiler folds most into the indexing of whatever reads them.

const MAX_JOINED_ELEMENTS = 64;

const sameShape = (a: readonly ScalarExpr[], b: readonly ScalarExpr[]): boolean =>
  a.length === b.length && a.every((size, dim) => size.is(b[dim]));

export function requireShape(x: TensorExpr, shape: Shape): void {
  const { program } = x;
  if (sameShape(x.shape, program.ints(shape))) return;
  const message = `it needs the shape ${spellShape(program.ints(shape))}, not ${spellShape(x.shape)}`;
  for (const [dim, size] of x.sizes(shape.length).entries()) program.requireEqual(size, shape[dim], message);
}

export function valueAs(x: TensorExpr, type: TensorType): Value<TensorType> {
  return tensor.castTo(x.program.builder, x.value, type);
}

export function reshape(x: TensorExpr, shape: Shape): TensorExpr {
  const { program, content, type } = x;
  const sizes = program.sizes(shape);
  if (sameShape(sizes, x.shape)) return x;
  const message = `the shape ${spellShape(x.shape)} cannot be reshaped to ${spellShape(sizes)}`;
  program.requireEqual(program.product(sizes), x.count, message);
  const result = tensorType(sizes, type);
  if (!("definingOp" in content) && staticShape(sizes))
    return new TensorExpr(
      program,
      type,
      sizes,
      content instanceof DenseElementsAttr ? content.reshape(result) : content,
    );
  const list = program.once(`sizes ${sizes.map(({ term }) => term.id)}`, () => program.listed(sizes, INT64));
  const fields = { source: x.value, shape: list.value, result };
  return program.adopt(program.builder.create(tensor.Reshape, fields), type, sizes);
}

/** `x` with one dimension for each run of dimensions. `cuts` are where the runs after the first one start. */
export function grouped(x: TensorExpr, ...cuts: number[]): TensorExpr {
  return reshape(
    x,
    [0, ...cuts].map((start, i) => x.program.product(x.shape.slice(start, cuts[i]))),
  );
}

/** Dimension i of the result is dimension `order[i]` of `x`. */
export function transpose(x: TensorExpr, order: readonly number[]): TensorExpr {
  if (order.length !== x.rank || !isPermutation(order))
    refuse(`[${order.join(", ")}] is not a permutation of ${x.rank} dimensions`);
  const shape = order.map((dim) => x.shape[dim]);
  return x.program.compute(shape, (i) => x.at(order.map((_, dim) => i[order.indexOf(dim)])));
}

export function moveAxis(x: TensorExpr, from: number, to: number): TensorExpr {
  return from === to ? x : transpose(x, range(x.rank).toSpliced(from, 1).toSpliced(to, 0, from));
}

/** `size` elements along `axis`, from `start` on. */
export function narrow(x: TensorExpr, axis: number, start: Operand, size: Operand): TensorExpr {
  if (x.program.int(start).is(0) && x.shape[axis].is(size)) return x;
  return x.program.compute(x.shape.with(axis, x.program.int(size)), (i) => x.at(i.with(axis, i[axis].add(start))));
}

/** As `narrow` from 0, but a slice, in which the compiler still knows `x`. */
export function leading(x: TensorExpr, axis: number, size: ScalarExpr): TensorExpr {
  const { program } = x;
  if (x.shape[axis].is(size)) return x;
  const shape = x.shape.with(axis, size);
  const slice = { offsets: shape.map(() => 0), sizes: program.mixed(shape), strides: shape.map(() => 1) };
  return program.adopt(tensor.extractSlice(program.builder, x.value, slice), x.type, shape);
}

/** `x` at `index` along `axis`, without that dimension. */
export function take(x: TensorExpr, axis: number, index: Operand): TensorExpr {
  return x.program.compute(x.shape.toSpliced(axis, 1), (i) => x.at(i.toSpliced(axis, 0, x.program.int(index))));
}

export function concat(parts: readonly TensorExpr[], axis: number): TensorExpr {
  const [{ program, type, shape: first }] = parts;
  for (const part of parts) {
    if (part.type !== type) refuse(`it mixes the types ${type.name} and ${part.type.name}`);
    requireShape(part, first.with(axis, part.sizes(first.length)[axis]));
  }
  const shape = first.with(axis, program.total(parts.map((part) => part.shape[axis])));
  const filled = parts.filter((part) => !part.shape[axis].is(0));
  if (filled.length <= 1) return filled[0] ?? parts[0];
  const count = program.product(shape).known ?? Infinity;
  if (count <= MAX_JOINED_ELEMENTS && staticShape(shape) && filled.every((part) => staticShape(part.shape))) {
    const rows = program.product(shape.slice(0, axis)).known ?? 0;
    const lists = filled.map((part) => part.list());
    const rowOf = (list: ScalarExpr[], row: number): ScalarExpr[] =>
      list.slice((row * list.length) / rows, ((row + 1) * list.length) / rows);
    // Even with some elements unknown, such as a size that is an input, the others stay known.
    if (type === INT64 || lists.flat().every(({ term }) => !term.isData))
      return program.listed(
        range(rows).flatMap((row) => lists.flatMap((list) => rowOf(list, row))),
        type,
        shape,
      );
  }
  return program.adopt(
    tensor.concat(
      program.builder,
      filled.map(({ value }) => value),
      axis,
    ),
    type,
    shape,
  );
}

/** `x` with `filler` around it. No amount may be negative. */
export function pad(x: TensorExpr, low: Shape, high: Shape, filler: ScalarExpr): TensorExpr {
  const { program } = x;
  if (program.sizes([...low, ...high]).every((amount) => amount.is(0))) return x;
  const shape = x.shape.map((size, dim) => size.add(low[dim]).add(high[dim]));
  const padding = { low: program.mixed(low), high: program.mixed(high) };
  const value = program.emitter.scalar(program.number(0, x.type).like(filler).term);
  return program.adopt(tensor.pad(program.builder, x.value, padding, value), x.type, shape);
}

/** As `pad`, with `gaps` fillers between neighbours too. A negative amount at either end cuts elements off. */
export function spread(x: TensorExpr, low: Shape, high: Shape, gaps: Shape, filler: ScalarExpr): TensorExpr {
  const { program } = x;
  const steps = program.sizes(gaps).map((gap) => gap.add(1));
  const lengths = x.shape.map((size, dim) => size.sub(1).mul(steps[dim]).add(1).max(0));
  const spaced = steps.every((step) => step.is(1))
    ? x
    : program.compute(lengths, (i) =>
        program
          .all(i.map((index, dim) => index.rem(steps[dim]).eq(0)))
          .select(x.at(i.map((index, dim) => index.div(steps[dim]))), filler),
      );
  const added = (amounts: Shape): ScalarExpr[] => program.ints(amounts).map((amount) => amount.max(0));
  const padded = pad(spaced, added(low), added(high), filler);
  const starts = program.ints(low).map((amount) => amount.neg().max(0));
  const shape = spaced.shape.map((size, dim) => size.add(low[dim]).add(high[dim]));
  if (sameShape(shape, padded.shape)) return padded;
  return program.compute(shape, (i) => padded.at(i.map((index, dim) => index.add(starts[dim]))));
}

/** `x` backwards along `axes`. */
export function reverse(x: TensorExpr, axes: readonly number[]): TensorExpr {
  if (axes.length === 0) return x;
  return x.program.compute(x.shape, (i) =>
    x.at(i.map((index, dim) => (axes.includes(dim) ? x.shape[dim].sub(1).sub(index) : index))),
  );
}

/** `whole` with `part`, of the same rank, written into it at `offsets`. */
export function overwrite(whole: TensorExpr, part: TensorExpr, offsets: Shape): TensorExpr {
  const { program } = whole;
  // An empty part may start at the very end, where `insert_slice` allows nothing.
  if (part.shape.some((size) => size.is(0))) return whole;
  const source = valueAs(part, tensorType(part.shape, part.type));
  const slice = { offsets: program.mixed(offsets), sizes: program.mixed(part.shape), strides: offsets.map(() => 1) };
  return program.adopt(tensor.insertSlice(program.builder, source, whole.value, slice), whole.type, whole.shape);
}
