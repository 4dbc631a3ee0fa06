import * as arith from "../../dialects/arith/ops.ts";
import {
  type Data,
  type ElementEvaluator,
  type Evaluator,
  elementOf,
  type FloatFormat,
  FloatType,
  Jump,
  mapElements,
  type Operation,
  poison,
  roundFloat,
  type Scalar,
  ShapedData,
  sameItems,
} from "../../dialects/kit.ts";
import { elementsOfData } from "../../interpreter/tensors.ts";
import { READS_NAN_BITS } from "./nan-bits.ts";
import { type Observed, Observer, type Probe, type Snapshot } from "./observe.ts";
import { Random } from "./random.ts";
import { type Difference, valueDifference } from "./refinement.ts";

// A compiler may reorder a float sum, fuse a product into it, or approximate a function. A fixed tolerance cannot
// allow for that, since a cancellation or a comparison magnifies any error. So the program is run again with errors
// put in at just those ops, and a result is excused if they move it as far as the compiler did.

/** In units of the last place. */
const ERROR = 4;
const RUNS = 8;
/** The true error may be this many times the largest that was seen. */
const MARGIN = 4;
/** Terms this far below the largest float cannot add up to an overflow, in any order. */
const HEADROOM = 2 ** 12;

const EXACT_FUNCTIONS = /^math\.(absf|ceil|floor|round|roundeven|trunc|copysign|clampf|sqrt)$/;
const ARITHMETIC = /^(arith\.(addf|subf|mulf)|(math|vector)\.fma)$/;
const UNORDERED_SUMS = /^vector\.(contract|multi_reduction|outerproduct)$/;
/** Dialects whose ops compute only through their regions and the ops of `arith`. */
const MOVES_NUMBERS =
  /^(affine|arith|bufferization|cf|flow|func|hal|linalg|math|memref|ml_program|scf|tensor|ub|util|vector)$/;

function resultFormatOf(op: Operation): FloatFormat | undefined {
  const element = op.results.length > 0 && elementOf(op.resultAt(0).type);
  return element instanceof FloatType ? element.format : undefined;
}

/** Its `fastmath` flags, but for those that only give poison. */
export function looseFlagsOf(op: Operation): string[] {
  const attribute = op.attribute("fastmath");
  const flags = attribute && arith.fastMathAttr.test(attribute) ? arith.fastMathAttr.read(attribute) : [];
  return flags.filter((flag) => flag !== "nnan" && flag !== "ninf");
}

const isInReduction = (op: Operation): boolean =>
  op.findParent((parent) => parent.ask("structured")?.iteratorTypes.includes("reduction") === true) !== undefined;

/** Whether `op` adds or multiplies floats in an order that is the compiler's to choose. */
export function isUnorderedSum(op: Operation): boolean {
  if (!resultFormatOf(op)) return false;
  return (
    UNORDERED_SUMS.test(op.name) || op.name === "linalg.softmax" || (ARITHMETIC.test(op.name) && isInReduction(op))
  );
}

/** An op in no block is one that a vector's reduction combines with. */
function isInexact(op: Operation): boolean {
  if (op.def.dialect === "math") return !EXACT_FUNCTIONS.test(op.name);
  return looseFlagsOf(op).length > 0 || (ARITHMETIC.test(op.name) && (!op.block || isInReduction(op)));
}

const isInfinite = (value: Scalar): boolean => value === Infinity || value === -Infinity;

/** Makes the inexact ops be off by `error()`, a fraction of what they may be off by. */
class Errors implements Probe {
  constructor(
    private readonly error: () => number,
    private readonly isEverywhere: boolean,
  ) {}

  private moved(format: FloatFormat, value: Scalar, terms: readonly Scalar[]): Scalar {
    if (typeof value !== "number") return value;
    const size = Math.max(2 ** (1 - format.bias), ...[value, ...terms].map((term) => Math.abs(Number(term))));
    return Number.isFinite(size)
      ? roundFloat(format, value + this.error() * ERROR * 2 ** -format.fractionBits * size)
      : value;
  }

  element(op: Operation, evaluate: ElementEvaluator): ElementEvaluator {
    const format = resultFormatOf(op);
    const isArithmetic = ARITHMETIC.test(op.name);
    if (!format || !(isInexact(op) || (this.isEverywhere && (isArithmetic || op.def === arith.DivF)))) return evaluate;
    if (!isArithmetic)
      return (operands): ReturnType<ElementEvaluator> => {
        const mayOverflow = op.def.dialect === "arith" && !operands.some(isInfinite);
        return evaluate(operands).map((value) =>
          mayOverflow && isInfinite(value) ? poison : this.moved(format, value, []),
        );
      };
    const isProduct = op.def === arith.MulF;
    // In a running product, other factors may first underflow to zero, so not even an infinite one settles the result.
    const isRunning = isProduct && op.result.users.some((user) => user.has("terminator"));
    const isHarmless = (term: Scalar): boolean =>
      isInfinite(term) || Math.abs(Number(term)) < 2 ** format.bias / HEADROOM;
    // In a narrow type the errors soon excuse anything, but small whole numbers add up alike in any order.
    const isExact = (term: Scalar): boolean =>
      format.width < 32 && Number.isInteger(term) && Math.abs(Number(term)) <= 2 ** (format.fractionBits - 1);
    const isLargeFactor = (term: Scalar): boolean => isRunning && Math.abs(Number(term)) > 2 ** (format.bias / 2);
    return (operands): ReturnType<ElementEvaluator> => {
      const [value] = evaluate(operands);
      // A partial sum may start from +0.
      const isSettled = isExact(value) && operands.every(isExact) && (isProduct || !Object.is(value, -0));
      if (value === poison || isSettled) return [value];
      // Another order, or a wider accumulator, may overflow where this one does not, and the other way round.
      if (operands.some(isLargeFactor)) return [poison];
      if (isInfinite(value))
        return [!isRunning && operands.some(isInfinite) && operands.every(isHarmless) ? value : poison];
      return [this.moved(format, value, isProduct ? [] : operands.length > 2 ? operands.slice(2) : operands)];
    };
  }

