import {
  defineOp,
  forEachIndex,
  i64ArrayAttr,
  poison,
  rankedTensor,
  rankedTensorOf,
  ShapedData,
  sameItems,
  signlessIntegerOrIndex,
  type TensorType,
  UndefinedBehavior,
  unitAttr,
  type Verdict,
} from "../kit.ts";
import { requireOneElementType } from "../shared/element-types.ts";
import { never } from "../shared/speculation.ts";
import { checkedAs } from "./cast-ops.ts";
import { resizedSplat } from "./types.ts";

const coordinates = rankedTensorOf(signlessIntegerOrIndex);

/** One slice of `whole` for each row of `indices`, with the dimensions `dims` as units or left out. */
function gatheredShape(
  whole: readonly number[],
  indices: readonly number[],
  dims: readonly number[],
  isReduced: boolean,
): number[] {
  return [...indices.slice(0, -1), ...whole.flatMap((size, dim) => (!dims.includes(dim) ? size : isReduced ? [] : 1))];
}

function verifyDims(name: string, dims: readonly number[], role: string, rank: number, indices: TensorType): Verdict {
  if (dims.length === 0) return `${name} must be non-empty`;
  if (dims.length > rank) return `${name} overflow ${role} rank`;
  if (indices.shape.at(-1) !== dims.length) return `${name} length must match the size of last dimension of indices`;
  const wrong = dims.find((dim) => dim < 0 || dim >= rank);
  if (wrong !== undefined) return `${name} value must be ${wrong < 0 ? "non-negative" : `smaller than ${role} rank`}`;
  return dims.some((dim, i) => dim <= dims[i - 1]) && `${name} values must be strictly increasing`;
}

function verifyGathered(
  role: string,
  actual: TensorType,
  whole: TensorType,
  indices: TensorType,
  dims: readonly number[],
): Verdict {
  const [full, reduced] = [false, true].map((isReduced) =>
    whole.withShape(gatheredShape(whole.shape, indices.shape, dims, isReduced)),
  );
  return (
    actual !== full &&
    actual !== reduced &&
    `${role} type mismatch: expected '${full}' or its rank-reduced variant '${reduced}' (got: '${actual}')`
  );
}

/** Where in `whole` each element of the gathered tensor lies, and that tensor's shape. */
function locate(
  whole: ShapedData,
  indices: ShapedData,
  dims: readonly number[],
  rank: number,
): { shape: number[]; positions: number[] } {
  const full = gatheredShape(whole.shape, indices.shape, dims, false);
  const batchRank = indices.shape.length - 1;
  const positions: number[] = [];
  forEachIndex(full, (at) => {
    const inWhole = at.slice(batchRank);
    for (const [i, dim] of dims.entries()) {
      const coordinate = indices.at([...at.slice(0, batchRank), i]);
      if (coordinate === poison) throw new UndefinedBehavior("an index is poison");
      inWhole[dim] = Number(coordinate);
    }
    positions.push(whole.positionOf(inWhole));
  });
  return { shape: gatheredShape(whole.shape, indices.shape, dims, rank < full.length), positions };
}

export const Gather = defineOp("tensor.gather", {
  summary: "The slices of a tensor at listed coordinates",
  operands: { source: rankedTensor, indices: coordinates },
  attributes: { gather_dims: i64ArrayAttr, unique: unitAttr },
  results: { result: rankedTensor },
  traits: ["pure"],
  format:
    "$source `[` $indices `]` `gather_dims` `(` $gather_dims `)` (`unique` $unique^)? attr-dict `:` functional-type(operands, results)",
  resultNames: "gather",
  verify: ({ source, indices, gather_dims, result }) =>
    verifyDims("gather_dims", gather_dims, "source", source.type.rank, indices.type) ||
    verifyGathered("result", result.type, source.type, indices.type, gather_dims),
  speculatable: never,
  fold: ({ source, result }) => resizedSplat(source, result.type),
  evaluate({ source, indices }, { gather_dims, result }) {
    const { shape, positions } = locate(source, indices, gather_dims, result.type.rank);
    return ShapedData.generate(shape, (_, i) => source.elements[positions[i]]);
  },
});

export const Scatter = defineOp("tensor.scatter", {
  summary: "A tensor with the slices at listed coordinates replaced",
  operands: { source: rankedTensor, dest: rankedTensor, indices: coordinates },
  attributes: { scatter_dims: i64ArrayAttr, unique: unitAttr },
  results: { result: rankedTensor },
  traits: ["pure"],
  format:
    "$source `into` $dest `[` $indices `]` `scatter_dims` `(` $scatter_dims `)` (`unique` $unique^)? attr-dict `:` functional-type(operands, results)",
  resultNames: "scatter",
  verify: ({ source, dest, indices, scatter_dims, unique }) =>
    verifyDims("scatter_dims", scatter_dims, "dest", dest.type.rank, indices.type) ||
    (!unique && "requires 'unique' attribute to be set") ||
    verifyGathered("source", source.type, dest.type, indices.type, scatter_dims),
  speculatable: never,
  evaluate({ source, dest, indices }, { scatter_dims, op, result }) {
    requireOneElementType(op.operand(0), result);
    const { shape, positions } = locate(dest, indices, scatter_dims, source.shape.length);
    if (!sameItems(shape, source.shape)) throw new UndefinedBehavior("the source's shape differs from the slices'");
    if (new Set(positions).size < positions.length) throw new UndefinedBehavior("the coordinates are not unique");
    const elements = Array.from(dest.elements);
    for (const [i, position] of positions.entries()) elements[position] = source.elements[i];
    return checkedAs(result.type, new ShapedData(dest.shape, elements));
  },
});
