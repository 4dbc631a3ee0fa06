import {
  type AttributeSlots,
  anyFloat,
  anyOf,
  decodeFloat,
  elementOf,
  encodeFloat,
  FloatType,
  floatLike,
  indexType,
  integerLike,
  like,
  memrefOf,
  type OpBehavior,
  OpDef,
  optionalAttr,
  poison,
  roundRatio,
  signlessInteger,
  signlessIntegerOrIndex,
  TensorType,
  type Type,
  type TypeConstraint,
  type Value,
  type Verdict,
} from "../kit.ts";
import { FASTMATH, fastMathAttr, overflowFlags, roundingMode } from "./attributes.ts";
import { fitsSigned, fitsUnsigned, unsigned, widthOf } from "./widths.ts";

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

function verifyCast(source: Value, target: Value, allows: ((from: Type, to: Type) => boolean) | undefined): Verdict {
  const shapeOf = ({ type }: Value): string => String(type instanceof TensorType ? type.shape : []);
  if (shapeOf(source) !== shapeOf(target))
    return "failed to verify that input and output have the same tensor dimensions";
  const isAllowed = allows?.(elementOf(source.type), elementOf(target.type)) ?? true;
  return !isAllowed && `operand type '${source.type}' and result type '${target.type}' are cast incompatible`;
}

function cast<A extends AttributeSlots = Record<never, never>>(name: string, spec: Cast<A>): OpDef<CastSlots<A>> {
  const { from, to, flags = "", allows, ...rest } = spec;
  return new OpDef<CastSlots<A>>(`arith.${name}`, {
    operands: { in: from },
    results: { out: to },
    traits: ["pure", "sameOperandsAndResultShape", "elementwise"],
    format: `$in ${flags} attr-dict \`:\` type($in) \`to\` type($out)`,
    verify: ({ op }) => verifyCast(op.operand(0), op.result, allows),
    ...rest,
  });
}

const fixedIntegerLike = like(signlessInteger, "signless-fixed-width-integer-like");
const integers = { from: fixedIntegerLike, to: fixedIntegerLike };
const floats = { from: floatLike, to: floatLike };
const widens = (from: Type, to: Type): boolean => widthOf({ type: from }) < widthOf({ type: to });
const narrows = (from: Type, to: Type): boolean => widens(to, from);
const unchanged =
  () =>
  (value: number | bigint): number | bigint =>
    value;
const zeroExtended =
  (op: { in: Value }) =>
  (value: bigint): bigint =>
    unsigned(widthOf(op.in), value);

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
  evaluateElement:
    ({ in: source, out, overflowFlags: flags }) =>
    (value: bigint) => {
      const losesSigned = flags.includes("nsw") && !fitsSigned(widthOf(out), value);
      const losesUnsigned = flags.includes("nuw") && !fitsUnsigned(widthOf(out), unsigned(widthOf(source), value));
      return losesSigned || losesUnsigned ? poison : value;
    },
});

export const ExtF = cast("extf", {
  summary: "Widens a float",
  ...floats,
  attributes: { fastmath: optionalAttr(fastMathAttr) },
  flags: FASTMATH,
  allows: widens,
  evaluateElement: unchanged,
});

export const TruncF = cast("truncf", {
  summary: "Narrows a float",
  ...floats,
  attributes: { roundingmode: optionalAttr(roundingMode), fastmath: optionalAttr(fastMathAttr) },
  flags: `($roundingmode^)? ${FASTMATH}`,
  allows: narrows,
  foldsByEvaluation: ({ roundingmode = "to_nearest_even" }) => roundingmode === "to_nearest_even",
  evaluateElement: unchanged,
});

/** Rounds once: going through a double first would round twice. */
function integerToFloat(value: bigint, target: Value): number {
  const { format } = elementOf(target.type) as FloatType;
  if (fitsSigned(54, value)) return Number(value);
  return decodeFloat(format, roundRatio(format, value < 0n, value < 0n ? -value : value, 1n));
}

export const UIToFP = cast("uitofp", {
  summary: "Converts an unsigned integer to a float",
  from: fixedIntegerLike,
  to: floatLike,
  evaluateElement: (op) => (value: bigint) => integerToFloat(unsigned(widthOf(op.in), value), op.out),
});

export const SIToFP = cast("sitofp", {
  summary: "Converts a signed integer to a float",
  from: fixedIntegerLike,
  to: floatLike,
  evaluateElement:
    ({ out }) =>
    (value: bigint) =>
      integerToFloat(value, out),
});

function floatToInteger(
  name: string,
  summary: string,
  fits: (width: number, value: bigint) => boolean,
): OpDef<CastSlots> {
  return cast(name, {
    summary,
    from: floatLike,
    to: fixedIntegerLike,
    evaluateElement:
      ({ out }) =>
      (value: number) => {
        const whole = Number.isFinite(value) ? BigInt(Math.trunc(value)) : undefined;
        return whole !== undefined && fits(widthOf(out), whole) ? whole : poison;
      },
  });
}

export const FPToUI = floatToInteger(
  "fptoui",
  "Converts a float to an unsigned integer, rounding towards zero",
  fitsUnsigned,
);
export const FPToSI = floatToInteger(
  "fptosi",
  "Converts a float to a signed integer, rounding towards zero",
  fitsSigned,
);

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
  fold: (op) => op.in.type === op.out.type && op.in,
  evaluateElement(op) {
    const [from, to] = [elementOf(op.in.type), elementOf(op.out.type)];
    return (value) => {
      const pattern =
        from instanceof FloatType ? encodeFloat(from.format, Number(value)) : unsigned(widthOf(op.in), BigInt(value));
      return to instanceof FloatType ? decodeFloat(to.format, pattern) : pattern;
    };
  },
});
