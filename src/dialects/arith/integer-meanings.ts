import { type Poison, poison, UndefinedBehavior } from "../kit.ts";
import { CONCRETE, type Int, type Integers } from "./domain.ts";
import { lowestSigned } from "./widths.ts";

/** Gets sign-extended operands. The caller wraps the result to `width`. */
export type IntegerMeaning = (int: Integers, a: Int, b: Int, width: number) => Int | Poison;

/** A meaning on known numbers. */
export function computeInteger(meaning: IntegerMeaning, a: bigint, b: bigint, width: number): bigint | undefined {
  const result = meaning(CONCRETE.int, a, b, width);
  return typeof result === "bigint" ? result : undefined;
}

export const onUnsigned =
  (meaning: IntegerMeaning): IntegerMeaning =>
  (int, a, b, width): Int | Poison =>
    meaning(int, int.unsigned(width, a), int.unsigned(width, b), width);

type Division = "divide" | "ceilDivide" | "floorDivide" | "remainder";

const division =
  (kind: Division): IntegerMeaning =>
  (int, a, b): Int => {
    if (int.equal(b, 0n)) throw new UndefinedBehavior("division by zero");
    return int[kind](a, b);
  };

function signedDivision(kind: Division): IntegerMeaning {
  const divide = division(kind);
  return (int, a, b, width) => {
    if (int.equal(b, -1n) && int.equal(a, lowestSigned(width)))
      throw new UndefinedBehavior("signed division overflows");
    return divide(int, a, b, width);
  };
}

const shift =
  (move: IntegerMeaning): IntegerMeaning =>
  (int, a, b, width): Int | Poison => {
    const amount = int.unsigned(width, b);
    return int.less(amount, BigInt(width)) ? move(int, a, amount, width) : poison;
  };

const shiftRight = shift((int, a, b) => int.shiftRight(a, b));
const maximum: IntegerMeaning = (int, a, b) => (int.less(a, b) ? b : a);
const minimum: IntegerMeaning = (int, a, b) => (int.less(a, b) ? a : b);

/** What the binary integer ops compute at any width, under the names that the index dialect gives them. */
export const INTEGER_MEANINGS = {
  add: (int, a, b) => int.add(a, b),
  sub: (int, a, b) => int.subtract(a, b),
  mul: (int, a, b) => int.multiply(a, b),
  divs: signedDivision("divide"),
  divu: onUnsigned(division("divide")),
  ceildivs: signedDivision("ceilDivide"),
  ceildivu: onUnsigned(division("ceilDivide")),
  floordivs: signedDivision("floorDivide"),
  rems: division("remainder"),
  remu: onUnsigned(division("remainder")),
  maxs: maximum,
  maxu: onUnsigned(maximum),
  mins: minimum,
  minu: onUnsigned(minimum),
  shl: shift((int, a, b, width) => int.shiftLeft(a, b, width)),
  shrs: shiftRight,
  shru: onUnsigned(shiftRight),
  and: (int, a, b) => int.and(a, b),
  or: (int, a, b) => int.or(a, b),
  xor: (int, a, b) => int.xor(a, b),
} as const satisfies Record<string, IntegerMeaning>;

/** Whether `value` survives being wrapped to `width` bits, and read with a sign for "nsw" or without for "nuw". */
export function fitsUnder(int: Integers, flag: "nsw" | "nuw", width: number, value: Int): boolean {
  return int.equal(flag === "nsw" ? int.signed(width, value) : int.unsigned(width, value), value);
}

/** Whether an overflow flag holds for an op, because its unbounded result fits. */
export function flagHolds(
  int: Integers,
  flag: "nsw" | "nuw",
  meaning: IntegerMeaning,
  a: Int,
  b: Int,
  width: number,
): boolean {
  const result = (flag === "nsw" ? meaning : onUnsigned(meaning))(int, a, b, width);
  return result !== poison && fitsUnder(int, flag, width, result);
}
