import {
  type Attribute,
  allDefined,
  constantElements,
  constantInt,
  type Data,
  DenseElementsAttr,
  DYNAMIC,
  IntegerAttr,
  i1,
  indexType,
  MemRefData,
  NoSemantics,
  type Operation,
  poison,
  RankedType,
  ShapedData,
  ShapedType,
  type Type,
  UndefinedBehavior,
  type Value,
  VectorType,
} from "../kit.ts";
import { extentTensorType, shapeType } from "./types.ts";

// At run time a shape is a 1-D tensor, a size is an integer, and an error is poison, which spreads in the same way.

export type Extents = readonly bigint[];
type Known = bigint | Extents;

const UNKNOWN = BigInt(DYNAMIC);

export function extentsAttribute(extents: Extents): DenseElementsAttr {
  return DenseElementsAttr.get(extentTensorType(extents.length), extents);
}

export function extentsOfAttribute({ type, stored, isSplat }: DenseElementsAttr): Extents {
  return Array.from({ length: type.elementCount }, (_, i) => BigInt(stored[isSplat ? 0 : i]));
}

/** No tensor has such a rank, and a larger splat is not worth expanding. */
const MAX_FOLDED_RANK = 1 << 16;

export function constantExtents(value: Value): Extents | undefined {
  const elements = constantElements(value);
  return elements && elements.type.elementCount <= MAX_FOLDED_RANK ? extentsOfAttribute(elements) : undefined;
}

export const shapeData = (extents: Extents): ShapedData => new ShapedData([extents.length], extents);

/** The sizes that a ranked type states. That of a scalable dimension is known only at run time. */
export function statedSizes(type: Type | undefined): readonly number[] | undefined {
  if (type instanceof VectorType) return type.shape.map((size, dim) => (type.scalable[dim] ? DYNAMIC : size));
  return type instanceof RankedType ? type.shape : undefined;
}

/** The shape of a tensor, vector or memref at run time. */
export function extentsOfData(data: Data): Extents {
  if (data instanceof ShapedData || data instanceof MemRefData) return data.shape.map(BigInt);
  throw new NoSemantics("the value has no shape");
}

/** Nothing if any of it is poison, or the mark of an unknown extent, which no shape has at run time. */
function knownOfData(data: Data): Known | undefined {
  if (!(data instanceof ShapedData)) return typeof data === "bigint" ? data : undefined;
  return allDefined(
    Array.from(data.elements, (extent) => (typeof extent === "bigint" && extent !== UNKNOWN ? extent : undefined)),
  );
}

const knownOfValue = (value: Value): Known | undefined =>
  value.type === shapeType || constantElements(value) ? constantExtents(value) : constantInt(value);

/** Gives each result from the operands in order, or nothing for an error. */
type Compute = { compute(...operands: Known[]): readonly Known[] | undefined }["compute"];

export interface Meaning {
  evaluate(args: Readonly<Record<string, Data | readonly Data[]>>, view: { readonly op: Operation }): Data[];
  fold(view: { readonly op: Operation }): Attribute[] | undefined;
  speculatable: typeof canGiveError;
}

/** A static result type promises a rank, which the shape may not have. */
export const allowsAnyRank = ({ op }: { readonly op: Operation }): boolean =>
  !op.results.some(({ type }) => type instanceof RankedType && (type.isStatic || type.rank > 1));

/** Unlike a `!shape.shape`, a tensor of extents cannot stand for an error. */
export const canGiveError = ({ op }: { readonly op: Operation }): boolean =>
  !op.results.some(({ type }) => type instanceof ShapedType);

function errorsOf(op: Operation): Data[] {
  if (!canGiveError({ op })) throw new UndefinedBehavior("gives an error, which a tensor cannot hold");
  return op.results.map(() => poison);
}

/** An op's `evaluate` and its constant folding, from one function on sizes and shapes. */
export function meansAll(compute: Compute): Meaning {
  const resultsFor = (operands: readonly (Known | undefined)[]): readonly Known[] | undefined => {
    const known = allDefined(operands);
    return known && compute(...known);
  };
  return {
    evaluate: (args, { op }) =>
      resultsFor(Object.values(args).flat().map(knownOfData))?.map((result) =>
        typeof result === "bigint" ? BigInt.asIntN(indexType.width, result) : shapeData(result),
      ) ?? errorsOf(op),
    speculatable: canGiveError,
    fold: ({ op }) =>
      resultsFor(op.operands.map(knownOfValue))?.map((result, i) => {
        if (typeof result !== "bigint") return extentsAttribute(result);
        return IntegerAttr.get(op.resultAt(i).type === i1 ? i1 : indexType, result);
      }),
  };
}

/** `meansAll` for an op with one result. */
export function means(compute: { compute(...operands: Known[]): Known | undefined }["compute"]): Meaning {
  return meansAll((...operands) => allDefined([compute(...operands)]));
}

/** The shape that all of `shapes` broadcast to, if they are certain to. An extent may be `DYNAMIC`, for unknown. */
export function broadcastExtents(...shapes: Extents[]): Extents | undefined {
  const rank = Math.max(0, ...shapes.map(({ length }) => length));
  const extentAt = (fromEnd: number): bigint | undefined => {
    const [first = 1n, ...others] = shapes.map((each) => each.at(fromEnd) ?? 1n).filter((extent) => extent !== 1n);
    return others.every((extent) => extent === first && extent !== UNKNOWN) ? first : undefined;
  };
  return allDefined(Array.from({ length: rank }, (_, dim) => extentAt(dim - rank)));
}
