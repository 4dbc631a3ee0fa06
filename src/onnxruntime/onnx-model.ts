import { platform } from "#platform";
import type { Declared } from "../api/offload/service.ts";
import { thenLoading } from "../api/progress.ts";
import { needsSpecializing, type Specialization } from "../frontends/onnx/specialize.ts";
import { RuntimeError } from "../runtime/errors.ts";
import { type LoadOptions, load, type ModuleSource } from "../runtime/load.ts";
import type { Model } from "../runtime/model.ts";
import { hasGpu } from "../runtime/on-demand.ts";
import { wasmFeatures } from "../runtime/wasm-features.ts";
import { digestOf, ModuleCache } from "./cache.ts";
import { env } from "./env.ts";
import { fileOf, type Host, type ModelFile } from "./host.ts";
import type { FileSource, SessionOptions } from "./options.ts";

/** What the first compile of a model has found out. */
interface Outline extends Declared {
  readonly externalPaths: readonly string[];
  /** It cannot be compiled before its inputs are known. */
  readonly needsInputs: boolean;
}

export const isLocation = (source: unknown): source is string | URL =>
  typeof source === "string" || source instanceof URL;

export async function openFile(host: Host, source: FileSource): Promise<ModelFile> {
  if (isLocation(source)) return host.open(source);
  if (ArrayBuffer.isView(source)) return fileOf(source);
  const buffer = source instanceof Blob ? await source.arrayBuffer() : source;
  if (typeof buffer?.byteLength !== "number") throw new TypeError("a model must be a path, a URL, a Blob or bytes");
  return fileOf(new Uint8Array(buffer));
}

const providersOf = ({ executionProviders = [] }: SessionOptions): { name: string; device?: object }[] =>
  executionProviders.map((provider) => (typeof provider === "string" ? { name: provider } : provider));

export function loadOptionsOf(options: SessionOptions): LoadOptions {
  const gpuDevice = providersOf(options).find(({ name }) => name === "webgpu")?.device;
  return { threads: options.intraOpNumThreads || env.wasm.numThreads || undefined, gpuDevice };
}

/** The first provider that is one of `names`. Those that do not exist here are passed over, and the CPU comes last. */
const firstOf = (options: SessionOptions, names: readonly string[]): string | undefined =>
  providersOf(options).find(({ name }) => names.includes(name))?.name;

const wantsNative = (options: SessionOptions): boolean => firstOf(options, ["cpu", "wasm"]) !== "wasm";

async function getsGpu(options: SessionOptions): Promise<boolean> {
  return firstOf(options, ["webgpu", "cpu", "wasm"]) === "webgpu" && hasGpu(loadOptionsOf(options).gpuDevice);
}

const wasmMachine = (): string => wasmFeatures(platform.widensVectors).join();

/** An ONNX model's files, from which modules are compiled on another thread, or taken from the cache. */
export class OnnxModel {
  outline!: Outline;
  private cache: ModuleCache | undefined;
  /** Set while native code is wanted, and has not failed. */
  private nativeMachine: string | undefined;
  /** The same for the GPU, which comes first. */
  private isForGpu = false;
  private readonly externalFiles = new Map<string, ModelFile | undefined>();
  /** Of each file, as it was when the cache was first asked. */
  private readonly digests = new Map<ModelFile, string>();

  constructor(
    private readonly host: Host,
    private readonly file: ModelFile,
    private readonly location: string | URL | undefined,
    private readonly options: SessionOptions,
  ) {}

  /** Finds the outline. Gives the module that assumes nothing about the inputs, if there can be one. */
  async open(): Promise<Model | undefined> {
    const { host, options, file } = this;
    const [store, machine] = await Promise.all([
      env.cache.enabled && options.cache !== false ? host.store(env.cache) : undefined,
      wantsNative(options) ? host.nativeMachine?.() : undefined,
    ]);
    this.cache = store && new ModuleCache(store);
    this.nativeMachine = machine;
    this.isForGpu = await getsGpu(options);
    const key = { outline: await this.digestOf(file), sizes: options.freeDimensionOverrides };
    const known = await this.cache?.record<Outline>(key);
    if (known) {
      this.outline = known;
      return known.needsInputs
        ? undefined
        : ((await this.cached({}, options.signal)) ?? this.compile({}, options.signal));
    }
    const general = await this.compile({}, options.signal).catch((error: unknown) => {
      if (needsSpecializing(error)) return undefined;
      throw error;
    });
    this.outline = { ...this.outline, externalPaths: [...this.externalFiles.keys()], needsInputs: !general };
    await this.cache?.keepRecord(key, this.outline);
    return general;
  }

