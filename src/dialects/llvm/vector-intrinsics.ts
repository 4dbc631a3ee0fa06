// Intrinsics that work across lanes.
import {
  type AttributeSlots,
  asScalar,
  bool,
  type DerivedType,
  defineOp,
  i32Attr,
  i64Attr,
  NoSemantics,
  normalizer,
  OpDef,
  range,
  type Scalar,
  type ShapedData,
  signlessInteger,
  type Type,
  type TypeConstraint,
  type Value,
  VectorType,
  type Verdict,
} from "../kit.ts";
import { type CombiningKind, combiner } from "../vector/combining.ts";
import type { SlotsOf } from "./arithmetic-ops.ts";
import { fastmathFlags } from "./attributes.ts";
import { CALL_FORMAT } from "./math-intrinsics.ts";
import { compatible, float, lanesOf, structType, vector } from "./types.ts";
import { aggregateOf, vectorOfLanes } from "./values.ts";

const laneOf = <Name extends string>(from: Name): DerivedType<Name> => ({
  from,
  summary: "the result has the type of the lanes",
  derive: (type) => (type instanceof VectorType ? type.element : undefined),
});

type ReductionSlots<A> = SlotsOf<{ in: TypeConstraint<VectorType> }, A, { res: TypeConstraint }>;

function reduction<A extends AttributeSlots>(
  name: string,
  kind: CombiningKind,
  family: { operands: { in: TypeConstraint<VectorType> }; attributes: A; format?: string },
): OpDef<ReductionSlots<A>> {
  return new OpDef<ReductionSlots<A>>(`llvm.intr.vector.reduce.${name}`, {
    summary: `Combines the lanes of a vector with '${kind}'`,
    ...family,
    results: { res: compatible },
    traits: ["pure"],
    derivedTypes: { res: laneOf("in") } as OpDef<ReductionSlots<A>>["spec"]["derivedTypes"],
    evaluate: (args, { op }, machine) => Array.from(args.in.elements).reduce(combiner(kind, op.result.type, machine)),
  });
}

const ofIntegers = { operands: { in: lanesOf(signlessInteger) }, attributes: {} };
const ofFloats = { operands: { in: lanesOf(float) }, attributes: { fastmathFlags }, format: CALL_FORMAT };

export const ReduceAdd = reduction("add", "add", ofIntegers);
export const ReduceMul = reduction("mul", "mul", ofIntegers);
export const ReduceAnd = reduction("and", "and", ofIntegers);
export const ReduceOr = reduction("or", "or", ofIntegers);
export const ReduceXor = reduction("xor", "xor", ofIntegers);
export const ReduceSMax = reduction("smax", "maxsi", ofIntegers);
export const ReduceSMin = reduction("smin", "minsi", ofIntegers);
export const ReduceUMax = reduction("umax", "maxui", ofIntegers);
export const ReduceUMin = reduction("umin", "minui", ofIntegers);
export const ReduceFMax = reduction("fmax", "maxnumf", ofFloats);
export const ReduceFMin = reduction("fmin", "minnumf", ofFloats);
export const ReduceFMaximum = reduction("fmaximum", "maximumf", ofFloats);
export const ReduceFMinimum = reduction("fminimum", "minimumf", ofFloats);

type AccumulationSlots = SlotsOf<
  { start_value: TypeConstraint; input: TypeConstraint<VectorType> },
  { fastmathFlags: typeof fastmathFlags },
  { res: TypeConstraint }
>;

function accumulation(kind: "add" | "mul"): OpDef<AccumulationSlots> {
  return new OpDef<AccumulationSlots>(`llvm.intr.vector.reduce.f${kind}`, {
    summary: `Combines a float and then the lanes of a vector, in order, with '${kind}'`,
    operands: { start_value: float, input: lanesOf(float) },
    attributes: { fastmathFlags },
    results: { res: float },
    traits: ["pure"],
    sameTypes: [["start_value", "res"]],
    derivedTypes: { res: laneOf("input") },
    evaluate: ({ start_value, input }, { res }, machine) =>
      Array.from(input.elements).reduce(combiner(kind, res.type, machine), asScalar(start_value)),
  });
}

export const ReduceFAdd = accumulation("add");
export const ReduceFMul = accumulation("mul");

const verifyLaneCount = (role: string, { type }: Value<VectorType>, count: number): Verdict =>
  type.elementCount !== count && `expected ${count} lanes in the ${role}, but got '${type}'`;

export const MatrixMultiply = defineOp("llvm.intr.matrix.multiply", {
  summary: "The product of two matrices, each held column by column in a vector",
  operands: { lhs: vector, rhs: vector },
  attributes: { lhs_rows: i32Attr, lhs_columns: i32Attr, rhs_columns: i32Attr },
  results: { res: vector },
  traits: ["pure", "sameOperandsAndResultElementType"],
  format: "$lhs `,` $rhs attr-dict `:` `(` type($lhs) `,` type($rhs) `)` `->` type($res)",
  verify: ({ lhs, rhs, res, lhs_rows, lhs_columns, rhs_columns }) =>
    verifyLaneCount("left operand", lhs, lhs_rows * lhs_columns) ||
    verifyLaneCount("right operand", rhs, lhs_columns * rhs_columns) ||
    verifyLaneCount("result", res, lhs_rows * rhs_columns),
  evaluate({ lhs, rhs }, { res, lhs_rows: rows, lhs_columns: depth }, machine) {
    const add = combiner("add", res.type, machine);
    const multiply = combiner("mul", res.type, machine);
    const sumAt = (at: number): Scalar =>
      range(depth)
        .map((k) => multiply(lhs.elements[k * rows + (at % rows)], rhs.elements[Math.floor(at / rows) * depth + k]))
        .reduce(add);
    return vectorOfLanes(range(res.type.elementCount).map(sumAt));
  },
});

