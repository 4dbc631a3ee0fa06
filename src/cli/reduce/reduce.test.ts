import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";

const folder = mkdtempSync(join(tmpdir(), "tessera-reduce-test-"));
after(() => rmSync(folder, { recursive: true }));
const [input, output, scratch, marker] = ["in.mlir", "out.mlir", "scratch", "marker"].map((name) => join(folder, name));
const env = { ...process.env, TMPDIR: scratch };
mkdirSync(scratch);

const PROGRAM = `"x.first"() : () -> ()\n"x.bad"() : () -> ()\n"x.last"() : () -> ()\n`;
const opsOf = (text) => text.match(/(?<="x\.)\w+/g);

/** The arguments for reducing `program` against `script`, which sees the candidate as `text` and `file`. */
function argumentsFor(script, flags = [], program = PROGRAM) {
  writeFileSync(input, program);
  for (const path of [output, marker]) rmSync(path, { force: true });
  const prelude = `const file = process.argv[1], text = fs.readFileSync(file, "utf8"), marker = ${JSON.stringify(marker)};
    const has = (word) => text.includes(word), fail = (message) => { console.error(message); process.exit(1); };`;
  return [
    "dist/tessera.js",
    "reduce",
    input,
    "-o",
    output,
    ...flags,
    "--",
    process.execPath,
    "-e",
    prelude + script,
    "{}",
  ];
}

function run(args) {
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { env, encoding: "utf8" });
  assert.deepEqual(readdirSync(scratch), []);
  return { status, stdout, stderr, result: existsSync(output) ? readFileSync(output, "utf8") : undefined };
}

const reduce = (...given) => run(argumentsFor(...given));

test("the first message is kept, though another failure is smaller, and the input is left alone", () => {
  const { status, stderr, result } = reduce(`fs.writeFileSync(file, "");
    fail(has("x.bad") ? file + ":" + text.length + ":1: error: a bad op" : "error: something else")`);
  assert.deepEqual([status, opsOf(result)], [0, ["bad"]]);
  assert.match(stderr, /Keeping this failure: exit status 1, "error: a bad op"\n.*Reduced 3 ops to 1/s);
  assert.equal(readFileSync(input, "utf8"), PROGRAM);
});

test("a signal is kept", () => {
  const { result } = reduce(
    `process.kill(process.pid, has("x.last") ? "SIGKILL" : "SIGTERM"); setTimeout(() => {}, 1e4)`,
  );
  assert.deepEqual(opsOf(result), ["last"]);
});

test("a command that never ends is stopped, and counts as failing", () => {
  const { status, stderr, result } = reduce("setInterval(() => {}, 1e3)", ["--timeout=0.1"]);
  assert.match(stderr, /time-out after 0.1 s/);
  assert.deepEqual([status, opsOf(result)], [0, null]);
});

test("--match looks at the output of a run that succeeds", () => {
  assert.deepEqual(opsOf(reduce("console.log(text)", ["--match", "x.first"]).result), ["first"]);
});

test("the generic form is kept if the fault needs it", () => {
  const program = `"builtin.module"() ({\n${PROGRAM}}) : () -> ()`;
  assert.match(reduce(`if (has('"builtin.module"')) fail("no")`, [], program).result, /^"builtin.module"/);
});

test("an original that does not fail, or not always, is refused", () => {
  const flaky = `if (!fs.existsSync(marker)) { fs.writeFileSync(marker, ""); fail("once"); }`;
  for (const [script, flags, expected] of [
    ["", [], /does not fail on the original \(exit status 0\)/],
    [`fail("this")`, ["--match=that"], /does not fail on the original with output that contains 'that'/],
    [flaky, ["--jobs=1"], /fails only sometimes on the original: 1 of \d+ runs gave exit status 1, "once"/],
  ]) {
    const { status, stderr, result } = reduce(script, flags);
    assert.deepEqual([status, result], [1, undefined]);
    assert.match(stderr, expected);
  }
});

test("bad usage is explained", () => {
  assert.match(reduce("", ["-o", input]).stderr, /is the input file/);
  assert.match(reduce("", [], "x.custom 1").stderr, /in.mlir:1:1: error: .*generic form/s);
  const start = argumentsFor("").slice(0, 3);
  assert.match(run(start).stderr, /expected a command after '--'/);
  assert.match(
    run([...start, "--", "no such; program", "{}"]).stderr,
    /cannot run 'no such; program': no such program/,
  );
});

test("an interrupt leaves the best result so far", async () => {
  const script = `if (has("x.bad") && has("x.first")) fail("kept");
    if (has("x.first")) { fs.writeFileSync(marker, ""); setInterval(() => {}, 1e3); }`;
  const args = argumentsFor(script, ["--jobs=1"], `${PROGRAM}"x.extra"() : () -> ()`);
  const child = spawn(process.execPath, args, { env, stdio: "ignore" });
  const ended = once(child, "exit");
  while (!existsSync(marker) && child.exitCode === null) await setTimeout(20);
  child.kill("SIGINT");
  assert.deepEqual(await ended, [130, null]);
  assert.deepEqual(opsOf(readFileSync(output, "utf8")), ["first", "bad"]);
  assert.deepEqual(readdirSync(scratch), []);
});
