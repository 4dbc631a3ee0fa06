import { indexValue } from "../arith/constant.ts";
import {
  type Builder,
  type Directive,
  DYNAMIC,
  forEachIndex,
  type IndexType,
  i64ArrayAttr,
  index,
  type Operation,
  plainError,
  type RankedType,
  ShapedData,
  UndefinedBehavior,
  type Value,
  type Verdict,
  variadic,
} from "../kit.ts";
import { constantOfMixed, joinMixed, type Mixed, madeStatic, mixedList, sameMixed, splitMixed } from "./mixed.ts";

/** Along each dimension, the elements `offset + i * stride` for `i` below `size`. */
export interface Slice<Item = Mixed> {
  readonly offsets: readonly Item[];
  readonly sizes: readonly Item[];
  readonly strides: readonly Item[];
}

/** A slice as an op stores it. The view of an op with `sliceOperands` and `sliceAttributes` is one. */
export interface SliceFields extends Slice<Value<IndexType>> {
  readonly static_offsets: readonly number[];
  readonly static_sizes: readonly number[];
  readonly static_strides: readonly number[];
}

/** For each dimension of a slice, whether its type leaves that unit dimension out. */
export type DroppedDims = readonly boolean[];

export const sliceOperands = { offsets: variadic(index), sizes: variadic(index), strides: variadic(index) };
export const sliceAttributes = {
  static_offsets: i64ArrayAttr,
  static_sizes: i64ArrayAttr,
  static_strides: i64ArrayAttr,
};
export const sliceDirectives: Readonly<Record<string, Directive>> = { Mixed: mixedList };

/** `[0, %i] [4, %n] [1, 1]`, with no space in front. */
export const SLICE_FORMAT: string =
  "`` custom<Mixed>($offsets, $static_offsets) custom<Mixed>($sizes, $static_sizes) custom<Mixed>($strides, $static_strides)";

const PARTS = ["offsets", "sizes", "strides"] as const;

function mapParts<Item>(list: (part: keyof Slice) => readonly Item[]): Slice<Item> {
  return { offsets: list("offsets"), sizes: list("sizes"), strides: list("strides") };
}

export function sliceOf(op: SliceFields): Slice {
  return {
    offsets: joinMixed(op.static_offsets, op.offsets),
    sizes: joinMixed(op.static_sizes, op.sizes),
    strides: joinMixed(op.static_strides, op.strides),
  };
}

/** To spread into `b.create` or `def.update`. */
export function sliceFields(slice: Slice): SliceFields {
  const [offsets, sizes, strides] = PARTS.map((part) => splitMixed<Value<IndexType>>(slice[part]));
  return {
    offsets: offsets.dynamics,
    sizes: sizes.dynamics,
    strides: strides.dynamics,
    static_offsets: offsets.statics,
    static_sizes: sizes.statics,
    static_strides: strides.statics,
  };
}

/** The slice of these sizes that starts at the origin and skips nothing. */
export function leadingSlice(sizes: readonly Mixed[]): Slice {
  return { offsets: sizes.map(() => 0), sizes, strides: sizes.map(() => 1) };
}

export function hasZeroOffsets({ offsets }: Slice): boolean {
  return offsets.every((offset) => constantOfMixed(offset) === 0);
}

export function hasUnitStrides({ strides }: Slice): boolean {
  return strides.every((stride) => constantOfMixed(stride) === 1);
}

/** Whether `slice` is known to be all of `shape`, in order. */
export function coversShape(slice: Slice, shape: readonly number[]): boolean {
  const { sizes } = slice;
  return hasZeroOffsets(slice) && hasUnitStrides(slice) && shape.every((size, i) => constantOfMixed(sizes[i]) === size);
}

export function sameSlice(a: Slice, b: Slice): boolean {
  return PARTS.every(
    (part) => a[part].length === b[part].length && a[part].every((item, i) => sameMixed(item, b[part][i])),
  );
}

/** Checks the lengths and signs of the three lists. `memref.reinterpret_cast` has one offset whatever its rank. */
export function verifySliceLists(view: SliceFields & { op: Operation }, rank: number, offsetCount = rank): Verdict {
  const fail = (message: string): Verdict => plainError(view.op, `expected ${message}`);
  const lengthOf = (part: keyof Slice): number => view[`static_${part}`].length;
  for (const [i, part] of PARTS.slice(0, -1).entries()) {
    const next = PARTS[i + 1];
    const isLoneOffset = part === "offsets" && offsetCount === 1 && lengthOf(part) === 1;
    if (!isLoneOffset && lengthOf(part) !== lengthOf(next))
      return fail(
        `mixed ${part} rank to match mixed ${next} rank (${lengthOf(part)} vs ${lengthOf(next)}) so the rank of the result type is well-formed.`,
      );
  }
  for (const part of PARTS) {
    const [noun, count] = [part.slice(0, -1), part === "offsets" ? offsetCount : rank];
    if (lengthOf(part) !== count) return fail(`${count} ${noun} values, got ${lengthOf(part)}`);
    const dynamicCount = view[`static_${part}`].filter((item) => item === DYNAMIC).length;
    if (view[part].length !== dynamicCount) return fail(`${dynamicCount} dynamic ${noun} values`);
  }
  for (const part of ["offsets", "sizes"] as const) {
    const negative = view[`static_${part}`].find((item) => item < 0 && item !== DYNAMIC);
    if (negative) return fail(`${part} to be non-negative, but got ${negative}`);
  }
  return undefined;
}

