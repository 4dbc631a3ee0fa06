import { NON_NEGATIVE } from "../../syntax/llvm-24.ts";
import {
  type Attribute,
  type AttributeSlots,
  anyFloat,
  anyOf,
  bitsOfNumber,
  defineOp,
  elementOf,
  FloatType,
  floatLike,
  foldElements,
  haveCompatibleShapes,
  indexType,
  integerLike,
  isPoison,
  like,
  memrefOf,
  type NumberType,
  numberFromBits,
  type OpBehavior,
  OpDef,
  type Operation,
  optionalAttr,
  type Poison,
  poison,
  producer,
  roundFloat,
  ShapedType,
  sameItems,
  signlessInteger,
  signlessIntegerOrIndex,
  TensorType,
  type Type,
  type TypeConstraint,
  type Value,
  type Verdict,
} from "../kit.ts";
import { FASTMATH, fastMathAttr, overflowFlags, roundingMode } from "./attributes.ts";
import { type Float, type Int, type Integers, inAnyDomain } from "./domain.ts";
import { floatMeaning } from "./fast-math.ts";
import { convertExactly, formatOf, holdsAllOf, roundInMode } from "./float-bits.ts";
import { fitsUnder } from "./integer-meanings.ts";
import { widthOf } from "./widths.ts";

/** Elementwise casts take scalars, vectors and tensors alike, so their static type says nothing. */
export type CastSlots<A extends AttributeSlots = Record<never, never>> = {
  operands: { in: TypeConstraint };
  attributes: A;
  results: { out: TypeConstraint };
  regions: Record<never, never>;
  successors: Record<never, never>;
};

interface Cast<A extends AttributeSlots>
  extends Pick<OpBehavior<CastSlots<A>>, "summary" | "fold" | "evaluateElement" | "foldsByEvaluation"> {
  readonly from: TypeConstraint;
  readonly to: TypeConstraint;
  readonly attributes?: A;
  /** The format of `attributes`. */
  readonly flags?: string;
  allows?(from: Type, to: Type): boolean;
}

type CastView = { readonly op: Operation; readonly in: Value; readonly out: Value };

function verifyTensorDimensions(op: CastView): Verdict {
  const shapeOf = ({ type }: Value): readonly number[] => (type instanceof TensorType ? type.shape : []);
  return (
    !sameItems(shapeOf(op.in), shapeOf(op.out)) &&
    "failed to verify that input and output have the same tensor dimensions"
  );
}

function incompatibility({ operands, result }: Operation): string {
  const types = operands.map(({ type }) => `'${type}'`).join(", ");
  return `operand type${operands.length > 1 ? "s" : ""} ${types} and result type '${result.type}' are cast incompatible`;
}

function cast<A extends AttributeSlots = Record<never, never>>(name: string, spec: Cast<A>): OpDef<CastSlots<A>> {
  const { from, to, flags = "", allows, ...rest } = spec;
  return new OpDef<CastSlots<A>>(`arith.${name}`, {
    operands: { in: from },
    results: { out: to },
    traits: ["pure", "sameOperandsAndResultShape", "elementwise"],
    format: `$in ${flags} attr-dict \`:\` type($in) \`to\` type($out)`,
    verifyTypes: ({ op }) => verifyTensorDimensions({ op, in: op.operand(0), out: op.result }),
    verify: ({ op }) =>
      allows?.(elementOf(op.operand(0).type), elementOf(op.result.type)) === false && incompatibility(op),
    ...rest,
  });
}

const fixedIntegerLike = like(signlessInteger, "signless-fixed-width-integer-like");
const integers = { from: fixedIntegerLike, to: fixedIntegerLike };
const floats = { from: floatLike, to: floatLike };
const widens = (from: Type, to: Type): boolean => widthOf({ type: from }) < widthOf({ type: to });
const narrows = (from: Type, to: Type): boolean => widens(to, from);
const unchanged = inAnyDomain(
  () =>
    (value: Int): Int =>
      value,
);
/** The operand without its sign. Under LLVM 24's `nneg` flag, a negative one gives poison. */
function zeroExtension(int: Integers, { op, in: source }: CastView): (value: Int) => Int | Poison {
  const width = widthOf(source);
  const isPromised = !!op.attributes.get(NON_NEGATIVE);
  return (value) => (isPromised && int.less(value, 0n) ? poison : int.unsigned(width, value));
}
const zeroExtended = inAnyDomain(({ int }, op: CastView) => zeroExtension(int, op));

