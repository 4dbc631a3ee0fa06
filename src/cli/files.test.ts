import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { protectInput, readSource, writeOutput } from "./files.ts";

const PROGRAM = "func.func @main(%x: f32) -> (f32, f32) { return %x, %x : f32, f32 }";

/** Gives the path of a name in a new folder, which holds `a.mlir`. */
function folderFor(t) {
  const folder = fs.mkdtempSync(join(tmpdir(), "tessera-files-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  fs.writeFileSync(join(folder, "a.mlir"), PROGRAM);
  return (name = "") => join(folder, name);
}
const textOf = (path) => fs.readFileSync(path, "utf8");

test("a file that is replaced keeps its mode, owner and links", (t) => {
  const at = folderFor(t);
  fs.chmodSync(at("a.mlir"), 0o640);
  if (process.getuid?.() === 0) fs.chownSync(at("a.mlir"), 1234, 4321);
  const traits = () => (({ mode, uid, gid }) => [mode, uid, gid])(fs.statSync(at("a.mlir")));
  const before = traits();
  fs.symlinkSync("a.mlir", at("soft"));
  writeOutput(at("soft"), ["first"]);
  assert.deepEqual([textOf(at("a.mlir")), traits()], ["first", before]);
  fs.linkSync(at("a.mlir"), at("hard"));
  writeOutput(at("hard"), ["2nd"]);
  assert.deepEqual([textOf(at("a.mlir")), traits()], ["2nd", before]);

  const long = "n".repeat(250);
  fs.symlinkSync(long, at("ahead"));
  writeOutput(at("ahead"), ["new"]);
  assert.equal(textOf(at(long)), "new");
  fs.chmodSync(at(long), 0o444);
  assert.throws(() => writeOutput(at(long), ["lost"]), /read-only/);
  assert.deepEqual(fs.readdirSync(at()).sort(), ["a.mlir", "ahead", "hard", long, "soft"]);
});

test("Ctrl-C while a file is written leaves the old one, and no draft", async (t) => {
  const at = folderFor(t);
  const heard = new Promise((settle) => process.once("SIGINT", settle));
  function* endless() {
    yield "some";
    process.kill(process.pid, "SIGINT");
    for (;;) yield "";
  }
  writeOutput(at("a.mlir"), endless());
  assert.deepEqual([textOf(at("a.mlir")), fs.readdirSync(at())], [PROGRAM, ["a.mlir"]]);
  const keepAlive = setTimeout(() => undefined, 10_000);
  await heard;
  clearTimeout(keepAlive);
});

test("an input is replaced only by its own kind, whatever name it goes by", (t) => {
  const at = folderFor(t);
  fs.linkSync(at("a.mlir"), at("hard"));
  fs.symlinkSync("a.mlir", at("soft"));
  const tessera = (...args) =>
    spawnSync(process.execPath, [resolve("dist/tessera.js"), ...args], { cwd: at(), encoding: "utf8" });
  assert.match(tessera("compile", "a.mlir", "-o", "soft").stderr, /'soft': it is an input/);
  assert.match(tessera("run", "a.mlir", "--input=1", "--output=@hard").stderr, /'hard': it is an input/);
  assert.equal(textOf(at("a.mlir")), PROGRAM);
  assert.equal(tessera("opt", "a.mlir", "-o", "a.mlir").status, 0);

  fs.writeFileSync(at("m.onnx"), "\x08\x08");
  readSource(at("m.onnx"));
  assert.throws(() => writeOutput(at("m.onnx"), [PROGRAM], "mlir"), /it is an input/);
  protectInput(at("a.mlir"));
  assert.throws(() => writeOutput(at("a.mlir"), [PROGRAM]), /it is an input/);
});
