import * as arith from "../arith/ops.ts";
import {
  type AnyOpDef,
  type Builder,
  elementEvaluatorIn,
  elementOf,
  enumAttribute,
  FloatType,
  isIntegerOrIndex,
  type Machine,
  NoSemantics,
  type Operation,
  required,
  type Scalar,
  type Type,
  unknownLocation,
  Value,
} from "../kit.ts";

const ARITHMETIC = {
  add: { integer: arith.AddI, float: arith.AddF },
  mul: { integer: arith.MulI, float: arith.MulF },
  minui: { integer: arith.MinUI },
  minsi: { integer: arith.MinSI },
  minnumf: { float: arith.MinNumF },
  maxui: { integer: arith.MaxUI },
  maxsi: { integer: arith.MaxSI },
  maxnumf: { float: arith.MaxNumF },
  and: { integer: arith.AndI },
  or: { integer: arith.OrI },
  xor: { integer: arith.XOrI },
  maximumf: { float: arith.MaximumF },
  minimumf: { float: arith.MinimumF },
};

export type CombiningKind = keyof typeof ARITHMETIC;
export const COMBINING_KINDS = Object.keys(ARITHMETIC) as readonly CombiningKind[];

export const combiningKind = enumAttribute(
  "vector.kind",
  COMBINING_KINDS,
  "Kind of combining function for contractions and reductions",
);

/** The arith op that combines two values of `type`, if `kind` applies to it. */
export function combiningOp(kind: CombiningKind, type: Type): AnyOpDef | undefined {
  const { integer, float }: { integer?: AnyOpDef; float?: AnyOpDef } = ARITHMETIC[kind];
  const element = elementOf(type);
  return element instanceof FloatType ? float : isIntegerOrIndex(element) ? integer : undefined;
}

type FastMath = ReturnType<typeof arith.fastmath.read>;

function combination(
  kind: CombiningKind,
  lhs: Value,
  rhs: Value,
  fastmath?: FastMath,
  at = unknownLocation,
): Operation {
  return required(combiningOp(kind, lhs.type), `'${kind}' of '${lhs.type}'`).instantiate({ lhs, rhs, fastmath }, at);
}

export function combine(b: Builder, kind: CombiningKind, lhs: Value, rhs: Value, fastmath?: FastMath): Value {
  return b.insert(combination(kind, lhs, rhs, fastmath, b.location)).result;
}

export type Combiner = (a: Scalar, b: Scalar) => Scalar;

/** The meaning of `kind` on elements of `type`, which is that of its arith op. */
export function combiner(kind: CombiningKind, type: Type, machine: Machine, fastmath?: FastMath): Combiner {
  if (!combiningOp(kind, type)) throw new NoSemantics(`'${kind}' does not apply to '${type}'`);
  const operand = new Value(elementOf(type), undefined, 0);
  const op = combination(kind, operand, operand, fastmath);
  const evaluate = required(elementEvaluatorIn(machine, op), `meaning of '${kind}'`);
  return (a, b) => evaluate([a, b])[0];
}

/** What reducing no elements gives. */
export function neutralElement(kind: CombiningKind, type: Type): Scalar {
  const width = arith.widthOf({ type });
  const isFloat = type instanceof FloatType;
  const neutrals: Record<CombiningKind, Scalar> = {
    add: isFloat ? 0 : 0n,
    mul: isFloat ? 1 : 1n,
    minui: -1n,
    minsi: arith.highestSigned(width),
    minnumf: NaN,
    maxui: 0n,
    maxsi: arith.lowestSigned(width),
    maxnumf: NaN,
    and: -1n,
    or: 0n,
    xor: 0n,
    minimumf: Infinity,
    maximumf: -Infinity,
  };
  return neutrals[kind];
}