  op(op: Operation, evaluate: Evaluator): Evaluator {
    // Any NaN may stand for another, so nothing can be said of an op that reads the bits of one.
    const position = READS_NAN_BITS.get(op.name);
    const hideNaN = (data: Data): Data => mapElements([data], 1, ([each]) => [Number.isNaN(each) ? poison : each])[0];
    if (position !== undefined)
      return (operands, machine): ReturnType<Evaluator> =>
        evaluate(operands.with(position, hideNaN(operands[position])), machine);
    const format = resultFormatOf(op);
    const isWhole =
      op.name === "linalg.softmax" ||
      (this.isEverywhere && op.def.spec.evaluate && !MOVES_NUMBERS.test(op.def.dialect));
    if (!format || !isWhole) return evaluate;
    return (operands, machine): ReturnType<Evaluator> => {
      const results = evaluate(operands, machine);
      if (results instanceof Jump || !(results[0] instanceof ShapedData)) return results;
      // What such an op adds up is not seen, so its largest result stands for the terms.
      const sizes = op.name === "linalg.softmax" ? [] : Array.from(results[0].elements).filter(Number.isFinite);
      const largest = sizes.reduce((most: number, each) => Math.max(most, Math.abs(Number(each))), 0);
      return results.with(0, mapElements([results[0]], 1, ([each]) => [this.moved(format, each, [largest])])[0]);
    };
  }
}

function isExcused(exact: Scalar, actual: Scalar, perturbed: Scalar): boolean {
  if (Object.is(perturbed, exact)) return false;
  if (typeof exact !== "number" || typeof actual !== "number" || typeof perturbed !== "number") return true;
  const spread = Math.abs(perturbed - exact);
  // An error as large as the value itself leaves nothing to check.
  return !(spread < Math.abs(exact) / 2) || Math.abs(actual - exact) <= MARGIN * spread;
}

const shaped = (snapshot: Snapshot | undefined): ShapedData | undefined =>
  snapshot === undefined || typeof snapshot === "string" ? undefined : elementsOfData(snapshot);

/** `expected`, with poison for the elements that errors moved as far as `actual` is from them. */
function excused(expected: Observed, actual: Snapshot | undefined, perturbed: Snapshot | undefined): Observed {
  const exact = shaped(expected.value);
  const got = shaped(actual);
  const other = shaped(perturbed);
  if (!exact || !got) return expected;
  // Rounding decides a size, or whether the program is defined at all.
  if (!other || !sameItems(other.shape, exact.shape)) return { ...expected, value: poison };
  const elements = Array.from(exact.elements, (each, at) =>
    isExcused(each, got.elements[at], other.elements[at]) ? poison : each,
  );
  return {
    ...expected,
    value: expected.value instanceof ShapedData ? new ShapedData(exact.shape, elements) : elements[0],
  };
}

export interface RoundingOptions {
  readonly tolerance?: number;
  /** Whether all float arithmetic may round differently, and not only that which the program leaves open. */
  readonly isEverywhere?: boolean;
  /** As for `Observer.observe`. */
  readonly seed?: number;
  readonly maxSteps?: number;
}

/** The first way in which `actual` differs from what `fn` gave on `inputs`, beyond what rounding explains. */
export function differenceBeyondRounding(
  fn: Operation,
  inputs: readonly Data[],
  expected: readonly Observed[],
  actual: readonly (Snapshot | undefined)[],
  { tolerance = 0, isEverywhere = false, seed = 0, maxSteps = Infinity }: RoundingOptions = {},
): Difference | undefined {
  const firstIn = (results: readonly Observed[]): Difference | undefined =>
    actual
      .map((value, i) => (value === undefined ? undefined : valueDifference(results[i], value, tolerance)))
      .find(Boolean);
  const random = new Random(0);
  let run = 0;
  const error = (): number => [1, -1][run] ?? (random.chance(0.5) ? 1 : -1) * (0.5 + random.fraction() / 2);
  const observer = new Observer(fn, [new Errors(error, isEverywhere)]);
  let unexplained = expected;
  for (; run < RUNS && firstIn(unexplained); run++) {
    const { values } = observer.observe(inputs, seed, maxSteps);
    unexplained = unexplained.map((each, i) => excused(each, actual[i], values[i]?.value));
  }
  return firstIn(unexplained);
}
