import { type CompilerOptions, compileTo, emitModule } from "../../compiler/compile.ts";
import { STAGES, type Stage } from "../../compiler/pipeline.ts";
import { InterpreterError } from "../../interpreter/interpreter.ts";
import { tensorOfData } from "../../interpreter/tensors.ts";
import type { Context } from "../../ir/context.ts";
import { type Data, ShapedData } from "../../ir/data.ts";
import { required } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { elementOf, type FunctionType, IntegerType } from "../../ir/types.ts";
import { verify } from "../../ir/verifier.ts";
import type { Launch } from "../../runtime/engine.ts";
import { RuntimeError } from "../../runtime/errors.ts";
import { loadImage } from "../../runtime/load.ts";
import type { ModuleImage } from "../../runtime/module-image.ts";
import { copyOf } from "../reduce/search.ts";
import type { Baseline, Run, ValueOptions } from "../values/baseline.ts";
import {
  type Comparison,
  type Counterexample,
  checkRuns,
  firstCounterexample,
  functionsOf,
  recordModule,
} from "../values/compare.ts";
import { type Behavior, Observer, signatureOf } from "../values/observe.ts";
import { type KernelFault, LaunchRecorder } from "./kernels.ts";
import { compiledResults, isPassable, stagedArguments, stagedResults } from "./stage-calls.ts";

/** Kernels reorder sums and fuse multiplications with additions, and each input is interpreted once for every stage. */
const DEFAULTS = { tolerance: 1e-4, samples: 16, exhaustiveBits: 4, maxSteps: 1_000_000 };

/** How the output of one step of the compiler compares with its input file. "code" is the compiled module. */
export interface StageReport {
  readonly stage: Stage | "code";
  readonly comparisons: readonly Comparison[];
}

export interface VerifiedCompilation {
  /** They end at the first that holds a counterexample. */
  readonly reports: readonly StageReport[];
  /** If only the compiled code is wrong, and a kernel is to blame. */
  readonly kernel?: KernelFault;
  /** The compiled module, if it was asked for and nothing is wrong. */
  readonly image?: ModuleImage;
}

export interface VerifyOptions extends CompilerOptions {
  readonly values?: ValueOptions;
  /** Stop after this stage, and make no code. */
  readonly last?: Stage;
}

const signatureIn = (fn: Operation): FunctionType => required(signatureOf(fn), "function type");

function fitsDemotion({ args }: Run, { inputs }: FunctionType): boolean {
  const fits = (arg: Data): boolean =>
    Array.from(arg instanceof ShapedData ? arg.elements : [arg]).every(
      (each) => typeof each !== "bigint" || BigInt.asIntN(32, each) === each,
    );
  return args.every((arg, i) => {
    const element = elementOf(inputs[i]);
    return !(element instanceof IntegerType && element.width === 64) || fits(arg);
  });
}

/** Without the inputs that the compiled function is meant to refuse. */
function usable(baseline: Baseline, { demoteI64 }: CompilerOptions): Baseline {
  const { signature, runs } = baseline;
  const odd = [...signature.inputs, ...signature.results].find((type) => !isPassable(type));
  if (odd) return { ...baseline, runs: [], obstacle: `the stages hold a '${odd}' in another form` };
  const kept = runs.filter((run) => !run.behavior.stop && (!demoteI64 || fitsDemotion(run, signature)));
  return { ...baseline, runs: kept, isExhaustive: baseline.isExhaustive && kept.length === runs.length };
}

function checkStage(name: string, baseline: Baseline, fn: Operation): Comparison {
  const observer = new Observer(fn);
  return checkRuns(name, baseline, ({ args, seed }, maxSteps) => {
    const behavior = observer.observe(stagedArguments(args, baseline.signature, signatureIn(fn)), seed, maxSteps);
    return behavior.stop ? behavior : { ...behavior, values: stagedResults(behavior.values, baseline.signature) };
  });
}

/** A compiled module, and the scheduled IR that it was made from. */
class Compiled {
  constructor(
    private readonly image: ModuleImage,
    private readonly functions: ReadonlyMap<string, Operation>,
  ) {}

  /** Each run gets a model of its own, since a call may change the globals. */
  private async observe(
    name: string,
    { signature }: Baseline,
    run: Run,
    watch?: (launch: Launch) => void,
  ): Promise<Behavior> {
    const model = await loadImage(this.image, { threads: 1, allowNative: true });
    try {
      model.watchLaunches(watch);
      const inputs = run.args.map((arg, i) => tensorOfData(arg, signature.inputs[i]));
      const tensors = await Promise.all((await model.run(inputs, { function: name })).map((tensor) => tensor.toData()));
      return { ...run.behavior, values: compiledResults(tensors, signature) };
    } catch (error) {
      if (!(error instanceof RuntimeError)) throw error;
      const fn = required(this.functions.get(name), "function");
      return { ...run.behavior, stop: new InterpreterError("undefined-behavior", fn, `fails: ${error.message}`) };
    } finally {
      model.dispose();
    }
  }

  async check(name: string, baseline: Baseline): Promise<Comparison> {
    const behaviors = new Map<Run, Behavior>();
    for (const run of baseline.runs) behaviors.set(run, await this.observe(name, baseline, run));
    return checkRuns(name, baseline, (run) => required(behaviors.get(run), "run"));
  }

  async firstBadKernel({ function: name, run }: Counterexample, baseline: Baseline): Promise<KernelFault | undefined> {
    const fn = required(this.functions.get(name), "function");
    const recorder = new LaunchRecorder(fn);
    recorder.observe(stagedArguments(run.args, baseline.signature, signatureIn(fn)), run.seed, Infinity);
    await this.observe(name, baseline, run, (launch) => recorder.compare(launch, baseline.tolerance));
    return recorder.fault;
  }
}

const STOPPED = Symbol("a stage is wrong");

/** Compiles `module`, which it uses up, and compares each stage's output, and then the code, with what it began as. */
export async function verifyCompilation(
  context: Context,
  module: Operation,
  options: VerifyOptions,
): Promise<VerifiedCompilation> {
  const given = Object.entries(options.values ?? {}).filter(([, value]) => value !== undefined);
  const recorded = recordModule(module, { ...DEFAULTS, ...Object.fromEntries(given) });
  const baselines = new Map([...recorded].map(([name, baseline]) => [name, usable(baseline, options)]));
  const reports: StageReport[] = [];
  const afterPass = (): void => {
    verify(module);
    const functions = functionsOf(module);
    for (const name of baselines.keys()) if (!functions.has(name)) baselines.delete(name);
    const comparisons = [...baselines].map(([name, each]) =>
      checkStage(name, each, required(functions.get(name), "function")),
    );
    reports.push({ stage: STAGES[reports.length], comparisons });
    if (firstCounterexample(comparisons)) throw STOPPED;
  };
  try {
    const instrumentations = [{ afterPass }, ...(options.instrumentations ?? [])];
    compileTo(context, module, options.last ?? "schedule", { ...options, instrumentations });
  } catch (thrown) {
    if (thrown === STOPPED) return { reports };
    throw thrown;
  }
  if (options.last) return { reports };

  const scheduled = functionsOf(copyOf(module));
  const image = await emitModule(module, options, "file");
  const compiled = new Compiled(image, scheduled);
  const comparisons: Comparison[] = [];
  for (const [name, baseline] of baselines) comparisons.push(await compiled.check(name, baseline));
  reports.push({ stage: "code", comparisons });
  const found = firstCounterexample(comparisons);
  if (!found) return { reports, image };
  return { reports, kernel: await compiled.firstBadKernel(found, required(baselines.get(found.function), "baseline")) };
}
