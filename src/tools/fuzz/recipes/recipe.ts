import type { AnyOpDef } from "../../../dialects/kit.ts";
import type { Move, Writer } from "../writer.ts";

/** How to build an op whose validity takes more structure than a guess at each part can find. */
export interface Recipe extends Move {
  /** How much likelier it is than a plain op. */
  readonly weight: number;
}

export const recipe = (def: AnyOpDef, weight: number, write: (w: Writer) => unknown): Recipe => ({
  def,
  weight,
  write,
});

/** Builds an op from fields whose types only the verifier vouches for. */
export function build(w: Writer, def: AnyOpDef, fields: object): void {
  w.b.insert(def.instantiate(fields, w.b.location));
}
