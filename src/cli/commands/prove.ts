import { Context } from "../../ir/context.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { everyRule } from "../../rewrite/rule.ts";
import { NO_SOLVER } from "../../tools/proofs/prove.ts";
import { DEFAULT_CASES, describeRuleVerdict, foldsOf, RuleProver } from "../../tools/proofs/prove-rules.ts";
import { defineCommand } from "../command.ts";
import { writeOutput } from "../files.ts";
import { countFlag, listFlag } from "../flags.ts";
import { Registry } from "../opt/registry.ts";
import { proofTimeoutFlag } from "../values/flags.ts";
import { solver } from "../values/judging.ts";

const NUMBER_DIALECTS = ["arith", "index", "math"];
const EXIT_STATUS = { wrong: 1, untested: 2 };

const flags = {
  "load-dialect-plugin": listFlag("FILE", "Prove the folds and rules of the dialects that this module exports"),
  "load-pass-plugin": listFlag("FILE", "Prove the rules that this module defines for its passes"),
  rule: listFlag("TEXT", "Only the rules whose names contain this"),
  cases: countFlag(`How many rewrites to prove for each pattern and type (default ${DEFAULT_CASES})`, 1),
  seed: countFlag("Try other expressions"),
  "proof-timeout": { ...proofTimeoutFlag, help: "Seconds that the solver may take for each rewrite (default 10)" },
};

export const command = defineCommand({
  usage: "[FLAGS]",
  flags,
  errorStatus: EXIT_STATUS.untested,
  moreHelp: () =>
    "\nWithout a plugin, it proves the built-in folds and rules of arith, index and math.\n" +
    "The exit status is 1 if a rule is wrong, and 2 if one could not even be tested.\n",
  async run({ flags: given, positionals }) {
    if (positionals.length > 0)
      throw new UsageError("'prove' takes no file: 'tessera equiv A B' proves two programs equivalent");
    if (!solver) throw new UsageError(NO_SOLVER);
    const plugins = [given["load-dialect-plugin"], given["load-pass-plugin"]] as const;
    // Loading a plugin loads the library, whose rules are not the plugin's.
    if (plugins.flat().length > 0) await import("../opt/plugins.ts");
    const builtIn = new Set(everyRule.values());
    const registry = await Registry.withPlugins(...plugins);
    const added = [...everyRule.values()].filter((rule) => !builtIn.has(rule));
    const context = new Context(await registry.dialects(registry.dialectNames), false);
    const numeric = context.dialects.filter(({ name }) => NUMBER_DIALECTS.includes(name));
    const subjects = plugins.flat().length > 0 ? registry.pluginDialects : numeric;
    const all = new Set([
      ...subjects.flatMap(({ rules = [] }) => rules),
      ...foldsOf(
        context,
        subjects.flatMap(({ ops }) => ops),
      ),
      ...added,
    ]);
    const rules = [...all].filter(
      ({ name }) => given.rule.length === 0 || given.rule.some((text) => name.includes(text)),
    );
    if (rules.length === 0)
      throw new UsageError(given.rule.length > 0 ? "no rule has such a name" : "the plugins have no folds or rules");

    const defs = [...numeric, ...registry.pluginDialects].flatMap(({ ops }) => ops);
    const prover = new RuleProver(context, defs, {
      solver,
      cases: given.cases,
      seed: given.seed,
      proofSeconds: given["proof-timeout"],
    });
    const verdicts = rules.map((rule) => {
      const verdict = prover.prove(rule);
      writeOutput("-", [`${describeRuleVerdict(verdict)}\n`]);
      return verdict;
    });
    if (verdicts.some(({ fault }) => fault)) return EXIT_STATUS.wrong;
    return verdicts.some(({ cases }) => cases === 0) ? EXIT_STATUS.untested : 0;
  },
});
