import type { ValueInfo } from "../frontends/onnx/format/model.ts";
import { bytesOf } from "../runtime/elements.ts";
import { RuntimeError } from "../runtime/errors.ts";
import type { Model } from "../runtime/model.ts";
import type { Parameter } from "../runtime/module-format.ts";
import { mlirTypeOf, onnxTypeOf, Tensor } from "./tensor.ts";

export interface ValueMetadata {
  readonly name: string;
  readonly isTensor: true;
  readonly type: string;
  /** A dynamic size is its symbol, or "" if it has none. */
  readonly shape: readonly (number | string)[];
}

/** Anything with these parts will do, such as a tensor of onnxruntime's own. */
export type Feeds = Readonly<Record<string, Pick<Tensor, "type" | "data" | "dims">>>;
/** The outputs to copy out, by name. A tensor given for one is filled. */
export type Fetches = readonly string[] | Readonly<Record<string, Tensor | null>>;

/** A compiled ONNX model, with the methods of onnxruntime-web's `InferenceSession`. */
export class Session {
  readonly inputMetadata: readonly ValueMetadata[];
  readonly outputMetadata: readonly ValueMetadata[];
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];

  /** @internal */
  constructor(
    /** Tessera's own interface to the same model, whose results can stay in its memory between calls. */
    readonly model: Model,
    declared: readonly ValueInfo[],
  ) {
    const shapes = new Map(declared.map(({ name, shape }) => [name, shape]));
    const describe = ({ name = "", type, shape }: Parameter): ValueMetadata => ({
      name,
      isTensor: true,
      type: onnxTypeOf(type),
      shape: shape.map((size, dim) => size ?? shapes.get(name)?.[dim] ?? ""),
    });
    const { inputs, outputs } = model.signature();
    this.inputMetadata = inputs.map(describe);
    this.outputMetadata = outputs.map(describe);
    this.inputNames = this.inputMetadata.map(({ name }) => name);
    this.outputNames = this.outputMetadata.map(({ name }) => name);
  }

  /** The tensor to fill, if any, for each output that is wanted. An object that names no output is run options. */
  private wanted(fetches: Fetches | object): Map<string, Tensor | null> {
    const { outputNames } = this;
    if (Array.isArray(fetches)) {
      const stray = fetches.find((name) => !outputNames.includes(name));
      if (stray === undefined) return new Map(fetches.map((name) => [name, null]));
      throw new RuntimeError(`the model has no output named '${stray}': its outputs are ${outputNames.join(", ")}`);
    }
    const named = Object.entries(fetches).filter(([name]) => outputNames.includes(name));
    return new Map(named.length > 0 ? named : outputNames.map((name) => [name, null]));
  }

  /** Run options are accepted, and have no effect. */
  async run(feeds: Feeds, fetches: Fetches | object = {}, _options?: object): Promise<Record<string, Tensor>> {
    const wanted = this.wanted(fetches);
    const inputs = Object.entries(feeds).map(([name, feed]) => {
      if (!feed?.dims) throw new RuntimeError(`input '${name}' is not a Tensor`);
      const { type, data, dims } = new Tensor(feed.type, feed.data, feed.dims);
      return [name, { type: mlirTypeOf(type), shape: dims, data }] as const;
    });
    const results = await this.model.run(Object.fromEntries(inputs));
    try {
      const outputs = [...wanted].map(async ([name, target]) => {
        const result = results[this.outputNames.indexOf(name)];
        const tensor = new Tensor(onnxTypeOf(result.type), await result.read(), result.shape);
        return [name, target ? filled(target, tensor, name) : tensor] as const;
      });
      return Object.fromEntries(await Promise.all(outputs));
    } finally {
      for (const result of results) result.dispose();
    }
  }

  /** Stops the model's threads. A program exits without this too. */
  async release(): Promise<void> {
    this.model.dispose();
  }
}

function filled(target: Tensor, { type, dims, data }: Tensor, name: string): Tensor {
  if (target.type !== type || String(target.dims) !== String(dims))
    throw new RuntimeError(`the tensor given for output '${name}' must be ${type}[${dims.join(", ")}]`);
  bytesOf(target.data).set(bytesOf(data));
  return target;
}
