import { range } from "../../dialects/kit.ts";
import { everywhere, findTerms, isReduced, type Term, type Variable } from "../../terms/term.ts";
import { combiningOf } from "./combining.ts";
import type { Kernel } from "./kernel.ts";
import { type Store, substituted } from "./nest.ts";
import { vectorizeReduction, vectorLoopOf } from "./reductions.ts";

/** A run of iterations that is done at once: `vectors` of the target's width, or one scalar if that is 0. */
export interface Tile {
  readonly vectors: number;
  /** How many iterations it covers, if fewer than its vectors hold. The last vector then reaches back over finished ones. */
  readonly span?: number;
  /** If set, the vectors lie in runs of `length` iterations, `distance` apart, and the next tile has the next of each. */
  readonly runs?: { readonly length: number; readonly distance: number };
}

export const SCALAR: Tile = { vectors: 0 };

/** Emits stores along one loop, in tiles. */
export class RowWriter {
  private readonly lane: Variable;
  /** Kept, so that a reduction that several tiles share stays one term. */
  private readonly reductions = new Map<Term, Term>();

  constructor(private readonly kernel: Kernel) {
    this.lane = kernel.algebra.lane(kernel.target.lanes);
  }

  widthOf({ vectors, span }: Tile): number {
    return span ?? Math.max(1, vectors * this.kernel.target.lanes);
  }

  /** From the start of one tile to that of the next. */
  advanceOf(tile: Tile): number {
    return tile.runs?.length ?? this.widthOf(tile);
  }

  /** The position of each vector of a tile that begins at `start`. */
  positions(start: Term, tile: Tile): Term[] {
    const { algebra, target } = this.kernel;
    const { runs } = tile;
    const offsets = range(tile.vectors)
      .map((i) => Math.min(i * target.lanes, this.widthOf(tile) - target.lanes))
      .map((offset) => (runs ? Math.floor(offset / runs.length) * runs.distance + (offset % runs.length) : offset));
    return tile.vectors === 0 ? [start] : offsets.map((offset) => algebra.add(start, offset, this.lane));
  }

  /** A reduction with one result for all lanes is vectorized along its own loop. */
  private readonly improve = (term: Term): Term | undefined => {
    if (!isReduced(term)) return undefined;
    const { algebra, target } = this.kernel;
    const isFree = [...term.variables].every(({ role }) => role === "loop");
    const along = isFree && !this.reductions.has(term) ? vectorLoopOf(algebra, target, term) : undefined;
    if (along) this.reductions.set(term, vectorizeReduction(algebra, target, term, along));
    const { reduction } = term;
    const combining = combiningOf(algebra, reduction);
    return (
      this.reductions.get(term) ??
      (combining &&
        algebra.reduced({ ...reduction, steps: [combining.combine(reduction.accumulators[0], combining.element)] }))
    );
  };

  /** `count` tiles of `store`, from where `loop` is `start`. */
  writeTiles(store: Store, loop: Variable | undefined, start: Term, count: Term, tile: Tile): void {
    const { kernel } = this;
    const { algebra } = kernel;
    const hasReductions = findTerms([store.value], isReduced, everywhere).length > 0;
    const write = (): void =>
      kernel.repeat(count, (index) => {
        const positions = this.positions(algebra.add(start, algebra.mul(index, this.advanceOf(tile))), tile);
        const stores = positions.map((position) => substituted(algebra, store, loop ? [[loop, position]] : []));
        kernel.storeAll(hasReductions ? stores.map((each) => substituted(algebra, each, [], this.improve)) : stores);
      });
    // A check may fail in every tile of a size that never fits, and must not be lifted out of that empty loop.
    if (store.guards.length > 0) kernel.branch(algebra.compare("sgt", count, 0), write);
    else write();
  }

  /** `count` iterations from `start`, in as many as fit of each of `tiles` in turn. `scale` multiplies every trip count. */
  writeRange(
    store: Store,
    loop: Variable,
    start: Term,
    count: Term,
    tiles: readonly Tile[],
    scale: Term | number = 1,
  ): void {
    const { algebra } = this.kernel;
    let done = algebra.integer(0);
    for (const tile of tiles) {
      const fitting = algebra.div(algebra.sub(count, done), this.widthOf(tile));
      this.writeTiles(store, loop, algebra.add(start, done), algebra.mul(fitting, scale), tile);
      done = algebra.add(done, algebra.mul(fitting, this.widthOf(tile)));
    }
  }
}

/** From `vectors` at once down to one element. */
export function tilesFrom(vectors: number): Tile[] {
  return [...new Set([vectors, Math.min(vectors, 1), 0])].map((each) => ({ vectors: each }));
}
