import {
  CONCRETE,
  type Float,
  type Floats,
  holdsAllOf,
  type Int,
  type RoundingMode,
} from "../../dialects/arith/ops.ts";
import { encodeFloat, type FloatFormat, roundFloat } from "../../ir/float-formats.ts";
import { f64 } from "../../ir/types.ts";
import { BOOL, bitsSort, type Formula, type Formulas, Unprovable } from "./formulas.ts";
import { type SymbolicIntegers, signedWidthOf } from "./integers.ts";
import type { Paths } from "./paths.ts";

const DOUBLE = f64.format;
const MODES: Record<RoundingMode, string> = {
  to_nearest_even: "RNE",
  downward: "RTN",
  upward: "RTP",
  toward_zero: "RTZ",
  to_nearest_away: "RNA",
};

/** A float that `format` holds exactly. */
class UnknownFloat {
  readonly unknown = "float";

  constructor(
    readonly format: FloatFormat,
    readonly term: Formula,
    /** Its bits, where those are known even for a NaN. */
    readonly bits?: Formula,
  ) {}
}

/** An operation on doubles. It is put off, since rounding it to a narrower format often gives that format's own operation. */
class Pending {
  readonly unknown = "float";

  constructor(
    readonly operator: string,
    readonly operands: readonly Float[],
  ) {}
}

function indicesOf(format: FloatFormat): string {
  if (format.nan !== "ieee" || format.width > DOUBLE.width)
    throw new Unprovable(`the solver has no model of '${format.name}'`);
  return `${format.exponentBits} ${format.fractionBits + 1}`;
}

export const floatSort = (format: FloatFormat): string => `(_ FloatingPoint ${indicesOf(format)})`;
const formatOf = (a: Float): FloatFormat => (a instanceof UnknownFloat ? a.format : DOUBLE);
const areKnown = (...values: (Int | Float)[]): boolean => values.every((value) => typeof value !== "object");

function holds(format: FloatFormat, a: Float): boolean {
  return typeof a === "number" ? Object.is(roundFloat(format, a), a) : holdsAllOf(format, formatOf(a));
}

const commonFormat = (...values: Float[]): FloatFormat =>
  values.map(formatOf).find((format) => values.every((value) => holds(format, value))) ?? DOUBLE;

/** Floats in the solver's own theory of IEEE 754. */
export class SymbolicFloats implements Floats {
  constructor(
    private readonly formulas: Formulas,
    private readonly paths: Paths,
    private readonly int: SymbolicIntegers,
  ) {}

  held(format: FloatFormat, term: Formula): Float {
    return new UnknownFloat(format, term);
  }

  private withBits(format: FloatFormat, bits: Formula): UnknownFloat {
    return new UnknownFloat(
      format,
      this.formulas.apply(floatSort(format), `(_ to_fp ${indicesOf(format)})`, bits),
      bits,
    );
  }

  private compute(format: FloatFormat, operator: string, operands: readonly Float[]): UnknownFloat {
    const terms = operands.map((operand) => this.termOf(operand, format));
    return new UnknownFloat(format, this.formulas.apply(floatSort(format), operator, ...terms));
  }

  private inFormat(format: FloatFormat, a: Float, mode: RoundingMode = "to_nearest_even"): UnknownFloat {
    if (typeof a === "number") return this.withBits(format, this.formulas.bits(format.width, encodeFloat(format, a)));
    if (a instanceof Pending) {
      // Rounding twice is rounding once, for these operations, if the first format has more than twice the digits.
      const isDirect = mode === "to_nearest_even" && 2 * format.fractionBits + 3 <= DOUBLE.fractionBits;
      const first = isDirect && a.operands.every((operand) => holds(format, operand)) ? format : DOUBLE;
      return this.inFormat(format, this.compute(first, `${a.operator} RNE`, a.operands), mode);
    }
    const { format: from, term } = a as UnknownFloat;
    if (from === format) return a as UnknownFloat;
    return new UnknownFloat(
      format,
      this.formulas.apply(floatSort(format), `(_ to_fp ${indicesOf(format)}) ${MODES[mode]}`, term),
    );
  }

  termOf(a: Float, format: FloatFormat): Formula {
    return this.inFormat(format, a).term;
  }

  choose(condition: Formula, yes: Float, no: Float, format: FloatFormat): Float {
    const [a, b] = [yes, no].map((value) => this.inFormat(format, value));
    // A known NaN has lost its bits.
    const bits =
      a.bits && b.bits && ![yes, no].some(Number.isNaN) ? this.formulas.choose(condition, a.bits, b.bits) : undefined;
    return new UnknownFloat(format, this.formulas.choose(condition, a.term, b.term), bits);
  }

  private testOf(operator: string, ...operands: Float[]): Formula {
    const format = commonFormat(...operands);
    return this.formulas.apply(BOOL, operator, ...operands.map((operand) => this.termOf(operand, format)));
  }

  private test(operator: string, ...operands: Float[]): boolean {
    return this.paths.decide(this.testOf(operator, ...operands));
  }

  private extremum(name: "maximum" | "minimum", a: Float, b: Float): Float {
    if (areKnown(a, b)) return CONCRETE.float[name](a, b);
    const { formulas } = this;
    const format = commonFormat(a, b);
    const isBelow = formulas.or(
      this.testOf("fp.lt", a, b),
      formulas.and(this.testOf("fp.eq", a, b), this.testOf("fp.isNegative", a)),
    );
    const ordered = name === "maximum" ? this.choose(isBelow, b, a, format) : this.choose(isBelow, a, b, format);
    return this.choose(
      formulas.or(this.testOf("fp.isNaN", a), this.testOf("fp.isNaN", b)),
      Number.NaN,
      ordered,
      format,
    );
  }

