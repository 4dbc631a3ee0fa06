import {
  type AttributeSlots,
  boolLike,
  constantInt,
  defineOp,
  foldElements,
  i1,
  indexType,
  integerLike,
  numberFromBits,
  type OpBehavior,
  OpDef,
  poison,
  producer,
  unitAttr,
  type Value,
  type View,
  withElementOf,
} from "../kit.ts";
import { type OverflowFlags, overflowFlags } from "./attributes.ts";
import { type Int, type Integers, inAnyDomain } from "./domain.ts";
import { computeInteger, flagHolds, INTEGER_MEANINGS, type IntegerMeaning } from "./integer-meanings.ts";
import { highestSigned, lowestSigned, widthOf } from "./widths.ts";

const operands = { lhs: integerLike, rhs: integerLike };
const results = { result: integerLike };

export type BinarySlots<A extends AttributeSlots = Record<never, never>> = {
  operands: typeof operands;
  attributes: A;
  results: typeof results;
  regions: Record<never, never>;
  successors: Record<never, never>;
};
export type WrappingSlots = BinarySlots<{ overflowFlags: typeof overflowFlags }>;
type ExactSlots = BinarySlots<{ isExact: typeof unitAttr }>;

/** What differs between the members of a family. */
interface Member<S extends BinarySlots>
  extends Pick<OpBehavior<S>, "summary" | "fold" | "speculatable" | "resultNames"> {
  readonly commutative?: true;
  readonly meaning: IntegerMeaning;
}

/** `withFlags` gives the meaning under an op's own flags. */
function binary<A extends AttributeSlots>(
  name: string,
  { attributes, flags }: { attributes: A; flags: string },
  { commutative, meaning, ...behavior }: Member<BinarySlots<A>>,
  withFlags: (op: View<BinarySlots<A>>) => IntegerMeaning = () => meaning,
): OpDef<BinarySlots<A>> {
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
    evaluateElement: inAnyDomain(({ int }, view) => {
      const width = widthOf(view.op.result);
      const compute = withFlags(view);
      return (a: Int, b: Int) => compute(int, a, b, width);
    }),
    ...behavior,
  });
}

const plain = (name: string, member: Member<BinarySlots>): OpDef<BinarySlots> =>
  binary(name, { attributes: {}, flags: "" }, member);

/** An op whose `exact` flag makes it poison where `undo` does not give the left operand back. */
function exact(name: string, undo: IntegerMeaning, member: Member<ExactSlots>): OpDef<ExactSlots> {
  const checked: IntegerMeaning = (int, a, b, width) => {
    const result = member.meaning(int, a, b, width);
    const restored = result === poison ? poison : undo(int, result, b, width);
    return restored !== poison && int.equal(int.signed(width, restored), a) ? result : poison;
  };
  const syntax = { attributes: { isExact: unitAttr }, flags: "(`exact` $isExact^)?" };
  return binary(name, syntax, member, ({ isExact }) => (isExact ? checked : member.meaning));
}

/** An op whose `nsw` and `nuw` flags make it poison where its unbounded result does not fit. */
function wrapping(name: string, member: Member<WrappingSlots>): OpDef<WrappingSlots> {
  const { meaning } = member;
  const checked =
    (flags: OverflowFlags): IntegerMeaning =>
    (int, a, b, width): ReturnType<IntegerMeaning> =>
      flags.every((flag) => flagHolds(int, flag, meaning, a, b, width)) ? meaning(int, a, b, width) : poison;
  const syntax = { attributes: { overflowFlags }, flags: "(`overflow` `` $overflowFlags^)?" };
  // Where the flags would make constants poison, the wrapped result is as right, and more useful.
  const fold: Member<WrappingSlots>["fold"] = (view) => {
    const folded = member.fold?.(view);
    if (folded !== undefined && folded !== false) return folded;
    return foldElements(view.op, (a, b) => {
      const wrapped = computeInteger(meaning, BigInt(a.value), BigInt(b.value), widthOf(a));
      return wrapped === undefined ? undefined : numberFromBits(a.type, wrapped);
    });
  };
  return binary(name, syntax, { ...member, fold }, ({ overflowFlags: flags }) =>
    flags.length > 0 ? checked(flags) : meaning,
  );
}

function isConstant(value: Value, wanted: bigint): boolean {
  const actual = constantInt(value);
  return actual !== undefined && actual === BigInt.asIntN(widthOf(value), wanted);
}

type Binary = View<BinarySlots>;
const lhsIfRhsIs =
  (identity: bigint) =>
  ({ lhs, rhs }: Binary): Binary["lhs"] | false =>
    isConstant(rhs, identity) && lhs;
