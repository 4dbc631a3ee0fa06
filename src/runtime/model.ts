import type { KernelProfile } from "./engine.ts";
import type { EngineHandle } from "./engine-handle.ts";
import { RuntimeError } from "./errors.ts";
import { checkInputs, type ModelInputs, type PlainInput, toTensorData } from "./inputs.ts";
import type { Signature } from "./module-format.ts";
import { Tensor } from "./tensor.ts";

export interface RunOptions {
  /** Needed only if the module exports more than one. */
  readonly function?: string;
}

/** A loaded module, with its own memory and threads. Calls that overlap run one after another. */
export class Model {
  /** @internal */
  constructor(private readonly engine: EngineHandle) {}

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
    const { functions } = this;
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

  /** Runs a function. Its results stay in the model's memory until they are disposed. */
  async run(inputs: ModelInputs = [], options: RunOptions = {}): Promise<Tensor[]> {
    const { engine } = this;
    const signature = this.signature(options.function);
    const checked = checkInputs(signature, inputs).map((input) =>
      input instanceof Tensor ? input.residentIn(engine) : input,
    );
    const results = await engine.call(this.functions.indexOf(signature), checked);
    return results.map((resident) => new Tensor(engine, resident));
  }

  /** Copies a tensor into the model's memory, to be passed to many calls. */
  async upload(tensor: PlainInput & { readonly type: string }): Promise<Tensor> {
    const data = toTensorData(tensor, tensor.type, (reason) => {
      throw new RuntimeError(`the tensor ${reason}`);
    });
    return new Tensor(this.engine, await this.engine.upload(data));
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
  watchLaunches(listener: EngineHandle["afterLaunch"]): void {
    this.engine.afterLaunch = listener;
  }

  /** Stops its threads. A program exits without this too. */
  dispose(): void {
    this.engine.dispose();
  }
}
