import * as arith from "../../dialects/arith/ops.ts";
import { i8, i32, type Operation } from "../../dialects/kit.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { integerOf, isApply, type Term, type Variable } from "../../terms/term.ts";
import type { Fusion } from "./fusion.ts";
import { isWithin } from "./integer-ranges.ts";
import { accessesIn } from "./lazy-tensor.ts";
import type { IntegerFactor } from "./quantized-factors.ts";
import { ActivationWords, repeated, type WordAt, weightWords } from "./word-operands.ts";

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

/** The sum of several steps of a product of two integers, as one instruction. */
export class Dots {
  private readonly algebra: Algebra;
  private readonly activations: ActivationWords;

  constructor(fusion: Fusion) {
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
  ofPairs(sides: readonly IntegerFactor[], loop: Variable, op: Operation): WordAt | undefined {
    const { algebra, activations } = this;
    const [left, right] = sides.map(
      (side) =>
        (isWeights(side) && this.weightPairs(side.value, loop)) ||
        activations.wordsOf(side, algebra.number(i32, 0), { loop, count: 2, op }),
    );
    return left && right && ((index): Term => algebra.op(tessera.DotPairs, [left(index), right(index)]));
  }

  /** Four steps, of bytes with one zero point times signed bytes with none: (a - zero) * w is a * w - zero * w. */
  ofQuads(sides: readonly IntegerFactor[], loop: Variable, op: Operation): WordAt | undefined {
    const { algebra, activations } = this;
    const [input, weights] = isWeights(sides[0]) ? sides.toReversed() : sides;
    const symmetric = apartFromZero(algebra, weights.value, (zero) => integerOf(zero) === 0n);
    const byte = isWeights(weights) && signedByteIn(algebra, symmetric.field);
    const { field, zero } = withoutSign(
      algebra,
      apartFromZero(algebra, input.value, ({ variables }) => variables.size === 0),
    );
    if (!byte || !fitsByte(field) || !fitsByte(zero)) return undefined;
    const left = activations.wordsOf({ ...input, value: field }, zero, { loop, count: 4, op });
    const right = weightWords(algebra, byte, loop, 4);
    const times = (word: Term, index: Variable): Term => algebra.op(tessera.DotQuads, [word, right(index)]);
    return (
      left &&
      ((index): Term =>
        integerOf(zero) === 0n
          ? times(left(index), index)
          : algebra.op(arith.SubI, [times(left(index), index), times(repeated(algebra, zero, 4), index)]))
    );
  }
}