const [lhsIfZero, lhsIfOne] = [lhsIfRhsIs(0n), lhsIfRhsIs(1n)];

/** The operand of `op` beside `known`, if `known` is one of them. */
function otherOperand(op: Pick<Binary, "lhs" | "rhs"> | undefined, known: Value): Binary["lhs"] | undefined {
  return op?.rhs === known ? op.lhs : op?.lhs === known ? op.rhs : undefined;
}

export const AddI: OpDef<WrappingSlots> = wrapping("addi", {
  summary: "Integer addition",
  commutative: true,
  meaning: INTEGER_MEANINGS.add,
  fold(op) {
    const [left, right] = [producer(op.lhs, SubI), producer(op.rhs, SubI)];
    return lhsIfZero(op) || (left?.rhs === op.rhs && left.lhs) || (right?.rhs === op.lhs && right.lhs);
  },
});

export const SubI: OpDef<WrappingSlots> = wrapping("subi", {
  summary: "Integer subtraction",
  meaning: INTEGER_MEANINGS.sub,
  fold: (op) => (op.lhs === op.rhs ? 0n : lhsIfZero(op) || otherOperand(producer(op.lhs, AddI), op.rhs)),
});

/** Names a constant multiple of the vector scale, as in `%c4_vscale`. */
function scaledName({ lhs, rhs, result }: Binary): string | undefined {
  if (result.type !== indexType) return undefined;
  const isScale = (value: Value): boolean => value.definingOp?.name === "vector.vscale";
  const factor = isScale(rhs) ? constantInt(lhs) : isScale(lhs) ? constantInt(rhs) : undefined;
  return factor === undefined ? undefined : `c${factor}_vscale`;
}

export const MulI = wrapping("muli", {
  summary: "Integer multiplication",
  commutative: true,
  meaning: INTEGER_MEANINGS.mul,
  resultNames: scaledName,
  fold: (op) => (constantInt(op.rhs) === 0n ? op.rhs : lhsIfOne(op)),
});

const hasSafeUnsignedDivisor = ({ rhs }: Binary): boolean => (constantInt(rhs) ?? 0n) !== 0n;
const hasSafeSignedDivisor = (op: Binary): boolean => hasSafeUnsignedDivisor(op) && constantInt(op.rhs) !== -1n;

/** x / 1 = x, and (x * y) / y = x if the product has `flag`. */
const quotientFold =
  (flag: "nsw" | "nuw") =>
  (op: Binary): Binary["lhs"] | undefined | false => {
    const product = producer(op.lhs, MulI);
    return lhsIfOne(op) || (product?.overflowFlags.includes(flag) && otherOperand(product, op.rhs));
  };

export const DivUI = exact("divui", INTEGER_MEANINGS.mul, {
  summary: "Unsigned integer division, rounding towards zero",
  meaning: INTEGER_MEANINGS.divu,
  speculatable: hasSafeUnsignedDivisor,
  fold: quotientFold("nuw"),
});

export const DivSI = exact("divsi", INTEGER_MEANINGS.mul, {
  summary: "Signed integer division, rounding towards zero",
  meaning: INTEGER_MEANINGS.divs,
  speculatable: hasSafeSignedDivisor,
  fold: quotientFold("nsw"),
});

export const CeilDivUI = plain("ceildivui", {
  summary: "Unsigned integer division, rounding up",
  meaning: INTEGER_MEANINGS.ceildivu,
  speculatable: hasSafeUnsignedDivisor,
  fold: lhsIfOne,
});

export const CeilDivSI = plain("ceildivsi", {
  summary: "Signed integer division, rounding up",
  meaning: INTEGER_MEANINGS.ceildivs,
  speculatable: hasSafeSignedDivisor,
  fold: lhsIfOne,
});

export const FloorDivSI = plain("floordivsi", {
  summary: "Signed integer division, rounding down",
  meaning: INTEGER_MEANINGS.floordivs,
  speculatable: hasSafeSignedDivisor,
  fold: lhsIfOne,
});

export const RemUI = plain("remui", {
  summary: "Unsigned integer remainder",
  meaning: INTEGER_MEANINGS.remu,
  speculatable: hasSafeUnsignedDivisor,
  fold: (op) => lhsIfOne(op) && 0n,
});

export const RemSI = plain("remsi", {
  summary: "Signed integer remainder, with the sign of the dividend",
  meaning: INTEGER_MEANINGS.rems,
  speculatable: hasSafeSignedDivisor,
  fold: (op) => lhsIfOne(op) && 0n,
});

