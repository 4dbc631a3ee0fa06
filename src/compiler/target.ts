import type { Operation, Type } from "../dialects/kit.ts";
import type { Linker } from "./targets/linker.ts";

/** Code for machines that have all of `features`. */
export interface Code {
  readonly target: string;
  readonly features: readonly string[];
  readonly bytes: Uint8Array;
}

/** What scheduling needs to know about a machine, and a way to emit code for it. */
export interface Target {
  /** The elements in one vector, whatever their type. */
  readonly lanes: number;
  /** The accumulators of a contraction: this many rows of this many vectors. */
  readonly tile: { readonly rows: number; readonly vectors: number };
  /** Whether there is an instruction that only warms the cache. */
  readonly hasPrefetch: boolean;
  hasVectorsOf(element: Type): boolean;
  /** Whether a scalar op has a vector form, given that the machine has vectors of all its types. */
  vectorizes(sample: Operation): boolean;
  /** The code of a scheduled module, best variant first. If it `runsHere` only, one variant is enough. */
  emit(linker: Linker, runsHere: boolean): Promise<Code[]>;
}
