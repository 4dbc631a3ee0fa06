import * as arith from "../../../dialects/arith/ops.ts";
import { elementBytes, f64 } from "../../../dialects/kit.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { allLoadsIn, allReductionsIn, findTerms, type Term, type Variable } from "../../../terms/term.ts";
import type { Nest } from "../../dispatch/nest.ts";

type Work = Record<"operations" | "bytes", Term>;

function workOfNest(algebra: Algebra, { loops, value }: Nest): Work {
  const reductionLoops = allReductionsIn([value]).flatMap(({ reduction }) => reduction.loops);
  const fixed = [...new Set([...loops, ...reductionLoops])].filter(({ size }) => size.variables.size === 0);
  const iterationsOf = (spanned: readonly Variable[]): Term => algebra.mul(...spanned.map(({ size }) => size));
  const counts = new Map<Term["variables"], Term>();
  const instancesOf = ({ variables }: Term): Term => {
    const count = counts.get(variables) ?? iterationsOf(fixed.filter((loop) => variables.has(loop)));
    counts.set(variables, count);
    return count;
  };
  const arithmetic = findTerms(
    [value],
    (term): term is Term => term.kind === "apply" && term.isData,
    ({ isData }) => isData,
  );
  const loaded = allLoadsIn([value]).map((load) => algebra.mul(instancesOf(load), elementBytes(load.type)));
  return {
    operations: algebra.add(...arithmetic.map(instancesOf)),
    bytes: algebra.add(...loaded, algebra.mul(iterationsOf(loops), elementBytes(value.type))),
  };
}

/** Estimates, as f64 terms, from which the runtime decides how many threads to use and the profile gives its rates. */
export function workOf(algebra: Algebra, nests: readonly Nest[]): Work {
  const parts = nests.map((nest) => workOfNest(algebra, nest));
  const total = (measure: keyof Work): Term =>
    algebra.op(arith.UIToFP, [algebra.add(...parts.map((part) => part[measure]))], f64);
  return { operations: total("operations"), bytes: total("bytes") };
}