  /** Changes only the sign bit, also of a NaN. */
  private withSign(operator: string, bitOperator: string, mask: (sign: bigint) => bigint, a: Float): Float {
    const { format, bits } = this.inFormat(formatOf(a), a);
    const masked = this.formulas.bits(format.width, mask(1n << BigInt(format.width - 1)));
    return new UnknownFloat(
      format,
      this.compute(format, operator, [a]).term,
      bits && this.formulas.apply(bits.sort, bitOperator, bits, masked),
    );
  }

  add = (a: Float, b: Float): Float => (areKnown(a, b) ? CONCRETE.float.add(a, b) : new Pending("fp.add", [a, b]));
  subtract = (a: Float, b: Float): Float =>
    areKnown(a, b) ? CONCRETE.float.subtract(a, b) : new Pending("fp.sub", [a, b]);
  multiply = (a: Float, b: Float): Float =>
    areKnown(a, b) ? CONCRETE.float.multiply(a, b) : new Pending("fp.mul", [a, b]);
  divide = (a: Float, b: Float): Float =>
    areKnown(a, b) ? CONCRETE.float.divide(a, b) : new Pending("fp.div", [a, b]);
  sqrt = (a: Float): Float => (areKnown(a) ? CONCRETE.float.sqrt(a) : new Pending("fp.sqrt", [a]));
  negate = (a: Float): Float =>
    areKnown(a) ? CONCRETE.float.negate(a) : this.withSign("fp.neg", "bvxor", (sign) => sign, a);
  abs = (a: Float): Float =>
    areKnown(a) ? CONCRETE.float.abs(a) : this.withSign("fp.abs", "bvand", (sign) => ~sign, a);
  maximum = (a: Float, b: Float): Float => this.extremum("maximum", a, b);
  minimum = (a: Float, b: Float): Float => this.extremum("minimum", a, b);
  equal = (a: Float, b: Float): boolean => (areKnown(a, b) ? a === b : this.test("fp.eq", a, b));
  less = (a: Float, b: Float): boolean => (areKnown(a, b) ? CONCRETE.float.less(a, b) : this.test("fp.lt", a, b));
  isNaN = (a: Float): boolean => (areKnown(a) ? CONCRETE.float.isNaN(a) : this.test("fp.isNaN", a));
  isInfinite = (a: Float): boolean => (areKnown(a) ? CONCRETE.float.isInfinite(a) : this.test("fp.isInfinite", a));

  isNegative(a: Float): boolean {
    if (areKnown(a)) return CONCRETE.float.isNegative(a);
    return this.int.less(this.int.signed(formatOf(a).width, this.toBits(formatOf(a), a)), 0n);
  }

  fusedMultiplyAdd = (format: FloatFormat, a: Float, b: Float, c: Float): Float => {
    if (![a, b, c].every((value) => holds(format, value)))
      throw new Unprovable(`a fused operand is wider than '${format.name}'`);
    return this.compute(format, "fp.fma RNE", [a, b, c]);
  };

  round(format: FloatFormat, a: Float, mode?: RoundingMode): Float {
    return areKnown(a) ? CONCRETE.float.round(format, a, mode) : this.inFormat(format, a, mode);
  }

  roundToWhole(a: Float, mode: RoundingMode): Float {
    return areKnown(a)
      ? CONCRETE.float.roundToWhole(a, mode)
      : this.compute(formatOf(a), `fp.roundToIntegral ${MODES[mode]}`, [a]);
  }

  fromInteger(format: FloatFormat, a: Int): Float {
    if (areKnown(a)) return CONCRETE.float.fromInteger(format, a);
    const bits = this.int.bitsOf(a, signedWidthOf(a));
    return this.held(format, this.formulas.apply(floatSort(format), `(_ to_fp ${indicesOf(format)}) RNE`, bits));
  }

  toInteger(a: Float, width: number): Int {
    if (areKnown(a)) return CONCRETE.float.toInteger(a, width);
    const term = this.formulas.apply(
      bitsSort(width + 1),
      `(_ fp.to_sbv ${width + 1}) RTZ`,
      this.termOf(a, formatOf(a)),
    );
    return this.int.held(term, width + 1, true);
  }

  fromBits(format: FloatFormat, bits: Int): Float {
    return this.withBits(format, this.int.bitsOf(bits, format.width));
  }

  /** A NaN that was computed may have any of a NaN's bits. */
  toBits(format: FloatFormat, a: Float): Int {
    const { formulas } = this;
    const { term, bits } = this.inFormat(format, a);
    if (bits) return this.int.held(bits, format.width, false);
    const sort = bitsSort(format.width);
    const any = formulas.variable(sort, `bits of ${term.id}`);
    const usual = formulas.bits(format.width, encodeFloat(format, Number.NaN));
    const ofNaN = formulas.choose(this.testOf("fp.isNaN", this.withBits(format, any)), any, usual);
    const all = formulas.choose(
      formulas.apply(BOOL, "fp.isNaN", term),
      ofNaN,
      formulas.apply(sort, "fp.to_ieee_bv", term),
    );
    return this.int.held(all, format.width, false);
  }

  opaque(name: string): (...operands: (Int | Float)[]) => Float {
    const termOf = (a: Int | Float): Formula =>
      typeof a === "bigint" || (typeof a === "object" && a.unknown === "integer")
        ? this.int.bitsOf(a, signedWidthOf(a))
        : this.termOf(a, DOUBLE);
    return (...operands): Float =>
      this.held(DOUBLE, this.formulas.opaque(floatSort(DOUBLE), name, operands.map(termOf)));
  }
}
