import {
  type AnyOpDef,
  applyGreedily,
  booleanOption,
  type Context,
  choiceOption,
  DiagnosticError,
  definePass,
  integerOption,
  listOption,
  plainError,
  type Rule,
  RuleSet,
  UsageError,
} from "../dialects/kit.ts";
import { suggestion } from "../rewrite/suggestion.ts";

const ruleSets = new WeakMap<Context, RuleSet>();

/** The rules of every dialect that `context` knows. */
export function canonicalRules(context: Context): RuleSet {
  const rules = ruleSets.get(context) ?? new RuleSet(context.dialects.flatMap((dialect) => dialect.rules ?? []));
  ruleSets.set(context, rules);
  return rules;
}

/** The canonical rules that start from these kinds of op, for passes that tidy only what they build. */
export function canonicalRulesFor(context: Context, defs: readonly AnyOpDef[]): Rule[] {
  const all = canonicalRules(context);
  const rules = new Set(defs.flatMap((def) => all.for(def)));
  // A rule that serves other ops too is kept away from them.
  return Array.from(rules, (rule) => ({ ...rule, roots: defs.filter((def) => all.for(def).includes(rule)) }));
}

function selectRules(all: RuleSet, enabled: readonly string[], disabled: readonly string[]): RuleSet | Rule[] {
  if (enabled.length + disabled.length === 0) return all;
  const names = all.rules.map(({ name }) => name);
  const unknown = [...enabled, ...disabled].find((name) => !names.includes(name));
  if (unknown) throw new UsageError(`there is no pattern named '${unknown}'${suggestion(unknown, names)}`);
  return all.rules.filter(({ name }) => (enabled.length === 0 || enabled.includes(name)) && !disabled.includes(name));
}

export const canonicalize = definePass({
  name: "canonicalize",
  summary: "Folds, erases dead code and applies every dialect's rules",
  options: {
    "top-down": booleanOption(true, "Visit definitions before their users"),
    "region-simplify": choiceOption(["normal", "disabled", "aggressive"], "How far to simplify control flow"),
    "max-iterations": integerOption(10, "Sweeps over the program, or -1 for no limit"),
    "max-num-rewrites": integerOption(-1, "Rewrites in one sweep, or -1 for no limit"),
    "test-convergence": booleanOption(false, "Fail if the last sweep still changed something"),
    "disable-patterns": listOption("Rules to leave out"),
    "enable-patterns": listOption("The only rules to apply"),
  },
  run(op, rewriter, options) {
    const limit = (given: number): number => (given < 0 ? Number.POSITIVE_INFINITY : given);
    const rules = selectRules(
      canonicalRules(rewriter.context),
      options["enable-patterns"],
      options["disable-patterns"],
    );
    const converged = applyGreedily(rewriter, op, rules, {
      topDown: options["top-down"],
      maxIterations: limit(options["max-iterations"]),
      maxRewrites: limit(options["max-num-rewrites"]),
      simplifyRegions: options["region-simplify"] !== "disabled",
      mergeBlocks: options["region-simplify"] === "aggressive",
    });
    if (!converged && options["test-convergence"])
      throw new DiagnosticError(plainError(op, "canonicalization did not converge"));
  },
});
