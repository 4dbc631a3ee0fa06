import type { InferenceSession as Common, Tensor } from "onnxruntime-common";
import type { Declared } from "../api/offload/service.ts";
import type { Feed } from "../frontends/onnx/specialize.ts";
import { bytesOf, elementCount } from "../runtime/elements.ts";
import { RuntimeError } from "../runtime/errors.ts";
import type { Model } from "../runtime/model.ts";
import type { Parameter } from "../runtime/module-format.ts";
import type { RunOptions } from "./options.ts";
import { inputOf, onnxTypeOf, outputOf, outputOnGpu, readForeign, type TensorLike } from "./tensors.ts";
import type { Variants } from "./variants.ts";

export type ValueMetadata = Common.TensorValueMetadata;
export type Feeds = Readonly<Record<string, TensorLike>>;
/** The outputs to give, by name. A tensor given for one is filled. */
export type Fetches = Common.FetchesType;
type Outputs = Record<string, Tensor>;

/** What the compiler has inferred completes what is declared. A dynamic size is its symbol, or "" if it has none. */
function metadataOf(
  declared: Declared["inputs"] | undefined,
  compiled: readonly Parameter[] | undefined,
): ValueMetadata[] {
  const describe = (
    name: string,
    type: string,
    shape: readonly (number | string | undefined | null)[],
  ): ValueMetadata => ({
    name,
    isTensor: true,
    type: type as Tensor.Type,
    shape: shape.map((size) => size ?? ""),
  });
  if (!compiled) return (declared ?? []).map(({ name, typeName, shape = [] }) => describe(name, typeName, shape));
  const shapes = new Map(declared?.map(({ name, shape }) => [name, shape]));
  return compiled.map(({ name, type, shape }, position) =>
    describe(
      name ?? String(position),
      onnxTypeOf(type),
      shape.map((size, dim) => size ?? shapes.get(name ?? "")?.[dim]),
    ),
  );
}

function filled(target: Tensor, { type, dims, data }: Tensor, name: string): Tensor {
  if (target.type !== type || String(target.dims) !== String(dims))
    throw new RuntimeError(`the tensor given for output '${name}' must be ${type}[${dims.join(", ")}]`);
  bytesOf(target.data as ArrayBufferView).set(bytesOf(data as ArrayBufferView));
  return target;
}

/** No module is compiled for the elements of a larger input, so they stay where they are. */
const MAX_SHOWN_ELEMENTS = 256;

function feedOf(tensor: TensorLike): Feed {
  const length = elementCount(tensor.dims);
  return {
    shape: tensor.dims,
    data:
      length > MAX_SHOWN_ELEMENTS || (tensor as Tensor).location === "gpu-buffer"
        ? { length }
        : (tensor.data as Feed["data"]),
  };
}

/** A model, with the methods of onnxruntime's `InferenceSession`. */
export class Session implements Common {
  readonly inputMetadata: readonly ValueMetadata[];
  readonly outputMetadata: readonly ValueMetadata[];
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  /** The initializers that a feed may take the place of. */
  private readonly overridable: readonly string[];
  private isReleased = false;

  /** @internal */
  constructor(
    private readonly variants: Variants,
    declared: Declared | undefined,
    private readonly locations: Common.SessionOptions["preferredOutputLocation"],
  ) {
    const signature = variants.latest?.signature();
    this.inputMetadata = metadataOf(
      declared?.inputs.filter(({ isInitialized }) => !isInitialized),
      signature?.inputs,
    );
    this.outputMetadata = metadataOf(declared?.outputs, signature?.outputs);
    this.inputNames = this.inputMetadata.map(({ name }) => name);
    this.outputNames = this.outputMetadata.map(({ name }) => name);
    this.overridable = declared?.inputs.flatMap(({ name, isInitialized }) => (isInitialized ? name : [])) ?? [];
  }

  /** Tessera's own interface to the module that ran last. */
  get model(): Model {
    const { latest } = this.variants;
    if (!latest)
      throw new RuntimeError("this model is compiled for its inputs, so it has no module before its first run");
    return latest;
  }