export const ExtUI = cast("extui", {
  summary: "Widens an integer with zeros",
  ...integers,
  allows: widens,
  evaluateElement: zeroExtended,
});
export const ExtSI = cast("extsi", {
  summary: "Widens an integer with its sign",
  ...integers,
  allows: widens,
  evaluateElement: unchanged,
});

export const TruncI = cast("trunci", {
  summary: "Narrows an integer",
  ...integers,
  attributes: { overflowFlags },
  flags: "(`overflow` `` $overflowFlags^)?",
  allows: narrows,
  fold(op) {
    const narrow = (producer(op.in, ExtUI) ?? producer(op.in, ExtSI))?.in;
    return narrow?.type === op.out.type && narrow;
  },
  evaluateElement: inAnyDomain(({ int }, { in: source, out, overflowFlags: flags }) => (value: Int) => {
    const holds = (flag: "nsw" | "nuw"): boolean =>
      fitsUnder(int, flag, widthOf(out), flag === "nsw" ? value : int.unsigned(widthOf(source), value));
    return flags.every(holds) ? value : poison;
  }),
});

const extendFlags = { attributes: { fastmath: optionalAttr(fastMathAttr) }, flags: FASTMATH };
const truncateFlags = {
  attributes: { roundingmode: optionalAttr(roundingMode), ...extendFlags.attributes },
  flags: `($roundingmode^)? ${FASTMATH}`,
};

/** As in MLIR, a constant that would be rounded is left alone. */
const convertConstant = (op: Operation): Attribute | undefined =>
  foldElements(op, (x) => convertExactly(x, elementOf(op.result.type) as FloatType));
const convertsPoison = (op: { in: Value }): boolean => isPoison(op.in);

export const ExtF: OpDef<CastSlots<typeof extendFlags.attributes>> = cast("extf", {
  summary: "Widens a float",
  ...floats,
  ...extendFlags,
  allows: widens,
  fold({ op, in: source, fastmath }) {
    const inner = producer(source, TruncF);
    const contracts = fastmath?.includes("contract") && inner?.fastmath?.includes("contract");
    return contracts && inner?.in.type === op.result.type ? inner.in : convertConstant(op);
  },
  foldsByEvaluation: convertsPoison,
  evaluateElement: floatMeaning(() => (x: Float) => x),
});

/** The x of `extf x`, if that changes no value. */
export function exactlyExtended(value: Value): Value | undefined {
  const source = producer(value, ExtF)?.in;
  return source && holdsAllOf(formatOf(value), formatOf(source)) ? source : undefined;
}

export const TruncF: OpDef<CastSlots<typeof truncateFlags.attributes>> = cast("truncf", {
  summary: "Narrows a float",
  ...floats,
  ...truncateFlags,
  allows: narrows,
  fold({ op, in: source }) {
    const narrow = exactlyExtended(source);
    return narrow?.type === op.result.type ? narrow : convertConstant(op);
  },
  foldsByEvaluation: convertsPoison,
  evaluateElement: floatMeaning(
    ({ float }, { out, roundingmode }) =>
      (x: Float) =>
        float.round(formatOf(out), x, roundingmode),
  ),
});

/** What the two casts with a scale share. Only the scale's exponent counts. */
function scalingCast<A extends AttributeSlots>(
  { attributes, flags }: { attributes: A; flags: string },
  allows: (from: Type, to: Type) => boolean,
): typeof scaled & { attributes: A; format: string; verifyTypes(op: CastView): Verdict } {
  return {
    ...scaled,
    attributes,
    format: `$in \`,\` $scale ${flags} attr-dict \`:\` type($in) \`,\` type($scale) \`to\` type($out)`,
    verifyTypes(view): Verdict {
      const [from, to] = [view.in.type, view.out.type];
      const isShaped = from instanceof ShapedType || to instanceof ShapedType;
      const isCompatible = allows(from, to) && (!isShaped || haveCompatibleShapes(from, to));
      return verifyTensorDimensions(view) || (!isCompatible && incompatibility(view.op));
    },
  };
}

const scaled = {
  operands: { in: floatLike, scale: floatLike },
  results: { out: floatLike },
  traits: ["pure", "elementwise"],
  foldsByEvaluation: false,
} as const;

