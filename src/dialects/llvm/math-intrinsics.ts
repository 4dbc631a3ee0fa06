// Intrinsics that work lane by lane.
import * as arith from "../arith/ops.ts";
import {
  type AnyOpDef,
  type AttributeSlots,
  anyType,
  boolAttr,
  decodeFloat,
  defineOp,
  elementOf,
  type FloatType,
  i1,
  i32Attr,
  mapElements,
  normalizer,
  type OpBehavior,
  OpDef,
  type Operation,
  poison,
  required,
  type Scalar,
  type TypeConstraint,
  type ValueSlots,
  withElementOf,
} from "../kit.ts";
import * as math from "../math/ops.ts";
import { booleans, type NoParts, type SlotsOf } from "./arithmetic-ops.ts";
import { exceptionBehavior, fastmathFlags, roundingMode } from "./attributes.ts";
import { borrowedMeaning, like } from "./twins.ts";
import { compatible, floats, integers, structType } from "./types.ts";
import { aggregateOf, frozen } from "./values.ts";

export const CALL_FORMAT = "`(` operands `)` attr-dict `:` functional-type(operands, results)";

type IntrinsicSlots<O, A> = SlotsOf<O, A, { res: TypeConstraint }>;

interface Shape<O, A> {
  readonly operands: O;
  readonly attributes: A;
}

/** An intrinsic whose operands and result have one type. */
function uniform<O extends ValueSlots, A extends AttributeSlots>(
  name: string,
  shape: Shape<O, A>,
  behavior: OpBehavior<IntrinsicSlots<O, A>>,
): OpDef<IntrinsicSlots<O, A>> {
  return new OpDef<IntrinsicSlots<O, A>>(`llvm.intr.${name}`, {
    ...shape,
    results: { res: compatible },
    traits: ["pure", "sameOperandsAndResultType"],
    format: CALL_FORMAT,
    foldsByEvaluation: false,
    ...behavior,
  });
}

function twinned<O extends ValueSlots, A extends AttributeSlots>(
  name: string,
  shape: Shape<O, A>,
  twin: AnyOpDef,
): OpDef<IntrinsicSlots<O, A>> {
  return uniform(name, shape, { summary: twin.spec.summary, ...like(twin) });
}

const oneFloat = { operands: { in: floats }, attributes: { fastmathFlags } };
const twoFloats = { operands: { a: floats, b: floats }, attributes: { fastmathFlags } };
const threeFloats = { operands: { a: floats, b: floats, c: floats }, attributes: { fastmathFlags } };
const oneInteger = { operands: { in: integers }, attributes: {} };
const twoIntegers = { operands: { a: integers, b: integers }, attributes: {} };

