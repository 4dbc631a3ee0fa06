import assert from "node:assert/strict";
import { test } from "node:test";
import { BUFFERIZE, countOf, expanded } from "../../testing/buffers.ts";
import { mainOf } from "../../testing/expressions.ts";
import { keepingValues, optimized } from "../../testing/on-demand.ts";
import { matching, transformed } from "../../testing/scripts.ts";

const program = (body, type = "i8") =>
  expanded(mainOf("%x: i8, %is: i1, %t: T", `%i = arith.constant 1 : index; ${body}`, type));
const FILLED = "%m = memref.alloc() : M; linalg.fill ins(%x : i8) outs(%m : M)";

test("a buffer keeps its contents whether it grows or shrinks", () => {
  for (const size of [2, 8]) {
    const text = program(
      `${FILLED}; %n = memref.realloc %m : M to memref<${size}xi8>; %r = memref.load %n[%i] : memref<${size}xi8>`,
    );
    assert.doesNotMatch(keepingValues(text, "expand-realloc"), /realloc/);
  }
});

test("what ends up in a slice is computed there, with no buffer of its own", () => {
  const text = program(
    `%e = tensor.empty() : tensor<2xi8>; %f = linalg.fill ins(%x : i8) outs(%e : tensor<2xi8>) -> tensor<2xi8>
    %r = tensor.insert_slice %f into %t[%i] [2] [1] : tensor<2xi8> into T`,
    "T",
  );
  keepingValues(text, "eliminate-empty-tensors");
  assert.doesNotMatch(optimized(text, `eliminate-empty-tensors,${BUFFERIZE}`), /alloc/);
});

test("only a small buffer that stays in its function goes on the stack", () => {
  const local = program(`${FILLED}; %r = memref.load %m[%i] : M`);
  assert.match(keepingValues(local, "promote-buffers-to-stack"), /alloca/);
  assert.doesNotMatch(optimized(local, "promote-buffers-to-stack{max-alloc-size-in-bytes=3}"), /alloca/);
  assert.doesNotMatch(
    optimized(program(`${FILLED}; %r = memref.cast %m : M to M`, "M"), "promote-buffers-to-stack"),
    /alloca/,
  );
});

test("an allocation rises to dominate what it becomes, unless it is freed", () => {
  const branches = (last) =>
    program(`%b = scf.if %is -> M { ${FILLED}; scf.yield %m : M } else { ${FILLED}; scf.yield %m : M }
      %r = memref.load %b[%i] : M; ${last}`);
  assert.doesNotMatch(keepingValues(branches(""), "buffer-hoisting"), /scf.if.*memref.alloc/s);
  assert.match(optimized(branches("memref.dealloc %b : M"), "buffer-hoisting"), /scf.if.*alloc\(.*alloc\(/s);
});

test("a buffer result becomes an argument, unless a copy of it would differ", () => {
  const calling = (returned) =>
    expanded(`func.func private @f(%x: i8, %given: M) -> M { ${FILLED}; return ${returned} : M };`) +
    program("%a = memref.alloca() : M; %b = call @f(%x, %a) : (i8, M) -> M; %r = memref.load %b[%i] : M");
  const pass = "buffer-results-to-out-params";
  assert.match(optimized(calling("%m"), pass), /memref.copy %alloc, %arg2/);
  assert.equal(countOf("memref.alloc(", optimized(calling("%m"), `${pass}{hoist-static-allocs}`)), 1);
  keepingValues(calling("%m"), `${pass}{hoist-static-allocs add-result-attr},inline`);
  assert.throws(() => optimized(calling("%given"), pass), /may share its buffer/);
});

test("a script bufferizes a function, with the copies that it asks for", () => {
  const text = program("%u = tensor.insert %x into %t[%i] : T; %r = tensor.extract %u[%i] : T");
  const steps = `${matching("op", "func.func")}
    %done = transform.bufferization.one_shot_bufferize %op {memcpy_op = "linalg.copy"} : (OP) -> OP`;
  assert.match(transformed(text, steps), /linalg.copy.*memref.store/s);
});
