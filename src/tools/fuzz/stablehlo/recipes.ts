import { f32, i1, i8, i32, product, range } from "../../../dialects/kit.ts";
import { i64Array, isFloat, isInteger, MAX_ELEMENTS, type Named, type Shaped, type TextWriter } from "./text-writer.ts";

// Each recipe adds a few ops whose result the specification settles: nothing divides by zero, shifts too far or
// converts a float that does not fit.

type Recipe = (w: TextWriter) => unknown;

const isNumber = ({ element }: Shaped): boolean => element !== i1;
const hasAxes = ({ shape }: Shaped): boolean => shape.length > 0;
const isSmall = ({ shape }: Shaped): boolean => product(shape) <= MAX_ELEMENTS / 4;
const reshaped = ({ element }: Shaped, shape: readonly number[]): Shaped => ({ shape, element });
const scalarOf = (value: Shaped): Shaped => reshaped(value, []);
const axesOf = ({ shape }: Shaped): number[] => range(shape.length);

function binary(w: TextWriter): void {
  const lhs = w.any();
  const names = [
    ...["maximum", "minimum"],
    ...(isNumber(lhs) ? ["add", "add", "subtract", "multiply"] : []),
    ...(isFloat(lhs) ? [] : ["and", "or", "xor"]),
  ];
  w.op(w.random.pick(names), [lhs, w.like(lhs)], lhs);
}

function unary(w: TextWriter): void {
  const value = w.any(isNumber);
  const own = isFloat(value)
    ? ["floor", "ceil", "round_nearest_even", "tanh", "logistic", "sine"]
    : ["not", "popcnt", "count_leading_zeros"];
  w.op(w.random.pick(["negate", "abs", "sign", ...own]), [value], value);
}

function byConstant(w: TextWriter): void {
  const value = w.any(isNumber);
  const shifts = isInteger(value) ? ["shift_left", "shift_right_logical", "shift_right_arithmetic"] : [];
  w.op(w.random.pick(["divide", "remainder", ...shifts]), [value, w.constant(value, w.random.between(1, 7))], value);
}

function compare(w: TextWriter, lhs: Named, rhs: Named, direction: string): Named {
  const properties = { comparison_direction: `#stablehlo<comparison_direction ${direction}>` };
  return w.op("compare", [lhs, rhs], { shape: lhs.shape, element: i1 }, { properties });
}

function select(w: TextWriter): void {
  const value = w.any(isNumber);
  const predicate = compare(w, value, w.like(value), w.random.pick(["EQ", "NE", "LT", "LE", "GT", "GE"]));
  if (w.random.chance(0.8)) w.op("select", [predicate, value, w.like(value)], value);
}

function convert(w: TextWriter): void {
  const value = w.any();
  const bounds = isFloat(value) ? [-100, 100].map((bound) => w.constant(scalarOf(value), bound)) : undefined;
  const fitting = bounds ? w.op("clamp", [bounds[0], value, bounds[1]], value) : value;
  const element = w.random.pick([f32, i32, i8, i1].filter((each) => each !== value.element));
  w.op("convert", [fitting], { shape: value.shape, element });
}

function iota(w: TextWriter): void {
  const value = w.any((each) => isNumber(each) && hasAxes(each) && Math.max(...each.shape) < 128);
  const properties = { iota_dimension: `${w.random.pick(axesOf(value))} : i64` };
  w.op("add", [value, w.op("iota", [], value, { properties })], value);
}

function broadcast(w: TextWriter): void {
  const value = w.any((each) => isSmall(each) && each.shape.length < 4);
  const [added, ...places] = w.random.shuffled(range(value.shape.length + 1));
  const shape = range(places.length + 1).map((axis) =>
    axis === added ? w.random.between(1, 4) : value.shape[places.indexOf(axis)],
  );
  w.op("broadcast_in_dim", [value], reshaped(value, shape), { properties: { broadcast_dimensions: i64Array(places) } });
}

function transpose(w: TextWriter): void {
  const value = w.any(hasAxes);
  const order = w.random.shuffled(axesOf(value));
  const shape = order.map((axis) => value.shape[axis]);
  w.op("transpose", [value], reshaped(value, shape), { properties: { permutation: i64Array(order) } });
}

