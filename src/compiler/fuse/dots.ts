import * as arith from "../../dialects/arith/ops.ts";
import { i8, i32, type Operation } from "../../dialects/kit.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { integerOf, isApply, staticSize, type Term, type Variable } from "../../terms/term.ts";
import type { ByteDots } from "../target.ts";
import type { Fusion } from "./fusion.ts";
import { isWithin } from "./integer-ranges.ts";
import { accessesIn } from "./lazy-tensor.ts";
import type { IntegerFactor } from "./quantized-factors.ts";
import { ActivationWords, repeated, type Steps, type WordAt, weightWords } from "./word-operands.ts";

const SIGN_OF_A_BYTE = 128;
const fitsByte = (term: Term): boolean => isWithin(term, [0, 255]);
export const fitsHalf = (term: Term): boolean => isWithin(term, [-(2 ** 15), 2 ** 15 - 1]);

const isWeights = ({ value, padded }: IntegerFactor): boolean =>
  !padded && accessesIn(value).every(({ source }) => source.summary.isConstant);

/** The byte that `term` extends by its sign, without that. */
const signedByteIn = (algebra: Algebra, term: Term): Term | undefined =>
  isApply(term, "arith.extsi") && term.operands[0].type === i8
    ? algebra.op(arith.ExtUI, term.operands, i32)
    : undefined;

/** `value` as `field - zero`, where `isFixed` holds of the zero point. */
function apartFromZero(algebra: Algebra, value: Term, isFixed: (zero: Term) => boolean): { field: Term; zero: Term } {
  let [field, zero] = [value, algebra.number(i32, 0)];
  while (isApply(field, "arith.subi") && isFixed(field.operands[1]))
    [field, zero] = [field.operands[0], algebra.op(arith.AddI, [zero, field.operands[1]])];
  return { field, zero };
}

/** The same difference, with a field that has no sign if it was a signed byte. */
function withoutSign(algebra: Algebra, { field, zero }: { field: Term; zero: Term }): { field: Term; zero: Term } {
  const byte = signedByteIn(algebra, field);
  const sign = algebra.number(i32, SIGN_OF_A_BYTE);
  return byte
    ? { field: algebra.op(arith.XOrI, [byte, sign]), zero: algebra.op(arith.AddI, [zero, sign]) }
    : { field, zero };
}

/** `count` steps of `loop` at once. */
export interface Dot {
  readonly loop: Variable;
  readonly count: number;
  readonly at: WordAt;
  /** What the sum of all the dots has too much. */
  readonly excess?: () => Term;
}

const weightsLast = (sides: readonly IntegerFactor[]): readonly IntegerFactor[] =>
  isWeights(sides[0]) ? sides.toReversed() : sides;

/** The sum of several steps of a product of two integers, as one instruction. */
export class Dots {
  private readonly algebra: Algebra;
  private readonly activations: ActivationWords;

  constructor(
    fusion: Fusion,
    private readonly byteDots: ByteDots | undefined,
  ) {
    this.algebra = fusion.algebra;
    this.activations = new ActivationWords(fusion);
  }

  private weightPairs(weight: Term, loop: Variable): WordAt | undefined {
    const { algebra } = this;
    const { field, zero } = withoutSign(
      algebra,
      apartFromZero(algebra, weight, ({ variables }) => !variables.has(loop)),
    );
    if (!isWithin(field, [0, 2 ** 15 - 1])) return undefined;
    const fields = weightWords(algebra, field, loop, 2);
    return integerOf(zero) === 0n
      ? fields
      : (index): Term => algebra.op(tessera.SubPairs, [fields(index), repeated(algebra, zero, 2)]);
  }

  /** Two steps, of any two sides that fit 16 bits. */
  private ofPairs(sides: readonly IntegerFactor[], steps: Steps): Dot | undefined {
    const { algebra, activations } = this;
    const [left, right] = sides.map(
      (side) =>
        (isWeights(side) && this.weightPairs(side.value, steps.loop)) ||
        activations.wordsOf(side, algebra.number(i32, 0), steps),
    );
    return (
      left && right && { ...steps, at: (index): Term => algebra.op(tessera.DotPairs, [left(index), right(index)]) }
    );
  }

