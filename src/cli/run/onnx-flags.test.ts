import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { onnxModel } from "../../testing/onnx.ts";

const tessera = (args, input) => spawnSync(process.execPath, ["dist/tessera.js", ...args], { input });
const SQUEEZE = onnxModel({ inputs: { x: "float32[*]" }, nodes: ["y = Squeeze(x)"] });

test("run compiles an ONNX model for the inputs that it is given", () => {
  assert.match(String(tessera(["run", "-", "--input=1x2xf32=1,2"], SQUEEZE).stdout), /^2xf32=1 2$/m);
});

test("compile names the flag that settles a rank, and takes it", () => {
  const refused = tessera(["compile"], SQUEEZE);
  assert.equal(refused.status, 1);
  assert.match(String(refused.stderr), /its rank is not declared.*--input-shape=NAME=SIZES/);
  const module = tessera(["compile", "--input-shape=x=1,?"], SQUEEZE).stdout;
  assert.match(String(tessera(["run", "-", "--input=1x2xf32=1,2"], module).stdout), /^2xf32=1 2$/m);
  assert.match(String(tessera(["run", "-", "--no-size-hints"], module).stderr), /apply only to an ONNX file/);
  assert.match(String(tessera(["import", "--input-shape=1x2"], SQUEEZE).stderr), /takes a name, '=' and a list/);
});
