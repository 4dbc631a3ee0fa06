// Runs after all the other tests, on the programs that they gave to passes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext, parse } from "../../api/ir.ts";
import { ON_DEMAND, RULES_OF_PASSES } from "../on-demand.ts";
import { Audit } from "./audit.ts";
import { ownSamples } from "./inputs.ts";
import { isCompiled, samplesOfTests } from "./samples.ts";
import { callInsteadOfUnknownOps } from "./variants.ts";

/** Long programs are generated ones, which add time but no rules. */
const MAX_SAMPLE_LENGTH = 1500;
/** The interpreter has no meaning for their ops, so they only have to fire. */
const UNINTERPRETED = ["builtin.unrealized_conversion_cast.fold", "func.call_indirect-to-llvm", "regather-constants"];

const { dialects } = createContext();
const folds = dialects
  .flatMap(({ ops }) => ops)
  .filter(({ spec }) => spec.fold ?? spec.foldsByEvaluation ?? spec.evaluateElement);
const rules = dialects.flatMap((dialect) => dialect.rules ?? []);
const names = new Set([
  ...folds.map(({ name }) => `${name}.fold`),
  ...rules.map(({ name }) => name),
  ...RULES_OF_PASSES,
]);
const audit = new Audit();

test("every built-in fold and rule fires on a program whose values can be compared", () => {
  const ofTests = samplesOfTests().filter(([{ length }]) => length < MAX_SAMPLE_LENGTH);
  for (const [text, pipeline] of [...ownSamples(), ...ofTests]) {
    if (isCompiled(pipeline)) continue;
    const module = parse(text, { ...ON_DEMAND, allowUnregistered: true });
    callInsteadOfUnknownOps(module);
    audit.run(module, pipeline);
  }
  const report = audit.unchecked(names, (name) => UNINTERPRETED.includes(name));
  assert.ok(!report, report);
});

test("no rewrite changes a value, also on every input at small integer widths", () => {
  assert.ok(audit.runExhaustively() > 100);
  assert.ok(!audit.unsound, audit.unsound);
});
