import assert from "node:assert/strict";
import { test } from "node:test";
import compile from "watr/compile";
import { parse } from "../../../api/ir.ts";
import { withLocals } from "./limits.ts";

test("a function can have more locals than Wasm allows", () => {
  const [fn] = parse("func.func @f() { return }").regions[0].body.ops;
  const body = "i32.const 20 local.tee $v50500 local.set $v1 local.get $v1 local.get $v50500 i32.add";
  const text = withLocals(fn, "$f", '(export "f") (result i32)', Array(51_000).fill("i32"), body);
  assert.equal(new WebAssembly.Instance(new WebAssembly.Module(compile(`(module ${text})`))).exports.f(), 40);
});
