import { stridesAndOffset } from "../../dialects/memref/layout.ts";
import { shapeType, sizeType, witnessType } from "../../dialects/shape/types.ts";
import { joinComplex } from "../../ir/complex-bits.ts";
import {
  Allocation,
  checkedElementCount,
  type Data,
  forEachIndex,
  MemRefData,
  NoSemantics,
  poison,
  rowMajorStrides,
  type Scalar,
  ShapedData,
} from "../../ir/data.ts";
import { range } from "../../ir/lists.ts";
import {
  ComplexType,
  DYNAMIC,
  isNumberType,
  MemRefType,
  type NumberType,
  RankedType,
  ShapedType,
  type Type,
  UnrankedMemRefType,
} from "../../ir/types.ts";

const MAX_RANK = 3;

/** Where the parts of a value come from. */
export interface Supply {
  size(): number;
  number(type: NumberType): Scalar;
  /** The gap to leave at a dynamic stride or offset. */
  padding(): number;
}

const hasDynamicRank = (type: Type): boolean =>
  type === shapeType || (type instanceof ShapedType && !(type instanceof RankedType));

/** How many sizes `valueOfType` asks for. */
export function sizeCountOf(type: Type): number {
  if (hasDynamicRank(type)) return 1 + MAX_RANK;
  return type instanceof RankedType ? type.dynamicCount : Number(type === sizeType);
}

function shapeOf(type: Type, supply: Supply): number[] {
  if (type instanceof RankedType) return type.shape.map((size) => (size === DYNAMIC ? supply.size() : size));
  const [rank, ...sizes] = range(1 + MAX_RANK).map(() => supply.size());
  return sizes.slice(0, rank % (1 + MAX_RANK));
}

function layoutFor(type: Type, shape: readonly number[], supply: Supply): { strides: number[]; offset: number } {
  const layout = type instanceof MemRefType && type.layout && stridesAndOffset(type);
  if (!layout) return { strides: rowMajorStrides(shape), offset: 0 };
  const strides = [...layout.strides];
  // A dynamic stride steps over all that is laid out so far, so that no two elements share a place.
  for (let dim = shape.length - 1; dim >= 0; dim--) {
    const spans = strides.map((stride, i) => (stride === DYNAMIC ? 1 : Math.abs(stride) * shape[i]));
    if (strides[dim] === DYNAMIC) strides[dim] = Math.max(1, ...spans) + supply.padding();
  }
  return { strides, offset: layout.offset === DYNAMIC ? supply.padding() : layout.offset };
}

export const isFence = (type: Type): boolean => String(type) === "!hal.fence";

export const isMemRef = (type: Type): type is MemRefType | UnrankedMemRefType =>
  type instanceof MemRefType || type instanceof UnrankedMemRefType;

function memrefOf(type: ShapedType, shape: readonly number[], supply: Supply): MemRefData {
  const { strides, offset } = layoutFor(type, shape, supply);
  const reach = (pick: (...ends: number[]) => number): number =>
    strides.reduce((end, stride, dim) => end + pick(0, stride * (Math.max(shape[dim], 1) - 1)), offset);
  if (reach(Math.min) < 0) throw new NoSemantics(`no allocation fits the layout of '${type}'`);
  const size = checkedElementCount(shape) && checkedElementCount([reach(Math.max) + 1]);
  const memref = new MemRefData(new Allocation(new Array<Data>(size).fill(poison)), offset, shape, strides);
  forEachIndex(shape, (indices) => memref.store(indices, valueOfType(type.element, supply)));
  return memref;
}

function complexOf(type: ComplexType, supply: Supply): Scalar {
  const real = supply.number(type.part as NumberType);
  const imaginary = supply.number(type.part as NumberType);
  return real === poison || imaginary === poison ? poison : joinComplex(type, [real, imaginary])[0];
}

/** Throws `NoSemantics` for a type whose values the interpreter does not hold. */
export function valueOfType(type: Type, supply: Supply): Data {
  if (isNumberType(type)) return supply.number(type);
  if (type instanceof ComplexType) return complexOf(type, supply);
  if (isMemRef(type)) return memrefOf(type, shapeOf(type, supply), supply);
  const element = type instanceof ShapedType && type.element;
  if (element && isNumberType(element)) return ShapedData.generate(shapeOf(type, supply), () => supply.number(element));
  if (element instanceof ComplexType)
    return ShapedData.generate(shapeOf(type, supply), () => complexOf(element, supply));
  if (type === sizeType) return BigInt(supply.size());
  if (type === witnessType) return 1n;
  if (isFence(type)) return 0n;
  if (type !== shapeType) throw new NoSemantics(`no values can be made of the type '${type}'`);
  const extents = shapeOf(type, supply);
  return new ShapedData([extents.length], extents.map(BigInt));
}

/** The number, tensor, vector or memref of `type` that has these `contents`. */
export function valueHolding(type: Type, contents: ShapedData, padding = 0): Data {
  if (!isMemRef(type)) return type instanceof ShapedType ? contents : contents.elements[0];
  let next = 0;
  return memrefOf(type, contents.shape, {
    size: () => 0,
    padding: () => padding,
    number: () => contents.elements[next++],
  });
}
