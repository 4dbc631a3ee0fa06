import { ceilDivide, floorDivide, type Poison, poison, UndefinedBehavior } from "../kit.ts";
import { fitsSigned, unsigned } from "./widths.ts";

/** Gets sign-extended operands. The caller wraps the result to `width`. */
export type IntegerMeaning = (a: bigint, b: bigint, width: number) => bigint | Poison;

const onUnsigned =
  (meaning: IntegerMeaning): IntegerMeaning =>
  (a, b, width): bigint | Poison =>
    meaning(unsigned(width, a), unsigned(width, b), width);

const division =
  (divide: (a: bigint, b: bigint) => bigint): IntegerMeaning =>
  (a, b): bigint => {
    if (b === 0n) throw new UndefinedBehavior("division by zero");
    return divide(a, b);
  };

const signedDivision =
  (divide: (a: bigint, b: bigint) => bigint): IntegerMeaning =>
  (a, b, width): bigint | Poison => {
    if (b === -1n && !fitsSigned(width, -a)) throw new UndefinedBehavior("signed division overflows");
    return division(divide)(a, b, width);
  };

const shift =
  (move: (value: bigint, amount: bigint) => bigint): IntegerMeaning =>
  (a, b, width): bigint | Poison =>
    unsigned(width, b) >= width ? poison : move(a, b);

const truncatingDivide = (a: bigint, b: bigint): bigint => a / b;
const remainder = division((a, b) => a % b);
const shiftRight = shift((a, b) => a >> b);
const maximum: IntegerMeaning = (a, b) => (a > b ? a : b);
const minimum: IntegerMeaning = (a, b) => (a < b ? a : b);

/** What the binary integer ops compute at any width, under the names that the index dialect gives them. */
export const INTEGER_MEANINGS = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  divs: signedDivision(truncatingDivide),
  divu: onUnsigned(division(truncatingDivide)),
  ceildivs: signedDivision(ceilDivide),
  ceildivu: onUnsigned(division(ceilDivide)),
  floordivs: signedDivision(floorDivide),
  rems: remainder,
  remu: onUnsigned(remainder),
  maxs: maximum,
  maxu: onUnsigned(maximum),
  mins: minimum,
  minu: onUnsigned(minimum),
  shl: shift((a, b) => a << b),
  shrs: shiftRight,
  shru: onUnsigned(shiftRight),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
} as const satisfies Record<string, IntegerMeaning>;
