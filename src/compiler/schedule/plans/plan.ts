import { staticSize, type Term, type Variable } from "../../../terms/term.ts";
import type { Nest } from "../../dispatch/nest.ts";
import type { MicroKernel } from "../../target.ts";

// A plan says how a kernel does its nest, and holds no code. Emitting one takes no decision.

/** A run of iterations that is done at once: `vectors` of the target's width, or one scalar if that is 0. */
export interface Tile {
  readonly vectors: number;
  /** How many iterations it covers, if fewer than its vectors hold. The last vector then reaches back over finished ones. */
  readonly span?: number;
}

export const SCALAR: Tile = { vectors: 0 };

/** From `vectors` at once down to one element. */
export function tilesFrom(vectors: number): Tile[] {
  return [...new Set([vectors, Math.min(vectors, 1), 0])].map((each) => ({ vectors: each }));
}

export const widthOf = ({ vectors, span }: Tile, lanes: number): number => span ?? Math.max(1, vectors * lanes);

/** Stores along one loop, with any reductions done for each tile. */
export interface GeneralPlan {
  readonly kind: "map" | "reduce";
  readonly nest: Nest;
  /** The loop that the tiles lie along, unless the nest has none. */
  readonly along: Variable | undefined;
  /** Widest first. */
  readonly tiles: readonly Tile[];
  /** How many of the widest tiles make a unit. Left out, a whole row does. */
  readonly tilesPerUnit?: number;
  /** The nest reads along this loop, so it goes through memory in squares of this size. */
  readonly transposes?: { readonly row: Variable; readonly size: number };
  /** Whether each load asks the cache for what the next tile will read. */
  readonly readsAhead?: boolean;
}

/** A nest seen as a batch of matrix products. The loops that are neither `rows` nor `columns` are the batch. */
export interface Contraction {
  readonly nest: Nest;
  /** Vectors run along this loop. The loads that depend on it are the right-hand operand. */
  readonly columns: Variable;
  /** The right-hand operand is the same for all of these. A matrix-vector product has none. */
  readonly rows: Variable | undefined;
}

/** How the sums of one unit are computed. A unit has `panels` panels of columns. */
export type Strategy = { readonly panels: number } & (
  | {
      /** Register tiles run over a panel, which is first computed unless it is a packed constant. */
      readonly routine: "matmul";
      /** Whether they read the operand where it lies instead, since so few rows would use a copy only once. */
      readonly isInPlace?: boolean;
    }
  | {
      /** The tiles take `steps` steps of each panel in turn, so that the processor fetches them side by side. */
      readonly routine: "fewrows";
      readonly steps: number;
    }
  | {
      /** One row: nothing is used twice, so weights are widened in registers as they stream by. */
      readonly routine: "matvec";
      /** Whether a unit's panels lie far apart, so that each goes on into one of the next unit's. */
      readonly isSpread: boolean;
      readonly factorsScales: boolean;
    }
);

export interface ContractionPlan extends Contraction {
  readonly kind: "contraction";
  readonly microKernel: MicroKernel;
  /** The rows of a unit. */
  readonly blockRows: number;
  /** The first whose condition holds is used. The last one's is true. */
  readonly strategies: readonly (Strategy & { readonly when: Term })[];
  /** The loop along which the results lie side by side. Along rows, the sums are transposed first. */
  readonly storesAlong: "rows" | "columns";
  /** The operands that lie along the innermost step, so that their panels are transposed in registers. */
  readonly transposed: readonly Term[];
}

/** One of two plans, by a condition on the sizes. */
export interface Choice {
  readonly kind: "choice";
  readonly condition: Term;
  readonly whenTrue: NestPlan;
  readonly whenFalse: NestPlan;
}

export type NestPlan = GeneralPlan | ContractionPlan | Choice;

/**
 * Nests that each read, row for row, what the one before wrote, as in softmax and attention. They run as one kernel, a
 * block of rows at a time, and what passes between them never leaves each thread's scratch.
 */
export interface RowGroup {
  readonly units: readonly Variable[];
  /** Over one block of rows. The buffers between them are addressed from the block's start. */
  readonly members: readonly Nest[];
  readonly blockRows: number;
}

export interface RowsPlan extends RowGroup {
  readonly kind: "rows";
  /** As they were before they were grouped. */
  readonly nests: readonly Nest[];
  /** One for each member. */
  readonly plans: readonly NestPlan[];
}

export type KernelPlan = NestPlan | RowsPlan;

const spellSize = (loop: Variable | undefined): string => String(loop ? (staticSize(loop.size) ?? "?") : 1);
const spellTile = ({ vectors, span }: Tile): string =>
  vectors === 0 ? "scalars" : `${vectors} vectors${span ? ` over ${span}` : ""}`;

function describeStrategy(strategy: Strategy): string {
  if (strategy.routine === "matmul") return strategy.isInPlace ? "matmul (in place)" : "matmul";
  if (strategy.routine === "fewrows") return `fewrows (${strategy.steps} steps of ${strategy.panels} panels)`;
  const { panels, isSpread, factorsScales } = strategy;
  return `matvec (${panels} panels${isSpread ? ", spread" : ""}${factorsScales ? ", scales factored out" : ""})`;
}

/** One line, for traces and for the kernel's attribute. */
export function describePlan(plan: KernelPlan): string {
  switch (plan.kind) {
    case "choice":
      return `with one row, ${describePlan(plan.whenTrue)}; with more, ${describePlan(plan.whenFalse)}`;
    case "rows":
      return `rows in blocks of ${plan.blockRows}: ${plan.plans.map((each) => `[${describePlan(each)}]`).join(", ")}`;
    case "contraction": {
      const { rows, columns, microKernel, blockRows, strategies, storesAlong } = plan;
      const tile = `${microKernel.heights[0]} rows of ${microKernel.vectors} vectors`;
      return `contraction of ${spellSize(rows)} x ${spellSize(columns)} by ${strategies.map(describeStrategy).join(" or ")}, in blocks of ${blockRows} rows and tiles of ${tile}, stored along ${storesAlong}`;
    }
    default: {
      const { kind, nest, along, tiles, tilesPerUnit, transposes, readsAhead } = plan;
      const details = [
        `${kind} of ${nest.loops.map(spellSize).join(" x ") || 1}`,
        along && `along loop ${nest.loops.indexOf(along)} in ${tiles.map(spellTile).join(", then ")}`,
        tilesPerUnit && `${tilesPerUnit} tiles a unit`,
        transposes && `transposing loop ${nest.loops.indexOf(transposes.row)} in squares of ${transposes.size}`,
        readsAhead && "reading ahead",
      ];
      return details.filter(Boolean).join(", ");
    }
  }
}
