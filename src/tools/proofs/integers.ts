import { CONCRETE, type Int, type Integers, lowestSigned } from "../../dialects/arith/ops.ts";
import { bitLength } from "../../ir/float-formats.ts";
import { range } from "../../ir/lists.ts";
import { BOOL, bitsSort, type Formula, type Formulas } from "./formulas.ts";
import type { Paths } from "./paths.ts";

interface Bounds {
  readonly low: bigint;
  readonly high: bigint;
}

/** An integer of any size, of which bounds are known, and whose low bits can be had at any width. */
class UnknownInt implements Bounds {
  readonly unknown = "integer";
  readonly low: bigint;
  readonly high: bigint;

  constructor(
    { low, high }: Bounds,
    readonly bits: (width: number) => Formula,
  ) {
    this.low = low;
    this.high = high;
  }
}

export const boundsOf = (a: Int): Bounds => (typeof a === "bigint" ? { low: a, high: a } : (a as UnknownInt));

const hull = (...values: bigint[]): Bounds => ({
  low: values.reduce((a, b) => (b < a ? b : a)),
  high: values.reduce((a, b) => (b > a ? b : a)),
});

function boundsAt(width: number, isSigned: boolean): Bounds {
  const low = isSigned ? lowestSigned(width) : 0n;
  return { low, high: low + (1n << BigInt(width)) - 1n };
}

const isWithin = (inner: Bounds, outer: Bounds): boolean => inner.low >= outer.low && inner.high <= outer.high;
const magnitudeOf = ({ low, high }: Bounds): bigint => hull(-low, high).high;

export function signedWidthOf(a: Int): number {
  const { low, high } = boundsOf(a);
  return 1 + bitLength(hull(0n, ~low, high).high);
}

/** The fewest bits that hold all of `values`, and whether they need a sign. */
function commonForm(...values: Int[]): { width: number; isSigned: boolean } {
  const isSigned = values.some((value) => boundsOf(value).low < 0n);
  return { width: Math.max(1, Math.max(...values.map(signedWidthOf)) - Number(!isSigned)), isSigned };
}

/** Integers as bit vectors that are wide enough never to wrap. */
export class SymbolicIntegers implements Integers {
  constructor(
    private readonly formulas: Formulas,
    private readonly paths: Paths,
  ) {}

  bitsOf(a: Int, width: number): Formula {
    return a instanceof UnknownInt ? a.bits(width) : this.formulas.bits(width, a as bigint);
  }

  /** The integer that `term` holds, which has `width` bits. */
  held(term: Formula, width: number, isSigned: boolean, bounds = boundsAt(width, isSigned)): Int {
    if (bounds.low === bounds.high) return bounds.low;
    return new UnknownInt(bounds, (wanted) => {
      if (wanted === width) return term;
      const extension = `(_ ${isSigned ? "sign" : "zero"}_extend ${wanted - width})`;
      return this.formulas.apply(bitsSort(wanted), wanted < width ? `(_ extract ${wanted - 1} 0)` : extension, term);
    });
  }

  choose(condition: Formula, yes: Int, no: Int, width: number, isSigned: boolean): Int {
    const term = this.formulas.choose(condition, this.bitsOf(yes, width), this.bitsOf(no, width));
    return this.held(term, width, isSigned, hull(...[yes, no].map(boundsOf).flatMap(({ low, high }) => [low, high])));
  }

  private at(width: number, operator: string, a: Int, b: Int): Formula {
    return this.formulas.apply(bitsSort(width), operator, this.bitsOf(a, width), this.bitsOf(b, width));
  }

  /** For an operation whose low bits depend only on the low bits of its operands. */
  private lowBitwise(operator: string, a: Int, b: Int, bounds: Bounds): Int {
    return bounds.low === bounds.high ? bounds.low : new UnknownInt(bounds, (width) => this.at(width, operator, a, b));
  }

  /** For one that is also at its extremes where its operands are. */
  private arithmetic(name: "add" | "subtract" | "multiply", operator: string, a: Int, b: Int): Int {
    const endsOf = (value: Int): bigint[] => [boundsOf(value).low, boundsOf(value).high];
    const results = endsOf(a).flatMap((x) => endsOf(b).map((y) => CONCRETE.int[name](x, y) as bigint));
    return this.lowBitwise(operator, a, b, hull(...results));
  }

  private logic(name: "and" | "or" | "xor", a: Int, b: Int): Int {
    if (typeof a === "bigint" && typeof b === "bigint") return CONCRETE.int[name](a, b);
    const { width, isSigned } = commonForm(a, b);
    const masks = name === "and" ? [a, b].map(boundsOf).filter(({ low }) => low >= 0n) : [];
    const bounds =
      masks.length > 0 ? { low: 0n, high: hull(...masks.map(({ high }) => high)).low } : boundsAt(width, isSigned);
    return this.lowBitwise(`bv${name}`, a, b, bounds);
  }

  add = (a: Int, b: Int): Int => this.arithmetic("add", "bvadd", a, b);
  subtract = (a: Int, b: Int): Int => this.arithmetic("subtract", "bvsub", a, b);
  multiply = (a: Int, b: Int): Int => this.arithmetic("multiply", "bvmul", a, b);
  and = (a: Int, b: Int): Int => this.logic("and", a, b);
  or = (a: Int, b: Int): Int => this.logic("or", a, b);
  xor = (a: Int, b: Int): Int => this.logic("xor", a, b);

