import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";

const BUCKETS = "examples/debugging/buckets.mlir";
const PLANTED = ["--load-pass-plugin=examples/debugging/casts.ts", "--inline", "--cancel-casts"];

function tessera(args: string[], input = "") {
  const { status, stdout, stderr } = spawnSync(process.execPath, ["dist/tessera.js", ...args], {
    input,
    encoding: "utf8",
  });
  return { status, out: stdout, err: stderr };
}

const equiv = (other: string, ...flags: string[]) => tessera(["equiv", BUCKETS, "-", ...flags], other);

test("equiv tells agreement, a counterexample and no verdict apart", () => {
  assert.equal(tessera(["equiv", BUCKETS, BUCKETS]).out, "@bucket_sum: proved\n\nProved for every input.\n");
  const agreeing = tessera(["equiv", BUCKETS, BUCKETS, "--proof-timeout=0"]);
  assert.equal(agreeing.status, 0);
  assert.match(agreeing.out, /agree on 300 inputs\n.*evidence, not proof/s);
  const wrong = equiv(tessera(["opt", BUCKETS, ...PLANTED]).out, "--input=4xindex=9 0 0 0");
  assert.equal(wrong.status, 1);
  assert.match(wrong.out, /%arg0 = \[9, 0, 0, 0\].*buckets.mlir: 22\n +<stdin>: +278\n/s);
  const other = equiv("func.func @bucket_sum() { return }");
  assert.equal(other.status, 2);
  assert.match(other.out, /not tested, because the signatures differ/);
});

test("bad input does not exit as a counterexample does", () => {
  const { status, err } = equiv("", "--input=3xindex=1");
  assert.deepEqual(
    [status, err],
    [2, "tessera: error: argument #0 has the type 'tensor<4xindex>', but its input is 3xindex\n"],
  );
});

test("--verify-values names a planted rule and its line, and its reproducer fails alike", () => {
  const { status, out, err } = tessera(["opt", BUCKETS, ...PLANTED, "--cse", "--verify-values"]);
  assert.deepEqual([status, out], [1, ""]);
  assert.match(err, /rule: +cancel-index-casts, written at examples.debugging.casts.ts:6\n/);
  const [reproducer, flags] = /\/\/ RUN: tessera opt %s ([^\n]*)\n.*/s.exec(err);
  assert.match(
    tessera(["opt", ...flags.replaceAll("'", "").split(" ")], reproducer).err,
    /error: rule 'cancel-index-casts'/,
  );
});

test("--trace=json numbers the rewrites that --rewrite-limit counts", () => {
  const { err } = tessera(["opt", BUCKETS, "--inline", "--trace=json", "--rewrite-limit=2"]);
  const [json, note] = err.split("\n");
  const { rewrites } = JSON.parse(json).passes[0];
  assert.deepEqual(
    rewrites.map(({ number }) => number),
    [1, 2],
  );
  assert.match(note, new RegExp(`stopped after 2 rewrites, the last by '${rewrites[1].rule}'`));
});