const powerOfTwo = (scale: number): number =>
  Number.isFinite(scale) ? 2 ** Math.max(Math.floor(Math.log2(Math.abs(scale))), -127) : NaN;

export const ScalingExtF = defineOp("arith.scaling_extf", {
  summary: "Widens a float and multiplies it by a power of two",
  ...scalingCast(extendFlags, widens),
  evaluateElement: () => (x: number, scale: number) => x * powerOfTwo(scale),
});

export const ScalingTruncF = defineOp("arith.scaling_truncf", {
  summary: "Divides a float by a power of two and narrows it",
  ...scalingCast(truncateFlags, narrows),
  evaluateElement:
    ({ in: source, out, roundingmode = "to_nearest_even" }) =>
    (x: number, scale: number) =>
      roundInMode(formatOf(out), roundFloat(formatOf(source), x / powerOfTwo(scale)), roundingmode),
});

export const UIToFP = cast("uitofp", {
  summary: "Converts an unsigned integer to a float",
  from: fixedIntegerLike,
  to: floatLike,
  evaluateElement: inAnyDomain(({ int, float }, op: CastView) => {
    const extend = zeroExtension(int, op);
    return (value: Int) => {
      const whole = extend(value);
      return whole === poison ? poison : float.fromInteger(formatOf(op.out), whole);
    };
  }),
});

export const SIToFP = cast("sitofp", {
  summary: "Converts a signed integer to a float",
  from: fixedIntegerLike,
  to: floatLike,
  evaluateElement: inAnyDomain(
    ({ float }, { out }) =>
      (value: Int) =>
        float.fromInteger(formatOf(out), value),
  ),
});

function floatToInteger(name: string, summary: string, isSigned: boolean): OpDef<CastSlots> {
  return cast(name, {
    summary,
    from: floatLike,
    to: fixedIntegerLike,
    evaluateElement: inAnyDomain(({ float }, { out }) => {
      const width = widthOf(out);
      const end = 2 ** (isSigned ? width - 1 : width);
      return (value: Float) => {
        const whole = float.roundToWhole(value, "toward_zero");
        const fits = float.less(whole, end) && !float.less(whole, isSigned ? -end : 0) && !float.isInfinite(whole);
        return fits ? float.toInteger(whole, width) : poison;
      };
    }),
  });
}

export const FPToUI = floatToInteger("fptoui", "Converts a float to an unsigned integer, rounding towards zero", false);
export const FPToSI = floatToInteger("fptosi", "Converts a float to a signed integer, rounding towards zero", true);

const indexCastable = anyOf(
  [integerLike, memrefOf(signlessIntegerOrIndex)],
  "signless-integer-like or memref of signless-integer",
);
const indexCasts = {
  from: indexCastable,
  to: indexCastable,
  allows: (from: Type, to: Type): boolean => (from === indexType) !== (to === indexType),
};

export const IndexCast = cast("index_cast", {
  summary: "Converts between index and integer, extending the sign",
  ...indexCasts,
  evaluateElement: unchanged,
});
export const IndexCastUI = cast("index_castui", {
  summary: "Converts between index and integer, extending with zeros",
  ...indexCasts,
  evaluateElement: zeroExtended,
});

const bits = anyOf([signlessInteger, anyFloat]);
const bitcastable = anyOf(
  [like(bits, ""), memrefOf(bits)],
  "signless-integer-or-float-like or memref of signless-integer or float",
);

export const Bitcast = cast("bitcast", {
  summary: "Reads the bits of a number as another type of the same width",
  from: bitcastable,
  to: bitcastable,
  allows: (from, to) => !widens(from, to) && !narrows(from, to),
  fold: ({ op, in: source, out }) =>
    source.type === out.type
      ? source
      : foldElements(op, (x) => numberFromBits(elementOf(out.type) as NumberType, bitsOfNumber(x))),
  evaluateElement: inAnyDomain(({ int, float }, op) => {
    const from = elementOf(op.in.type);
    const to = elementOf(op.out.type);
    return (value) => {
      const pattern =
        from instanceof FloatType
          ? float.toBits(from.format, value as Float)
          : int.unsigned(widthOf(op.in), value as Int);
      return to instanceof FloatType ? float.fromBits(to.format, pattern) : pattern;
    };
  }),
});