  private async externalFile(path: string): Promise<ModelFile | undefined> {
    const { host, location, externalFiles } = this;
    if (externalFiles.has(path)) return externalFiles.get(path);
    const plain = (name: string): string => name.replace(/^\.\//, "");
    const given = (this.options.externalData ?? [])
      .map((entry) => (typeof entry === "object" && "path" in entry ? entry : { path: String(entry), data: entry }))
      .find((entry) => plain(entry.path) === plain(path));
    const file = given
      ? await openFile(host, given.data)
      : location
        ? await host.openBeside(location, path)
        : undefined;
    externalFiles.set(path, file);
    return file;
  }

  private async digestOf(file: ModelFile | undefined): Promise<string | undefined> {
    if (!file || !this.cache) return undefined;
    const digest = this.digests.get(file) ?? (await this.cache.digestOfFile(file));
    this.digests.set(file, digest);
    return digest;
  }

  /** A module of other bytes than the key names would be wrong in every later start. */
  private async bytesOf(file: ModelFile): Promise<Uint8Array> {
    const bytes = await file.bytes();
    const digest = await this.digestOf(file);
    if (digest && digest !== (await digestOf(bytes)))
      throw new RuntimeError("the model or its external data has changed since the session was created");
    return bytes;
  }

  /** What the session's options say about its modules. */
  private get chosen(): Specialization {
    return { sizes: this.options.freeDimensionOverrides, quantizeActivations: this.options.quantizeActivations };
  }

  /** All that a module depends on. Its messages hold the file's name too, but that does not call for another compile. */
  private async keyOf(specialization: Specialization, externalPaths: readonly string[]): Promise<unknown> {
    const files = [await this.digestOf(this.file)];
    for (const path of externalPaths) files.push(await this.digestOf(await this.externalFile(path)));
    const machine = this.isForGpu ? "webgpu" : [this.nativeMachine, wasmMachine()];
    return { files, ...this.chosen, specialization, machine };
  }

  private async load(
    source: ModuleSource,
    onProgress: LoadOptions["onProgress"],
    signal?: AbortSignal,
  ): Promise<Model> {
    const model = await load(source, { ...loadOptionsOf(this.options), allowNative: !!this.nativeMachine, onProgress });
    if (signal?.aborted) model.dispose();
    signal?.throwIfAborted();
    return model;
  }

  /** The module from the cache, unless it is missing or damaged. */
  async cached(specialization: Specialization, signal?: AbortSignal): Promise<Model | undefined> {
    const source = await this.cache?.module(await this.keyOf(specialization, this.outline?.externalPaths ?? []));
    if (!source) return undefined;
    return this.load(source, thenLoading(this.options.onProgress).loading, signal).catch(() => undefined);
  }

  /** Where the GPU cannot hold the model, or native code does not link or load, the next provider has it from then on. */
  async compile(specialization: Specialization, signal?: AbortSignal): Promise<Model> {
    try {
      return await this.compileForMachine(specialization, signal);
    } catch (error) {
      if (!(this.isForGpu || this.nativeMachine) || signal?.aborted || "diagnostic" in Object(error)) throw error;
      if (this.isForGpu) this.isForGpu = false;
      else this.nativeMachine = undefined;
      return (await this.cached(specialization, signal)) ?? this.compile(specialization, signal);
    }
  }

  private async compileForMachine(specialization: Specialization, signal?: AbortSignal): Promise<Model> {
    const { location, options, nativeMachine, isForGpu } = this;
    const { compiling, loading } = thenLoading(options.onProgress);
    const { compileInWorker } = await import("../api/offload/compile-in-worker.ts");
    const readExternal = async (path: string): Promise<Uint8Array | undefined> => {
      const file = await this.externalFile(path);
      return file && this.bytesOf(file);
    };
    const input = await this.bytesOf(this.file);
    signal?.throwIfAborted();
    const bytes = await compileInWorker(input, {
      ...specialization,
      ...this.chosen,
      fileName: location && /\.onnx$/i.test(String(location)) ? String(location) : "model.onnx",
      externalData: location || options.externalData ? readExternal : undefined,
      destination: "here",
      native: nativeMachine && !isForGpu ? { orWasm: true } : undefined,
      isForGpu,
      onProgress: compiling,
      onDeclared: (declared) => {
        this.outline ??= { ...declared, externalPaths: [], needsInputs: false };
      },
      signal,
    });
    const kept = this.cache?.keepModule(await this.keyOf(specialization, [...this.externalFiles.keys()]), bytes);
    return (await Promise.all([this.load(bytes, loading, signal), kept]))[0];
  }
}
