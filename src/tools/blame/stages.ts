import { type CompilerOptions, compileTo, emitModule } from "../../compiler/compile.ts";
import { STAGES, type Stage } from "../../compiler/pipeline.ts";
import type { Context } from "../../ir/context.ts";
import { type Data, ShapedData } from "../../ir/data.ts";
import { required } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { elementOf, type FunctionType, IntegerType, RankedType } from "../../ir/types.ts";
import { verify } from "../../ir/verifier.ts";
import type { Instrumentation } from "../../rewrite/pass-manager.ts";
import type { ModuleImage } from "../../runtime/module-image.ts";
import { programOrderOf } from "../calls/fitting-shapes.ts";
import { copyOf } from "../reduce/search.ts";
import { RewriteLimit } from "../trace/limit.ts";
import type { Baseline, Run, ValueOptions } from "../values/baseline.ts";
import {
  type Comparison,
  type Counterexample,
  checkRuns,
  firstCounterexample,
  functionsOf,
  recordModule,
} from "../values/compare.ts";
import { Observer, signatureOf } from "../values/observe.ts";
import { Compiled } from "./compiled.ts";
import { DecisionLog, type GuiltyDecision } from "./decisions.ts";
import { type KernelFault, LaunchRecorder } from "./kernels.ts";
import { isPassable, stagedArguments, stagedResults } from "./stage-calls.ts";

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
  /** The functions that the interpreter is too slow for. They are compared with code that was made without any decision. */
  readonly uninterpreted: ReadonlySet<string>;
  /** What the compiler threw, if it did. */
  readonly error?: unknown;
  /** If something is wrong, and was not before this decision. */
  readonly decision?: GuiltyDecision;
  /** If only the compiled code is wrong, and a kernel is to blame. */
  readonly kernel?: KernelFault;
  /** The compiled module, if it was asked for and nothing is wrong. */
  readonly image?: ModuleImage;
}

export interface VerifyOptions extends CompilerOptions {
  readonly values?: ValueOptions;
  /** Stop after this stage, and make no code. */
  readonly last?: Stage;
  /** Instrumentations for the first compilation only, and not for those that look for the cause of a fault. */
  readonly followers?: readonly Instrumentation[];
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

/** The interpreter would run out of steps only after it had unpacked all these weights. */
function isFullSize(module: Operation, maxSteps: number): boolean {
  let elements = 0;
  module.walk((op) => {
    const type = op.has("constant") && op.result.type;
    if (type instanceof RankedType && type.isStatic) elements += type.elementCount;
  });
  return elements > 8 * maxSteps;
}

const isTooSlow = ({ runs, stops }: Baseline): boolean =>
  runs.length === 0 && stops.some(({ reason }) => reason === "out-of-steps");

const STOPPED = Symbol("a stage is wrong");

/** One compilation that is checked after each step, and as many more as it takes to explain a fault. */
class Verification {
  private readonly reports: StageReport[] = [];
  private readonly log = new DecisionLog();
  private readonly uninterpreted = new Set<string>();
  private readonly baselines = new Map<string, Baseline>();
  private readonly source: Operation;
  private readonly values: ValueOptions;

  constructor(
    private readonly context: Context,
    private readonly module: Operation,
    private readonly options: VerifyOptions,
  ) {
    this.source = copyOf(module);
    this.values = Object.fromEntries(Object.entries(options.values ?? {}).filter(([, value]) => value !== undefined));
    const { maxSteps = DEFAULTS.maxSteps } = this.values;
    const isSkipped = !options.last && isFullSize(module, maxSteps);
    const steps = { maxSteps, ...(isSkipped && { inputs: [] }) };
    for (const [name, recorded] of recordModule(module, { ...DEFAULTS, ...this.values, ...steps })) {
      const baseline = usable(recorded, options);
      this.baselines.set(name, baseline);
      if (!options.last && !baseline.obstacle && (isSkipped || isTooSlow(baseline))) this.uninterpreted.add(name);
    }
  }

  /** The source after `last`, with only the first `limit` decisions. */
  private lowered(limit: number, last: Stage): Operation {
    const module = copyOf(this.source);
    const instrumentations = [new RewriteLimit(limit), ...(this.options.instrumentations ?? [])];
    compileTo(this.context, module, last, { ...this.options, instrumentations });
    return module;
  }