  /** The tensor to fill, if any, for each output that is wanted. Nothing for an object that names no output: it is options. */
  private wanted(fetches: Fetches | RunOptions): Map<string, Tensor | null> | undefined {
    const { outputNames } = this;
    if (typeof fetches !== "object" || fetches === null)
      throw new TypeError("the second argument must be fetches or options");
    if (!Array.isArray(fetches)) {
      const named = Object.entries(fetches).filter(
        ([name, to]) => outputNames.includes(name) && (to === null || to?.dims),
      );
      return named.length > 0 ? new Map(named) : undefined;
    }
    if (fetches.length === 0) throw new TypeError("'fetches' names no output");
    const stray = fetches.find((name) => !outputNames.includes(name));
    if (stray === undefined) return new Map(fetches.map((name) => [name, null]));
    throw new RangeError(`the model has no output named '${stray}': its outputs are ${outputNames.join(", ")}`);
  }

  private async call(
    model: Model,
    feeds: Feeds,
    wanted: Map<string, Tensor | null> | undefined,
    signal?: AbortSignal,
  ): Promise<Outputs> {
    const reading = readForeign(Object.values(feeds), model);
    if (reading) await reading;
    const inputs = model
      .signature()
      .inputs.map(({ name }, i) => name ?? String(i))
      .map((name) => inputOf(feeds[name], name, model));
    const { outputNames, locations } = this;
    const isWanted = (name: string): boolean => wanted?.has(name) ?? true;
    const staysOnGpu = (name: string): boolean =>
      model.isOnGpu &&
      !wanted?.get(name) &&
      (typeof locations === "object" ? locations[name] : locations) === "gpu-buffer";
    const isCopied = (name: string): boolean => !model.canReadNow && isWanted(name) && !staysOnGpu(name);
    const readBack = outputNames.flatMap((name, i) => (isCopied(name) ? i : []));
    const results = await model.run(inputs, { signal, readBack });
    const copies =
      readBack.length > 0
        ? await Promise.all(results.map((result, i) => (readBack.includes(i) ? result.read() : undefined)))
        : [];
    const outputs: [string, Tensor][] = [];
    for (const [i, result] of results.entries()) {
      const name = outputNames[i];
      const target = wanted?.get(name);
      if (!isWanted(name)) result.dispose();
      else if (staysOnGpu(name)) outputs.push([name, outputOnGpu(result)]);
      else
        outputs.push([name, target ? filled(target, outputOf(result, copies[i]), name) : outputOf(result, copies[i])]);
    }
    return Object.fromEntries(outputs);
  }

  run(feeds: Feeds, options?: RunOptions): Promise<Outputs>;
  run(feeds: Feeds, fetches: Fetches, options?: RunOptions): Promise<Outputs>;
  /** Feeds that the model has no input for are ignored. */
  async run(feeds: Feeds, second: Fetches | RunOptions = {}, third?: RunOptions): Promise<Outputs> {
    if (typeof feeds !== "object" || feeds === null || Array.isArray(feeds))
      throw new TypeError("'feeds' must be an object that holds a tensor for each input's name");
    const wanted = this.wanted(second);
    const { signal, terminate } = third ?? (wanted ? {} : (second as RunOptions));
    if (this.isReleased) throw new RuntimeError("the session has been released");
    if (terminate) throw new RuntimeError("the run was ended by the option 'terminate'");
    const overridden = this.overridable.filter((name) => feeds[name] !== undefined);
    const names = [...this.inputNames, ...overridden];
    for (const name of names)
      if (!feeds[name]?.dims)
        throw new RuntimeError(`input '${name}' is ${feeds[name] ? "not a Tensor" : "missing in 'feeds'"}`);
    // The caller may reuse its object while this waits for a compile.
    const given = Object.fromEntries(names.map((name) => [name, feeds[name]]));
    return this.variants.run(
      (model) => this.call(model, given, wanted, signal),
      () => Object.fromEntries(names.map((name) => [name, feedOf(given[name])])),
      overridden.length > 0,
      signal,
    );
  }

  /** Stops the model's threads and frees its memory. Its outputs stay usable. A program exits without this too. */
  async release(): Promise<void> {
    this.isReleased = true;
    await this.variants.dispose();
  }

  /** They have no effect: `model.profile` times the kernels. */
  startProfiling(): void {}
  endProfiling(): void {}
}
