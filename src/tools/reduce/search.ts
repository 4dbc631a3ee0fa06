import { Cloner } from "../../ir/clone.ts";
import { range } from "../../ir/lists.ts";
import { InvalidChange } from "../../ir/observer.ts";
import type { Operation } from "../../ir/operation.ts";
import { findProblem } from "../../ir/verifier.ts";
import { externalResources } from "../../syntax/file-metadata.ts";
import { printChunks } from "../../syntax/print.ts";
import { dropAttributes, MAX_SMALL_ELEMENTS, splatConstants, splatWeights } from "./attributes.ts";
import * as blocks from "./blocks.ts";
import * as ops from "./ops.ts";
import { shrinkShapes } from "./shapes.ts";
import { isSmaller, type Size, sizeOf } from "./size.ts";
import type { Strategy } from "./strategy.ts";
import * as values from "./values.ts";

/** Those that remove the most come first, so that the rest have few sites. */
function strategiesFor(module: Operation): Strategy[] {
  return [
    splatWeights,
    ...range(ops.levelsOf(module).length).map(ops.dropOpsAt),
    blocks.dropUnreachableBlocks,
    blocks.exitInsteadOfBranching,
    blocks.decideBranches,
    blocks.mergeBlocks,
    blocks.bypassBlocks,
    ops.inlineOnlyCalls,
    ops.unwrapRegions,
    ops.emptyRegions,
    values.dropResults,
    values.dropCarriedValues,
    values.dropBlockArguments,
    values.dropGenericInputs,
    values.dropOperands,
    values.dropUnknownResults,
    ops.replaceOps,
    values.dropUnusedParameters,
    values.mergeParameters,
    dropAttributes,
    splatConstants,
    shrinkShapes,
  ];
}

/** A place in the search: runs of `length` sites of one strategy, from `end` back to its first site. */
interface Cursor {
  readonly strategy: number;
  readonly length: number;
  readonly end: number;
}

const START: Cursor = { strategy: 0, length: Infinity, end: Infinity };

export interface Candidate {
  readonly module: Operation;
  /** The name of the strategy that made it. */
  readonly step: string;
  readonly size: Size;
  readonly fingerprint: number;
  /** Where the search goes on if it is accepted. */
  readonly next: Cursor;
}

/** A copy that shares its attributes, and so its weights, with `module`. */
export function copyOf(module: Operation): Operation {
  const copy = new Cloner().cloneOp(module);
  const resources = externalResources.get(module);
  if (resources) externalResources.set(copy, resources);
  return copy;
}

/** A 53-bit hash of the text. Weights never change but into splats, so their data can be left out. */
function fingerprintOf(module: Operation): number {
  let [low, high] = [0, 0];
  for (const chunk of printChunks(module, { elideElementsAbove: MAX_SMALL_ELEMENTS }))
    for (const byte of chunk) {
      low = Math.imul(low ^ byte, 0x01000193);
      high = Math.imul(high ^ byte, 0x5bd1e995) ^ (high >>> 15);
    }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

/** Proposes ever smaller modules, and is told which of them still fail. It runs no test itself. */
export class Search {
  private readonly strategies: readonly Strategy[];
  private readonly rejected = new Set<number>();
  private size: Size;
  private cursor = START;

  constructor(public best: Operation) {
    this.strategies = strategiesFor(best);
    this.size = sizeOf(best);
  }

  /**
   * Valid modules smaller than the best, in the order to try them, until one is accepted. None is proposed twice. An
   * attempt that comes to nothing yields nothing, so that the caller can stop in a long run of them.
   */
  *candidates(): Generator<Candidate | undefined, undefined> {
    const proposed = new Set<number>();
    for (const cursor of new Set([this.cursor, START]))
      for (const candidate of this.from(cursor)) {
        const isNew = candidate && !proposed.has(candidate.fingerprint) && !this.rejected.has(candidate.fingerprint);
        if (isNew) proposed.add(candidate.fingerprint);
        yield isNew ? candidate : undefined;
      }
  }

  accept({ module, size, next }: Candidate): void {
    [this.best, this.size, this.cursor] = [module, size, next];
  }

  reject({ fingerprint }: Candidate): void {
    this.rejected.add(fingerprint);
  }

  /** Each strategy tries all of its sites at once, then halves, and so on down to single ones. */
  private *from(cursor: Cursor): Generator<Candidate | undefined> {
    for (let strategy = cursor.strategy; strategy < this.strategies.length; strategy++) {
      const count = this.strategies[strategy].countSites(this.best);
      let { length, end } = strategy === cursor.strategy ? cursor : START;
      for (length = Math.min(length, count); length > 0; length = length > 1 ? Math.ceil(length / 2) : 0, end = count)
        for (end = Math.min(end, count); end > 0; end -= length)
          for (const variant of range(this.strategies[strategy].variantCount))
            yield this.attempt({ strategy, length, end: Math.max(0, end - length) }, end, variant);
    }
  }

  private attempt(next: Cursor, end: number, variant: number): Candidate | undefined {
    const { name, apply } = this.strategies[next.strategy];
    const module = copyOf(this.best);
    try {
      apply(module, variant, next.end, end);
    } catch (error) {
      if (error instanceof InvalidChange) return undefined;
      throw error;
    }
    const size = sizeOf(module);
    if (!isSmaller(size, this.size) || findProblem(module)) return undefined;
    return { module, step: name, size, fingerprint: fingerprintOf(module), next };
  }
}
