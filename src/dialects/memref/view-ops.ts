import { parseAffineMap } from "../../syntax/parse-affine.ts";
import {
  type AffineMap,
  affineMapAttr,
  anyMemRef,
  anyOf,
  checkedShape,
  constantInt,
  defineOp,
  exactly,
  i8,
  index,
  MemRefData,
  MemRefType,
  plainError,
  poison,
  product,
  rankedMemRef,
  reads,
  rowMajorStrides,
  signlessInteger,
  UndefinedBehavior,
  variadic,
} from "../kit.ts";
import { verifyDynamicSizes } from "../shared/mixed.ts";
import { never } from "../shared/speculation.ts";
import { canonicalType, flatMemRefOf, hasIdentityLayout, layoutOf, stridedMemRef, stridedType } from "./layout.ts";
import { conforming, runtimeShape, viewBytes } from "./memory.ts";

export const View = defineOp("memref.view", {
  summary: "Bytes of a flat buffer, seen as a contiguous buffer of any shape and element type",
  operands: { source: flatMemRefOf(exactly(i8, "8-bit signless integer")), byte_shift: index, sizes: variadic(index) },
  results: { result: rankedMemRef },
  traits: ["pure"],
  format: "$source `[` $byte_shift `]` `` `[` $sizes `]` attr-dict `:` type($source) `to` type(results)",
  resultNames: "view",
  verify({ op, source, sizes, result: { type } }) {
    if (!hasIdentityLayout(source.type)) return plainError(op, `unsupported map for base memref type '${source.type}'`);
    if (!hasIdentityLayout(type)) return plainError(op, `unsupported map for result memref type '${type}'`);
    if (source.type.memorySpace !== type.memorySpace)
      return plainError(
        op,
        `different memory spaces specified for base memref type '${source.type}' and view memref type '${type}'`,
      );
    return verifyDynamicSizes(type, sizes);
  },
  speculatable: never,
  fold: ({ source, byte_shift, result: { type } }) =>
    source.type === type && type.isStatic && constantInt(byte_shift) === 0n && source,
  evaluate: ({ source, byte_shift, sizes }, { result: { type } }) =>
    viewBytes(source, Number(byte_shift), type.element, runtimeShape(type, sizes)),
});

export const Reshape = defineOp("memref.reshape", {
  summary: "A contiguous buffer, seen with the shape that another buffer holds",
  operands: { source: anyMemRef, shape: flatMemRefOf(anyOf([signlessInteger, index])) },
  results: { result: anyMemRef },
  format: "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)",
  resultNames: "reshape",
  verify({ source, shape, result: { type } }) {
    if (source.type.element !== type.element)
      return "element types of source and destination memref types should be the same";
    if (source.is(rankedMemRef) && !hasIdentityLayout(source.type))
      return "source memref type should have identity affine map";
    if (!(type instanceof MemRefType)) return undefined;
    if (!hasIdentityLayout(type)) return "result memref type should have identity affine map";
    if (!shape.type.isStatic)
      return "cannot use shape operand with dynamic length to reshape to statically-ranked memref type";
    return shape.type.shape[0] !== type.rank && "length of shape operand differs from the result's memref rank";
  },
  effects: ({ shape }) => [reads(shape)],
  evaluate({ source, shape }) {
    const sizes = Array.from(shape.snapshot().elements);
    if (sizes.includes(poison)) return poison;
    const reshaped = checkedShape(sizes.map(Number));
    if (product(reshaped) > product(source.shape))
      throw new UndefinedBehavior("gives more elements than its source has");
    return new MemRefData(source.storage, source.offset, reshaped, rowMajorStrides(reshaped));
  },
});

const permuted = (items: readonly number[], { projectedDims }: AffineMap): number[] =>
  (projectedDims ?? []).map((dim) => items[dim]);

export function transposedType(type: MemRefType, permutation: AffineMap): MemRefType {
  const { strides, offset } = layoutOf(type);
  return stridedType(type, permuted(type.shape, permutation), { strides: permuted(strides, permutation), offset });
}

export const Transpose = defineOp("memref.transpose", {
  summary: "A buffer, seen with its dimensions in another order",
  operands: { in: stridedMemRef },
  attributes: { permutation: affineMapAttr },
  results: { result: stridedMemRef },
  traits: ["pure"],
  format: "$in custom<BareMap>($permutation) attr-dict `:` type($in) `to` type($result)",
  directives: {
    BareMap: { parse: (p) => [parseAffineMap(p)], print: (p, map: AffineMap) => p.write(map.spellBody()) },
  },
  resultNames: "transpose",
  verify({ in: source, permutation, result }) {
    if (!permutation.isPermutation) return "expected a permutation map";
    if (permutation.dimCount !== source.type.rank) return "expected a permutation map of same rank as the input";
    const expected = canonicalType(transposedType(source.type, permutation));
    return (
      canonicalType(result.type) !== expected &&
      `result type '${result.type}' is not equivalent to the canonical transposed input type '${expected}'`
    );
  },
  fold: ({ in: source, permutation, result }) => permutation.isIdentity && source.type === result.type && source,
  // The verifier takes dynamic strides to equal those of the identity layout.
  speculatable: ({ result: { type } }) => type.isStatic || !hasIdentityLayout(type),
  evaluate: ({ in: { storage, offset, shape, strides } }, { permutation, result }) =>
    conforming(
      new MemRefData(storage, offset, permuted(shape, permutation), permuted(strides, permutation)),
      result.type,
    ),
});