function reshape(w: TextWriter): void {
  const value = w.any();
  let rest = product(value.shape);
  const leading = w.random.several(0, 2, () => {
    const factor = w.random.pick(
      range(rest)
        .map((each) => each + 1)
        .filter((each) => rest % each === 0),
    );
    rest /= factor;
    return factor;
  });
  w.op("reshape", [value], reshaped(value, [...leading, rest]));
}

function slice(w: TextWriter): void {
  const value = w.any(hasAxes);
  const starts = value.shape.map((size) => w.random.below(size / 2));
  const limits = value.shape.map((size, axis) => w.random.between(starts[axis] + 1, size));
  const strides = value.shape.map(() => w.random.pick([1, 1, 2, 3]));
  const shape = strides.map((stride, axis) => Math.ceil((limits[axis] - starts[axis]) / stride));
  const properties = { start_indices: i64Array(starts), limit_indices: i64Array(limits), strides: i64Array(strides) };
  w.op("slice", [value], reshaped(value, shape), { properties });
}

/** The starts are clamped, so any will do. */
function dynamicSlice(w: TextWriter): void {
  const value = w.any(hasAxes);
  const part = reshaped(
    value,
    value.shape.map((size) => w.random.between(1, size)),
  );
  const starts = value.shape.map(() => w.like({ shape: [], element: i32 }));
  if (w.random.chance(0.5)) w.op("dynamic_update_slice", [value, w.like(part), ...starts], value);
  else w.op("dynamic_slice", [value, ...starts], part, { properties: { slice_sizes: i64Array(part.shape) } });
}

function reverse(w: TextWriter): void {
  const value = w.any(hasAxes);
  w.op("reverse", [value], value, { properties: { dimensions: i64Array(w.random.subset(axesOf(value), 0.7)) } });
}

function concatenate(w: TextWriter): void {
  const value = w.any((each) => hasAxes(each) && isSmall(each));
  const axis = w.random.pick(axesOf(value));
  const added = w.random.between(1, 3);
  const parts = w.random.shuffled([value, w.like(reshaped(value, value.shape.with(axis, added)))]);
  const shape = value.shape.with(axis, value.shape[axis] + added);
  w.op("concatenate", parts, reshaped(value, shape), { properties: { dimension: `${axis} : i64` } });
}

function pad(w: TextWriter): void {
  const value = w.any((each) => hasAxes(each) && isSmall(each));
  const edge = (): number[] => value.shape.map((size) => w.random.pick([0, 0, 1, 2, size > 2 ? -1 : 0]));
  const low = edge();
  const high = edge();
  const interior = value.shape.map(() => w.random.pick([0, 0, 0, 1]));
  const shape = value.shape.map((size, axis) => low[axis] + size + (size - 1) * interior[axis] + high[axis]);
  const properties = {
    edge_padding_low: i64Array(low),
    edge_padding_high: i64Array(high),
    interior_padding: i64Array(interior),
  };
  w.op("pad", [value, w.like(scalarOf(value))], reshaped(value, shape), { properties });
}

/** A first value and a region. The first value may be taken any number of times, so a sum starts at zero. */
function combiner(w: TextWriter, value: Named): { initial: Named; regions: string[] } {
  const name = w.random.pick(isNumber(value) ? ["add", "add", "maximum", "minimum"] : ["and", "or"]);
  const initial = w.constant(scalarOf(value), name === "add" ? 0 : undefined);
  return { initial, regions: [w.scalarRegion(value.element, (lhs, rhs) => w.op(name, [lhs, rhs], lhs))] };
}

function reduce(w: TextWriter): void {
  const value = w.any(hasAxes);
  const certain = w.random.pick(axesOf(value));
  const axes = axesOf(value).filter((axis) => axis === certain || w.random.chance(0.3));
  const { initial, regions } = combiner(w, value);
  const shape = value.shape.filter((_, axis) => !axes.includes(axis));
  w.op("reduce", [value, initial], reshaped(value, shape), { properties: { dimensions: i64Array(axes) }, regions });
}

const windowCount = (size: number, window: number, stride: number): number => Math.floor((size - window) / stride) + 1;

function reduceWindow(w: TextWriter): void {
  const value = w.any((each) => hasAxes(each) && isNumber(each));
  const window = value.shape.map((size) => w.random.between(1, Math.min(size, 3)));
  const strides = value.shape.map(() => w.random.between(1, 2));
  const { initial, regions } = combiner(w, value);
  const shape = value.shape.map((size, axis) => windowCount(size, window[axis], strides[axis]));
  const properties = { window_dimensions: i64Array(window), window_strides: i64Array(strides) };
  w.op("reduce_window", [value, initial], reshaped(value, shape), { properties, regions });
}

