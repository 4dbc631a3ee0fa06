// What a thread that compiles and the thread that asks it offer each other.
import type { Destination } from "../../compiler/compile.ts";
import type { Target } from "../../compiler/target.ts";
import type { NativeTargetOptions } from "../../compiler/targets/llvm/native-target.node.ts";
import type { ValueInfo } from "../../frontends/onnx/format/model.ts";
import type { ModuleImage } from "../../runtime/module-image.ts";
import type { CompileOptions } from "../compile-here.ts";
import type { CompileProgress } from "../progress.ts";

export type PlainOptions = Omit<
  CompileOptions,
  "dialects" | "externalData" | "instrumentations" | "target" | "signal" | "onProgress"
>;

/** An ONNX model's inputs and outputs, as it declares them. */
export interface Declared {
  readonly inputs: readonly (ValueInfo & { readonly typeName: string })[];
  readonly outputs: Declared["inputs"];
}

export interface Job {
  readonly options: PlainOptions;
  readonly destination: Destination;
  readonly hasExternalData: boolean;
  /** Asks for native code. With `orWasm`, a machine that cannot build it gets Wasm. */
  readonly native?: NativeTargetOptions & { readonly orWasm?: boolean };
  readonly isForGpu?: boolean;
  readonly wantsDeclared: boolean;
}

export interface CompilerService {
  compile(job: Job): Promise<Uint8Array<ArrayBuffer>>;
  /** Compiles, and keeps the module's data for `nextData`, so that the weights are never whole in between. */
  compileForLoading(job: Job): Promise<Pick<ModuleImage, "header" | "code">>;
  /** Fills `window`, which is shared, unless the data ends first. */
  nextData(window: Uint8Array): Promise<void>;
}

export interface AskerService {
  /** A copy of the input, or of the external data at `path` if it is there. */
  read(path?: string): Promise<Uint8Array | undefined>;
  onProgress: CompileProgress;
  onDeclared(declared: Declared): void;
}

/** The options that made each of the library's native targets, with which a worker makes the same. */
export const nativeRecipes: WeakMap<Target, NativeTargetOptions> = new WeakMap();
