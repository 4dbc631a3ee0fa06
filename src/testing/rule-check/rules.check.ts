// Runs after all the other tests, on the programs that they gave to passes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext, parse } from "../../api/ir.ts";
import { definedRules } from "../../rewrite/rule.ts";
import { Audit } from "./audit.ts";
import { ownSamples } from "./inputs.ts";
import { samplesOfTests } from "./samples.ts";
import { callInsteadOfUnknownOps } from "./variants.ts";

/** Long programs are generated ones, which add time but no rules. */
const MAX_SAMPLE_LENGTH = 1500;
/** The interpreter has no meaning for their ops, so they only have to fire. */
const UNINTERPRETED = ["builtin.unrealized_conversion_cast.fold", "regather-constants"];

const { dialects } = createContext();
const folds = dialects
  .flatMap(({ ops }) => ops)
  .filter(({ spec }) => spec.fold ?? spec.foldsByEvaluation ?? spec.evaluateElement);
const rules = dialects.flatMap((dialect) => dialect.rules ?? []);
const names = new Set([
  ...folds.map(({ name }) => `${name}.fold`),
  ...rules.map(({ name }) => name),
  ...definedRules.keys(),
]);
const audit = new Audit();

test("every built-in fold and rule fires on a program whose values can be compared", () => {
  for (const [text, pipeline] of [
    ...ownSamples(),
    ...samplesOfTests().filter(([{ length }]) => length < MAX_SAMPLE_LENGTH),
  ]) {
    const module = parse(text, { allowUnregistered: true });
    callInsteadOfUnknownOps(module);
    audit.run(module, pipeline);
  }
  const unchecked = [...names].filter(
    (name) => !audit.tallies.get(name)?.[UNINTERPRETED.includes(name) ? "attempts" : "agreements"],
  );
  const report = unchecked.map((name) => `${name}: ${audit.tallies.get(name)?.obstacle ?? "never fired"}\n`).join("");
  assert.ok(!report, report);
});

test("no rewrite changes a value, also on every input at small integer widths", () => {
  assert.ok(audit.runExhaustively() > 100);
  const report = [...audit.faults].map(([rule, fault]) => `'${rule}' is unsound: ${fault}\n`).join("");
  assert.ok(!report, report);
});
