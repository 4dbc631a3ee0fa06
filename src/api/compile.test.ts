import assert from "node:assert/strict";
import { test } from "node:test";
import { compile, compileAndLoad } from "./compile.ts";

test("an ArrayBuffer, as `fetch` gives, compiles as its bytes do", async () => {
  const text = "func.func @same(%x: i32) -> i32 { return %x : i32 }";
  const buffer = await new Response(text).arrayBuffer();
  assert.deepEqual(await compile(buffer), await compile(text));
  assert.equal((await compileAndLoad(buffer, { threads: 1 })).signature().name, "same");
});
