import { range } from "../../../dialects/kit.ts";
import { isReduced, type Reduced, type Term, type Variable } from "../../../terms/term.ts";
import { type Store, substituted } from "../../dispatch/nest.ts";
import { type Tile, widthOf } from "../plans/plan.ts";
import { inOrderOrBlocks, vectorizeReduction, vectorLoopOf } from "../plans/reductions.ts";
import type { Kernel } from "./kernel.ts";

/** Emits stores along one loop, in tiles. */
export class RowWriter {
  /** Kept, so that a reduction that several tiles share stays one term. */
  private readonly reductions = new Map<Term, Term>();

  constructor(private readonly kernel: Kernel) {}

  /** The position of each vector of a tile that begins at `start`. */
  positions(start: Term, tile: Tile): Term[] {
    const { algebra, target, lane } = this.kernel;
    const last = widthOf(tile, target.lanes) - target.lanes;
    return tile.vectors === 0
      ? [start]
      : range(tile.vectors).map((i) => algebra.add(start, Math.min(i * target.lanes, last), lane));
  }

  /** A reduction with one result for all lanes is vectorized along its own loop. */
  private improved(term: Reduced, acrossLanes: Variable | undefined): Term {
    const { algebra, target } = this.kernel;
    const isFree = [...term.variables].every((each) => each.role === "loop" && each !== acrossLanes);
    if (!isFree) return inOrderOrBlocks(algebra, term);
    let improved = this.reductions.get(term);
    if (!improved) {
      const along = vectorLoopOf(algebra, target, term);
      improved = along ? vectorizeReduction(algebra, target, term, along) : inOrderOrBlocks(algebra, term);
      this.reductions.set(term, improved);
    }
    return improved;
  }

  /** `count` tiles of `given`, from where `loop` is `start`. */
  writeTiles(given: Store, loop: Variable | undefined, start: Term, count: Term, tile: Tile): void {
    const { kernel } = this;
    const { algebra, target } = kernel;
    const improve = (term: Term): Term | undefined =>
      isReduced(term) ? this.improved(term, tile.vectors > 0 ? loop : undefined) : undefined;
    const write = (): void =>
      kernel.repeat(count, (index) => {
        const store = given.value.reduces ? substituted(algebra, given, [], improve) : given;
        const positions = this.positions(algebra.add(start, algebra.mul(index, widthOf(tile, target.lanes))), tile);
        kernel.storeAll(positions.map((position) => substituted(algebra, store, loop ? [[loop, position]] : [])));
      });
    // A check may fail in every tile of a size that never fits, and must not be lifted out of that empty loop.
    if (given.guards.length > 0) kernel.branch(algebra.compare("sgt", count, 0), write);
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
    const { algebra, target } = this.kernel;
    let done = algebra.integer(0);
    for (const tile of tiles) {
      const width = widthOf(tile, target.lanes);
      const fitting = algebra.div(algebra.sub(count, done), width);
      this.writeTiles(store, loop, algebra.add(start, done), algebra.mul(fitting, scale), tile);
      done = algebra.add(done, algebra.mul(fitting, width));
    }
  }
}
