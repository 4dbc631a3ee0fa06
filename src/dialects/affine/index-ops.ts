import {
  allDefined,
  constantInt,
  DYNAMIC,
  defineOp,
  floorDivide,
  i64ArrayAttr,
  index,
  poison,
  type Scalar,
  UndefinedBehavior,
  unitProperty,
  type Verdict,
  variadic,
} from "../kit.ts";
import { constantOfMixed, joinMixed, type Mixed, mixedListDirective } from "../shared/mixed.ts";
import type { Index } from "./applied-map.ts";

// A basis has a size for each index, but may leave out the outermost, which no arithmetic needs.

export interface WithBasis {
  readonly static_basis: readonly number[];
  readonly dynamic_basis: readonly Index[];
  readonly multi_index: readonly Index[];
}

export function basisOf({ static_basis, dynamic_basis }: WithBasis): Mixed[] {
  return joinMixed(static_basis, dynamic_basis);
}

/** One size for each of `count` indices, with nothing for an outermost size that is left out. */
export function padBasis<T>(basis: readonly T[], count: number): (T | undefined)[] {
  return basis.length < count ? [undefined, ...basis] : [...basis];
}

export const innerSizes = <T>(basis: readonly T[], count: number): T[] => basis.slice(basis.length - count + 1);

function linearize(indices: readonly bigint[], inner: readonly bigint[]): bigint {
  return inner.reduce((linear, size, i) => linear * size + indices[i + 1], indices[0] ?? 0n);
}

const fitsIndex = (value: bigint): boolean => BigInt.asIntN(64, value) === value;
const productOf = (sizes: readonly bigint[]): bigint => sizes.reduce((product, size) => product * size, 1n);

/** Whether a stride, a term or a partial sum leaves 64 bits. The op lowers to `nsw` arithmetic. */
function overflows(indices: readonly bigint[], inner: readonly bigint[]): boolean {
  let sum = 0n;
  return indices.some((index, i) => {
    const stride = productOf(inner.slice(i));
    sum += index * stride;
    return ![stride, index * stride, sum].every(fitsIndex);
  });
}

function delinearize(linear: bigint, inner: readonly bigint[]): bigint[] {
  const indices = [linear];
  for (const size of inner.toReversed()) {
    const quotient = floorDivide(indices[0], size);
    indices.splice(0, 1, quotient, indices[0] - quotient * size);
  }
  return indices;
}

/** The inner sizes, if they are all constant and positive. */
function constantInnerSizes(op: WithBasis): bigint[] | undefined {
  const sizes = allDefined(innerSizes(basisOf(op), op.multi_index.length).map(constantOfMixed));
  return sizes?.every((size) => size > 0) ? sizes.map(BigInt) : undefined;
}

const runTimeBasis = (statics: readonly number[], dynamics: readonly bigint[]): bigint[] =>
  joinMixed(statics, dynamics).map(BigInt);
const isWithin = (position: bigint, size: bigint | undefined): boolean =>
  size === undefined || (position >= 0n && position < size);

function verifyBasis({ static_basis, dynamic_basis, multi_index }: WithBasis, wrongLength: string): Verdict {
  const unbounded = multi_index.length - static_basis.length;
  if (unbounded !== 0 && unbounded !== 1) return wrongLength;
  return (
    static_basis.filter((size) => size === DYNAMIC).length !== dynamic_basis.length &&
    "mismatch between dynamic and static basis (kDynamic marker but no corresponding dynamic basis entry) -- this can only happen due to an incorrect fold/rewrite"
  );
}

const directives = { Basis: mixedListDirective("(") };

export const DelinearizeIndex = defineOp("affine.delinearize_index", {
  summary: "Splits a position into one index for each size of a basis",
  operands: { linear_index: index, dynamic_basis: variadic(index) },
  attributes: { static_basis: i64ArrayAttr },
  results: { multi_index: variadic(index) },
  traits: ["pure"],
  format: "$linear_index `into` custom<Basis>($dynamic_basis, $static_basis) attr-dict `:` type($multi_index)",
  directives,
  verify: (op) =>
    verifyBasis(op, "should return an index for each basis element and up to one extra index") ||
    (op.static_basis.some((size) => size <= 0 && size !== DYNAMIC) &&
      "no basis element may be statically non-positive"),
  speculatable: (op) => constantInnerSizes(op) !== undefined,
  fold(op) {
    if (op.multi_index.length === 0) return undefined;
    if (op.multi_index.length === 1) return [op.linear_index];
    const [linear, inner] = [constantInt(op.linear_index), constantInnerSizes(op)];
    return linear !== undefined && inner && delinearize(linear, inner);
  },
  undefinedDespitePoison: () => true,
  evaluate({ linear_index, dynamic_basis }, { static_basis, multi_index: { length } }): Scalar[] {
    const basis = runTimeBasis(static_basis, dynamic_basis);
    const inner = innerSizes(basis, length);
    if (inner.some((size) => size <= 0n)) throw new UndefinedBehavior("has a basis element that is not positive");
    if (!fitsIndex(productOf(inner))) throw new UndefinedBehavior("has a basis whose product overflows");
    const indices = delinearize(linear_index, inner);
    if (length === 0) return [];
    return isWithin(indices[0], padBasis(basis, length)[0]) ? indices : indices.map(() => poison);
  },
});

export const LinearizeIndex = defineOp("affine.linearize_index", {
  summary: "Joins indices into their row-major position within a basis",
  operands: { multi_index: variadic(index), dynamic_basis: variadic(index) },
  attributes: { static_basis: i64ArrayAttr, disjoint: unitProperty },
  results: { linear_index: index },
  traits: ["pure"],
  format:
    "(`disjoint` $disjoint^)? ` ` `[` $multi_index `]` `by` custom<Basis>($dynamic_basis, $static_basis) attr-dict `:` type($linear_index)",
  directives,
  verify: (op) => verifyBasis(op, "should be passed a basis element for each index except possibly the first"),
  fold(op) {
    if (op.multi_index.length === 1) return op.multi_index[0];
    const [indices, inner] = [allDefined(op.multi_index.map(constantInt)), constantInnerSizes(op)];
    return indices && inner && linearize(indices, inner);
  },
  evaluate({ multi_index, dynamic_basis }, { static_basis, disjoint }) {
    const basis = runTimeBasis(static_basis, dynamic_basis);
    if (disjoint && !padBasis(basis, multi_index.length).every((size, i) => isWithin(multi_index[i], size)))
      return poison;
    const inner = innerSizes(basis, multi_index.length);
    return overflows(multi_index, inner) || !fitsIndex(productOf(basis)) ? poison : linearize(multi_index, inner);
  },
});
