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
  poison,
  producer,
  type Value,
} from "../kit.ts";
import { FASTMATH, fastmath } from "./attributes.ts";
import { hasSignBit, ignoringNaN, withSignBit } from "./float-bits.ts";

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
  compute(a: number, b: number): number;
}

function binary(
  name: string,
  { summary, commutative, identity, idempotent, zeroAbsorbs, compute }: Member,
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
    evaluateElement({ fastmath: flags }) {
      if (!flags.includes("nnan")) return compute;
      return (a: number, b: number) => ([a, b, compute(a, b)].some(Number.isNaN) ? poison : compute(a, b));
    },
  });
}

const extremum = { commutative: true, idempotent: true } as const;

export const AddF = binary("addf", {
  summary: "Float addition",
  commutative: true,
  identity: -0,
  compute: (a, b) => a + b,
});
export const SubF = binary("subf", { summary: "Float subtraction", identity: 0, compute: (a, b) => a - b });
export const MulF = binary("mulf", {
  summary: "Float multiplication",
  commutative: true,
  identity: 1,
  zeroAbsorbs: true,
  compute: (a, b) => a * b,
});
export const DivF = binary("divf", { summary: "Float division", identity: 1, compute: (a, b) => a / b });
export const RemF = binary("remf", {
  summary: "Float remainder, with the sign of the dividend",
  compute: (a, b) => a % b,
});
export const MaximumF = binary("maximumf", {
  summary: "Float maximum that propagates NaN",
  ...extremum,
  identity: -Infinity,
  compute: Math.max,
});
export const MinimumF = binary("minimumf", {
  summary: "Float minimum that propagates NaN",
  ...extremum,
  identity: Infinity,
  compute: Math.min,
});
export const MaxNumF = binary("maxnumf", {
  summary: "Float maximum that ignores NaN",
  ...extremum,
  identity: NaN,
  compute: ignoringNaN(Math.max),
});
export const MinNumF = binary("minnumf", {
  summary: "Float minimum that ignores NaN",
  ...extremum,
  identity: NaN,
  compute: ignoringNaN(Math.min),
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
  evaluateElement: () => (a: number) => -a,
});