export const MatrixTranspose = defineOp("llvm.intr.matrix.transpose", {
  summary: "Transposes a matrix that is held column by column in a vector",
  operands: { matrix: vector },
  attributes: { rows: i32Attr, columns: i32Attr },
  results: { res: vector },
  traits: ["pure", "sameOperandsAndResultType"],
  format: "$matrix attr-dict `:` type($matrix) `into` type($res)",
  verify: ({ matrix, rows, columns }) => verifyLaneCount("matrix", matrix, rows * columns),
  evaluate: ({ matrix }, { rows, columns }) =>
    vectorOfLanes(range(rows * columns).map((at) => matrix.elements[(at % columns) * rows + Math.floor(at / columns)])),
});

export const StepVector = defineOp("llvm.intr.stepvector", {
  summary: "The vector of 0, 1, 2 and so on",
  results: { res: lanesOf(signlessInteger) },
  traits: ["pure"],
  format: "attr-dict `:` type($res)",
  evaluate: (_, { res: { type } }) => vectorOfLanes(range(type.elementCount).map(BigInt).map(normalizer(type.element))),
});

export const VScale = defineOp("llvm.intr.vscale", {
  summary: "How many times its stated length a scalable vector is. In the interpreter, 1",
  results: { res: signlessInteger },
  traits: ["pure"],
  evaluate: () => 1n,
});

export const GetActiveLaneMask = defineOp("llvm.intr.get.active.lane.mask", {
  summary: "The mask of the lanes whose number, counted from `base`, is below `n`",
  operands: { base: signlessInteger, n: signlessInteger },
  results: { res: lanesOf(bool) },
  traits: ["pure", "sameTypeOperands"],
  format: "$base `,` $n attr-dict `:` type($base) `,` type($n) `to` type($res)",
  evaluate({ base, n }, op) {
    const count = BigInt.asUintN(op.n.type.width, n) - BigInt.asUintN(op.n.type.width, base);
    return vectorOfLanes(range(op.res.type.elementCount).map((lane) => (lane < count ? -1n : 0n)));
  },
});

const verifyPart = (part: VectorType, whole: VectorType, pos: number): Verdict =>
  (pos < 0 || pos % part.elementCount !== 0 || (!whole.scalable[0] && pos + part.elementCount > whole.elementCount)) &&
  `expected a position within '${whole}' that is a multiple of ${part.elementCount}`;

function checkedPart(whole: ShapedData, pos: number, count: number): Scalar[] {
  if (pos + count > whole.elements.length)
    throw new NoSemantics("needs longer scalable vectors than the interpreter's");
  return Array.from(whole.elements);
}

export const VectorExtract = defineOp("llvm.intr.vector.extract", {
  summary: "A run of a vector's lanes",
  operands: { srcvec: vector },
  attributes: { pos: i64Attr },
  results: { res: vector },
  traits: ["pure", "sameOperandsAndResultElementType"],
  format: "$srcvec `[` $pos `]` attr-dict `:` type($res) `from` type($srcvec)",
  verify: ({ srcvec, res, pos }) => verifyPart(res.type, srcvec.type, pos),
  evaluate: ({ srcvec }, { pos, res: { type } }) =>
    vectorOfLanes(checkedPart(srcvec, pos, type.elementCount).slice(pos, pos + type.elementCount)),
});

export const VectorInsert = defineOp("llvm.intr.vector.insert", {
  summary: "A vector with a run of its lanes replaced",
  operands: { dstvec: vector, srcvec: vector },
  attributes: { pos: i64Attr },
  results: { res: vector },
  traits: ["pure", "sameOperandsAndResultElementType"],
  sameTypes: [["dstvec", "res"]],
  format: "$srcvec `,` $dstvec `[` $pos `]` attr-dict `:` type($srcvec) `into` type($res)",
  verify: ({ srcvec, res, pos }) => verifyPart(srcvec.type, res.type, pos),
  evaluate: ({ dstvec, srcvec }, { pos }) =>
    vectorOfLanes(checkedPart(dstvec, pos, srcvec.elements.length).map((lane, i) => srcvec.elements[i - pos] ?? lane)),
});

const scaled = (type: Type, factor: number): VectorType | undefined =>
  type instanceof VectorType && Number.isInteger(type.elementCount * factor)
    ? VectorType.get([type.elementCount * factor], type.element, type.scalable)
    : undefined;

export const Interleave2 = defineOp("llvm.intr.vector.interleave2", {
  summary: "The lanes of two vectors in turn",
  operands: { vec1: vector, vec2: vector },
  results: { res: vector },
  traits: ["pure", "sameTypeOperands"],
  derivedTypes: { res: { from: "vec1", summary: "the result has twice the lanes", derive: (type) => scaled(type, 2) } },
  evaluate: ({ vec1, vec2 }) => vectorOfLanes(Array.from(vec1.elements).flatMap((lane, i) => [lane, vec2.elements[i]])),
});

export const Deinterleave2 = defineOp("llvm.intr.vector.deinterleave2", {
  summary: "A struct of the even and the odd lanes of a vector",
  operands: { vec: vector },
  results: { res: compatible },
  traits: ["pure"],
  derivedTypes: {
    res: {
      from: "vec",
      summary: "the result is a pair of halves",
      derive(type) {
        const half = scaled(type, 1 / 2);
        return half && structType([half, half]);
      },
    },
  },
  evaluate: ({ vec }) =>
    aggregateOf([0, 1].map((parity) => vectorOfLanes(Array.from(vec.elements).filter((_, i) => i % 2 === parity)))),
});
