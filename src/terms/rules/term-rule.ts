import type { AnyOpDef, Operation } from "../../dialects/kit.ts";
import type { Arithmetic } from "../arithmetic.ts";
import type { Term } from "../term.ts";

/** A named way to simplify one application. */
export interface TermRule {
  readonly name: string;
  readonly roots: readonly AnyOpDef[];
  /** A term with the same value wherever the application has one, if the rule applies. */
  simplify(algebra: Arithmetic, operands: readonly Term[], sample: Operation): Term | undefined | false;
}

export function termRule(name: string, root: AnyOpDef | readonly AnyOpDef[], simplify: TermRule["simplify"]): TermRule {
  return { name, roots: [root].flat(), simplify };
}
