import type { Data } from "../../ir/data.ts";
import type { FunctionType } from "../../ir/types.ts";
import type { PrintOptions } from "../../syntax/op-printer.ts";
import type { Outcome } from "../reduce/failure.ts";
import type { Snapshot } from "../values/observe.ts";

/** A call of a function, whose signature is the one that it had before any lowering. */
export interface Call {
  readonly function: string;
  readonly signature: FunctionType;
  readonly args: readonly Data[];
}

/** One of the two programs of a toolchain failed. */
export interface Mishap {
  readonly step: "compiler" | "runner";
  readonly outcome: Outcome;
}

/** Compiled code. */
export interface Executable {
  /** The results, and after them the contents of the memref arguments. */
  run(call: Call): Promise<readonly Snapshot[] | Mishap>;
}

/** Someone else's compiler, with the program that runs what it makes. */
export interface Toolchain {
  /** How to write a module so that the compiler reads it. */
  readonly printOptions: PrintOptions;
  /** Why no function with this signature can be called, if none can. */
  obstacleTo(signature: FunctionType): string | undefined;
  /** A shell command that repeats `call` on the file that takes the place of its first `{}`. */
  commandFor(call: Call): string;
  /** `flags` are added to the compiler's own. */
  compile(text: string, flags?: readonly string[]): Promise<Executable | Mishap>;
}

export const isMishap = (result: object): result is Mishap => "step" in result;
