import type { Data } from "../../ir/data.ts";
import { required } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { baselineOf, DEFAULT_VALUE_OPTIONS, samplerOptions, type ValueOptions } from "./baseline.ts";
import {
  type Agreement,
  type Comparison,
  checkRuns,
  differentSignatures,
  entryPointsOf,
  functionsOf,
  notTested,
  type Runner,
  runnerOf,
} from "./compare.ts";
import { Coverage, type Feedback, type Goal } from "./coverage.ts";
import { findReachable } from "./functions.ts";
import { withOverlap, withPoison } from "./hazards.ts";
import { hintsIn } from "./hints.ts";
import { overlappablePairs } from "./overlap.ts";
import { Random } from "./random.ts";
import { elementsIn, type Guide, type Run, Sampler } from "./sampler.ts";
import { atVscale, dependsOnVscale } from "./scalable.ts";
import { signatureOf, unlowered } from "./signatures.ts";
import { noteSizes, type SizeRange } from "./size-ranges.ts";

/** Those of today's machines, of which the ends matter most. */
const VSCALES = [1, 2, 16, 4];
/** Since a search counts the work of both versions, it is given this many times the steps. */
const BOTH_VERSIONS = 4;
/** Steps are the budget, so that a verdict can be repeated. This is for the ops that take far longer than others. */
const MAX_MILLISECONDS = 20_000;
/** Poison and overlap are each tried on this share of the samples, and in this share of the steps. */
const HAZARD_SHARE = 1 / 4;

/** What a search tried, besides the plain inputs that it counts. */
export interface Extent {
  /** The least and the greatest of each dynamic size. */
  readonly sizes: readonly SizeRange[];
  readonly withPoison: number;
  readonly withOverlap: number;
  readonly vscales: readonly number[];
  /** What no input made each version do. */
  readonly unreached: readonly [before: readonly Goal[], after: readonly Goal[]];
}

function searchAt(
  name: string,
  before: Operation,
  after: Operation,
  options: ValueOptions,
  vscale: number,
  deadline: number,
): Comparison {
  const original = atVscale(before, vscale);
  const changed = unlowered(atVscale(after, vscale), required(signatureOf(original), "function type"));
  const coverages = [new Coverage(original), new Coverage(changed)] as const;
  const baseline = { ...baselineOf(original, options), vscale };
  const { signature } = baseline;
  const runner = runnerOf(baseline, changed, [coverages[1]]);
  if (!runner) return notTested(name, differentSignatures(baseline, changed));

  let stepsOfChanged = 0;
  const guide: Guide = {
    hints: hintsIn([original, changed]),
    probe: coverages[0],
    takeFeedback(): Feedback {
      const [a, b] = coverages.map((each) => each.takeFeedback());
      const work = a.work + b.work + stepsOfChanged;
      stepsOfChanged = 0;
      return { isNew: a.isNew || b.isNew, gap: b.gap ?? a.gap, work };
    },
    hasUnreached: () => coverages.some(({ unreached }) => unreached.length > 0),
    isOutOfTime: () => Date.now() > deadline,
  };
  const limits = samplerOptions(baseline, options);
  const sampler = new Sampler(original, { ...limits, maxSteps: limits.maxSteps * BOTH_VERSIONS }, guide);
  const sizes: SizeRange[] = [];
  const returned: Run[] = [];
  let example: Run | undefined;
  const observe: Runner = (run, maxSteps) => {
    const behavior = runner(run, Math.min(maxSteps, limits.maxSteps * BOTH_VERSIONS ** 2));
    stepsOfChanged += behavior.steps;
    return behavior;
  };
  function* plainRuns(): Generator<Run> {
    for (const run of sampler.runs()) {
      noteSizes(sizes, signature, run.args);
      example ??= run;
      if (run.behavior.steps + elementsIn(run.args) < limits.maxSteps * HAZARD_SHARE ** 3) returned.push(run);
      yield run;
    }
  }
  const plain = checkRuns(name, { ...baseline, stops: sampler.stops }, observe, plainRuns());
  if (plain.outcome === "untested" && sampler.obstacle) return notTested(name, sampler.obstacle);
  if (plain.outcome !== "agree") return plain;
  const skipped = [...sampler.stops];

  // These come last, so that a counterexample relies on them only if it must.
  const random = new Random(limits.seed);
  function* variants(vary: (args: readonly Data[]) => Data[] | undefined): Generator<Run> {
    let work = 0;
    for (let i = 0; i < limits.samples * HAZARD_SHARE && returned.length > 0 && !options.inputs; i++) {
      if (work > limits.maxSteps * HAZARD_SHARE) return;
      const args = vary(random.pick(returned).args);
      const run = args && sampler.run(args, limits.seed + i);
      if (run) yield run;
      work += guide.takeFeedback().work + (run?.behavior.steps ?? 0);
    }
  }
  const pairs = options.overlap === false ? [] : overlappablePairs(original, changed);
  const hazards = [
    (args: readonly Data[]): Data[] | undefined =>
      options.poison === false ? undefined : withPoison(args, signature, random),
    (args: readonly Data[]): Data[] | undefined => (pairs.length > 0 ? withOverlap(args, pairs, random) : undefined),
  ].map((vary) => checkRuns(name, baseline, observe, variants(vary)));
  const found = hazards.find(({ outcome }) => outcome === "counterexample");
  if (found) return found;
  const [poisoned, overlapping] = hazards.map((each) => (each.outcome === "agree" ? each.inputs : 0));
  const unreached = [coverages[0].unreached, coverages[1].unreached] as const;
  const extent = { sizes, withPoison: poisoned, withOverlap: overlapping, vscales: [], unreached };
  return {
    ...plain,
    skipped,
    isExhaustive: sampler.isExhaustive,
    isCutShort: sampler.isCutShort,
    extent,
    example,
  };
}

