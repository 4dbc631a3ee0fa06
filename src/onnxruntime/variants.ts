import { type Feed, needsSpecializing, type Specialization, specializations } from "../frontends/onnx/specialize.ts";
import type { Model } from "../runtime/model.ts";
import type { OnnxModel } from "./onnx-model.ts";

/** Each holds its own weights and threads. The ones that are let go can come back from the cache. */
const MAX_VARIANTS = 8;
const GENERAL = JSON.stringify({});

/** The modules of one ONNX model: the general one, and those that were compiled for what some call's inputs were like. */
export class Variants {
  /** By the JSON of their specialization, and in the order of their last use. */
  private readonly loaded = new Map<string, Promise<Model>>();
  /** The module that was used last. */
  latest: Model | undefined;

  /** Without a `source`, there is only the general one. */
  constructor(
    private readonly source: OnnxModel | undefined,
    general: Model | undefined,
  ) {
    this.latest = general;
    if (general) this.loaded.set(GENERAL, Promise.resolve(general));
  }

  private keep(key: string, model: Promise<Model>): Promise<Model> {
    const { loaded } = this;
    loaded.delete(key);
    loaded.set(key, model);
    // A call may still be using it, so it is left to the garbage collector.
    if (loaded.size > MAX_VARIANTS) loaded.delete([...loaded.keys()][0]);
    return model;
  }

  /** The most special of `choices` that needs no compiling, or else the first. */
  private async firstToTry(
    source: OnnxModel,
    choices: readonly Specialization[],
    signal?: AbortSignal,
  ): Promise<number> {
    const position = choices.findLastIndex((choice) => this.loaded.has(JSON.stringify(choice)));
    if (position >= 0) return position;
    for (const [at, choice] of [...choices.entries()].reverse()) {
      const model = await source.cached(choice, signal);
      if (!model) continue;
      this.keep(JSON.stringify(choice), Promise.resolve(model));
      return at;
    }
    return 0;
  }

  private async moduleFor(source: OnnxModel, choice: Specialization, signal?: AbortSignal): Promise<Model> {
    const key = JSON.stringify(choice);
    const known = this.loaded.get(key);
    const make = async (): Promise<Model> => (await source.cached(choice, signal)) ?? source.compile(choice, signal);
    const model = this.keep(key, known ?? make());
    try {
      return await model;
    } catch (error) {
      if (this.loaded.get(key) === model) this.loaded.delete(key);
      // Another call began this compile, and may have cancelled it.
      if (known && !needsSpecializing(error)) return this.moduleFor(source, choice, signal);
      throw error;
    }
  }

  /** Gives `call` ever more special modules, until one serves. `feeds` describes the inputs, if that is needed. */
  async run<T>(
    call: (model: Model) => Promise<T>,
    feeds: () => Record<string, Feed>,
    overridesInitializer: boolean,
    signal?: AbortSignal,
  ): Promise<T> {
    const { source, loaded, latest } = this;
    let failure: unknown;
    if (latest && !overridesInitializer && loaded.size === 1 && loaded.has(GENERAL))
      try {
        return await call(latest);
      } catch (error) {
        if (!needsSpecializing(error)) throw error;
        failure = error;
      }
    if (!source) throw failure;
    const choices = specializations(source.outline.inputs, feeds());
    const failed = failure || source.outline.needsInputs ? GENERAL : undefined;
    const untried = choices.filter((choice) => JSON.stringify(choice) !== failed);
    for (const choice of untried.slice(await this.firstToTry(source, untried, signal)))
      try {
        const model = await this.moduleFor(source, choice, signal);
        this.latest = model;
        return await call(model);
      } catch (error) {
        if (!needsSpecializing(error)) throw error;
        failure = error;
      }
    throw failure;
  }

  async dispose(): Promise<void> {
    const models = await Promise.allSettled(this.loaded.values());
    this.loaded.clear();
    for (const model of models) if (model.status === "fulfilled") model.value.dispose();
  }
}
