import type { Builder, Operation, Value } from "../../dialects/kit.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import type { Box } from "./boxes.ts";
import type { Grid } from "./indices.ts";

/** The copy of an op that does a box of its iterations. */
export interface Tile {
  readonly op: Operation;
  /** The part of each result that those iterations compute. */
  readonly values: readonly Value[];
}

/** `inits` stand for the op's destinations. */
export type BoxBuilder = (b: Builder, inits: readonly Value[]) => Box;

/** What tiling and fusion need to know about an op. `ops/` has one for each kind. */
export interface Tileable {
  readonly op: Operation;
  /** The extent of each loop, or `DYNAMIC`. */
  readonly shape: readonly number[];
  /** Whether `tile` builds valid ops for an empty box that lies past the end. */
  readonly allowsEmptyTiles?: boolean;
  extents(b: Builder): Mixed[];
  /** Why tiles that lie on `grid` along `loop` would not give the op's result, if they would not. */
  obstacle?(loop: number, grid: Grid): string | undefined;
  /** Whether tiles along `loop` may write the same element, so that they must run one after another. */
  revisits?(loop: number): boolean;
  /** `inits` stand for the op's destinations. */
  tile(b: Builder, box: Box, inits: readonly Value[]): Tile;
  /** The part of a result that a box of iterations writes. */
  resultBox(b: Builder, result: number, box: Box): Box;
  /** For fusion: builds the box of iterations that computes exactly `wanted` of a result, if there is one. */
  iterationsFor?(result: number, wanted: Box): BoxBuilder | undefined;
}
