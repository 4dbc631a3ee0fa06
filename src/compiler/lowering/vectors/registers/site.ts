import type { Builder, Operation, Value } from "../../../../dialects/kit.ts";
import type { Lanes, Source } from "./lanes.ts";
import type { RegisterFile } from "./pieces.ts";

/** Where one op on vectors is being replaced. */
export interface Site {
  readonly b: Builder;
  readonly registers: RegisterFile;
  /** Of an operand, which may be a scalar. */
  lanesOf(value: Value): Lanes;
}

/** For each result, the source of its lanes, or else the value that replaces it. */
export type Replacement = readonly (Source | Value)[];

/** How an op is done in registers. */
export type Recipe = (site: Site) => Replacement;

/** Gives nothing for an op of another kind, or of a form that has no recipe. */
export type Cookbook = (op: Operation) => Recipe | undefined;
