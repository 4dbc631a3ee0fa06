// Between onnxruntime's tensors and the runtime's.
import { Tensor } from "onnxruntime-common";
import { arrayClassOf, bytesOf, type ElementArray, elementCount, type TensorData } from "../runtime/elements.ts";
import type { Model } from "../runtime/model.ts";
import type { Tensor as ModelTensor } from "../runtime/tensor.ts";

/** Anything with these parts will do, such as a tensor of another copy of onnxruntime. */
export interface TensorLike {
  readonly type: string;
  readonly dims: readonly number[];
  readonly data: unknown;
}

const mlirTypeOf = (name: string): string => (name === "bool" ? "i1" : name.replace("float", "f").replace("int", "i"));
export const onnxTypeOf = (type: string): string =>
  type === "i1" ? "bool" : type.replace("index", "i64").replace("f", "float").replace(/s?i/, "int");

/** onnxruntime puts two of these in a byte, the first in the low bits. */
const isPacked = (type: string): boolean => type === "int4" || type === "uint4";

function unpacked(type: string, bytes: Uint8Array, count: number): ElementArray {
  const data = new (arrayClassOf(mlirTypeOf(type)))(count);
  for (let i = 0; i < count; i++) data[i] = (bytes[i >> 1] >> (4 * (i & 1))) & 15;
  return data;
}

function packed(data: ElementArray): Uint8Array {
  const bytes = bytesOf(data);
  return Uint8Array.from(
    { length: Math.ceil(bytes.length / 2) },
    (_, i) => (bytes[2 * i] & 15) | (bytes[2 * i + 1] << 4),
  );
}

/** The runtime takes `float16` as bits, which is all that a `Float16Array` holds too. */
function dataOf({ type, dims: shape, data }: TensorLike, name: string): TensorData {
  if (!ArrayBuffer.isView(data)) throw new TypeError(`input '${name}' is not a Tensor of numbers`);
  const elements = data as ElementArray;
  if (isPacked(type))
    return { type: mlirTypeOf(type), shape, data: unpacked(type, bytesOf(data), elementCount(shape)) };
  const bits = type === "float16" ? new Uint16Array(data.buffer, data.byteOffset, data.byteLength / 2) : elements;
  return { type: mlirTypeOf(type), shape, data: bits };
}

/** The elements as onnxruntime holds them: for `float16`, in a `Float16Array` where there is one. */
function elementsOf(type: string, data: ElementArray): Tensor["data"] {
  if (isPacked(type)) return packed(data);
  return type === "float16" ? new Tensor(type, data as Uint16Array).data : data;
}

/** An output whose elements nobody has seen, and so nobody has changed. */
interface Unseen {
  readonly result: ModelTensor;
  /** Its elements, where they cannot be read from this thread when they are asked for. */
  readonly copy: ElementArray | undefined;
  /** In the other models that it has been an input of, as an encoder's output is of a decoder at every step. */
  readonly elsewhere: Map<Model, ModelTensor>;
}

const unseen = new WeakMap<TensorLike, Unseen>();

/**
 * The member through which an output's elements are first reached. `data` reads `cpuData`, and so do programs that clone
 * or print a tensor. But transformers.js looks at that of every input, without keeping it.
 */
const gate = (): string => (Symbol.for("onnxruntime") in globalThis ? "data" : "cpuData");

/** An output that stays in its model's memory until its elements are asked for. */
export function outputOf(result: ModelTensor, copy: ElementArray | undefined): Tensor {
  const type = onnxTypeOf(result.type);
  const size = elementCount(result.shape);
  const tensor = Object.assign(new Tensor("uint8", new Uint8Array()), { type, dims: [...result.shape], size });
  const key = gate();
  const settle = (cpuData: Tensor["data"] | undefined): void => {
    for (const each of [result, ...(unseen.get(tensor)?.elsewhere.values() ?? [])]) each.dispose();
    unseen.delete(tensor);
    Reflect.deleteProperty(tensor, key);
    Object.assign(tensor, { cpuData });
  };
  const get = (): Tensor["data"] => {
    settle(elementsOf(type, copy ?? result.readNow()));
    return tensor.data;
  };
  const dispose = (): void => {
    settle(undefined);
    Tensor.prototype.dispose.call(tensor);
  };
  unseen.set(tensor, { result, copy, elsewhere: new Map() });
  return Object.defineProperties(tensor, {
    [key]: { get, set: settle, configurable: true, enumerable: true },
    dispose: { value: dispose, configurable: true, writable: true },
  });
}

const onGpu = new WeakMap<TensorLike, ModelTensor>();

/** An output whose `location` is the GPU until `getData` reads it. Its buffer there is not for others to use. */
export function outputOnGpu(result: ModelTensor): Tensor {
  const type = onnxTypeOf(result.type);
  const tensor = Tensor.fromGpuBuffer({} as Tensor.GpuBufferType, {
    dataType: "float32",
    dims: [...result.shape],
    download: async () => elementsOf(type, await result.read()) as Float32Array,
    dispose: () => result.dispose(),
  });
  onGpu.set(tensor, result);
  return Object.assign(tensor, { type });
}

/** Reads those of `feeds` that another model has left on the GPU. Nothing if there are none. */
export function readForeign(feeds: readonly TensorLike[], model: Model): Promise<unknown> | undefined {
  const foreign = feeds.filter((feed) => {
    const kept = onGpu.get(feed);
    return kept && (feed as Tensor).location === "gpu-buffer" && !model.holds(kept);
  });
  return foreign.length > 0 ? Promise.all([...new Set(foreign)].map((feed) => (feed as Tensor).getData())) : undefined;
}

/** What to give `model` for a feed. An output that goes straight back in is not copied. */
export function inputOf(feed: TensorLike, name: string, model: Model): ModelTensor | TensorData {
  const kept = (feed as Tensor).location === "gpu-buffer" ? onGpu.get(feed) : undefined;
  if (kept && model.holds(kept)) return kept;
  const output = unseen.get(feed);
  if (!output || String(feed.dims) !== String(output.result.shape)) return dataOf(feed, name);
  const { result, copy, elsewhere } = output;
  const resident = model.holds(result) ? result : elsewhere.get(model);
  if (resident) return resident;
  const adopted = model.adopt({ type: result.type, shape: result.shape, data: copy?.slice() ?? result.readNow() });
  elsewhere.set(model, adopted);
  return adopted;
}
