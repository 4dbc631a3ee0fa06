import * as arith from "../../dialects/arith/ops.ts";
import {
  anyType,
  Builder,
  type Data,
  defineOp,
  elementOf,
  FloatType,
  floatLike,
  type Operation,
  poison,
  required,
  type Scalar,
  ShapedData,
  sameItems,
  type Value,
  variadic,
} from "../../dialects/kit.ts";
import { elementsOfData } from "../../interpreter/tensors.ts";
import { copyOf } from "../reduce/search.ts";
import { type Observed, Observer, type Snapshot } from "../values/observe.ts";
import { Random } from "../values/random.ts";
import { type Difference, valueDifference } from "../values/refinement.ts";
import { mainOf } from "./program.ts";

// Compiled code may reorder a float sum, fuse a product into it, or approximate a function. A fixed tolerance cannot
// allow for that, since a cancellation or a comparison magnifies any error. So the program is run again with errors
// put in at just those ops, and a result is excused if they move it as far as the compiled code did.

/** In units of the last place. */
const ERROR = 4;
const RUNS = 8;
/** The true error may be this many times the largest that was seen. */
const MARGIN = 4;

const EXACT_FUNCTIONS = /^math\.(absf|ceil|floor|round|roundeven|trunc|copysign|clampf|sqrt)$/;

function isInexact(op: Operation): boolean {
  if (!(op.results.length > 0 && elementOf(op.result.type) instanceof FloatType)) return false;
  if (op.def.dialect === "math") return !EXACT_FUNCTIONS.test(op.name);
  if (op.name === "linalg.softmax" || /[nf]/.test(`${op.attribute("fastmath") ?? ""}`.replace(/.*<|none/g, "")))
    return true;
  const reduces = op.findParent((parent) => parent.ask("structured")?.iteratorTypes.includes("reduction") === true);
  return reduces !== undefined && [arith.AddF, arith.SubF, arith.MulF].some((def) => op.def === def);
}

const WithoutNaN = defineOp("fuzz.without_nan", {
  summary: "A float, or poison in place of a NaN",
  operands: { value: floatLike },
  results: { result: floatLike },
  traits: ["pure", "sameOperandsAndResultType"],
  evaluateElement: () => (value: number) => (Number.isNaN(value) ? poison : value),
});

/** Any NaN may stand for another, so nothing can be said of an op that reads the bits of one. */
function hideNaNBits(op: Operation): void {
  const use = /\.(bitcast|copysign)$/.test(op.name) ? op.uses.at(-1) : undefined;
  if (use?.value.is(floatLike)) use.set(Builder.before(op).create(WithoutNaN, { value: use.value }));
}

/** Terms this far below the largest float cannot add up to an overflow, in any order. */
const HEADROOM = 2 ** 12;

const UnlessOverflowed = defineOp("fuzz.unless_overflowed", {
  summary: "A float, or poison in place of an infinity that another order, or a wider accumulator, may not give",
  operands: { value: floatLike, causes: variadic(anyType) },
  results: { result: floatLike },
  traits: ["pure"],
  evaluateElement({ result }) {
    const safe = 2 ** (elementOf(result.type) as FloatType).format.bias / HEADROOM;
    const isInfinite = (value: number): boolean => Math.abs(value) === Infinity;
    return (value: number, ...causes: number[]) => {
      const isInherited = causes.some(isInfinite) && causes.every((each) => isInfinite(each) || Math.abs(each) < safe);
      return isInfinite(value) && !isInherited ? poison : value;
    };
  },
});

/** In a running product, other factors may first underflow to zero, so not even an infinite one settles the result. */
const causesOfInfinity = (op: Operation): readonly Value[] =>
  op.def === arith.MulF && op.result.users.some((user) => user.has("terminator")) ? [] : op.operands;

