import {
  anyVector,
  constantNumber,
  defineOp,
  i64Attr,
  integerListAttr,
  poison,
  refine,
  ShapedData,
  type Value,
  type VectorType,
  type Verdict,
} from "../kit.ts";
import { insertedElements, movedElements, uniformAs } from "./constants.ts";
import { checkSameElements, vectorWithDims } from "./shapes.ts";

/** Offsets count from 0 and sizes from 1. */
function checkConfined(name: string, values: readonly number[], shape: readonly number[], lowest: 0 | 1): Verdict {
  const wrong = values.findIndex((value, dim) => value < lowest || value >= shape[dim] + lowest);
  return wrong >= 0 && `expected ${name} dimension ${wrong} to be confined to [${lowest}, ${shape[wrong] + lowest})`;
}

const checkStrides = (strides: readonly number[]): Verdict =>
  strides.some((stride) => stride !== 1) && "expected strides to be confined to [1, 2)";

/** `a` with the entries of `b`, which may be shorter, added on. */
export const added = (a: readonly number[], b: readonly number[]): number[] => a.map((each, i) => each + (b[i] ?? 0));
export const subtracted = (a: readonly number[], b: readonly number[]): number[] =>
  a.map((each, i) => each - (b[i] ?? 0));

/** `sizes` with `filler` in front, up to `rank` entries. */
export const padded = (sizes: readonly number[], rank: number, filler: number): number[] => [
  ...new Array<number>(rank - sizes.length).fill(filler),
  ...sizes,
];

const sliceType = (source: VectorType, sizes: readonly number[]): VectorType =>
  source.withShape([...sizes, ...source.shape.slice(sizes.length)]);

const sliceOf = (source: ShapedData, offsets: readonly number[], shape: readonly number[]): ShapedData =>
  ShapedData.generate(shape, (at) => source.at(added(at, offsets)));

function withSlice(dest: ShapedData, offsets: readonly number[], part: ShapedData): ShapedData {
  const box = new ShapedData(padded(part.shape, dest.shape.length, 1), part.elements);

  return ShapedData.generate(dest.shape, (at, i) => {
    const inner = subtracted(at, offsets);
    return inner.every((each, dim) => each >= 0 && each < box.shape[dim]) ? box.at(inner) : dest.elements[i];
  });
}

const resizedScalable = (dim: number, size: number, base: number): string =>
  `expected size at idx=${dim} to match the corresponding base size from the input vector (${size} vs ${base})`;

export const ExtractStridedSlice = defineOp("vector.extract_strided_slice", {
  summary: "A box of a vector, given for its leading dimensions",
  operands: { source: vectorWithDims },
  attributes: { offsets: integerListAttr, sizes: integerListAttr, strides: integerListAttr },
  results: { result: vectorWithDims },
  traits: ["pure"],
  format: "$source attr-dict `:` type($source) `to` type(results)",
  inferResults: ({ source, sizes }) => [sliceType(source.type, sizes)],
  verify({ source, result, offsets, sizes, strides }) {
    const { shape, rank, scalable } = source.type;
    const resized = sizes.findIndex((size, dim) => scalable[dim] && size !== shape[dim]);
    return (
      checkSameElements(source, result, "operand and result") ||
      ((offsets.length !== sizes.length || offsets.length !== strides.length) &&
        "expected offsets, sizes and strides attributes of same size") ||
      (offsets.length > rank && "expected offsets attribute of rank no greater than vector rank") ||
      checkConfined("offsets", offsets, shape, 0) ||
      checkConfined("sizes", sizes, shape, 1) ||
      checkStrides(strides) ||
      checkConfined("sum(offsets, sizes)", added(offsets, sizes), shape, 1) ||
      (result.type !== sliceType(source.type, sizes) &&
        `expected result type to be '${sliceType(source.type, sizes)}'`) ||
      (resized >= 0 && resizedScalable(resized, sizes[resized], shape[resized]))
    );
  },
  fold({ op, source, result: { type } }) {
    if (source.type === type) return source;
    return constantNumber(source) ? uniformAs(source, type) : movedElements(op);
  },
  evaluate: ({ source }, { offsets, result }) => sliceOf(source, offsets, result.type.shape),
});

