import { elementsOfData } from "../../interpreter/tensors.ts";
import { type Data, normalizer, poison, type Scalar, ShapedData } from "../../ir/data.ts";
import { product, required, sameItems } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { symbolName } from "../../ir/symbols.ts";
import { DYNAMIC, elementOf, FloatType, isNumberType, RankedType, type Type } from "../../ir/types.ts";
import { fittingShapes, programOrderOf, type Shape } from "../calls/fitting-shapes.ts";
import { type Baseline, baselineOf, type Run, type ValueOptions } from "./baseline.ts";
import { type Comparison, counterexampleOf, differentSignatures, notTested } from "./compare.ts";
import { CompiledFunction, type Compiler } from "./compiled-function.ts";
import { hintsIn } from "./hints.ts";
import type { Behavior, Observed, Snapshot } from "./observe.ts";
import { Random } from "./random.ts";
import { behaviorDifference, counterpartsOf } from "./refinement.ts";
import { Scalars, type Style } from "./scalars.ts";
import { isFence, valueHolding } from "./shapes.ts";
import { bridgesBetween, signatureOf } from "./signatures.ts";
import { noteSizes, type SizeRange } from "./size-ranges.ts";

/** Kernels reorder sums whatever the program says, and a whole model magnifies that. */
const COMPILED_TOLERANCE = 1e-3;
const STYLES: readonly Style[] = ["tame", "small", "whole", "positive", "tame", "spread", "sparse", "small"];
/** What is added to every dynamic size, in turn. */
const GROWTHS = [0, 15, 0, 1, 63, 0, 31, 127];
const MAX_GROWN_ELEMENTS = 1 << 22;
/** No further input is begun after this long. */
const MAX_MILLISECONDS = 8000;
const JUNK = 77;
const OTHER_JUNK = -38;
/** Inputs are moved by this many units of their last place, and a result may be off by this many times what that does. */
const NUDGE = 4;
const MARGIN = 4;

function mapNumbers(data: Data, type: Type, change: (number: Scalar) => Scalar): Data {
  const { shape, elements } = elementsOfData(data);
  return isFence(type) ? data : valueHolding(type, new ShapedData(shape, Array.from(elements, change)));
}

/** `args`, with their floats off by about what rounding does. */
function nudged(args: readonly Data[], types: readonly Type[], random: Random): Data[] {
  return args.map((data, i) => {
    const element = elementOf(types[i]);
    if (!(element instanceof FloatType)) return data;
    const fit = normalizer(element);
    const step = NUDGE * 2 ** -element.format.fractionBits;
    return mapNumbers(data, types[i], (number) => fit(Number(number) * (1 + (random.chance(0.5) ? step : -step))));
  });
}

/**
 * `expected`, with poison where it tells nothing against `actual`: where other junk changes it, and where it is as near
 * as nudging the inputs leaves it.
 */
function reliablePart(
  expected: Observed,
  actual: Snapshot | undefined,
  withJunk: Snapshot,
  withNudge: Snapshot,
): Observed {
  const [exact, got, junked, moved] = [expected.value, actual ?? poison, withJunk, withNudge].map((each) =>
    elementsOfData(each as Data),
  );
  if (![got, junked, moved].every(({ shape }) => sameItems(shape, exact.shape))) return expected;
  const distance = (other: ShapedData, at: number): number =>
    Math.abs(Number(other.elements[at]) - Number(exact.elements[at]));
  const isFloat = elementOf(expected.type) instanceof FloatType;
  let noise = 0;
  for (let at = 0; isFloat && at < exact.elements.length; at++)
    if (distance(moved, at) < Infinity) noise = Math.max(noise, distance(moved, at));
  const isExcused = (at: number): boolean =>
    !Object.is(junked.elements[at], exact.elements[at]) ||
    (isFloat ? distance(got, at) <= MARGIN * noise : distance(moved, at) > 0);
  const elements = Array.from(exact.elements, (each, at) => (isExcused(at) ? poison : each));
  return {
    ...expected,
    value: expected.value instanceof ShapedData ? new ShapedData(exact.shape, elements) : elements[0],
  };
}

/** Ways to make one input, of which the first that the original accepts is used. */
type Candidates = readonly (() => readonly Data[])[];

/** The last run, if the original accepts none. */
async function firstAccepted(original: CompiledFunction, [make, ...others]: Candidates, seed: number): Promise<Run> {
  const args = make();
  const behavior = await original.observe(args);
  return behavior.stop && others.length > 0 ? firstAccepted(original, others, seed) : { args, seed, behavior };
}

