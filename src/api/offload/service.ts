// What a thread that compiles and the thread that asks it offer each other.
import type { Destination } from "../../compiler/compile.ts";
import type { Target } from "../../compiler/target.ts";
import type { NativeTargetOptions } from "../../compiler/targets/llvm/native-target.node.ts";
import type { ValueInfo } from "../../frontends/onnx/format/model.ts";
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
  readonly wantsDeclared: boolean;
}

export interface CompilerService {
  compile(job: Job): Promise<Uint8Array<ArrayBuffer>>;
}

export interface AskerService {
  /** Makes the input, or the external data at `path`, the file that is pulled. Gives its size, if it is there. */
  open(path?: string): Promise<number | undefined>;
  pull(bytes: number): Promise<Uint8Array>;
  onProgress: CompileProgress;
  onDeclared(declared: Declared): void;
}

/** The options that made each of the library's native targets, with which a worker makes the same. */
export const nativeRecipes: WeakMap<Target, NativeTargetOptions> = new WeakMap();
