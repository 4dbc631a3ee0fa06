import type { Builder, Operation } from "../../dialects/kit.ts";
import type { Bool } from "../../dialects/math/formula.ts";
import type { Carried, CarriedFloat, CarriedInteger } from "./carriers.ts";

/** An op whose operands have their carriers. */
export interface Site {
  readonly op: Operation;
  readonly b: Builder;
  /** The operands that are integers, `i1` included. */
  readonly integers: readonly CarriedInteger[];
  /** The operands that are floats. */
  readonly floats: readonly CarriedFloat[];
}

/** Computes the op's results with machine types. */
export type Conversion = (site: Site) => Carried | Bool | (Carried | Bool)[];

/** By the name of the op. */
export type Conversions = Readonly<Record<string, Conversion | undefined>>;