/** Two searches of the same functions as one. */
function joined(a: Agreement, b: Agreement): Agreement {
  if (!a.extent || !b.extent) return a;
  const other = b.extent;
  const inBoth = (version: 0 | 1): Goal[] =>
    (a.extent?.unreached[version] ?? []).filter(({ location, description }) =>
      other.unreached[version].some((goal) => goal.location === location && goal.description === description),
    );
  const sizes = a.extent.sizes.map((each, i) => ({
    ...each,
    least: Math.min(each.least, other.sizes[i].least),
    greatest: Math.max(each.greatest, other.sizes[i].greatest),
  }));
  return {
    ...a,
    inputs: a.inputs + b.inputs,
    isExhaustive: false,
    skipped: [...a.skipped, ...b.skipped],
    extent: {
      sizes,
      withPoison: a.extent.withPoison + other.withPoison,
      withOverlap: a.extent.withOverlap + other.withOverlap,
      vscales: [...a.extent.vscales, ...other.vscales].sort((x, y) => x - y),
      unreached: [inBoth(0), inBoth(1)],
    },
  };
}

/** Looks for an input on which `after` does not refine `before`, guided by what both mention and reach. */
export function searchFunction(
  name: string,
  before: Operation,
  after: Operation | undefined,
  options: ValueOptions = {},
): Comparison {
  if (!after) return notTested(name, "the new version has no such function");
  const deadline = Date.now() + MAX_MILLISECONDS;
  // In the llvm dialect, scalable vectors have only their stated length.
  const isFixed =
    options.inputs || [before, after].some((fn) => findReachable(fn, ({ def }) => def.dialect === "llvm"));
  if (isFixed || !(dependsOnVscale(before) || dependsOnVscale(after)))
    return searchAt(name, before, after, options, 1, deadline);
  const maxSteps = (options.maxSteps ?? DEFAULT_VALUE_OPTIONS.maxSteps) / 2;
  const outcomes: Comparison[] = [];
  for (const vscale of VSCALES) {
    const outcome = searchAt(name, before, after, { ...options, maxSteps }, vscale, deadline);
    if (outcome.outcome === "counterexample") return outcome;
    outcomes.push(
      outcome.outcome === "agree" && outcome.extent
        ? { ...outcome, extent: { ...outcome.extent, vscales: [vscale] } }
        : outcome,
    );
  }
  // A program may be defined at only some scales.
  const agreements = outcomes.filter((each) => each.outcome === "agree");
  return agreements.length > 0 ? agreements.reduce(joined) : outcomes[0];
}

/** The functions to compare: each of `before` that is asked for or can be called from outside, with its new version. */
export function pairFunctions(
  before: Operation,
  after: Operation,
  only?: string,
): [name: string, before: Operation, after: Operation | undefined][] {
  const originals =
    only === undefined ? entryPointsOf(before) : [...functionsOf(before)].filter(([name]) => name === only);
  const changed = functionsOf(after);
  // Compilers rename entry points, and one function can only be meant for one other.
  const entries = entryPointsOf(after);
  const sole = originals.length === 1 && entries.length === 1 ? entries[0][1] : undefined;
  return originals.map(([name, fn]) => [name, fn, changed.get(name) ?? sole]);
}

/** Tests whether `after` refines `before`, with one outcome for each function. Neither module is changed. */
export function compareModules(before: Operation, after: Operation, options: ValueOptions = {}): Comparison[] {
  return pairFunctions(before, after, options.function).map((pair) => searchFunction(...pair, options));
}