export const ACos = twinned("acos", oneFloat, math.Acos);
export const ASin = twinned("asin", oneFloat, math.Asin);
export const ATan = twinned("atan", oneFloat, math.Atan);
export const Cos = twinned("cos", oneFloat, math.Cos);
export const Cosh = twinned("cosh", oneFloat, math.Cosh);
export const Exp = twinned("exp", oneFloat, math.Exp);
export const Exp2 = twinned("exp2", oneFloat, math.Exp2);
export const FAbs = twinned("fabs", oneFloat, math.AbsF);
export const FCeil = twinned("ceil", oneFloat, math.Ceil);
export const FFloor = twinned("floor", oneFloat, math.Floor);
export const FTrunc = twinned("trunc", oneFloat, math.Trunc);
export const Log = twinned("log", oneFloat, math.Log);
export const Log10 = twinned("log10", oneFloat, math.Log10);
export const Log2 = twinned("log2", oneFloat, math.Log2);
export const NearbyInt = twinned("nearbyint", oneFloat, math.RoundEven);
export const Rint = twinned("rint", oneFloat, math.RoundEven);
export const Round = twinned("round", oneFloat, math.Round);
export const RoundEven = twinned("roundeven", oneFloat, math.RoundEven);
export const Sin = twinned("sin", oneFloat, math.Sin);
export const Sinh = twinned("sinh", oneFloat, math.Sinh);
export const Sqrt = twinned("sqrt", oneFloat, math.Sqrt);
export const Tan = twinned("tan", oneFloat, math.Tan);
export const Tanh = twinned("tanh", oneFloat, math.Tanh);
export const ATan2 = twinned("atan2", twoFloats, math.Atan2);
export const CopySign = twinned("copysign", twoFloats, math.CopySign);
export const Maximum = twinned("maximum", twoFloats, arith.MaximumF);
export const MaxNum = twinned("maxnum", twoFloats, arith.MaxNumF);
export const Minimum = twinned("minimum", twoFloats, arith.MinimumF);
export const MinNum = twinned("minnum", twoFloats, arith.MinNumF);
export const Pow = twinned("pow", twoFloats, math.PowF);
export const FMA = twinned("fma", threeFloats, math.Fma);
/** A machine may round the product. The interpreter never does, as for the `vector.fma` that lowers to this. */
export const FMulAdd = twinned("fmuladd", threeFloats, math.Fma);
export const CtPop = twinned("ctpop", oneInteger, math.CtPop);
export const SMax = twinned("smax", twoIntegers, arith.MaxSI);
export const SMin = twinned("smin", twoIntegers, arith.MinSI);
export const UMax = twinned("umax", twoIntegers, arith.MaxUI);
export const UMin = twinned("umin", twoIntegers, arith.MinUI);

export const PowI = defineOp("llvm.intr.powi", {
  summary: math.FPowI.spec.summary,
  operands: { val: floats, power: integers },
  attributes: { fastmathFlags },
  results: { res: floats },
  traits: ["pure"],
  sameTypes: [["val", "res"]],
  format: CALL_FORMAT,
  ...like(math.FPowI),
});

/** An intrinsic with a flag that makes one value of its operand give poison. */
function flagged<Flag extends string>(
  name: string,
  twin: AnyOpDef,
  flag: Flag,
  excluded: (width: number) => bigint,
): OpDef<IntrinsicSlots<{ in: typeof integers }, Record<Flag, typeof boolAttr>>> {
  const attributes = { [flag]: boolAttr } as Record<Flag, typeof boolAttr>;
  const evaluateElement = arith.inAnyDomain((domain, { op }: { op: Operation }) => {
    const meaning = borrowedMeaning(domain, twin, op);
    const isExcluding = boolAttr.read(required(op.attribute(flag), flag));
    return (x: arith.Int): ReturnType<typeof meaning> =>
      isExcluding && domain.int.equal(x, excluded(arith.widthOf(op.result))) ? poison : meaning(x);
  });
  const behavior = { summary: twin.spec.summary, ...like(twin), format: undefined, evaluateElement };
  return uniform(name, { operands: { in: integers }, attributes }, behavior);
}

export const Abs = flagged("abs", math.AbsI, "is_int_min_poison", arith.lowestSigned);
export const CountLeadingZeros = flagged("ctlz", math.CountLeadingZeros, "is_zero_poison", () => 0n);
export const CountTrailingZeros = flagged("cttz", math.CountTrailingZeros, "is_zero_poison", () => 0n);

/** The bit of `is.fpclass` for `x`. Every NaN counts as quiet. */
function classOf(x: number, smallestNormal: number): number {
  if (Number.isNaN(x)) return 1;
  const magnitude = Math.abs(x);
  const distance = magnitude === 0 ? 0 : magnitude < smallestNormal ? 1 : magnitude < Infinity ? 2 : 3;
  return x < 0 || Object.is(x, -0) ? 5 - distance : 6 + distance;
}

export const IsFPClass = defineOp("llvm.intr.is.fpclass", {
  summary: "Whether a float is of one of the classes in a mask, such as NaN or a normal number",
  operands: { in: floats },
  attributes: { bit: i32Attr },
  results: { res: booleans },
  traits: ["pure"],
  derivedTypes: { res: { ...arith.comparison.derivedTypes.result, from: "in" } },
  foldsByEvaluation: false,
  evaluateElement(op) {
    const { format } = elementOf(op.in.type) as FloatType;
    const smallestNormal = decodeFloat(format, 1n << BigInt(format.fractionBits));
    return (x: number) => BigInt((op.bit >> classOf(x, smallestNormal)) & 1);
  },
});

