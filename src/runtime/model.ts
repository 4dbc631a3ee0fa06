/// <reference lib="esnext.disposable" preserve="true" />

import type { TensorData } from "./elements.ts";
import type { Engine, KernelProfile } from "./engine.ts";
import type { EngineHandle } from "./engine-handle.ts";
import { RuntimeError } from "./errors.ts";
import { Holdings, type Share, shareOf } from "./holdings.ts";
import { checkInputs, type ModelInputs, type PlainInput, toTensorData } from "./inputs.ts";
import type { Signature } from "./module-format.ts";
import type { Resident } from "./resident.ts";
import { unlessAborted } from "./signals.ts";
import { Tensor } from "./tensor.ts";

export interface RunOptions {
  /** Needed only if the module exports more than one. */
  readonly function?: string;
  /** Rejects the call with the signal's reason, and stops its work. */
  readonly signal?: AbortSignal;
  /** The positions of the results that will be read. On a GPU they come back with the call, which saves a round trip. */
  readonly readBack?: readonly number[];
}

/** @internal The function of this name, or the only one. */
export function functionNamed<F extends { readonly name: string }>(functions: readonly F[], name?: string): F {
  const found =
    name === undefined && functions.length === 1 ? functions[0] : functions.find((each) => each.name === name);
  if (found) return found;
  if (functions.length === 0)
    throw new RuntimeError("the module has nothing to run: its source has no public function");
  const known = `it exports ${functions.map((each) => `'${each.name}'`).join(", ")}`;
  throw new RuntimeError(
    name === undefined
      ? `name the module's function to run: ${known}`
      : `the module has no function '${name}': ${known}`,
  );
}

/** A model that is dropped gives up its threads and memory. Its tensors may live on. */
const dropped = new FinalizationRegistry<Holdings>(async (holdings) => {
  await holdings.vacate();
  holdings.engine.dispose();
});

/** A loaded module, with its own memory and threads. Calls that overlap run one after another. */
export class Model {
  private readonly holdings: Holdings;

  /** @internal */
  constructor(private readonly engine: EngineHandle) {
    this.holdings = new Holdings(engine);
    dropped.register(this, this.holdings, this);
  }

  /** The exported functions. */
  get functions(): readonly Signature[] {
    return this.engine.functions;
  }

  /** The bytes that its tensors take, apart from the module's constants. */
  get usedBytes(): number {
    return this.engine.usedBytes;
  }

  /** The function of this name, or the only one. */
  signature(name?: string): Signature {
    return functionNamed(this.functions, name);
  }

  /** Runs a function. Its results stay in the model's memory. */
  async run(inputs: ModelInputs = [], options: RunOptions = {}): Promise<Tensor[]> {
    const { signal } = options;
    signal?.throwIfAborted();
    const results = this.call(this.signature(options.function), inputs, options);
    const dispose = (late: Tensor[]): void => {
      for (const tensor of late) tensor.dispose();
    };
    return signal ? unlessAborted(signal, results, dispose) : results;
  }

  private async call(signature: Signature, inputs: ModelInputs, { signal, readBack }: RunOptions): Promise<Tensor[]> {
    const { engine, holdings } = this;
    const loans: Share[] = [];
    try {
      const passed = checkInputs(signature, inputs).map((input) =>
        input instanceof Tensor ? input.passedTo(holdings, loans) : input,
      );
      holdings.trim();
      const results = engine.call(this.functions.indexOf(signature), passed, signal, readBack);
      return this.tensorsOf(Array.isArray(results) ? results : await results, loans);
    } finally {
      for (const loan of loans) holdings.drop(loan);
    }
  }

  private tensorsOf(residents: readonly Resident[], loans?: readonly Share[]): Tensor[] {
    return this.holdings.add(residents, loans).map((share) => new Tensor(this.holdings, share));
  }

  /** Copies a tensor into the model's memory, to be passed to many calls. */
  async upload(tensor: PlainInput & { readonly type: string }): Promise<Tensor> {
    const data = toTensorData(tensor, tensor.type, (reason) => {
      throw new RuntimeError(`the tensor ${reason}`);
    });
    this.holdings.trim();
    const resident = this.engine.upload(data);
    return this.tensorsOf([resident instanceof Promise ? await resident : resident])[0];
  }

  /** Times every kernel that `action` launches, by its place in the program. */
  async profile(action: () => Promise<unknown>): Promise<KernelProfile[]> {
    this.engine.startProfile();
    try {
      await action();
    } catch (error) {
      await this.engine.endProfile();
      throw error;
    }
    return this.engine.endProfile();
  }

  /** @internal */
  watchLaunches(listener: Engine["afterLaunch"]): void {
    this.engine.watchLaunches?.(listener);
  }

  /** Whether its kernels run on a GPU. */
  get isOnGpu(): boolean {
    return this.engine.isOnGpu ?? false;
  }

  /** @internal */
  get canReadNow(): boolean {
    return this.engine.readNow !== undefined;
  }

  /** @internal A tensor that takes `data` as its own, and moves into the model's memory when it is first used. */
  adopt(tensor: TensorData): Tensor {
    return new Tensor(this.holdings, shareOf({ ...tensor, isNew: true, shares: new Set() }));
  }

  /** @internal */
  holds(tensor: Tensor): boolean {
    return tensor.belongsTo(this.holdings);
  }

  /** Stops its threads and frees its memory now. A program exits without this too. */
  dispose(): void {
    dropped.unregister(this);
    this.holdings.vacate();
    this.engine.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
