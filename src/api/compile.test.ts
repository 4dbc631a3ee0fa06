import assert from "node:assert/strict";
import { test } from "node:test";
import { STAGES } from "../compiler/pipeline.ts";
import { compile, compileAndLoad } from "./compile.ts";

test("an ArrayBuffer, as `fetch` gives, compiles as its bytes do", async () => {
  const text = "func.func @same(%x: i32) -> i32 { return %x : i32 }";
  const buffer = await new Response(text).arrayBuffer();
  assert.deepEqual(await compile(buffer), await compile(text));
  assert.equal((await compileAndLoad(buffer, { threads: 1 })).signature().name, "same");
});

test("with a signal or a listener, compiling leaves the event loop free, and errors keep their place", async () => {
  const text = "func.func @same(%x: i32) -> i32 { return %x : i32 }";
  const steps = [];
  assert.deepEqual(await compile(text, { onProgress: (_done, _total, step) => steps.push(step) }), await compile(text));
  assert.deepEqual(steps, ["read", ...STAGES, "emit", "done"]);
  const { signal } = new AbortController();
  await assert.rejects(compile("func.func @f() -> i32 {\n  return\n}", { signal }), {
    name: "DiagnosticError",
    message: /^<input>:2:3/,
  });
  const controller = new AbortController();
  setImmediate(() => controller.abort());
  await assert.rejects(compileAndLoad(text, { signal: controller.signal }), { name: "AbortError" });
});
