import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "../../api/ir.ts";
import { required, symbolIn } from "../../dialects/kit.ts";
import { countOf, expanded, keepingValues } from "../../testing/buffers.ts";
import { optimized } from "../../testing/ir.ts";
import { leaksOf } from "../../tools/fuzz/leaks.ts";

const main = (body: string, others = "") =>
  expanded(`memref.global "private" constant @g : M = dense<7>; ${others}; func.func @main(%p: i1, %v: i8) -> i8 {
    %c0 = arith.constant 0 : index; %c1 = arith.constant 1 : index; %c3 = arith.constant 3 : index; %g = memref.get_global @g : M;
    ${body}; %e = memref.load %r[%c0] : M; return %e : i8 }`);
const fresh = (name: string) => `${name} = memref.alloc() : M; linalg.fill ins(%v : i8) outs(${name} : M)`;
const step = `${fresh("%n")}; memref.copy %a, %n : M to M`;
const leaks = (text: string, truth: bigint) => leaksOf(required(symbolIn(parse(text), "main"), "@main"), [truth, 5n]);

const PROGRAMS = {
  "one block": main(`${fresh("%a")}; ${fresh("%r")}`),
  "a choice of a new buffer or a global": main(
    `%r = scf.if %p -> M { ${fresh("%a")}; scf.yield %a : M } else { scf.yield %g : M }`,
  ),
  "a select": main(`${fresh("%a")}; ${fresh("%b")}; %r = arith.select %p, %a, %b : M`),
  "a loop that replaces its buffer": main(
    `${fresh("%f")}; %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %f) -> M { ${step}; scf.yield %n : M }`,
  ),
  "an affine loop": main(`%r = affine.for %i = 0 to 3 iter_args(%a = %g) -> M { ${step}; affine.yield %n : M }`),
  "a while loop":
    main(`%k, %r = scf.while (%i = %c0, %a = %g) : (index, M) -> (index, M) { %go = arith.cmpi ult, %i, %c3 : index; scf.condition(%go) %i, %a : index, M }
    do { ^b(%i: index, %a: M): ${step}; %j = arith.addi %i, %c1 : index; scf.yield %j, %n : index, M }`),
  branches: main(
    `${fresh("%a")}; ${fresh("%b")}; cf.cond_br %p, ^x, ^y(%a : M); ^x: cf.br ^y(%b : M); ^y(%r: M): %z = arith.addi %v, %v : i8`,
  ),
  "a loop of branches":
    main(`cf.br ^x(%c0, %g : index, M); ^x(%i: index, %a: M): ${step}; %j = arith.addi %i, %c1 : index; %go = arith.cmpi ult, %j, %c3 : index;
    cf.cond_br %go, ^x(%j, %n : index, M), ^y(%a : M); ^y(%r: M): %z = arith.addi %v, %v : i8`),
  "a callee that may return its argument": main(
    `${fresh("%a")}; %r = call @f(%p, %v, %a) : (i1, i8, M) -> M`,
    `func.func private @f(%p: i1, %v: i8, %a: M) -> M { ${fresh("%b")}; %r = arith.select %p, %a, %b : M; return %r : M }`,
  ),
};

for (const [name, text] of Object.entries(PROGRAMS))
  test(`every buffer is freed once: ${name}`, () => {
    assert.ok(leaks(text, 1n)?.length);
    for (const pipeline of [
      "ownership-based-buffer-deallocation",
      "ownership-based-buffer-deallocation,convert-bufferization-to-memref",
      "buffer-deallocation-pipeline",
      "buffer-deallocation-pipeline{private-function-dynamic-ownership}",
    ]) {
      const after = keepingValues(text, pipeline);
      for (const truth of [0n, 1n]) assert.deepEqual(leaks(after, truth), [], after);
    }
  });

test("buffers that cannot alias are freed without comparing addresses", () => {
  assert.doesNotMatch(optimized(PROGRAMS["one block"], "buffer-deallocation-pipeline"), /pointer|scf.if/);
});

test("a write through a returned argument still reaches it", () => {
  const text = main(
    `${fresh("%r")}; %a = call @f(%r) : (M) -> M; memref.copy %g, %a : M to M`,
    "func.func private @f(%a: M) -> M { return %a : M }",
  );
  assert.deepEqual(leaks(keepingValues(text, "buffer-deallocation-pipeline"), 0n), []);
});

test("a write still reaches a buffer that a callee may return, or returns a view of", () => {
  const choose = `func.func @choose(%p: i1, %v: i8, %a: M) -> M { ${fresh("%b")}; %r = arith.select %p, %a, %b : M; return %r : M }`;
  const passOn = `func.func private @f(%p: i1, %v: i8, %a: M) -> M { %r = call @choose(%p, %v, %a) : (i1, i8, M) -> M; return %r : M }`;
  for (const [argument, result, written] of [
    ["%r", "%a", "%a"],
    ["%a", "%r", "%a"],
  ]) {
    const body = `${fresh(argument)}; ${result} = call @f(%p, %v, ${argument}) : (i1, i8, M) -> M; memref.copy %g, ${written} : M to M`;
    for (const options of ["", "{private-function-dynamic-ownership}"]) {
      const after = keepingValues(main(body, `${choose}; ${passOn}`), `buffer-deallocation-pipeline${options}`);
      for (const truth of [0n, 1n]) assert.deepEqual(leaks(after, truth), [], after);
    }
  }
});

test("a buffer is retained through a vector.type_cast", () => {
  const text = main(
    `${fresh("%a")}; %r = scf.execute_region -> M { ${fresh("%b")}; %c = vector.type_cast %b : M to M; scf.yield %c : M }`,
  );
  assert.deepEqual(leaks(keepingValues(text, "buffer-deallocation-pipeline"), 0n), []);
});

test("a program that frees buffers itself is refused", () => {
  const text = main(`${fresh("%a")}; memref.dealloc %a : M; ${fresh("%r")}`);
  assert.throws(() => optimized(text, "ownership-based-buffer-deallocation"), /memory free side-effect/);
});

test("an allocation leaves a loop unless an iteration hands it on", () => {
  const local = main(
    `${fresh("%r")}; scf.for %i = %c0 to %c3 step %c1 { ${fresh("%a")}; memref.copy %a, %r : M to M }`,
  );
  assert.doesNotMatch(keepingValues(local, "buffer-loop-hoisting"), /scf.for.*memref.alloc/s);
  assert.match(
    optimized(PROGRAMS["a loop that replaces its buffer"], "buffer-loop-hoisting"),
    /scf.for.*memref.alloc/s,
  );
});

test("a result that is an argument is dropped", () => {
  const text = main("%r = call @f(%g) : (M) -> M", "func.func private @f(%a: M) -> M { return %a : M }");
  assert.match(keepingValues(text, "drop-equivalent-buffer-results"), /call @f\(.*-> \(\)/);
});

test("an empty tensor becomes an allocation", () => {
  const text = expanded(
    "func.func @main(%v: i8) -> T { %e = tensor.empty() : T; %r = linalg.fill ins(%v : i8) outs(%e : T) -> T; return %r : T }",
  );
  assert.equal(countOf("alloc_tensor", keepingValues(text, "empty-tensor-to-alloc-tensor")), 1);
});

test("with dynamic ownership, a private function gives a flag and clones nothing", () => {
  const text = PROGRAMS["a callee that may return its argument"];
  const after = optimized(text, "ownership-based-buffer-deallocation{private-function-dynamic-ownership}");
  assert.match(after, /private @f\(.*\) -> \(memref<\w+>, i1\)/);
  assert.doesNotMatch(after, /clone/);
});
