import {
  type AttributeSlots,
  boolLike,
  ceilDivide,
  constantInt,
  defineOp,
  floorDivide,
  i1,
  integerLike,
  type OpBehavior,
  OpDef,
  type Poison,
  poison,
  producer,
  UndefinedBehavior,
  unitAttr,
  type View,
  withElementOf,
} from "../kit.ts";
import { overflowFlags } from "./attributes.ts";
import { fitsSigned, fitsUnsigned, highestSigned, lowestSigned, unsigned, widthOf } from "./widths.ts";

const operands = { lhs: integerLike, rhs: integerLike };
const results = { result: integerLike };

export type BinarySlots<A extends AttributeSlots = Record<never, never>> = {
  operands: typeof operands;
  attributes: A;
  results: typeof results;
  regions: Record<never, never>;
  successors: Record<never, never>;
};
type WrappingSlots = BinarySlots<{ overflowFlags: typeof overflowFlags }>;
type ExactSlots = BinarySlots<{ isExact: typeof unitAttr }>;

/** What differs between the members of a family. `compute` gets sign-extended operands. */
interface Member<S extends BinarySlots> extends Pick<OpBehavior<S>, "summary" | "fold" | "speculatable"> {
  readonly commutative?: true;
  compute(a: bigint, b: bigint, width: number, op: View<S>): bigint | Poison;
}

function binary<A extends AttributeSlots>(
  name: string,
  attributes: A,
  flags: string,
  member: Member<BinarySlots<A>>,
): OpDef<BinarySlots<A>> {
  const { commutative, compute, ...behavior } = member;
  return new OpDef<BinarySlots<A>>(`arith.${name}`, {
    operands,
    attributes,
    results,
    traits: [
      behavior.speculatable ? "noMemoryEffect" : "pure",
      "sameOperandsAndResultType",
      "elementwise",
      ...(commutative ? (["commutative"] as const) : []),
    ],
    format: `$lhs \`,\` $rhs ${flags} attr-dict \`:\` type($result)`,
    evaluateElement(view) {
      const width = widthOf(view.op.result);
      return (a: bigint, b: bigint) => compute(a, b, width, view);
    },
    ...behavior,
  });
}

const plain = (name: string, member: Member<BinarySlots>): OpDef<BinarySlots> => binary(name, {}, "", member);
const exact = (name: string, member: Member<ExactSlots>): OpDef<ExactSlots> =>
  binary(name, { isExact: unitAttr }, "(`exact` $isExact^)?", member);

/** An op whose `nsw` and `nuw` flags make it poison where the unbounded result of `compute` does not fit. */
function wrapping(name: string, member: Member<WrappingSlots>): OpDef<WrappingSlots> {
  return binary(name, { overflowFlags }, "(`overflow` `` $overflowFlags^)?", {
    ...member,
    compute(a, b, width, op) {
      const result = member.compute(a, b, width, op);
      const flags = op.overflowFlags;
      if (result === poison || flags.length === 0) return result;
      const asUnsigned = member.compute(unsigned(width, a), unsigned(width, b), width, op);
      const wrapsUnsigned = asUnsigned === poison || !fitsUnsigned(width, asUnsigned);
      return (flags.includes("nsw") && !fitsSigned(width, result)) || (flags.includes("nuw") && wrapsUnsigned)
        ? poison
        : result;
    },
  });
}

type Binary = View<BinarySlots>;
const lhsIfRhsIs =
  (identity: bigint) =>
  ({ lhs, rhs }: Binary): Binary["lhs"] | false =>
    constantInt(rhs) === BigInt.asIntN(widthOf(rhs), identity) && lhs;
const [lhsIfZero, lhsIfOne] = [lhsIfRhsIs(0n), lhsIfRhsIs(1n)];

export const AddI: OpDef<WrappingSlots> = wrapping("addi", {
  summary: "Integer addition",
  commutative: true,
  compute: (a, b) => a + b,
  fold(op) {
    const [left, right] = [producer(op.lhs, SubI), producer(op.rhs, SubI)];
    return lhsIfZero(op) || (left?.rhs === op.rhs && left.lhs) || (right?.rhs === op.lhs && right.lhs);
  },
});

