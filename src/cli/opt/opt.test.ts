import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

const folder = mkdtempSync(join(tmpdir(), "tessera-opt-"));
after(() => rmSync(folder, { recursive: true }));

function opt(input, ...args) {
  const { status, stdout, stderr } = spawnSync(process.execPath, ["dist/tessera-opt.js", ...args], { input });
  return { status, bytes: stdout, out: String(stdout), err: String(stderr) };
}

function file(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const REPEATED = `func.func @f(%x: i8) -> (i8, i8) {
  %a = arith.muli %x, %x : i8
  %b = arith.muli %x, %x : i8
  return %a, %b : i8, i8
}`;
const UNDEFINED = "func.func @f() -> i8 {\n  return %x : i8\n}";
const MERGED = /return %0, %0/;

test("passes are flags with one or two dashes, or a nested pipeline", () => {
  for (const flag of ["-cse", "--pass-pipeline=builtin.module(func.func(canonicalize{top-down=false},cse))"])
    assert.match(opt(REPEATED, flag, "-").out, MERGED);
});

test("unknown names get a suggestion", () => {
  for (const [flag, suggestion] of [
    ["--canonicalise", "--canonicalize"],
    ["--pass-pipeline=builtin.module(csee)", "cse"],
    ["--canonicalize=top-dow=1", "top-down"],
    ["--mlir-print-ir-after=cs", "cse"],
  ]) {
    const { status, err } = opt("", flag);
    assert.equal(status, 1);
    assert.ok(err.includes(`did you mean '${suggestion}'?`), err);
  }
});

test("an error is located, and leaves no output file", () => {
  const { status, err } = opt(UNDEFINED, "-o", join(folder, "never.mlir"));
  assert.equal(status, 1);
  assert.equal(err, "<stdin>:2:10: error: use of undeclared SSA value name\n  return %x : i8\n         ^\n");
  assert.ok(!existsSync(join(folder, "never.mlir")));
});

test("the parts of a split file fail separately", () => {
  const { status, out, err } = opt(
    `module {}\n// -----\n${UNDEFINED}\n// -----\nmodule @last {}`,
    "--split-input-file",
  );
  assert.deepEqual([status, out], [1, "module {\n}\n\n// -----\n// -----\nmodule @last {\n}\n\n"]);
  assert.match(err, /^<stdin>:4:10: error/);
  assert.equal(opt("@@", "--split-input-file=@@", "--output-split-marker=").out, "module {\n}\n\n".repeat(2));
});

test("diagnostics are checked against comments", () => {
  const twice = `// expected-note @below {{existing symbol}}
module @a {}
module @a {} // expected-error-re {{symbol named '{{[a-z]}}'}}`;
  assert.equal(opt(twice, "--verify-diagnostics").status, 0);
  const wrong = `// expected-error @+1 {{other}}\n${UNDEFINED}`;
  assert.match(
    opt(wrong, "--verify-diagnostics").err,
    /unexpected error: use of.*expected error "other" was not produced/s,
  );
  assert.equal(opt(UNDEFINED, "--verify-diagnostics=only-expected").status, 0);
});

test("the IR is dumped around passes", () => {
  const flags = [
    "--cse",
    "--cse",
    "--mlir-print-ir-before=cse",
    "--mlir-print-ir-after-all",
    "--mlir-print-ir-after-change",
  ];
  assert.deepEqual(
    opt(REPEATED, ...flags).err.match(/IR Dump \w+ CSE \(cse\)/g),
    ["Before", "After", "Before"].map((when) => `IR Dump ${when} CSE (cse)`),
  );
});

test("timing and statistics name each pass", () => {
  const { err } = opt(REPEATED, "--cse", "--mlir-timing", "--mlir-pass-statistics");
  assert.match(err, /CSE\n {2}\(S\) 1 .*Parser\n.*CSE\n.*Total\n$/s);
});

test("bytecode is written and read", () => {
  const { bytes } = opt(REPEATED, "--emit-bytecode", "--verify-roundtrip");
  assert.equal(bytes.toString("latin1", 0, 4), "ML\xefR");
  assert.match(opt(bytes, "--cse").out, MERGED);
});

test("large constants are elided", () => {
  const { out } = opt("%0 = arith.constant dense<[1, 2, 3]> : tensor<3xi8>", "--mlir-elide-elementsattrs-if-larger=2");
  assert.match(out, /dense_resource<__elided__>/);
});

test("a reproducer runs its own pipeline", () => {
  const path = join(folder, "generated.mlir");
  opt(REPEATED, "--cse", `--mlir-generate-reproducer=${path}`);
  const { out } = opt("", path, "--run-reproducer");
  assert.match(out, MERGED);
  assert.doesNotMatch(out, /mlir_reproducer/);
});

test("a failing pass leaves a reproducer", () => {
  const source = `import { DiagnosticError, errorAt } from "tessera-mlir";
    export const passes = [{ name: "give-up", run(op) { throw new DiagnosticError(errorAt(op.location, "gave up")); } }];`;
  const [plugin, path] = [`--load-pass-plugin=${file("failing.ts", source)}`, join(folder, "crash.mlir")];
  const pipeline = "--pass-pipeline=builtin.module(cse,func.func(give-up))";
  opt(
    REPEATED,
    plugin,
    pipeline,
    `--mlir-pass-pipeline-crash-reproducer=${path}`,
    "--mlir-pass-pipeline-local-reproducer",
  );
  assert.match(readFileSync(path, "utf8"), /return %0, %0.*pipeline: "builtin.module\(func.func\(give-up\)\)"/s);
  assert.match(opt("", path, plugin, "--run-reproducer").err, /error: gave up/);
});

test("the example plugin adds a dialect, a rule and a pass", () => {
  const plugins = ["dialect", "pass"].map((kind) => `--load-${kind}-plugin=examples/plugin/units.ts`);
  const run = (...flags) => opt("", "examples/plugin/trip.mlir", ...plugins, ...flags).out;
  assert.match(run("--canonicalize"), /%0 = units.convert %arg0 from <km> to <m> : f64\n +return %0/);
  assert.match(run("--canonicalize", "--lower-units"), /1.000000e\+03 : f64\n +%0 = arith.mulf %arg0, %cst/);
  assert.match(run("--show-dialects"), /^Available Dialects: affine,.*,units,/);
});

test("a broken plugin gets a plain message", () => {
  assert.match(
    opt("", `--load-pass-plugin=${file("empty.ts", "export {};")}`).err,
    /^tessera: error: .* must export 'passes'/,
  );
  assert.match(opt("", `--load-pass-plugin=${file("cut.ts", "export const")}`).err, /^tessera: error: cannot load/);
});
