import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

const folder = mkdtempSync(join(tmpdir(), "tessera fuzz test "));
after(() => rmSync(folder, { recursive: true }));

const fuzz = (...args) => spawnSync(process.execPath, ["dist/tessera.js", "fuzz", ...args], { encoding: "utf8" });

test("a run without findings says what it tested", () => {
  const { status, stdout } = fuzz("--count=20", "--dialects=index", "--pass-pipeline=builtin.module(cse)");
  assert.match(stdout, /^Tested 20 programs of seed 0 .*No findings\.\n$/s);
  assert.equal(status, 0);
});

test("a tool's fault is written as a reproducer", () => {
  const [tool, found] = [join(folder, "tool.cjs"), join(folder, "found")];
  writeFileSync(
    tool,
    `process.stdout.write(require("fs").readFileSync(0, "utf8").replaceAll("index.add", "index.sub"));`,
  );
  const { status, stdout } = fuzz(
    "--against",
    `"${process.execPath}" '${tool}'`,
    "--count=12",
    "--dialects=index",
    "-o",
    found,
  );
  assert.match(stdout, /1\. the tool changes a value \(.*index\.add/);
  assert.equal(status, 1);
  assert.match(
    readFileSync(join(found, readdirSync(found)[0]), "utf8"),
    /^\/\/ Run: .*tool\.cjs.*1-wrong-value\.mlir$/m,
  );
});

for (const [args, message] of [
  [["--dialects=tensr"], /there is no dialect 'tensr'.*tensor/],
  [["--compile", "--against=x"], /give only one of/],
  [["--against= "], /needs a command/],
  [["--against=./no-such-program"], /no such program/],
  [["in.mlir"], /makes its own programs/],
])
  test(`refuses ${args.join(" ")}`, () => {
    const { status, stderr } = fuzz(...args);
    assert.match(stderr, message);
    assert.equal(status, 1);
  });