export const SubI: OpDef<WrappingSlots> = wrapping("subi", {
  summary: "Integer subtraction",
  compute: (a, b) => a - b,
  fold(op) {
    if (op.lhs === op.rhs) return 0n;
    const sum = producer(op.lhs, AddI);
    return lhsIfZero(op) || (sum?.rhs === op.rhs && sum.lhs) || (sum?.lhs === op.rhs && sum.rhs);
  },
});

export const MulI = wrapping("muli", {
  summary: "Integer multiplication",
  commutative: true,
  compute: (a, b) => a * b,
  fold: (op) => (constantInt(op.rhs) === 0n ? op.rhs : lhsIfOne(op)),
});

function checkedDivisor(divisor: bigint): bigint {
  if (divisor === 0n) throw new UndefinedBehavior("division by zero");
  return divisor;
}

function signedQuotient(width: number, quotient: bigint): bigint {
  if (!fitsSigned(width, quotient)) throw new UndefinedBehavior("signed division overflows");
  return quotient;
}

const hasSafeUnsignedDivisor = ({ rhs }: Binary): boolean => (constantInt(rhs) ?? 0n) !== 0n;
const hasSafeSignedDivisor = (op: Binary): boolean => hasSafeUnsignedDivisor(op) && constantInt(op.rhs) !== -1n;

export const DivUI = exact("divui", {
  summary: "Unsigned integer division, rounding towards zero",
  compute(a, b, width, { isExact }) {
    const [dividend, divisor] = [unsigned(width, a), checkedDivisor(unsigned(width, b))];
    return isExact && dividend % divisor !== 0n ? poison : dividend / divisor;
  },
  speculatable: hasSafeUnsignedDivisor,
  fold: lhsIfOne,
});

export const DivSI = exact("divsi", {
  summary: "Signed integer division, rounding towards zero",
  compute: (a, b, width, { isExact }) =>
    isExact && a % checkedDivisor(b) !== 0n ? poison : signedQuotient(width, a / checkedDivisor(b)),
  speculatable: hasSafeSignedDivisor,
  fold: lhsIfOne,
});

export const CeilDivUI = plain("ceildivui", {
  summary: "Unsigned integer division, rounding up",
  compute: (a, b, width) => ceilDivide(unsigned(width, a), checkedDivisor(unsigned(width, b))),
  speculatable: hasSafeUnsignedDivisor,
  fold: lhsIfOne,
});

export const CeilDivSI = plain("ceildivsi", {
  summary: "Signed integer division, rounding up",
  compute: (a, b, width) => signedQuotient(width, ceilDivide(a, checkedDivisor(b))),
  speculatable: hasSafeSignedDivisor,
  fold: lhsIfOne,
});

export const FloorDivSI = plain("floordivsi", {
  summary: "Signed integer division, rounding down",
  compute: (a, b, width) => signedQuotient(width, floorDivide(a, checkedDivisor(b))),
  speculatable: hasSafeSignedDivisor,
  fold: lhsIfOne,
});

export const RemUI = plain("remui", {
  summary: "Unsigned integer remainder",
  compute: (a, b, width) => unsigned(width, a) % checkedDivisor(unsigned(width, b)),
  speculatable: hasSafeUnsignedDivisor,
  fold: (op) => lhsIfOne(op) && 0n,
});

export const RemSI = plain("remsi", {
  summary: "Signed integer remainder, with the sign of the dividend",
  compute: (a, b) => a % checkedDivisor(b),
  speculatable: hasSafeSignedDivisor,
  fold: (op) => lhsIfOne(op) && 0n,
});

/** For an op with op(x, x) = x, a constant that leaves x alone and one that decides the result. */
function latticeFold(
  identity: (width: number) => bigint,
  absorbing: (width: number) => bigint,
): (op: Binary) => Binary["lhs"] | false {
  return (op) =>
    (op.lhs === op.rhs && op.lhs) ||
    (lhsIfRhsIs(absorbing(widthOf(op.rhs)))(op) && op.rhs) ||
    lhsIfRhsIs(identity(widthOf(op.rhs)))(op);
}

const [noBits, allBits] = [(): bigint => 0n, (): bigint => -1n];

export const AndI = plain("andi", {
  summary: "Bitwise and",
  commutative: true,
  compute: (a, b) => a & b,
  fold: latticeFold(allBits, noBits),
});
export const OrI = plain("ori", {
  summary: "Bitwise or",
  commutative: true,
  compute: (a, b) => a | b,
  fold: latticeFold(noBits, allBits),
});