/** Says where the static parts of `slice` pass the end of `shape`, if they do. */
export function sliceOverrun({ offsets, sizes, strides }: Slice, shape: readonly number[]): string | undefined {
  for (const [dim, extent] of shape.entries()) {
    const [offset, size, stride] = [offsets[dim], sizes[dim], strides[dim]];
    if (extent === DYNAMIC || typeof offset !== "number") continue;
    if (offset >= extent) return `offset ${dim} is out-of-bounds: ${offset} >= ${extent}`;
    if (typeof size !== "number" || typeof stride !== "number") continue;
    const last = offset + (size - 1) * stride;
    if (last >= extent) return `slice along dimension ${dim} runs out-of-bounds: ${last} >= ${extent}`;
  }
  return undefined;
}

/**
 * `slice`, in a form that verifies on a source of `shape`. The verifier refuses a static offset past the end even for an
 * empty slice or in code that never runs, so such offsets become values.
 */
export function verifiable(b: Builder, slice: Slice, shape: readonly number[]): Slice {
  if (!sliceOverrun(slice, shape)) return slice;
  return { ...slice, offsets: slice.offsets.map((each) => indexValue(b, each)) };
}

export function verifySliceBounds(view: SliceFields & { op: Operation }, shape: readonly number[]): Verdict {
  const overrun = sliceOverrun(sliceOf(view), shape);
  return overrun && plainError(view.op, overrun);
}

/**
 * The unit dimensions of `sizes` that `shape` leaves out, or nothing if it is no such reduction. Where there is a choice,
 * the outer ones go, unless `mayKeep` refuses to pair a dimension with one of `shape`, as unequal strides would.
 *
 * Compute this once, from the op as it stands, and carry it to the op that replaces it: once a size has become a static
 * 1, the types no longer tell which dimensions were dropped.
 */
export function droppedDims(
  sizes: readonly number[],
  shape: readonly number[],
  mayKeep: (dim: number, reducedDim: number) => boolean = () => true,
): DroppedDims | undefined {
  const dropped = sizes.map(() => true);
  let next = shape.length - 1;
  for (let dim = sizes.length - 1; dim >= 0; dim--) {
    if (sizes[dim] === shape[next] && (sizes[dim] !== 1 || mayKeep(dim, next))) {
      dropped[dim] = false;
      next--;
    } else if (sizes[dim] !== 1) return undefined;
  }
  return next < 0 ? dropped : undefined;
}

export function withoutDropped<Item>(items: readonly Item[], dropped: DroppedDims): Item[] {
  return items.filter((_, dim) => !dropped[dim]);
}

/** Undoes `withoutDropped`, with `filler` at each dropped dimension. */
export function withDropped<Item>(items: readonly Item[], dropped: DroppedDims, filler: Item): Item[] {
  let next = 0;
  return dropped.map((isDropped) => (isDropped ? filler : items[next++]));
}

/** Checks that `actual` is `full`, the type of the whole slice, less some unit dimensions. */
export function verifyRankReduction(op: Operation, full: RankedType, actual: RankedType): Verdict {
  if (actual.rank > full.rank) return plainError(op, "expected rank to be smaller or equal to the other rank. ");
  if (!droppedDims(full.shape, actual.shape))
    return plainError(op, `expected type to be '${full}' or a rank-reduced version. (size mismatch) `);
  return actual.element !== full.element && plainError(op, `expected element type to be '${full.element}'`);
}

/** `slice` with its constant operands made static. Nothing if it has none, or if it would then overrun `shape`. */
export function sliceMadeStatic(slice: Slice, shape: readonly number[] = []): Slice | undefined {
  const roles = { offsets: "offset", sizes: "size", strides: "stride" } as const;
  const known = mapParts((part) => slice[part].map((item) => madeStatic(item, roles[part])));
  const changed = PARTS.some((part) => known[part].some((item, i) => item !== slice[part][i]));
  return changed && !sliceOverrun(known, shape) ? known : undefined;
}

/** For `evaluate`: the slice's numbers. If `shape` is given, an element outside it is undefined behaviour. */
export function evaluateSlice(args: Slice<bigint>, op: SliceFields, shape: readonly number[] = []): Slice<number> {
  return checkedSlice(
    mapParts((part) => joinMixed(op[`static_${part}`], args[part]).map(Number)),
    shape,
  );
}

/** `slice`, all of whose elements must be inside `shape`. */
export function checkedSlice(slice: Slice<number>, shape: readonly number[]): Slice<number> {
  const { offsets, sizes, strides } = slice;
  if (sizes.some((size) => size < 0)) throw new UndefinedBehavior(`negative size in slice [${sizes.join(", ")}]`);
  if (sizes.includes(0)) return slice;
  for (const [dim, extent] of shape.entries())
    for (const end of [offsets[dim], offsets[dim] + (sizes[dim] - 1) * strides[dim]])
      if (end < 0 || end >= extent)
        throw new UndefinedBehavior(`the slice reaches index ${end} of dimension ${dim}, whose size is ${extent}`);
  return slice;
}

const inWhole = ({ offsets, strides }: Slice<number>, indices: readonly number[]): number[] =>
  indices.map((index, dim) => offsets[dim] + index * strides[dim]);

export function readSlice(whole: ShapedData, slice: Slice<number>): ShapedData {
  return ShapedData.generate(slice.sizes, (indices) => whole.at(inWhole(slice, indices)));
}

/** `whole` with the elements of `part` written over a slice of it. */
export function writeSlice(part: ShapedData, whole: ShapedData, slice: Slice<number>): ShapedData {
  const elements = Array.from(whole.elements);
  forEachIndex(slice.sizes, (indices, position) => {
    elements[whole.positionOf(inWhole(slice, indices))] = part.elements[position];
  });
  return new ShapedData(whole.shape, elements);
}