  private async compiled(limit: number): Promise<Compiled> {
    return new Compiled(await emitModule(this.lowered(limit, "schedule"), this.options), this.source);
  }

  private checkLastStage(): void {
    const { module, baselines, reports } = this;
    verify(module);
    const functions = functionsOf(module);
    for (const name of baselines.keys()) if (!functions.has(name)) baselines.delete(name);
    const interpreted = [...baselines].filter(([name]) => !this.uninterpreted.has(name));
    const comparisons = interpreted.map(([name, each]) =>
      checkStage(name, each, required(functions.get(name), "function")),
    );
    reports.push({ stage: STAGES[reports.length], comparisons });
    if (firstCounterexample(comparisons)) throw STOPPED;
  }

  private async checkCode(code: Compiled): Promise<void> {
    const comparisons: Comparison[] = [];
    let plain: Compiled | undefined;
    for (const [name, { signature }] of this.baselines) {
      if (this.uninterpreted.has(name)) {
        plain ??= await this.compiled(0);
        this.baselines.set(name, await plain.baseline(name, signature, programOrderOf(this.source), this.values));
      }
      comparisons.push(await code.check(name, required(this.baselines.get(name), "baseline")));
    }
    this.reports.push({ stage: "code", comparisons });
  }

  /** A compilation that fails at some limit counts as wrong there too. */
  private findDecision(isRight: (limit: number) => Promise<boolean>): Promise<GuiltyDecision | undefined> {
    return this.log.findGuilty(async (limit) => !(await isRight(limit).catch(() => false)));
  }

  private decisionBehind(
    { function: name, run }: Counterexample,
    stage: StageReport["stage"],
  ): Promise<GuiltyDecision | undefined> {
    const witness = { ...required(this.baselines.get(name), "baseline"), runs: [run] };
    return this.findDecision(async (limit) => {
      const { outcome } =
        stage === "code"
          ? await (await this.compiled(limit)).check(name, witness)
          : checkStage(name, witness, required(functionsOf(this.lowered(limit, stage)).get(name), "function"));
      return outcome !== "counterexample";
    });
  }

  private async firstBadKernel(
    { function: name, run }: Counterexample,
    code: Compiled,
    scheduled: Operation,
  ): Promise<KernelFault | undefined> {
    const { signature, tolerance } = required(this.baselines.get(name), "baseline");
    const fn = required(functionsOf(scheduled).get(name), "function");
    const recorder = new LaunchRecorder(fn);
    recorder.observe(stagedArguments(run.args, signature, signatureIn(fn)), run.seed, Infinity);
    await code.observe(name, signature, run.args, (launch) => recorder.compare(launch, tolerance));
    return recorder.fault;
  }

  async run(): Promise<VerifiedCompilation> {
    const { context, module, options, reports, uninterpreted } = this;
    const { last = "schedule", followers = [] } = options;
    const counterexample = (): Counterexample | undefined => firstCounterexample(reports.at(-1)?.comparisons ?? []);
    try {
      const checker = { afterPass: (): void => this.checkLastStage() };
      const instrumentations = [checker, this.log, ...followers, ...(options.instrumentations ?? [])];
      compileTo(context, module, last, { ...options, instrumentations });
    } catch (error) {
      const found = counterexample();
      if (found)
        return { reports, uninterpreted, decision: await this.decisionBehind(found, STAGES[reports.length - 1]) };
      const decision = await this.findDecision(async (limit) => Boolean(this.lowered(limit, STAGES[reports.length])));
      return { reports, uninterpreted, decision, error };
    }
    if (options.last) return { reports, uninterpreted };

    const scheduled = copyOf(module);
    const image = await emitModule(module, options);
    const code = new Compiled(image, this.source);
    await this.checkCode(code);
    const found = counterexample();
    if (!found) return { reports, uninterpreted, image };
    const kernel = uninterpreted.has(found.function) ? undefined : await this.firstBadKernel(found, code, scheduled);
    return { reports, uninterpreted, kernel, decision: await this.decisionBehind(found, "code") };
  }
}

/** Compiles `module`, which it uses up, and compares each stage's output, and then the code, with what it began as. */
export function verifyCompilation(
  context: Context,
  module: Operation,
  options: VerifyOptions,
): Promise<VerifiedCompilation> {
  return new Verification(context, module, options).run();
}
