import { type Diagnostic, errorAt } from "../../ir/diagnostics.ts";
import type { Location } from "../../ir/location.ts";
import { definedRules } from "../../rewrite/rule.ts";
import type { TracedRewrite } from "../trace/trace.ts";
import { Tracer } from "../trace/tracer.ts";
import type { ValueOptions } from "../values/baseline.ts";
import { type Baselines, type Counterexample, functionsOf } from "../values/compare.ts";
import { type Culprit, type Fault, findCulprit } from "./bisect.ts";
import { type Attempt, type Experiment, replay } from "./replay.ts";
import { findReproducer, type Reproducer } from "./reproducer.ts";

const MAX_SHOWN_OF_CYCLE = 6;

/** A function of a rule. A host that can tell where a function is written can tell where the rule is. */
export type RuleCode = (...args: never[]) => unknown;

/** Which pass and rule went wrong, what they did, and a small program that makes them do it again. */
export interface Blame {
  readonly fault: Fault;
  readonly diagnostic: Diagnostic;
  readonly pass: string;
  /** What the pass ran on, such as `func.func @main`. */
  readonly target: string;
  /** Several for a cycle, and none if the pass changed the IR behind the rewriter's back. */
  readonly rules: readonly { readonly name: string; readonly code: RuleCode | undefined }[];
  /** The faulty rewrite, or one turn of a cycle. A rule that throws while it matches has made none. */
  readonly rewrites: readonly TracedRewrite[];
  readonly counterexample?: Counterexample;
  readonly reproducer?: Reproducer;
}

function codeOf(name: string, { context }: Experiment, attempt: Attempt | undefined): RuleCode | undefined {
  const spec = name.endsWith(".fold") ? context.op(name.replace(/\.fold$/, ""))?.spec : undefined;
  if (spec) return spec.fold ?? spec.evaluateElement ?? spec.evaluate;
  return definedRules.get(name) ?? (attempt?.rule === name ? attempt.change : undefined);
}

export function describeWrongValue({ rules, pass, counterexample }: Culprit): string {
  const culprit = rules.length > 0 ? `rule '${rules[0]}'` : `the pass '${pass.name}'`;
  return `${culprit} changed what @${counterexample?.function} does`;
}

const diagnosticOf = (culprit: Culprit, location: Location): Diagnostic =>
  culprit.error?.diagnostic ?? errorAt(location, describeWrongValue(culprit));

/** The rewrites from `first` to `last`. */
function traceBetween(experiment: Experiment, passes: number, first: number, last: number): TracedRewrite[] {
  const tracer = new Tracer({ first });
  replay(experiment, { passes, rewrites: last }, tracer);
  return tracer.trace.passes.flatMap(({ rewrites }) => rewrites);
}

/**
 * Runs the passes again, as often as it takes to explain why they fail or, given the `baselines` of their input, why they
 * change a result. `values` are the options that those were recorded with.
 * Nothing if they do neither, or if they refuse their input with an error of their own.
 */
export function blame(experiment: Experiment, baselines?: Baselines, values?: ValueOptions): Blame | undefined {
  const culprit = findCulprit(experiment, baselines);
  if (!culprit) return undefined;
  const { fault, pass, passNumber: passes, rules, rewrite: last, counterexample } = culprit;
  const first = last && last + 1 - Math.min(fault === "cycle" ? Math.max(rules.length, 2) : 1, MAX_SHOWN_OF_CYCLE);
  const justBefore = first ? replay(experiment, { passes, rewrites: first - 1 }) : undefined;
  const attempt = justBefore?.heldBack;
  const fn = counterexample && functionsOf(experiment.input).get(counterexample.function);
  return {
    fault,
    diagnostic: diagnosticOf(culprit, (attempt?.op ?? fn ?? experiment.input).location),
    pass: pass.name,
    target: pass.target,
    rules: rules.map((name) => ({ name, code: codeOf(name, experiment, attempt) })),
    rewrites: first && last ? traceBetween(experiment, passes, first, last) : [],
    counterexample,
    reproducer: findReproducer(experiment, culprit, justBefore, values),
  };
}