export const XOrI = plain("xori", {
  summary: "Bitwise exclusive or",
  commutative: true,
  compute: (a, b) => a ^ b,
  fold: (op) => (op.lhs === op.rhs ? 0n : lhsIfZero(op)),
});

export const MaxSI = plain("maxsi", {
  summary: "Signed maximum",
  commutative: true,
  compute: (a, b) => (a > b ? a : b),
  fold: latticeFold(lowestSigned, highestSigned),
});

export const MinSI = plain("minsi", {
  summary: "Signed minimum",
  commutative: true,
  compute: (a, b) => (a < b ? a : b),
  fold: latticeFold(highestSigned, lowestSigned),
});

export const MaxUI = plain("maxui", {
  summary: "Unsigned maximum",
  commutative: true,
  compute: (a, b, width) => (unsigned(width, a) > unsigned(width, b) ? a : b),
  fold: latticeFold(noBits, allBits),
});

export const MinUI = plain("minui", {
  summary: "Unsigned minimum",
  commutative: true,
  compute: (a, b, width) => (unsigned(width, a) < unsigned(width, b) ? a : b),
  fold: latticeFold(allBits, noBits),
});

const shiftsTooFar = (amount: bigint, width: number): boolean => unsigned(width, amount) >= width;

function shiftRight(value: bigint, amount: bigint, width: number, isExact: boolean): bigint | Poison {
  return shiftsTooFar(amount, width) || (isExact && (value >> amount) << amount !== value) ? poison : value >> amount;
}

export const ShLI = wrapping("shli", {
  summary: "Shift left",
  compute: (a, b, width) => (shiftsTooFar(b, width) ? poison : a << b),
  fold: lhsIfZero,
});

export const ShRUI = exact("shrui", {
  summary: "Shift right, filling with zeros",
  compute: (a, b, width, { isExact }) => shiftRight(unsigned(width, a), b, width, isExact),
  fold: lhsIfZero,
});

export const ShRSI = exact("shrsi", {
  summary: "Shift right, filling with the sign",
  compute: (a, b, width, { isExact }) => shiftRight(a, b, width, isExact),
  fold: lhsIfZero,
});

export const AddUIExtended = defineOp("arith.addui_extended", {
  summary: "Unsigned addition with its carry",
  operands,
  results: { sum: integerLike, overflow: boolLike },
  traits: ["pure", "commutative", "elementwise"],
  sameTypes: [["lhs", "rhs", "sum"]],
  inferResults: ({ lhs }) => [lhs.type, withElementOf(lhs.type, i1)],
  format: "$lhs `,` $rhs attr-dict `:` type($sum) `,` type($overflow)",
  resultNames: () => ["sum", "overflow"],
  fold: ({ lhs, rhs }) => constantInt(rhs) === 0n && [lhs, 0n],
  evaluateElement({ lhs }) {
    const width = widthOf(lhs);
    return (a: bigint, b: bigint) => [a + b, (unsigned(width, a) + unsigned(width, b)) >> BigInt(width)];
  },
});

const extendedProduct = {
  operands,
  results: { low: integerLike, high: integerLike },
  traits: ["pure", "commutative", "elementwise"],
  sameTypes: [["lhs", "rhs", "low", "high"]],
  format: "$lhs `,` $rhs attr-dict `:` type($lhs)",
  resultNames: (): string[] => ["low", "high"],
} as const;

export const MulSIExtended = defineOp("arith.mulsi_extended", {
  summary: "Signed multiplication with both halves of the product",
  ...extendedProduct,
  fold: ({ rhs }) => constantInt(rhs) === 0n && [rhs, rhs],
  evaluateElement:
    ({ lhs }) =>
    (a: bigint, b: bigint) => [a * b, (a * b) >> BigInt(widthOf(lhs))],
});

export const MulUIExtended = defineOp("arith.mului_extended", {
  summary: "Unsigned multiplication with both halves of the product",
  ...extendedProduct,
  fold: ({ lhs, rhs }) => (constantInt(rhs) === 0n ? [rhs, rhs] : constantInt(rhs) === 1n && [lhs, 0n]),
  evaluateElement({ lhs }) {
    const width = widthOf(lhs);
    return (a: bigint, b: bigint) => [a * b, (unsigned(width, a) * unsigned(width, b)) >> BigInt(width)];
  },
});