async function* inputsFor(
  original: CompiledFunction,
  before: Operation,
  after: Operation,
  seed: number,
): AsyncGenerator<Candidates> {
  const types = required(signatureOf(before), "function type").inputs;
  const scalars = new Scalars(new Random(seed), hintsIn([before, after]).constants, true);
  const make = (shapes: readonly Shape[], style: Style, integerStyle = style): Data[] => {
    scalars.beginInput();
    return types.map((type, i) => {
      const element = elementOf(type);
      return isNumberType(element)
        ? valueHolding(
            type,
            ShapedData.generate(shapes[i], () =>
              scalars.draw(element, element instanceof FloatType ? style : integerStyle),
            ),
          )
        : 0n;
    });
  };
  const parameters = original.model.signature(symbolName(before)).inputs;
  const fitting = await fittingShapes(parameters, programOrderOf(before), (shapes) =>
    original.call(make(shapes, "tame")),
  );
  for (const [i, style] of STYLES.entries()) {
    const grown = fitting.map((shape, at) => {
      const type = types[at];
      return shape.map((size, dim) =>
        type instanceof RankedType && type.shape[dim] === DYNAMIC ? size + GROWTHS[i] : size,
      );
    });
    // A batch and a length that both grow would take too long, and tell no more.
    const growth = Math.max(1, ...grown.map((shape, at) => product(shape) / product(fitting[at])));
    const isAffordable =
      growth <= GROWTHS[i] ** 1.6 + 2 && grown.every((shape) => product(shape) <= MAX_GROWN_ELEMENTS);
    const shapes = isAffordable ? grown : fitting;
    // Integers may be tokens or positions, and some sizes may have to stay.
    yield [
      make.bind(undefined, shapes, style),
      make.bind(undefined, shapes, style, "tame"),
      make.bind(undefined, fitting, style, "tame"),
    ];
  }
}

/** Compares the two versions as compiled code. Throws a `DiagnosticError` if one does not compile. */
export async function searchCompiled(
  name: string,
  before: Operation,
  after: Operation,
  options: ValueOptions,
  compiler: Compiler,
): Promise<Comparison> {
  const { seed = 0, tolerance = COMPILED_TOLERANCE } = options;
  const baseline: Baseline = { ...baselineOf(before, { tolerance: 0 }), tolerance };
  const { signature } = baseline;
  const [bridge] = bridgesBetween(signature, required(signatureOf(after), "function type"), baseline.homes ?? []);
  if (!bridge) return notTested(name, differentSignatures(baseline, after));
  const opened: CompiledFunction[] = [];
  const compile = async (fn: Operation, junk: number): Promise<CompiledFunction> =>
    opened[opened.push(await CompiledFunction.of(fn, compiler, junk)) - 1];
  try {
    const original = await compile(before, JUNK);
    const changed = await compile(after, JUNK);
    const reliable = async (args: readonly Data[], expected: Behavior, actual: Behavior): Promise<Behavior> => {
      const junked = await (opened[2] ?? (await compile(before, OTHER_JUNK))).observe(args);
      const moved = await original.observe(nudged(args, signature.inputs, new Random(seed)));
      const counterparts = counterpartsOf(expected, actual);
      const partOf = (each: Observed, i: number): Observed =>
        reliablePart(each, counterparts[i], (junked.values[i] ?? each).value, (moved.values[i] ?? each).value);
      return { ...expected, values: expected.values.map(partOf) };
    };
    const deadline = Date.now() + MAX_MILLISECONDS;
    const skipped = [];
    const sizes: SizeRange[] = [];
    let inputs = 0;
    const given = options.inputs?.map((args): Candidates => [(): readonly Data[] => args]);
    for await (const candidates of given ?? inputsFor(original, before, after, seed)) {
      const run = await firstAccepted(original, candidates, seed);
      const { args, behavior } = run;
      if (behavior.stop) {
        skipped.push(behavior.stop);
        continue;
      }
      const actual = bridge.behavior(await changed.observe(bridge.arguments(args, behavior, 0)));
      const difference =
        behaviorDifference(behavior, actual, tolerance) &&
        behaviorDifference(await reliable(args, behavior, actual), actual, tolerance);
      if (difference) return { ...counterexampleOf(name, baseline, run, difference), isCompiled: true };
      noteSizes(sizes, signature, args);
      inputs++;
      if (Date.now() > deadline) break;
    }
    if (inputs === 0)
      return notTested(name, `the compiled original fails on every input that was tried: ${skipped[0].message}`);
    const extent = { sizes, withPoison: 0, withOverlap: 0, vscales: [], unreached: [[], []] as const };
    const hasFloats = [...signature.inputs, ...signature.results].some((type) => elementOf(type) instanceof FloatType);
    return {
      outcome: "agree",
      function: name,
      inputs,
      compiled: inputs,
      isExhaustive: false,
      skipped,
      tolerance: hasFloats ? tolerance : 0,
      extent,
    };
  } finally {
    for (const { model } of opened) model.dispose();
  }
}