/** A copy of `module` whose inexact ops are off by `error()`, a fraction of what they may be off by. */
function withErrors(module: Operation, error: () => number): Operation {
  const Perturb = defineOp("fuzz.perturb", {
    summary: "A float, moved by a rounding error of the size of the largest of some terms",
    operands: { value: floatLike, terms: variadic(anyType) },
    results: { result: floatLike },
    traits: ["pure"],
    evaluateElement({ result }) {
      const { fractionBits, bias } = (elementOf(result.type) as FloatType).format;
      return (value: number, ...terms: number[]) => {
        const size = Math.max(2 ** (1 - bias), ...[value, ...terms].map(Math.abs));
        return Number.isFinite(size) ? value + error() * ERROR * 2 ** -fractionBits * size : value;
      };
    },
  });
  const copy = copyOf(module);
  const inexact: Operation[] = [];
  copy.walk((op) => isInexact(op) && inexact.push(op));
  copy.walkPostOrder(hideNaNBits);
  for (const op of inexact)
    for (const result of op.results) {
      const uses = result.uses;
      const terms =
        op.def === arith.AddF || op.def === arith.SubF ? op.operands : op.def === arith.MulF ? [result] : [];
      const causes = causesOfInfinity(op);
      const b = Builder.after(op);
      let moved = b.create(Perturb, { value: result.as(floatLike), terms, result: result.type });
      if (terms.length > 0) moved = b.create(UnlessOverflowed, { value: moved, causes, result: result.type });
      for (const use of uses) use.set(moved);
    }
  return copy;
}

function isExcused(exact: Scalar, actual: Scalar, perturbed: readonly Scalar[]): boolean {
  const moved = perturbed.filter((each) => !Object.is(each, exact));
  if (moved.length === 0) return false;
  if (typeof exact !== "number" || typeof actual !== "number") return true;
  const spread = Math.max(...moved.map((each) => (typeof each === "number" ? Math.abs(each - exact) : Infinity)));
  // An error as large as the value itself leaves nothing to check.
  return !(spread < Math.abs(exact) / 2) || Math.abs(actual - exact) <= MARGIN * spread;
}

/** `expected`, with poison for the elements in which rounding explains how `actual` differs. */
function allowingForRounding(
  module: Operation,
  inputs: readonly Data[],
  expected: readonly Observed[],
  actual: readonly Snapshot[],
): Observed[] {
  const random = new Random(0);
  let run = 0;
  const error = (): number => [1, -1][run] ?? (random.chance(0.5) ? 1 : -1) * (0.5 + random.fraction() / 2);
  const observer = new Observer(required(mainOf(withErrors(module, error)), "function"));
  const outcomes: (readonly Observed[])[] = [];
  for (; run < RUNS; run++) outcomes.push(observer.observe(inputs, 0, Infinity).values);
  const shaped = (snapshot: Snapshot | undefined): ShapedData | undefined =>
    snapshot === undefined || typeof snapshot === "string" ? undefined : elementsOfData(snapshot);
  return expected.map((result, i) => {
    const [exact, got] = [shaped(result.value), shaped(actual[i])];
    const others = outcomes.map((values) => shaped(values[i]?.value));
    if (!exact || !got) return result;
    // Rounding decides a size, or whether the program is defined at all.
    if (others.some((other) => !other || !sameItems(other.shape, exact.shape))) return { ...result, value: poison };
    const value = ShapedData.generate(exact.shape, (_, at) => {
      const perturbed = others.map((other) => other?.elements[at] ?? poison);
      return isExcused(exact.elements[at], got.elements[at], perturbed) ? poison : exact.elements[at];
    });
    return { ...result, value };
  });
}

/** The first way in which `actual` differs from what the program gave on `inputs`, beyond what rounding explains. */
export function differenceBeyondRounding(
  module: Operation,
  inputs: readonly Data[],
  expected: readonly Observed[],
  actual: readonly Snapshot[],
  tolerance = 0,
): Difference | undefined {
  const firstIn = (results: readonly Observed[]): Difference | undefined =>
    actual.map((value, i) => valueDifference(results[i], value, tolerance)).find(Boolean);
  return firstIn(expected) && firstIn(allowingForRounding(module, inputs, expected, actual));
}
