import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

const folder = mkdtempSync(join(tmpdir(), "tessera bisect test "));
after(() => rmSync(folder, { recursive: true }));
const [input, tool, log, output, unwanted] = ["in.mlir", "tool.cjs", "log", "out.mlir", "unwanted"].map((name) =>
  join(folder, name),
);

writeFileSync(
  input,
  `module {
  func.func @f(%arg0: i8) -> i8 {
    %0 = arith.xori %arg0, %arg0 : i8
    %1 = arith.addi %arg0, %arg0 : i8
    return %1 : i8
  }
}
`,
);
// Takes its passes as mlir-opt does. `wrong{on}` changes a value, and `crash` dies on an addition.
writeFileSync(
  tool,
  `const args = process.argv.slice(2);
  let text = require("fs").readFileSync(args.find((arg) => arg.endsWith(".mlir")), "utf8");
  const dump = (when, pass) => args.includes("--mlir-print-ir-" + when.toLowerCase() + "-all") &&
    console.error("// -----// IR Dump " + when + " Pass (" + pass + ") //----- //\\n" + text);
  for (const [whole, pass] of args.join(" ").matchAll(/(?<=--|\\()(idle|wrong|crash)(=on|\\{on\\})?/g)) {
    dump("Before", pass);
    if (pass === "wrong" && whole !== pass) text = text.replace("addi", "subi");
    if (pass === "crash" && text.includes("addi")) process.kill(process.pid, "SIGKILL");
    dump("After", pass);
  }
  console.log(text);`,
);

const bisect = (...args) => spawnSync(process.execPath, ["dist/tessera.js", "bisect", ...args], { encoding: "utf8" });
const command = (...flags) => ["--", process.execPath, tool, ...flags, input];

test("a pasted command: the pass that changes a result, with its options and its reduced input", () => {
  const { status, stdout } = bisect("-o", output, ...command("--idle", "--wrong=on", "--idle", "-o", unwanted));
  assert.match(stdout, /^This pass changes a result: #2 wrong, on builtin.module\n\n@f: result #0 differs/);
  assert.equal(status, 1);
  const reproducer = readFileSync(output, "utf8");
  assert.match(reproducer, /^\/\/ RUN: .*builtin.module\(wrong\{on\}\)' %s\n.*arith.addi/s);
  assert.doesNotMatch(reproducer, /xori/);
  assert.ok(!existsSync(unwanted));
});

test("a pass that crashes", () => {
  const { status, stdout } = bisect("--reduce-time=0", ...command("--idle", "--crash", "--idle"));
  assert.match(stdout, /^This pass fails: #2 crash, on builtin.module\n\nSIGKILL\n.*RUN: .*\(crash\)/s);
  assert.equal(status, 1);
});

test("a log's first pass is tested only with the source", () => {
  const { stderr } = spawnSync(process.execPath, [tool, "--wrong=on", "--idle", "--mlir-print-ir-after-all", input]);
  writeFileSync(log, stderr);
  const alone = bisect(log);
  assert.match(alone.stdout, /^No fault found in 2 runs.*--source/);
  assert.equal(alone.status, 0);
  const { status, stdout } = bisect(log, `--source=${input}`, "--reduce-time=0");
  assert.match(stdout, /^This pass changes a result: #1 wrong, on builtin.module \(.*log:1\).*^\+ .*arith.subi/ms);
  assert.equal(status, 1);
});

for (const [args, message] of [
  [[], /expected a log, or a command/],
  [[input], /has no dump of --mlir-print-ir-after-all/],
  [[join(folder, "none")], /cannot read/],
  [command(), /ran no pass/],
  [["-o", input, ...command("--idle")], /is the input file/],
])
  test(`refuses with ${message}`, () => {
    const { status, stderr } = bisect(...args);
    assert.match(stderr, message);
    assert.equal(status, 2);
  });