  /** Four steps, of bytes with one zero point times signed bytes with none: (a - zero) * w is a * w - zero * w. */
  private ofQuads(sides: readonly IntegerFactor[], steps: Steps): Dot | undefined {
    const { algebra, activations, byteDots } = this;
    const [input, weights] = weightsLast(sides);
    const symmetric = apartFromZero(algebra, weights.value, (zero) => integerOf(zero) === 0n);
    const byte = isWeights(weights) && signedByteIn(algebra, symmetric.field);
    const unsigned = withoutSign(
      algebra,
      apartFromZero(algebra, input.value, ({ variables }) => variables.size === 0),
    );
    if (byteDots === "nibble-pairs" || !byte || !fitsByte(unsigned.field) || !fitsByte(unsigned.zero)) return undefined;
    // Read with a sign, a byte whose top bit is flipped is 128 less. The difference of two such stays the same.
    const [def, flip] = byteDots === "quads" ? [tessera.DotQuads, 0] : [tessera.DotSignedQuads, SIGN_OF_A_BYTE];
    const [field, zero] = [unsigned.field, unsigned.zero].map((each) =>
      algebra.op(arith.XOrI, [each, algebra.number(i32, flip)]),
    );
    const left = activations.wordsOf({ ...input, value: field }, zero, steps);
    if (!left) return undefined;
    const right = weightWords(algebra, byte, steps.loop, steps.count);
    const times = (word: Term, index: Variable): Term => algebra.op(def, [word, right(index)]);
    const at = (index: Variable): Term =>
      integerOf(zero) === 0n
        ? times(left(index), index)
        : algebra.op(arith.SubI, [times(left(index), index), times(repeated(algebra, zero, steps.count), index)]);
    return { ...steps, at };
  }

  /** Four steps, of signed bytes times weights of up to four bits: a * (w - zero) is a * w - zero * a. */
  private ofNibbles(sides: readonly IntegerFactor[], steps: Steps): Dot | undefined {
    const { algebra, activations } = this;
    const [input, weights] = weightsLast(sides);
    const { field, zero } = apartFromZero(algebra, weights.value, ({ variables }) => !variables.has(steps.loop));
    if (input.padded || !isWeights(weights) || !isWithin(field, [0, 15]) || !isWithin(input.value, [-128, 127]))
      return undefined;
    const right = activations.wordsOf(input, algebra.number(i32, 0), steps);
    const total = activations.totalOf(input, steps);
    if (!right || !total) return undefined;
    const left = weightWords(algebra, field, steps.loop, steps.count);
    return {
      ...steps,
      at: (index): Term => algebra.op(tessera.DotNibbles, [left(index), right(index)]),
      excess: integerOf(zero) === 0n ? undefined : (): Term => algebra.op(arith.MulI, [total(), zero]),
    };
  }

  /** The best way to take a sum of the product of `sides` over `loops`, and the loops that it then has. */
  find(
    sides: readonly IntegerFactor[],
    loops: readonly Variable[],
    op: Operation,
  ): [Dot, readonly Variable[]] | undefined {
    const { algebra, byteDots } = this;
    const inWordsOf = (
      count: number,
      own: readonly Variable[],
      dotOf: (steps: Steps) => Dot | undefined,
    ): ReturnType<Dots["find"]> => {
      for (const loop of own.toReversed()) {
        const dot = (staticSize(loop.size) ?? Number.NaN) % count === 0 && dotOf({ loop, count, op });
        if (dot) return [dot, own];
      }
      return undefined;
    };
    // Nibbles that share a byte have a loop of their own, which is too short for a word.
    const { loop, replacements } = algebra.flatten(loops);
    const merged = (): IntegerFactor[] =>
      sides.map((side) => ({ ...side, value: algebra.substitute(side.value, replacements) }));
    return (
      (byteDots && inWordsOf(4, [loop], (steps) => this.ofNibbles(merged(), steps))) ??
      (byteDots && inWordsOf(4, loops, (steps) => this.ofQuads(sides, steps))) ??
      inWordsOf(2, loops, (steps) => this.ofPairs(sides, steps))
    );
  }
}
