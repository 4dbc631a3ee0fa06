import * as arith from "../arith/ops.ts";
import {
  type AnyOpDef,
  Block,
  elementEvaluator,
  FloatType,
  i64,
  integerEnum,
  type RequiredKind,
  range,
  required,
  type Scalar,
  type Type,
  unknownLocation,
  type Verdict,
} from "../kit.ts";

/** The op that each kind combines with, in the order of the kinds' numbers. */
const COMBINERS = {
  addf: arith.AddF,
  addi: arith.AddI,
  andi: arith.AndI,
  assign: undefined,
  maximumf: arith.MaximumF,
  maxnumf: arith.MaxNumF,
  maxs: arith.MaxSI,
  maxu: arith.MaxUI,
  minimumf: arith.MinimumF,
  minnumf: arith.MinNumF,
  mins: arith.MinSI,
  minu: arith.MinUI,
  mulf: arith.MulF,
  muli: arith.MulI,
  ori: arith.OrI,
  xori: arith.XOrI,
};

export type AtomicKind = keyof typeof COMBINERS;
const KINDS = Object.keys(COMBINERS) as AtomicKind[];

export const atomicKindAttr: RequiredKind<AtomicKind> = integerEnum(
  i64,
  KINDS,
  `allowed 64-bit signless integer cases: ${range(KINDS.length).join(", ")}`,
);

export function isAtomicKind(name: string): name is AtomicKind {
  return Object.hasOwn(COMBINERS, name);
}

/** The arith op that `kind` combines with. "assign" has none. */
export function combiningOpOf(kind: AtomicKind): AnyOpDef | undefined {
  return COMBINERS[kind];
}

export function verifyAtomicKind(kind: AtomicKind, type: Type): Verdict {
  const isFloatKind = kind.endsWith("f");
  return (
    kind !== "assign" &&
    isFloatKind !== type instanceof FloatType &&
    `with kind '${kind}' expects ${isFloatKind ? "a floating-point" : "an integer"} type`
  );
}

/** What `kind` computes from the old element and the new value. */
export function combinerOf(kind: AtomicKind, type: Type): (old: Scalar, value: Scalar) => Scalar {
  const def = combiningOpOf(kind);
  if (!def) return (_, value) => value;
  const [lhs, rhs] = new Block([type, type]).arguments;
  const combine = required(
    elementEvaluator(def.instantiate({ lhs, rhs }, unknownLocation)),
    `meaning of '${def.name}'`,
  );
  return (old, value) => combine([old, value])[0];
}
