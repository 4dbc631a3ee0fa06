import type { Location } from "../../dialects/kit.ts";
import type { DispatchKind } from "../../dialects/tessera/ops.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { type Rewrite, Substitution } from "../../terms/substitution.ts";
import {
  dependsOn,
  type Guard,
  loadsIn,
  type Readable,
  type Reduction,
  reductionsIn,
  type Term,
  type Variable,
} from "../../terms/term.ts";

/** buffer[address] = value */
export interface Store {
  readonly buffer: Readable;
  readonly address: Term;
  readonly value: Term;
  readonly guards: readonly Guard[];
}

/** A dispatch as terms: a store for each iteration of independent loops, outermost first. */
export interface Nest extends Store {
  readonly loops: readonly Variable[];
  readonly kind: DispatchKind;
  readonly location: Location;
}

export const termsOf = ({ address, value, guards }: Store): Term[] => [
  address,
  ...guards.map(({ condition }) => condition),
  value,
];

export function substituted<S extends Store>(
  algebra: Algebra,
  store: S,
  replacements: Iterable<readonly [Term, Term]>,
  rewrite?: Rewrite,
): S {
  const substitution = new Substitution(algebra, replacements, rewrite);
  return {
    ...store,
    address: substitution.of(store.address),
    guards: substitution.ofGuards(store.guards),
    value: substitution.of(store.value),
  };
}

/** Whether some operand of `reduction` is used again along one of `loops`, as those of a matrix product are. */
export function isContraction(reduction: Reduction, loops: readonly Variable[]): boolean {
  const operands = loadsIn(reduction.steps).filter((load) => dependsOn(load, reduction.loops));
  return (
    operands.some((load) => dependsOn(load, loops)) &&
    operands.some((load) => loops.some((loop) => !load.variables.has(loop)))
  );
}

export function kindOf(value: Term, loops: readonly Variable[]): DispatchKind {
  if (!value.reduces) return "map";
  return reductionsIn([value]).some(({ reduction }) => isContraction(reduction, loops)) ? "contraction" : "reduction";
}
