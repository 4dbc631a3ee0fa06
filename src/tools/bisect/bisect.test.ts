import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { allDialects } from "../../dialects/all.ts";
import { Context } from "../../ir/context.ts";
import { resumeIree } from "./finishing.ts";
import { historyOf } from "./history.ts";
import { investigate } from "./investigate.ts";
import { LogReader } from "./log.ts";
import { describeChange, describeCoverage, describeStep } from "./report.ts";
import { locate } from "./search.ts";

const dump = (header, body) => `// -----// IR Dump ${header} //----- //\n${body}\n\n`;
const indented = (text) => text.replace(/^/gm, "  ");
const moduleOf = (...ops) => `module {\n${ops.map(indented).join("\n")}\n}`;
const fn = (name, op) =>
  `func.func @${name}(%arg0: i32) -> i32 {\n  %0 = ${op} %arg0, %arg0 : i32\n  return %0 : i32\n}`;

function dumpsOf(log, pieceLength = 7) {
  const reader = new LogReader();
  for (let at = 0; at < log.length; at += pieceLength) reader.add(log.slice(at, at + pieceLength));
  return reader.finish();
}

const court = { contextFor: async () => new Context(allDialects, true) };
const search = (log, finishers = []) =>
  investigate(historyOf(dumpsOf(log)), { court, finishers, thorough: true, valueOptionsFor: () => ({ samples: 8 }) });

test("headers of every version of MLIR", () => {
  const headers = [
    "After CSE",
    "After CSE (cse)",
    "Before CSE (cse) ('func.func' operation: @f)",
    "After CSE Failed (cse)",
    "After a::b::CSEPass: cse{x={1} y=(z)} ('builtin.module' operation)",
  ];
  const dumps = dumpsOf(headers.map((header) => dump(header, moduleOf(fn("f", "arith.addi")))).join(""));
  assert.deepEqual(
    dumps.map(({ when, pass, isFailed, scope }) => [when, pass.argument, pass.options, isFailed, scope?.symbol]),
    [
      ["After", undefined, undefined, false, undefined],
      ["After", "cse", undefined, false, undefined],
      ["Before", "cse", undefined, false, "f"],
      ["After", "cse", undefined, true, undefined],
      ["After", "cse", "{x={1} y=(z)}", false, undefined],
    ],
  );
});

test("a dump keeps its locations and resources, and leaves out what else the tool printed", () => {
  const body = `#loc1 = loc(unknown)\n${moduleOf(fn("f", "arith.addi"))}\n#loc = loc(unknown)`;
  const resources = "{-#\n  dialect_resources: {\n  }\n#-}";
  const log = `\ufeffwarning: first\n${dump("After A (a)", `${body}\n\n${resources}`)}note: x {\n${dump("After B (b)", body)}${body}\n`;
  const cut = dump("After C (c)", "module {\n  func.func @f() {");
  for (const text of [log + cut, log.replaceAll("\n", "\r\n")])
    assert.deepEqual(
      dumpsOf(text).map((each) => each.text),
      [`${body}\n${resources}`, body],
    );
});

test("the dump of a nested op goes back to where it came from", () => {
  const kernels = (op) => moduleOf(fn("kernel", op));
  const whole = (op) =>
    moduleOf(`my.executable @e {\n${indented(`builtin.${kernels(op)}`)}\n}`, fn("main", "arith.addi"));
  const { steps, strayCount } = historyOf(
    dumpsOf(
      dump("After A (a)", whole("arith.addi")) +
        dump("After B (b)", fn("main", "arith.addi")) +
        dump("After C (c)", fn("kernel", "arith.muli")) +
        dump("After D (d)", kernels("arith.subi")) +
        dump("After E (e)", fn("stranger", "arith.subi")),
    ),
  );
  assert.deepEqual(steps.map(describeStep), ["#3 c, on func.func @kernel", "#4 d, on builtin.module"]);
  assert.deepEqual(steps[1].nesting, ["builtin.module", "my.executable", "builtin.module"]);
  assert.equal(String(steps[1].after), `${whole("arith.subi")}\n`);
  assert.equal(strayCount, 1);
});

test("a module that a pass makes for its own use does not take the place of the real one", () => {
  const modules = [
    fn("main", "arith.addi"),
    fn("jit", "arith.addi"),
    fn("main", "arith.muli"),
    fn("renamed", "arith.muli"),
  ];
  const helper = (op) => fn("helper", op).replace("@", "private @");
  const dumps = modules.map((op, i) => dump(`After P (p${i})`, moduleOf(op, helper("arith.addi"))));
  const { steps } = historyOf(dumpsOf(dumps.toSpliced(2, 0, dump("After Q (q)", helper("arith.ori"))).join("")));
  assert.deepEqual(
    steps.map(({ pass }) => pass.argument),
    ["p2", "p3"],
  );
  assert.match(String(steps[0].before), /@main/);
});

test("aliases that a function's dump spells out are no change", () => {
  const f = (attribute) => `func.func @f() {\n  return {a = ${attribute}, s = "#map"}\n}`;
  const whole = `#map = affine_map<() -> ()>\n#my = #my.a<[\n    #map,\n]>\n${moduleOf(f("#my"))}`;
  const log =
    dump("After A (a)", whole) +
    dump("After B (b)", f("#my.a<[\n    affine_map<() -> ()>,\n]>")) +
    dump("After C (c)", whole);
  const { steps, strayCount } = historyOf(dumpsOf(log));
  assert.deepEqual([steps, strayCount], [[], 0]);
});

