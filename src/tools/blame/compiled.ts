import { InterpreterError } from "../../interpreter/interpreter.ts";
import { tensorOfData } from "../../interpreter/tensors.ts";
import { type Data, normalizer, ShapedData } from "../../ir/data.ts";
import { required } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { elementOf, FloatType, type FunctionType, type Type } from "../../ir/types.ts";
import type { TensorData } from "../../runtime/elements.ts";
import type { Launch } from "../../runtime/engine.ts";
import { RuntimeError } from "../../runtime/errors.ts";
import { loadImage } from "../../runtime/load.ts";
import type { Model } from "../../runtime/model.ts";
import type { ModuleImage } from "../../runtime/module-image.ts";
import { fittingShapes, type ProgramOrder, type Shape } from "../calls/fitting-shapes.ts";
import type { Baseline, Run, ValueOptions } from "../values/baseline.ts";
import { type Comparison, checkRuns } from "../values/compare.ts";
import type { Behavior } from "../values/observe.ts";
import { Random } from "../values/random.ts";
import { valueHolding } from "../values/shapes.ts";
import { compiledResults } from "./stage-calls.ts";

/** A whole model magnifies the rounding errors of sums in another order. */
const WHOLE_MODEL_TOLERANCE = 2e-3;

async function call(
  model: Model,
  name: string,
  { inputs }: FunctionType,
  args: readonly Data[],
): Promise<TensorData[]> {
  const tensors = await model.run(
    args.map((arg, i) => tensorOfData(arg, inputs[i])),
    { function: name },
  );
  const results = await Promise.all(tensors.map((tensor) => tensor.toData()));
  for (const tensor of tensors) tensor.dispose();
  return results;
}

/** Floats from -1 to 1. Integers are 1, which suits a token, a mask and a position alike. */
function madeUp(types: readonly Type[], shapes: readonly Shape[], seed: number): Data[] {
  const random = new Random(seed);
  return types.map((type, i) => {
    const element = elementOf(type);
    const fit = normalizer(element);
    const draw = element instanceof FloatType ? (): number => 2 * random.fraction() - 1 : (): bigint => 1n;
    return valueHolding(
      type,
      ShapedData.generate(shapes[i], () => fit(draw())),
    );
  });
}

/** A compiled module, run as the interpreter would run its source. */
export class Compiled {
  /** `source` is where a failed run is reported. */
  constructor(
    private readonly image: ModuleImage,
    private readonly source: Operation,
  ) {}

  /** Each use gets a model of its own, since a call may change the globals. */
  private async withModel<T>(use: (model: Model) => Promise<T>): Promise<T> {
    const model = await loadImage(this.image, { threads: 1, allowNative: true });
    try {
      return await use(model);
    } finally {
      model.dispose();
    }
  }

  async observe(
    name: string,
    signature: FunctionType,
    args: readonly Data[],
    watch?: (launch: Launch) => void,
  ): Promise<Pick<Behavior, "values" | "stop">> {
    try {
      const results = await this.withModel((model) => {
        model.watchLaunches(watch);
        return call(model, name, signature, args);
      });
      return { values: compiledResults(results, signature) };
    } catch (error) {
      if (!(error instanceof RuntimeError)) throw error;
      return { values: [], stop: new InterpreterError("undefined-behavior", this.source, `fails: ${error.message}`) };
    }
  }

  async check(name: string, baseline: Baseline): Promise<Comparison> {
    const behaviors = new Map<Run, Behavior>();
    for (const run of baseline.runs)
      behaviors.set(run, { ...run.behavior, ...(await this.observe(name, baseline.signature, run.args)) });
    return checkRuns(name, baseline, (run) => required(behaviors.get(run), "run"));
  }

  /** What this code gives, in place of the interpreter, on the given inputs or on one that is made up. */
  async baseline(name: string, signature: FunctionType, order: ProgramOrder, options: ValueOptions): Promise<Baseline> {
    const { seed = 0, tolerance = WHOLE_MODEL_TOLERANCE } = options;
    const argsOf = (shapes: readonly Shape[]): Data[] => madeUp(signature.inputs, shapes, seed);
    const search = (model: Model): Promise<Shape[]> =>
      fittingShapes(model.signature(name).inputs, order, (shapes) => call(model, name, signature, argsOf(shapes)));
    const runs: Run[] = [];
    const stops: InterpreterError[] = [];
    for (const args of options.inputs ?? [argsOf(await this.withModel(search))]) {
      const { values, stop } = await this.observe(name, signature, args);
      if (stop) stops.push(stop);
      else runs.push({ args, seed, behavior: { values, effects: [], steps: 0 } });
    }
    return { signature, tolerance, runs, stops, isExhaustive: false };
  }
}