function checkScalableParts(part: VectorType, dest: VectorType): Verdict {
  const skipped = dest.rank - part.rank;
  for (const [dim, size] of part.shape.entries()) {
    if (part.scalable[dim] !== dest.scalable[skipped + dim])
      return `mismatching scalable flags (at source vector idx=${dim})`;
    if (part.scalable[dim] && size !== dest.shape[skipped + dim])
      return resizedScalable(dim, size, dest.shape[skipped + dim]);
  }
  return undefined;
}

export const InsertStridedSlice = defineOp("vector.insert_strided_slice", {
  summary: "A vector with a box along its last dimensions replaced",
  operands: { valueToStore: vectorWithDims, dest: vectorWithDims },
  attributes: { offsets: integerListAttr, strides: integerListAttr },
  results: { result: vectorWithDims },
  traits: ["pure"],
  sameTypes: [["dest", "result"]],
  format: "$valueToStore `,` $dest attr-dict `:` type($valueToStore) `into` type($dest)",
  verify({ valueToStore, dest, offsets, strides }) {
    const [part, { shape, rank }] = [valueToStore.type, dest.type];
    return (
      checkSameElements(valueToStore, dest, "operand #0 and result") ||
      (offsets.length !== rank && "expected offsets of same size as destination vector rank") ||
      (strides.length !== part.rank && "expected strides of same size as source vector rank") ||
      (part.rank > rank && "expected source rank to be no greater than destination rank") ||
      checkConfined("offsets", offsets, shape, 0) ||
      checkStrides(strides) ||
      checkConfined("sum(offsets, source vector shape)", added(offsets, padded(part.shape, rank, 1)), shape, 1) ||
      checkScalableParts(part, dest.type)
    );
  },
  fold: ({ op, valueToStore, dest }) => (valueToStore.type === dest.type ? valueToStore : insertedElements(op, dest)),
  evaluate: ({ valueToStore, dest }, { offsets }) => withSlice(dest, offsets, valueToStore),
});

// Upstream's wording for both begins with a space.
const row = refine(anyVector, " of ranks 1", ({ rank }) => rank === 1);
const scalableRow = refine(row, row.summary, ({ isScalable }) => isScalable);

function checkAlignedPart(names: string, role: string, part: Value<VectorType>, whole: Value, pos: number): Verdict {
  return (
    checkSameElements(part, whole, `all of {${names}}`) ||
    (pos % part.type.elementCount !== 0 && `failed to verify that position is a multiple of the ${role} length.`)
  );
}

const fitsIn = (whole: ShapedData, pos: number, part: { readonly shape: readonly number[] }): boolean =>
  pos >= 0 && pos + part.shape[0] <= whole.shape[0];

export const ScalableExtract = defineOp("vector.scalable.extract", {
  summary: "A run of elements of a scalable 1-d vector",
  operands: { source: scalableRow },
  attributes: { pos: i64Attr },
  results: { result: row },
  traits: ["pure"],
  format: "$source `[` $pos `]` attr-dict `:` type($result) `from` type($source)",
  verify: ({ source, result, pos }) => checkAlignedPart("source, result", "result", result, source, pos),
  evaluate: ({ source }, { pos, result: { type } }) =>
    fitsIn(source, pos, type) ? sliceOf(source, [pos], type.shape) : poison,
});

export const ScalableInsert = defineOp("vector.scalable.insert", {
  summary: "A scalable 1-d vector with a run of elements replaced",
  operands: { valueToStore: row, dest: scalableRow },
  attributes: { pos: i64Attr },
  results: { result: scalableRow },
  traits: ["pure"],
  sameTypes: [["dest", "result"]],
  format: "$valueToStore `,` $dest `[` $pos `]` attr-dict `:` type($valueToStore) `into` type($dest)",
  verify: ({ valueToStore, dest, pos }) => checkAlignedPart("valueToStore, dest", "source", valueToStore, dest, pos),
  evaluate: ({ valueToStore, dest }, { pos }) =>
    fitsIn(dest, pos, valueToStore) ? withSlice(dest, [pos], valueToStore) : poison,
});