test("a step's diff leaves out lines that are only renumbered", () => {
  const f = (...lines) => ["func.func @f() {", ...lines, "}"].join("\n");
  const first = f("  %0 = my.a", "  %1 = my.b %0", "  %2 = my.c %1");
  const second = f("  %0 = my.new", "  %1 = my.a", "  %2 = my.b %1", "  %3 = my.c %2");
  const { steps } = historyOf(
    dumpsOf([first, second, second.replace("c %2", "c %0")].map((text) => dump("After P (p)", text)).join("")),
  );
  const changesOf = (step) => describeChange(step).match(/^[-+].*/gm);
  assert.deepEqual(steps.map(changesOf), [["+    %0 = my.new"], ["-    %3 = my.c %2", "+    %3 = my.c %0"]]);
});

test("the pass that stopped is the innermost that began and did not end", () => {
  const f = fn("f", "arith.addi");
  const log = dump("Before I (inline)", moduleOf(f)) + dump("Before A (a)", f) + dump("After A (a)", f);
  assert.equal(historyOf(dumpsOf(log)).stopped.pass.argument, "inline");
  assert.equal(describeStep(historyOf(dumpsOf(log + dump("Before B (b)", f))).stopped), "#2 b, on func.func @f");
});

test("the search finds the start of any stretch of faults, past versions that cannot be tested", async () => {
  const property = fc.asyncProperty(
    fc.array(fc.boolean(), { minLength: 1 }),
    fc.nat(12),
    fc.nat(12),
    async (testable, start, length) => {
      const isFaulty = (position) => position >= start && position <= start + length;
      const judge = async (position) => ({
        kind: !testable[position] ? "untested" : isFaulty(position) ? "invalid" : "right",
      });
      const { guilty, lastRight } = await locate(testable.length, judge, true);
      const first = testable.findIndex((isTestable, position) => isTestable && isFaulty(position));
      assert.equal(guilty?.position ?? -1, first);
      assert.equal(lastRight, (first < 0 ? testable : testable.slice(0, first)).lastIndexOf(true));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a wrong value in one dump of a log of functions", async () => {
  const ops = ["arith.andi", "arith.ori", "arith.xori", "arith.maxsi"];
  const log = ops.map((op, i) => dump(`After P (p${i})`, fn("f", "arith.addi")) + dump(`After P (p${i})`, fn("g", op)));
  const { guilty, suspects } = await search(log.join(""));
  assert.equal(describeStep(guilty.step), "#6 p2, on func.func @g");
  assert.equal(guilty.fault.counterexample.function, "g");
  assert.deepEqual(suspects, []);
});

test("invalid IR is a fault, and what cannot be read is counted", async () => {
  const ops = ["arith.andi", "my.op", "arith.addf"];
  const findings = await search(ops.map((op, i) => dump(`After P (p${i})`, moduleOf(fn("f", op)))).join(""));
  assert.match(findings.guilty.fault.message, /'arith.addf' op operand #0/);
  assert.deepEqual(findings.suspects.map(describeStep), ["#2 p1, on builtin.module"]);
  assert.match(describeCoverage(findings, 0), /1: Tessera cannot read it/);
});

test("another compiler finishes what Tessera cannot run, unless it has the fault itself", async () => {
  const ops = ["arith.andi", "my.same", "my.also_same", "my.zero", "my.zero_too"];
  const log = ops.map((op, i) => dump(`After P (p${i})`, moduleOf(fn("f", op)))).join("");
  const finisher = (isWrong) => ({
    resumption: (text) => [{ text, flags: [] }],
    toolchain: {
      obstacleTo: () => undefined,
      compile: async (text) => ({ run: async ({ args }) => [isWrong(text) ? 12345n : args[0]] }),
    },
  });
  const sound = finisher((text) => text.includes("my.zero"));
  const faulty = finisher(() => true);
  for (const finishers of [[sound], [faulty, sound]]) {
    const { guilty, suspects } = await search(log, finishers);
    assert.deepEqual([guilty.step.pass.argument, suspects], ["p3", []]);
  }
  const { guilty, suspects } = await search(log, [faulty]);
  assert.deepEqual([guilty.step.pass.argument, suspects.length], ["p4", 3]);
});

test("IREE resumes at the phase that a dump has reached, and finishes kernels plainly", () => {
  const phasesOf = (text) => resumeIree(text).map(({ flags }) => flags[0].replace("--compile-from=", ""));
  assert.deepEqual(phasesOf("stream.async.dispatch hal.tensor.import"), ["flow", "stream"]);
  // To allocate twice would give wrong results.
  assert.ok(!phasesOf("stream.executable stream.cmd.execute").includes("flow"));
  const kernels = `hal.executable.variant @v target(<"llvm-cpu">) {
    func.func @begun() attributes {info = #iree_cpu.pipeline<DoubleTilingExpert>} {
    func.func @waiting() {`;
  assert.deepEqual(resumeIree(kernels)[0].text.match(/pipeline<\w+>/g), ["pipeline<Default>", "pipeline<Default>"]);
});
