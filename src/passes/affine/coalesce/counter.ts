import type { Operation, Value } from "../../../dialects/kit.ts";
import type { Integer } from "../unroll-scf.ts";

/** For each loop of a band, what the body of the outermost works out from the one variable that is left. */
export interface Position {
  /** How many iterations of the loop have passed. */
  readonly counts: readonly Integer[];
  readonly variables: readonly Value[];
}

/** Makes the outermost loop of `band` count the iterations of them all. */
export type Counter = (band: readonly Operation[]) => Position;