export const Sincos = defineOp("llvm.intr.sincos", {
  summary: "A struct of the sine and the cosine",
  operands: { val: floats },
  attributes: { fastmathFlags },
  results: { res: compatible },
  traits: ["pure"],
  derivedTypes: { res: { from: "val", summary: "the result is a pair", derive: (type) => structType([type, type]) } },
  format: CALL_FORMAT,
  evaluate({ val }, op) {
    const round = normalizer(elementOf(op.val.type));
    const pair = ([x]: readonly Scalar[]): Scalar[] =>
      x === poison ? [x, x] : [round(Math.sin(x as number)), round(Math.cos(x as number))];
    return aggregateOf(mapElements([val], 2, pair));
  },
});

type CheckedSlots = IntrinsicSlots<{ a: typeof integers; b: typeof integers }, NoParts>;

function withOverflow(name: string, exact: (a: bigint, b: bigint) => bigint): OpDef<CheckedSlots> {
  const read = name.startsWith("s") ? BigInt.asIntN : BigInt.asUintN;
  return new OpDef<CheckedSlots>(`llvm.intr.${name}.with.overflow`, {
    summary: "A struct of the wrapped result, and whether it wrapped",
    ...twoIntegers,
    results: { res: compatible },
    traits: ["pure", "sameTypeOperands"],
    derivedTypes: {
      res: {
        from: "a",
        summary: "the result is the value and a flag",
        derive: (type) => structType([type, withElementOf(type, i1)]),
      },
    },
    evaluate({ a, b }, op) {
      const width = arith.widthOf(op.a);
      const lane = ([x, y]: readonly Scalar[]): Scalar[] => {
        if (x === poison || y === poison) return [poison, poison];
        const result = exact(read(width, x as bigint), read(width, y as bigint));
        return [BigInt.asIntN(width, result), read(width, result) === result ? 0n : -1n];
      };
      return aggregateOf(mapElements([a, b], 2, lane));
    },
  });
}

export const SAddWithOverflow = withOverflow("sadd", (a, b) => a + b);
export const UAddWithOverflow = withOverflow("uadd", (a, b) => a + b);
export const SSubWithOverflow = withOverflow("ssub", (a, b) => a - b);
export const USubWithOverflow = withOverflow("usub", (a, b) => a - b);
export const SMulWithOverflow = withOverflow("smul", (a, b) => a * b);
export const UMulWithOverflow = withOverflow("umul", (a, b) => a * b);

const ARITH_ROUNDING = {
  towardzero: "toward_zero",
  tonearest: "to_nearest_even",
  upward: "upward",
  downward: "downward",
  tonearestaway: "to_nearest_away",
};

export const ConstrainedFPTrunc = defineOp("llvm.intr.experimental.constrained.fptrunc", {
  summary: "Narrows a float with a given rounding",
  operands: { arg_0: floats },
  attributes: { roundingmode: roundingMode, fpExceptionBehavior: exceptionBehavior },
  results: { res: floats },
  traits: ["pure"],
  format: "$arg_0 $roundingmode $fpExceptionBehavior attr-dict `:` type($arg_0) `to` type($res)",
  ...like(arith.TruncF, (view: { op: Operation; roundingmode: keyof typeof ARITH_ROUNDING }) => ({
    roundingmode: ARITH_ROUNDING[view.roundingmode],
  })),
});

export const Freeze = defineOp("llvm.freeze", {
  summary: "Its operand, with some fixed value in place of poison",
  operands: { val: anyType },
  results: { res: compatible },
  traits: ["pure", "sameOperandsAndResultType"],
  format: "$val attr-dict `:` type($val)",
  evaluate: ({ val }, { res }) => frozen(val, res.type),
});