function dotGeneral(w: TextWriter): void {
  const lhs = w.any((each) => hasAxes(each) && isNumber(each) && isSmall(each));
  const [summed, ...others] = w.random.shuffled(axesOf(lhs));
  const batch = others.slice(0, w.random.between(0, 1));
  const columns = w.random.pick([1, 2, 3, 4, 8, 9]);
  const sizes = [lhs.shape[summed], columns, ...batch.map((axis) => lhs.shape[axis])];
  const order = w.random.shuffled(range(sizes.length));
  const rhs = w.like(
    reshaped(
      lhs,
      order.map((role) => sizes[role]),
    ),
  );
  const rows = lhs.shape.filter((_, axis) => axis !== summed && !batch.includes(axis));
  const batching =
    batch.length > 0 ? `lhs_batching_dimensions = [${batch}], rhs_batching_dimensions = [${order.indexOf(2)}], ` : "";
  const numbers = `#stablehlo.dot<${batching}lhs_contracting_dimensions = [${summed}], rhs_contracting_dimensions = [${order.indexOf(0)}]>`;
  w.op("dot_general", [lhs, rhs], reshaped(lhs, [...sizes.slice(2), ...rows, columns]), {
    properties: { dot_dimension_numbers: numbers },
  });
}

function convolution(w: TextWriter): void {
  const image = w.any((each) => isNumber(each) && isSmall(each), 4);
  const [batch, height, width, channels] = image.shape;
  const groups = w.random.chance(0.3) ? channels : 1;
  const features = groups * w.random.between(1, groups > 1 ? 2 : 4);
  const padding = w.random.between(0, 1);
  const padded = [height, width].map((size) => size + 2 * padding);
  const window = padded.map((size) => w.random.between(1, Math.min(size, 3)));
  const strides = padded.map(() => w.random.between(1, 2));
  const kernel = w.like(reshaped(image, [...window, channels / groups, features]));
  const places = padded.map((size, axis) => windowCount(size, window[axis], strides[axis]));
  const properties = {
    dimension_numbers: "#stablehlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]>",
    window_strides: i64Array(strides),
    padding: `dense<${padding}> : tensor<2x2xi64>`,
    feature_group_count: `${groups} : i64`,
    batch_group_count: "1 : i64",
  };
  w.op("convolution", [image, kernel], reshaped(image, [batch, ...places, features]), { properties });
}

/** Takes rows by number. The numbers are clamped, so any will do. */
function gather(w: TextWriter): void {
  const table = w.any((each) => hasAxes(each) && isSmall(each));
  const axis = w.random.pick(axesOf(table));
  const count = w.random.between(1, 4);
  const kept = table.shape.filter((_, each) => each !== axis);
  const offsets = kept.length > 0 ? `offset_dims = [${kept.map((_, i) => i + 1)}], ` : "";
  const properties = {
    dimension_numbers: `#stablehlo.gather<${offsets}collapsed_slice_dims = [${axis}], start_index_map = [${axis}], index_vector_dim = 1>`,
    slice_sizes: i64Array(table.shape.with(axis, 1)),
  };
  w.op("gather", [table, w.like({ shape: [count, 1], element: i32 })], reshaped(table, [count, ...kept]), {
    properties,
  });
}

/** Integers that compare equal are the same, so stability does not matter. */
function sort(w: TextWriter): void {
  const value = w.any((each) => hasAxes(each) && isInteger(each) && isSmall(each));
  const direction = w.random.pick(["LT", "GT"]);
  const regions = [w.scalarRegion(value.element, (lhs, rhs) => compare(w, lhs, rhs, direction))];
  w.op("sort", [value], value, { properties: { dimension: `${w.random.pick(axesOf(value))} : i64` }, regions });
}

/** One that is listed twice is twice as likely. */
export const RECIPES: readonly Recipe[] = [
  ...[binary, binary, binary, unary, unary, byConstant, select, convert, iota],
  ...[broadcast, broadcast, transpose, transpose, reshape, reshape, slice, dynamicSlice, reverse, concatenate, pad],
  ...[reduce, reduce, reduceWindow, dotGeneral, dotGeneral, convolution, gather, sort],
];