  divide(a: Int, b: Int): Int {
    if (typeof a === "bigint" && typeof b === "bigint") return a / b;
    const { width, isSigned } = commonForm(a, b);
    const high = magnitudeOf(boundsOf(a)) / hull(1n, boundsOf(b).low).high;
    if (!isSigned) return this.held(this.at(width, "bvudiv", a, b), width, false, { low: 0n, high });
    // The one quotient that is wider than its operands.
    if (this.equal(b, -1n) && this.equal(a, lowestSigned(width))) return -lowestSigned(width);
    const bounds = { low: -high, high: hull(high, ~lowestSigned(width)).low };
    return this.held(this.at(width, "bvsdiv", a, b), width, true, bounds);
  }

  remainder(a: Int, b: Int): Int {
    if (typeof a === "bigint" && typeof b === "bigint") return a % b;
    const { width, isSigned } = commonForm(a, b);
    const most = magnitudeOf(boundsOf(b)) - 1n;
    const bounds = { low: boundsOf(a).low < 0n ? -most : 0n, high: most };
    return this.held(this.at(width, isSigned ? "bvsrem" : "bvurem", a, b), width, isSigned, bounds);
  }

  /** The quotient, moved by `step` if what rounding towards zero dropped has that sign. */
  private rounded(a: Int, b: Int, step: bigint): Int {
    const { width, isSigned } = commonForm(a, b);
    const quotient = this.divide(a, b);
    // Compilers test it this way too, which spares the solver a second division.
    const isExact = this.equal(this.wrapped(width, isSigned, this.multiply(quotient, b)), a);
    return !isExact && (this.less(a, 0n) !== this.less(b, 0n)) === step < 0n ? this.add(quotient, step) : quotient;
  }

  floorDivide = (a: Int, b: Int): Int => (commonForm(a, b).isSigned ? this.rounded(a, b, -1n) : this.divide(a, b));
  ceilDivide = (a: Int, b: Int): Int => this.rounded(a, b, 1n);

  shiftLeft(a: Int, amount: Int, limit: number): Int {
    const { low, high } = boundsOf(a);
    const amounts = typeof amount === "bigint" ? [amount] : [0n, BigInt(limit - 1)];
    const bounds = hull(...amounts.flatMap((each) => [low << each, high << each]));
    if (bounds.low === bounds.high) return bounds.low;
    return new UnknownInt(bounds, (wanted) => {
      const width = Math.max(wanted, bitLength(BigInt(limit)));
      return this.bitsOf(this.held(this.at(width, "bvshl", a, amount), width, false), wanted);
    });
  }

  shiftRight(a: Int, amount: Int): Int {
    const { low, high } = boundsOf(a);
    const { isSigned, width: needed } = commonForm(a);
    const width = Math.max(needed, commonForm(amount).width);
    const bounds = typeof amount === "bigint" ? { low: low >> amount, high: high >> amount } : hull(low, 0n, high);
    return this.held(this.at(width, isSigned ? "bvashr" : "bvlshr", a, amount), width, isSigned, bounds);
  }

  /** The result is a formula of its own, so that no chain of operations has to be built again at each new width. */
  wrapped(width: number, isSigned: boolean, a: Int): Int {
    if (typeof a === "bigint") return (isSigned ? BigInt.asIntN : BigInt.asUintN)(width, a);
    const fits = isWithin(boundsOf(a), boundsAt(width, isSigned));
    return this.held(this.bitsOf(a, width), width, isSigned, fits ? boundsOf(a) : undefined);
  }

  signed = (width: number, a: Int): Int =>
    isWithin(boundsOf(a), boundsAt(width, true)) ? a : this.wrapped(width, true, a);
  unsigned = (width: number, a: Int): Int =>
    isWithin(boundsOf(a), boundsAt(width, false)) ? a : this.wrapped(width, false, a);

  private bitsIn(a: Int): Int[] {
    return range(commonForm(a).width).map((at) => this.wrapped(1, false, this.shiftRight(a, BigInt(at))));
  }

  bitLength(a: Int): Int {
    const bits = this.bitsIn(a);
    const width = bitLength(BigInt(bits.length));
    const isSet = (bit: Int): Formula => this.formulas.same(this.bitsOf(bit, 1), this.formulas.bits(1, 1n));
    return bits.reduce((below, bit, at) => this.choose(isSet(bit), BigInt(at + 1), below, width, false), 0n);
  }

  countOnes(a: Int): Int {
    const bits = this.bitsIn(a);
    return bits.reduce((sum, bit) => this.wrapped(bitLength(BigInt(bits.length)), false, this.add(sum, bit)));
  }

  equal(a: Int, b: Int): boolean {
    if (boundsOf(a).high < boundsOf(b).low || boundsOf(b).high < boundsOf(a).low) return false;
    const { width } = commonForm(a, b);
    return this.paths.decide(this.formulas.same(this.bitsOf(a, width), this.bitsOf(b, width)));
  }

  less(a: Int, b: Int): boolean {
    if (boundsOf(a).high < boundsOf(b).low) return true;
    if (boundsOf(a).low >= boundsOf(b).high) return false;
    const { width, isSigned } = commonForm(a, b);
    const operands = [a, b].map((value) => this.bitsOf(value, width));
    return this.paths.decide(this.formulas.apply(BOOL, isSigned ? "bvslt" : "bvult", ...operands));
  }
}
