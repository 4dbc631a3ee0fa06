import {
  constantFloat,
  defineOp,
  type FloatType,
  type Folded,
  floatLike,
  foldElements,
  type Like,
  type OpBehavior,
  OpDef,
  producer,
  type Value,
} from "../kit.ts";
import { FASTMATH, fastmath } from "./attributes.ts";
import type { Float, Floats } from "./domain.ts";
import { floatMeaning } from "./fast-math.ts";
import { hasSignBit, withSignBit } from "./float-bits.ts";

const slots = {
  operands: { lhs: floatLike, rhs: floatLike },
  attributes: { fastmath },
  results: { result: floatLike },
};
export type FloatBinarySlots = typeof slots & { regions: Record<never, never>; successors: Record<never, never> };

interface Member extends Pick<OpBehavior<FloatBinarySlots>, "summary"> {
  readonly commutative?: true;
  /** The right operand that leaves the left one as it is. */
  readonly identity?: number;
  /** Whether op(x, x) = x. */
  readonly idempotent?: true;
  /** Whether op(x, 0) = 0, where NaN and the sign of zero do not matter. */
  readonly zeroAbsorbs?: true;
  meaning(float: Floats): (a: Float, b: Float) => Float;
}

function binary(
  name: string,
  { summary, commutative, identity, idempotent, zeroAbsorbs, meaning }: Member,
): OpDef<FloatBinarySlots> {
  const isIdentity = (value: Value): boolean => identity !== undefined && Object.is(constantFloat(value), identity);
  return new OpDef<FloatBinarySlots>(`arith.${name}`, {
    summary,
    ...slots,
    traits: ["pure", "sameOperandsAndResultType", "elementwise", ...(commutative ? (["commutative"] as const) : [])],
    format: `$lhs \`,\` $rhs ${FASTMATH} attr-dict \`:\` type($result)`,
    fold(op) {
      const { lhs, rhs } = op;
      if ((idempotent && lhs === rhs) || isIdentity(rhs)) return lhs;
      return (
        zeroAbsorbs && constantFloat(rhs) === 0 && op.fastmath.includes("nnan") && op.fastmath.includes("nsz") && rhs
      );
    },
    evaluateElement: floatMeaning(({ float }) => meaning(float)),
  });
}

export const ignoringNaN =
  (pick: "maximum" | "minimum"): Member["meaning"] =>
  (float) =>
  (a, b): Float =>
    float.isNaN(a) ? b : float.isNaN(b) ? a : float[pick](a, b);
const extremum = { commutative: true, idempotent: true } as const;

export const AddF = binary("addf", {
  summary: "Float addition",
  commutative: true,
  identity: -0,
  meaning: (float) => float.add,
});
export const SubF = binary("subf", { summary: "Float subtraction", identity: 0, meaning: (float) => float.subtract });
export const MulF = binary("mulf", {
  summary: "Float multiplication",
  commutative: true,
  identity: 1,
  zeroAbsorbs: true,
  meaning: (float) => float.multiply,
});
export const DivF = binary("divf", { summary: "Float division", identity: 1, meaning: (float) => float.divide });
export const RemF = binary("remf", {
  summary: "Float remainder, with the sign of the dividend",
  meaning: (float) => float.opaque("remainder", (a: number, b: number) => a % b),
});
export const MaximumF = binary("maximumf", {
  summary: "Float maximum that propagates NaN",
  ...extremum,
  identity: -Infinity,
  meaning: (float) => float.maximum,
});
export const MinimumF = binary("minimumf", {
  summary: "Float minimum that propagates NaN",
  ...extremum,
  identity: Infinity,
  meaning: (float) => float.minimum,
});
export const MaxNumF = binary("maxnumf", {
  summary: "Float maximum that ignores NaN",
  ...extremum,
  identity: NaN,
  meaning: ignoringNaN("maximum"),
});
export const MinNumF = binary("minnumf", {
  summary: "Float minimum that ignores NaN",
  ...extremum,
  identity: NaN,
  meaning: ignoringNaN("minimum"),
});

export const NegF = defineOp("arith.negf", {
  summary: "Float negation",
  operands: { operand: floatLike },
  attributes: { fastmath },
  results: { result: floatLike },
  traits: ["pure", "sameOperandsAndResultType", "elementwise"],
  format: `$operand ${FASTMATH} attr-dict \`:\` type($result)`,
  fold: ({ op, operand }): Folded<Value<Like<FloatType>>> | undefined =>
    producer(operand, NegF)?.operand ?? foldElements(op, (x) => withSignBit(x, !hasSignBit(x))),
  evaluateElement: floatMeaning(({ float }) => float.negate),
});
