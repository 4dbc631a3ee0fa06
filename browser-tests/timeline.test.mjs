import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { folder, MARKUP, TWICE, tessera, visit } from "./playground-page.mjs";

const FAULTS = [
  ["Fault 1: a fold that changes a type", "extract-at-no-position", "vector<f32>", "vector.extract"],
  ["Fault 2: an operand of the wrong kind", "extent-of-shape", "memref<?x?xf32>", "tensor.dim"],
  ["Fault 3: a producer with two users", "sink-producer", "does not dominate", "arith.addi"],
  ["Fault 4: a rule that changes a value", "cancel-common-factor", "result #0 differs", "arith.divsi"],
];

test("each fault's example opens on its guilty rule, with the reason and the diff", async (t) => {
  const { see, choose } = await visit(t);
  for (const [title, rule, reason, changed] of FAULTS) {
    await choose(title);
    await see(".steps .failed[aria-selected=true]", rule);
    await see(".timeline [role=alert]", rule);
    await see(".timeline [role=alert]", reason);
    await see(".step.failed :is(.added, .removed, .moved)", changed);
  }
});

test("Tessera's own passes and compiler have none of those faults", async (t) => {
  const { role, see, show, press, choose } = await visit(t);
  const canonicalized = async (title) => {
    await choose(title);
    await role("textbox", "Pipeline").fill("canonicalize");
    await show("Output");
  };
  await canonicalized(FAULTS[0][0]);
  await see("[aria-label=Output]", /return %arg0 : vector<4xf32>.*vector\.extract/);
  await canonicalized(FAULTS[1][0]);
  await see("[aria-label=Output]", /@of_tensor.*tensor\.dim.*@of_memref(?!.*tensor\.dim)/);
  await canonicalized(FAULTS[3][0]);
  await see(".verdict", "@rescale: agree");
  await choose(FAULTS[2][0]);
  await show("Run");
  await press("Compile and run");
  await see(".results", "2xi64=2 2");
});

test("the arrow keys step on arrival, and after choosing an example", async (t) => {
  const { page, see, choose } = await visit(t);
  await see(".aside", "Step 1 of");
  await page.keyboard.press("ArrowDown");
  await see(".aside", "Step 2 of");
  await page.getByRole("combobox").focus();
  await choose("The compiler's decisions");
  await see(".step h2", "input");
  await page.keyboard.press("ArrowDown");
  await see(".aside", "Step 2 of");
  await page.locator(".steps .decision").first().click();
  await see(".step", /Decision 1, in .*classifier\.mlir:\d+.*Because/);
});

/** The page that a command writes for `--trace=FILE.html`. */
function reportOf(t, status, input, ...args) {
  const path = join(folder, "report.html");
  assert.equal(tessera(input, ...args, `--trace=${path}`).status, status);
  return visit(t, pathToFileURL(path).href);
}

test("--trace=FILE.html writes the timeline as one file", async (t) => {
  const { page, see } = await reportOf(t, 0, TWICE, "opt", "--canonicalize");
  await see(".step h2", "canonicalize");
  await page.keyboard.press("ArrowDown");
  await see(".step h2", "arith.addi");
  await see(".removed", MARKUP);
});

test("the report of a failed run opens on the failure", async (t) => {
  const flags = ["--load-pass-plugin=examples/debugging/casts.ts", "--inline", "--cancel-casts", "--verify-values"];
  const { see } = await reportOf(t, 1, readFileSync("examples/debugging/buckets.mlir"), "opt", ...flags);
  await see("[role=alert]", "rule 'cancel-index-casts' changed what @bucket_sum does");
  await see(".step.failed h2", "cancel-index-casts");
  await (await reportOf(t, 1, `"${MARKUP}"(`, "opt", "--cse")).see("[role=alert]", MARKUP);
  const refused = await reportOf(t, 1, "affine.for %i = 0 to 4 step 0 { }", "opt", "--symbol-dce", "--lower-affine");
  await refused.see(".step.failed h2", "lower-affine");
});

test("the report of a compilation shows its decisions", async (t) => {
  const source = "src/playground/examples/classifier.mlir";
  const { page, role, see } = await reportOf(t, 0, "", "compile", source, "-o", join(folder, "classifier.vmfb"));
  await role("searchbox", "Filter by rule or op").fill("decision");
  await page.locator(".steps .decision").first().click();
  await see(".step", /Decision 1, in .*Otherwise/);
});
