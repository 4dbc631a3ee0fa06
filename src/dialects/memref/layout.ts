import {
  AffineBinary,
  AffineConstant,
  AffineDim,
  type AffineExpr,
  AffineMap,
  AffineSymbol,
  DYNAMIC,
  MemRefType,
  memrefOf,
  rankedMemRef,
  refine,
  required,
  StridedLayoutAttr,
  sameItems,
  type TypeConstraint,
  type UnrankedMemRefType,
} from "../kit.ts";

export type BufferType = MemRefType | UnrankedMemRefType;

/** Element `i` lies at `offset + i · strides`. In a type's layout, any of the numbers may be `DYNAMIC`. */
export interface StridedLayout {
  readonly strides: readonly number[];
  readonly offset: number;
}

/** `DYNAMIC` stands in for a result that a number would not hold exactly. */
const exactOrDynamic = (value: number): number => (Number.isSafeInteger(value) ? value + 0 : DYNAMIC);

/** The sum of two numbers that may be `DYNAMIC`. */
export function addStatic(a: number, b: number): number {
  return a === DYNAMIC || b === DYNAMIC ? DYNAMIC : exactOrDynamic(a + b);
}

/** The product of two numbers that may be `DYNAMIC`. Zero wins. */
export function multiplyStatic(a: number, b: number): number {
  if (a === 0 || b === 0) return 0;
  return a === DYNAMIC || b === DYNAMIC ? DYNAMIC : exactOrDynamic(a * b);
}

/** The strides of the identity layout. */
export function contiguousStrides(shape: readonly number[]): number[] {
  const strides = shape.map(() => 1);
  for (let dim = shape.length - 1; dim > 0; dim--)
    strides[dim - 1] = shape[dim] > 0 ? multiplyStatic(strides[dim], shape[dim]) : DYNAMIC;
  return strides;
}

function layoutOfExpr(expr: AffineExpr, rank: number): StridedLayout | undefined {
  const strides = new Array<number>(rank).fill(0);
  let offset = 0;
  const staticValue = (part: AffineExpr): number => (part instanceof AffineConstant ? Number(part.value) : DYNAMIC);
  const addTerm = (term: AffineExpr, factor: number): boolean => {
    if (term instanceof AffineBinary) {
      if (term.operator === "+") return addTerm(term.lhs, factor) && addTerm(term.rhs, factor);
      const [scaled, scale] = term.rhs.isSymbolic ? [term.lhs, term.rhs] : [term.rhs, term.lhs];
      return term.operator === "*" && addTerm(scaled, multiplyStatic(factor, staticValue(scale)));
    }
    if (term instanceof AffineDim) strides[term.position] = addStatic(strides[term.position], factor);
    else offset = addStatic(offset, multiplyStatic(factor, staticValue(term)));
    return true;
  };
  return addTerm(expr, 1) ? { strides, offset } : undefined;
}

/** The strides and offset of `type`, if its layout has that form. */
export function stridesAndOffset({ layout, shape }: MemRefType): StridedLayout | undefined {
  if (layout instanceof StridedLayoutAttr) return layout;
  if (!layout || (layout instanceof AffineMap && layout.isIdentity))
    return { strides: contiguousStrides(shape), offset: 0 };
  return layout instanceof AffineMap && layout.results.length === 1
    ? layoutOfExpr(layout.results[0], shape.length)
    : undefined;
}

/** The layout of a type that is known to be strided. */
export function layoutOf(type: MemRefType): StridedLayout {
  return required(stridesAndOffset(type), `strides of '${type}'`);
}

/** `type` with another shape and an explicit strided layout. */
export function stridedType(
  type: BufferType,
  shape: readonly number[],
  { strides, offset }: StridedLayout,
): MemRefType {
  return MemRefType.get(shape, type.element, StridedLayoutAttr.get(strides, offset), type.memorySpace);
}

/** The offset and then the strides. */
export function layoutNumbers({ strides, offset }: StridedLayout): number[] {
  return [offset, ...strides];
}

/** A strided layout as a map, with a symbol for each dynamic number. */
export function linearMap(layout: StridedLayout): AffineMap {
  let symbolCount = 0;
  const [offset, ...strides] = layoutNumbers(layout).map((each) =>
    each === DYNAMIC ? AffineSymbol.get(symbolCount++) : AffineConstant.get(each),
  );
  const sum = strides.reduce<AffineExpr>((total, stride, dim) => total.add(AffineDim.get(dim).mul(stride)), offset);
  return AffineMap.get(strides.length, symbolCount, [sum]);
}

export function layoutMap({ layout, rank }: MemRefType): AffineMap {
  if (layout instanceof StridedLayoutAttr) return linearMap(layout);
  return layout instanceof AffineMap ? layout : AffineMap.identity(rank);
}

export function hasIdentityLayout(type: MemRefType): boolean {
  return !type.layout || layoutMap(type).isIdentity;
}

/** One spelling for the types that differ only in how they write a layout. */
export function canonicalType(type: MemRefType): MemRefType {
  const layout = layoutOf(type);
  const isContiguous = sameItems(layoutNumbers(layout), [0, ...contiguousStrides(type.shape)]);
  return type.withLayout(isContiguous ? undefined : linearMap(layout));
}

/** Whether the type alone says where each element lies. */
export function isFullyStatic(type: MemRefType): boolean {
  return type.isStatic && !layoutNumbers(layoutOf(type)).includes(DYNAMIC);
}

export const stridedMemRef: TypeConstraint<MemRefType> = refine(
  rankedMemRef,
  "strided memref of any type values",
  (type) => stridesAndOffset(type) !== undefined,
);

/** A memref of rank 1. */
export function flatMemRefOf(element: TypeConstraint): TypeConstraint<MemRefType> {
  return refine(memrefOf(element), `1D memref of ${element.summary} values`, ({ rank }) => rank === 1);
}
