import type { Operation, Rewriter, Type } from "../dialects/kit.ts";
import type { Decisions } from "./decisions.ts";
import type { Code, Linker } from "./targets/linker.ts";

/** How a machine's registers hold the sums of a contraction. Weights are laid out in panels of `vectors` vectors. */
export interface MicroKernel {
  /** The vectors in each row of a tile. */
  readonly vectors: number;
  /** The rows of each size of tile, tallest first and down to 1. Rows go in the tallest that fits. */
  readonly heights: readonly number[];
  /** Other heights, for the named variants of the module's code. All variants share one layout of the weights. */
  readonly variants?: Readonly<Record<string, readonly number[]>>;
}

/** A device that runs kernels apart from the host's code. */
export interface Device {
  /** The rules of `legalize` for functions that it has itself. */
  readonly keptExpansions: readonly string[];
  /** Takes the place of the last stage. */
  schedule(module: Operation, rewriter: Rewriter, decisions: Decisions): void;
}

/**
 * The best way in which a machine multiplies bytes: by `tessera.dot_quads`, by `tessera.dot_signed_quads`, or, where a
 * sum of two products of whole bytes would saturate, by `tessera.dot_nibble_pairs`.
 */
export type ByteDots = "quads" | "signed-quads" | "nibble-pairs";

/** What scheduling needs to know about a machine, and a way to emit code for it. */
export interface Target {
  /** The elements in one vector, whatever their type. */
  readonly lanes: number;
  /** Whether there is an instruction that only warms the cache. */
  readonly hasPrefetch: boolean;
  /** Every target has `tessera.dot_pairs`. This one has `tessera.dot_nibbles` too, and perhaps more. */
  readonly byteDots?: ByteDots;
  /** Whether it has `tessera.widen_half` and `tessera.narrow_half`. */
  readonly convertsHalves?: boolean;
  /** Whether its runtime passes [rooms](../runtime/growth.ts). */
  readonly growsInPlace?: boolean;
  /** Set for a GPU. The other members then describe the CPU that runs what it cannot. */
  readonly device?: Device;
  /** For contractions that add up elements of this type. */
  microKernelFor(element: Type): MicroKernel;
  hasVectorsOf(element: Type): boolean;
  /** Whether a scalar op has a vector form, given that the machine has vectors of all its types. */
  vectorizes(sample: Operation): boolean;
  /** The code of a scheduled module, best variant first. */
  emit(linker: Linker): Promise<Code[]>;
  /** The same target with only the variant that this process would run, if it has several. */
  forThisProcess?(): Target;
}
