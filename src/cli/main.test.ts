import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

const tessera = (args, input = "") =>
  spawnSync(process.execPath, ["dist/tessera.js", ...args], { input, encoding: "utf8" });

test("'help COMMAND' shows that command's help", () => {
  assert.match(tessera(["help", "run"]).stdout, /^Usage: tessera run /);
});

for (const [slip, args, input, message] of [
  ["a file in place of the command", ["model.mlir"], "", /unknown command 'model.mlir'; 'tessera --help' lists/],
  ["a directory", ["opt", "src"], "", /cannot read 'src': it is a directory/],
  ["a second file after '--'", ["import", "a.onnx", "--", "b.onnx"], "", /expected one input file, but got 2/],
  ["a module in place of its source", ["compile"], "TSRM\0\0\0\0", /is compiled already/],
  ["an ONNX model given to opt", ["opt", "model.onnx"], "", /'tessera import'/],
  ["a source with no public function", ["run", "-"], "module {}", /nothing to run/],
  ["an input file without its @", ["run", "scripts/consumer/model.mlir", "--input=x.npy"], "", /needs an @/],
  ["control characters, which are not echoed", ["opt"], "\x1b[2J\0", /unexpected character\n␛\[2J␀\n/],
])
  test(`a clear error for ${slip}`, () => {
    const { status, stderr } = tessera(args, input);
    assert.match(stderr, message);
    assert.equal(status, 1);
  });

test("the command runs without its stored bytecode, and stores it again", (t) => {
  const folder = mkdtempSync(join(tmpdir(), "tessera-copy-"));
  t.after(() => rmSync(folder, { recursive: true }));
  for (const name of readdirSync("dist").filter((each) => /^(tessera\.js|commands-.*\.js|rehearsal\.mlir)$/.test(each)))
    copyFileSync(join("dist", name), join(folder, name.replace("tessera.js", "tessera.mjs")));
  const printed = () =>
    spawnSync(process.execPath, [join(folder, "tessera.mjs"), "opt"], { input: "module {}", encoding: "utf8" }).stdout;
  const caches = () => readdirSync(folder).filter((name) => name.endsWith(".cache"));
  assert.deepEqual([printed(), printed(), caches().length], ["module {\n}\n\n", "module {\n}\n\n", 1]);
  writeFileSync(join(folder, caches()[0]), "damaged");
  assert.deepEqual([printed(), caches().length], ["module {\n}\n\n", 0]);
});
