// Runs after all the other tests, on the programs that they compiled.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext, parse } from "../../api/ir.ts";
import { range } from "../../ir/lists.ts";
import { definedRules } from "../../rewrite/rule.ts";
import { print } from "../../syntax/print.ts";
import { RULES_OF_PASSES } from "../on-demand.ts";
import { Audit } from "./audit.ts";
import { ownSamples } from "./inputs.ts";
import { isCompiled, samplesOfTests } from "./samples.ts";

// Loaded last, so that its rules are not among those of the passes, which have their own check.
const { compileTo } = await import("../../compiler/compile.ts");
const { loadOnDemand } = await import("../../compiler/on-demand/loaders.ts");
const { ON_DEMAND_NAMES } = await import("../../compiler/on-demand/names.ts");
const { rulesThatAreMeanings } = await import("../../builder/meaning.ts");
const { verifyCompilation } = await import("../../tools/blame/stages.ts");

const MAX_SAMPLE_LENGTH = 6000;
const WANTED_AGREEMENTS = 2;
/** Math functions become approximations. */
const VALUES = { tolerance: 1e-4, samples: 6, maxSteps: 40_000 };
/** Each is one step of a change that is only right as a whole. */
const PARTIAL = new Set(["lease-buffers"]);
/** These never make a rewrite: one tells the lowering of attention what an index is, and one only refuses its op. */
const NEVER_APPLIED = new Set(["lower-iree-linalg-ext-index", "lower-tosa-custom"]);
/** No later stage has rules of its own. */
const LAST_STAGE = "legalize";

const known = { dialects: await loadOnDemand(ON_DEMAND_NAMES), allowUnregistered: true };
const context = createContext(known);
const audit = new Audit(WANTED_AGREEMENTS);
const isOfCompiler = (rule: string): boolean =>
  definedRules.has(rule) && !RULES_OF_PASSES.has(rule) && !rulesThatAreMeanings.has(rule) && !NEVER_APPLIED.has(rule);

/** The compiler's rules that `text` makes fire, by their stage. */
function rulesFiredBy(text: string): Map<string, Set<string>> {
  const byStage = new Map<string, Set<string>>();
  let fired = new Set<string>();
  const listener = {
    beforePass({ name }: { name: string }): void {
      fired = new Set();
      byStage.set(name, fired);
    },
    afterRewrite: (rule: string): unknown => isOfCompiler(rule) && fired.add(rule),
  };
  compileTo(context, parse(text, known), LAST_STAGE, { instrumentations: [listener] });
  return byStage;
}

/** Halfway through a change of types the program cannot be interpreted, so each stage is also compared as a whole. */
async function check(text: string): Promise<void> {
  const wanted = [...rulesFiredBy(text)].filter(([, rules]) => [...rules].some((rule) => audit.wantsMoreOf(rule)));
  if (wanted.length === 0) return;
  const module = parse(text, known);
  const followers = [audit.follow(module, VALUES, (rule) => isOfCompiler(rule) && !PARTIAL.has(rule))];
  const last = wanted.some(([stage]) => stage !== "input") ? LAST_STAGE : "input";
  const { reports, error } = await verifyCompilation(context, module, { last, values: VALUES, followers });
  assert.ifError(error);
  for (const [stage, rules] of wanted)
    audit.judgeTogether([...rules], reports.find((report) => report.stage === stage)?.comparisons ?? [], text);
}

/** A program of the compiler's own ops, which it takes as input too. */
function fusedSample(): string {
  const module = parse(`func.func @main(%x: tensor<?x20xi32>) -> tensor<?x20xi32> {
    %table = arith.constant dense<[${range(20)}]> : tensor<20xi32>
    %rows = linalg.broadcast ins(%table : tensor<20xi32>) outs(%x : tensor<?x20xi32>) dimensions = [0]
    %products = arith.muli %rows, %x : tensor<?x20xi32>
    %r = tensor.concat dim(0) %x, %products : (tensor<?x20xi32>, tensor<?x20xi32>) -> tensor<?x20xi32>
    return %r : tensor<?x20xi32>
  }`);
  compileTo(context, module, "fuse");
  return print(module);
}

test("every rule of the compiler and its front ends fires, and keeps values", async () => {
  await check(fusedSample());
  for (const [text, pipeline] of [...ownSamples(), ...samplesOfTests()])
    if (isCompiled(pipeline) && text.length < MAX_SAMPLE_LENGTH) await check(text);
  const report = audit.unsound + audit.unchecked([...definedRules.keys()].filter(isOfCompiler), () => false);
  assert.ok(!report, report);
});