/** For an op with op(x, x) = x, a constant that leaves x alone and one that decides the result. */
function latticeFold(
  identity: (width: number) => bigint,
  absorbing: (width: number) => bigint,
): (op: Binary) => Binary["lhs"] | false {
  return ({ lhs, rhs }) => {
    if (lhs === rhs) return lhs;
    if (constantInt(rhs) === undefined) return false;
    return isConstant(rhs, absorbing(widthOf(rhs))) ? rhs : isConstant(rhs, identity(widthOf(rhs))) && lhs;
  };
}

const [noBits, allBits] = [(): bigint => 0n, (): bigint => -1n];

const [andFold, orFold] = [latticeFold(allBits, noBits), latticeFold(noBits, allBits)];

/** The x of `xori x, -1`. */
export function complemented(value: Value): Binary["lhs"] | undefined {
  const xor = producer(value, XOrI);
  return xor && constantInt(xor.rhs) === -1n ? xor.lhs : undefined;
}

const areComplements = ({ lhs, rhs }: Binary): boolean => complemented(lhs) === rhs || complemented(rhs) === lhs;
/** x & (x & y) = x & y */
const absorbs = (inner: Binary["lhs"], other: Value): Binary["lhs"] | undefined =>
  otherOperand(producer(inner, AndI), other) && inner;

export const AndI: OpDef<BinarySlots> = plain("andi", {
  summary: "Bitwise and",
  meaning: INTEGER_MEANINGS.and,
  commutative: true,
  fold: (op) => (areComplements(op) ? 0n : andFold(op) || absorbs(op.lhs, op.rhs) || absorbs(op.rhs, op.lhs)),
});

export const OrI = plain("ori", {
  summary: "Bitwise or",
  meaning: INTEGER_MEANINGS.or,
  commutative: true,
  fold: (op) => (areComplements(op) ? -1n : orFold(op)),
});

export const XOrI: OpDef<BinarySlots> = plain("xori", {
  summary: "Bitwise exclusive or",
  meaning: INTEGER_MEANINGS.xor,
  commutative: true,
  fold: (op) =>
    lhsIfZero(op) ||
    (op.lhs === op.rhs
      ? 0n
      : otherOperand(producer(op.lhs, XOrI), op.rhs) || otherOperand(producer(op.rhs, XOrI), op.lhs)),
});

export const MaxSI = plain("maxsi", {
  summary: "Signed maximum",
  meaning: INTEGER_MEANINGS.maxs,
  commutative: true,
  fold: latticeFold(lowestSigned, highestSigned),
});

export const MinSI = plain("minsi", {
  summary: "Signed minimum",
  meaning: INTEGER_MEANINGS.mins,
  commutative: true,
  fold: latticeFold(highestSigned, lowestSigned),
});

export const MaxUI = plain("maxui", {
  summary: "Unsigned maximum",
  meaning: INTEGER_MEANINGS.maxu,
  commutative: true,
  fold: orFold,
});

export const MinUI = plain("minui", {
  summary: "Unsigned minimum",
  meaning: INTEGER_MEANINGS.minu,
  commutative: true,
  fold: andFold,
});

export const ShLI = wrapping("shli", {
  summary: "Shift left",
  meaning: INTEGER_MEANINGS.shl,
  fold: lhsIfZero,
});

export const ShRUI = exact("shrui", INTEGER_MEANINGS.shl, {
  summary: "Shift right, filling with zeros",
  meaning: INTEGER_MEANINGS.shru,
  fold: lhsIfZero,
});

export const ShRSI = exact("shrsi", INTEGER_MEANINGS.shl, {
  summary: "Shift right, filling with the sign",
  meaning: INTEGER_MEANINGS.shrs,
  fold: lhsIfZero,
});

const halves = (int: Integers, width: number, whole: Int): Int[] => [whole, int.shiftRight(whole, BigInt(width))];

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
  evaluateElement: inAnyDomain(({ int }, { lhs }) => {
    const width = widthOf(lhs);
    return (a: Int, b: Int) => halves(int, width, int.add(int.unsigned(width, a), int.unsigned(width, b)));
  }),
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
  evaluateElement: inAnyDomain(
    ({ int }, { lhs }) =>
      (a: Int, b: Int) =>
        halves(int, widthOf(lhs), int.multiply(a, b)),
  ),
});

export const MulUIExtended = defineOp("arith.mului_extended", {
  summary: "Unsigned multiplication with both halves of the product",
  ...extendedProduct,
  fold: ({ lhs, rhs }) => (constantInt(rhs) === 0n ? [rhs, rhs] : isConstant(rhs, 1n) && [lhs, 0n]),
  evaluateElement: inAnyDomain(({ int }, { lhs }) => {
    const width = widthOf(lhs);
    return (a: Int, b: Int) => halves(int, width, int.multiply(int.unsigned(width, a), int.unsigned(width, b)));
  }),
});
