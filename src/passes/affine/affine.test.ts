import assert from "node:assert/strict";
import { test } from "node:test";
import { parse, runPasses } from "../../api/ir.ts";
import { assertRewrites, ON_DEMAND, optimized } from "../../testing/on-demand.ts";
import { matching, transformed } from "../../testing/scripts.ts";
import { checkModule, firstCounterexample, recordModule } from "../../tools/values/index.ts";

/** In a body, `ROW` and `GRID` stand for the types of `%a`, `%b` and of `%g`. */
const program = (body: string) =>
  `func.func @f(%a: ROW, %b: ROW, %g: GRID, %x: i32, %n: index, %m: index) { ${body} \n return }`
    .replaceAll("ROW", "memref<8xi32>")
    .replaceAll("GRID", "memref<8x8xi32>");

const rewrites = (pipeline: string, before: string, after: string) =>
  assertRewrites(program(before), program(after), pipeline);
const keeps = (pipeline: string, body: string) => rewrites(pipeline, body, body);
const count = (text: string, part: string) => text.split(part).length - 1;

const stencil = (read: string) => `affine.for %i = 1 to 7 { affine.for %j = 1 to 7 {
  %v = affine.load %g[${read}] : GRID
  %w = arith.addi %v, %x : i32
  affine.store %w, %g[%i, %j] : GRID } }`;
const copy = (from: string, to: string, read = "%i", range = "0 to 8") =>
  `affine.for %i = ${range} { %v = affine.load ${from}[${read}] : ROW \n affine.store %v, ${to}[%i] : ROW }\n`;

test("tiling and jamming keep every dependence", () => {
  for (const pipeline of ["affine-loop-tile{tile-size=4}", "affine-loop-unroll-jam{unroll-jam-factor=2}"]) {
    keeps(pipeline, stencil("%i - 1, %j + 1"));
    assert.match(optimized(program(stencil("%i - 1, %j - 1")), pipeline), /1 to 7 step [24]/);
  }
});

test("full tiles get loops of their own", () => {
  const text = optimized(program(copy("%a", "%b", "%i", "0 to 7")), "affine-loop-tile{tile-size=4 separate}");
  assert.match(text, /affine_set<\(d0\) : \(-d0 \+ 3 >= 0\)>/);
  assert.equal(count(text, " to min "), 1);
});

test("a loop is parallel only if no two iterations meet", () => {
  const loops = (read: string) =>
    optimized(program(stencil(read)), "affine-parallelize").match(/affine\.(for|parallel)/g);
  assert.deepEqual(loops("%i - 1, %j"), ["affine.for", "affine.parallel"]);
  assert.deepEqual(loops("%i, %j + 1"), ["affine.parallel", "affine.for"]);
  assert.match(optimized(program(copy("%a", "%a", "%i + 1", "0 to 7 step 2")), "affine-parallelize"), /parallel/);
});

test("views, and arguments that a caller makes overlap, are one memory", () => {
  const view = "%c = memref.reinterpret_cast %a to offset: [0], sizes: [8], strides: [1] : ROW to ROW\n";
  keeps("affine-parallelize", view + copy("%a", "%c", "7 - %i"));
  const window = "memref<4xi32, strided<[1], offset: ?>>";
  keeps(
    "affine-parallelize",
    `affine.for %i = 0 to 4 { %start = affine.apply affine_map<(d0) -> (3 - d0)>(%i)
       %w = memref.subview %a[%start] [4] [1] : ROW to ${window}
       %v = arith.index_cast %i : index to i32 \n affine.store %v, %w[%i] : ${window} }`,
  );
  const callee = `func.func @g(%a: memref<8xi32>, %b: memref<8xi32>) { ${copy("%a", "%b", "7 - %i")} return }`;
  const called = (args: string) =>
    optimized(
      program(`func.call @g(${args}) : (ROW, ROW) -> ()`) + callee.replaceAll("ROW", "memref<8xi32>"),
      "affine-parallelize",
    );
  assert.match(called("%a, %b"), /parallel/);
  assert.doesNotMatch(called("%a, %a"), /parallel/);
});

test("a loop whose result is a symbol of an affine op is not unrolled", () => {
  const sum = (
    name: string,
    body: string,
  ) => `%${name} = affine.for %${name}_i = 0 to %n iter_args(%${name}_s = %m) -> index {
    ${body} }`;
  const inner = sum("t", "%u = arith.addi %t_s, %m : index \n affine.yield %u : index");
  for (const loop of [inner, sum("t", `${inner.replaceAll("%t", "%v")} \n affine.yield %v : index`)]) {
    const body = `affine.if affine_set<()[s] : (s >= 0)>()[%n] { ${loop} \n affine.store %x, %a[symbol(%t)] : ROW }`;
    keeps("affine-loop-unroll", body);
    keeps("affine-loop-unroll-jam", body);
    assert.match(
      optimized(program(`${loop} \n affine.store %x, %a[symbol(%t)] : ROW`), "affine-loop-unroll"),
      /step 4/,
    );
  }
});

test("a region whose result is a symbol of an affine op is not inlined", () => {
  const once = `%c0 = arith.constant 0 : index \n %c1 = arith.constant 1 : index`;
  const sum = "%w = arith.index_cast %x : i32 to index \n %u = arith.addi %w, %s : index";
  for (const loop of [
    `${once} \n %t = scf.for %j = %c0 to %c1 step %c1 iter_args(%s = %m) -> index { ${sum} \n scf.yield %u : index }`,
    `%t = affine.for %j = 0 to 1 iter_args(%s = %m) -> index { ${sum} \n affine.yield %u : index }`,
    `%t = affine.for %j = 0 to 2 iter_args(%s = %m) -> index { affine.yield %i : index }`,
    `%t = affine.if affine_set<() : (0 == 0)>() -> index { affine.yield %i : index } else { affine.yield %m : index }`,
  ]) {
    const body = `affine.for %i = 0 to %n { ${loop} \n affine.store %x, %a[symbol(%t)] : ROW }`;
    assert.match(optimized(program(body), "canonicalize"), /affine\.store/);
  }
});

test("the IR stays valid also where much arithmetic lies between such a region and the affine op", () => {
  for (const length of [1, 120, 200]) {
    const steps = Array.from({ length }, (_, k) => `%t${k + 1} = arith.muli %t${k}, %m : index`);
    const body = `affine.for %i = 0 to %n {
      %t0 = affine.for %j = 0 to 1 iter_args(%s = %m) -> index { %u = arith.addi %i, %s : index \n affine.yield %u : index }
      ${steps.join("\n")}
      affine.store %x, %a[symbol(%t${length})] : ROW }`;
    assert.match(optimized(program(body), "canonicalize"), /affine\.store/);
  }
});

test("the remainder of an unrolled loop does not run when the bounds cross", () => {
  const text = optimized(program(copy("%a", "%b", "%i", "0 to %n")), "affine-loop-unroll{unroll-factor=2}");
  assert.match(text, /\(\(s0 floordiv 2\) \* 2, 0\)/);
  assert.throws(
    () => optimized(program(copy("%a", "%b", "0", "0 to 100000000")), "affine-loop-unroll{unroll-factor=-1}"),
    /would make more than/,
  );
});

test("jamming counts the start of a sum once, and does not regroup floats", () => {
  const sum = (type: string, add: string) => `func.func @f(%g: memref<4x4x${type}>, %x: ${type}) -> ${type} {
    %r = affine.for %i = 0 to 4 iter_args(%s = %x) -> ${type} {
      %row = affine.for %j = 0 to 4 iter_args(%t = %x) -> ${type} {
        %v = affine.load %g[%i, %j] : memref<4x4x${type}>
        %u = arith.${add} %t, %v : ${type}
        affine.yield %u : ${type} }
      %next = arith.${add} %s, %row : ${type}
      affine.yield %next : ${type} }
    return %r : ${type} }`;
  const pipeline = "affine-loop-unroll-jam{unroll-jam-factor=2}";
  assert.match(optimized(sum("i32", "addi"), pipeline), /step 2 iter_args\(%\w+ = %arg1, %\w+ = %c0_i32\)/);
  assertRewrites(sum("f32", "addf"), sum("f32", "addf"), pipeline);
});

test("loops are normalized", () => {
  const body = (at: string) => `affine.store %x, %a[${at}] : ROW`;
  const scaled = `%i = affine.apply affine_map<(d0) -> (d0 * 3 + 1)>(%k) \n ${body("%i")}`;
  rewrites(
    "affine-loop-normalize",
    `affine.for %i = 1 to 8 step 3 { ${body("%i")} }`,
    `affine.for %k = 0 to 3 { ${scaled} }`,
  );
  rewrites(
    "affine-loop-normalize",
    `affine.parallel (%i) = (1) to (8) step (3) { ${body("%i")} }`,
    `affine.parallel (%k) = (0) to (3) { ${scaled} }`,
  );
  rewrites(
    "affine-loop-normalize{promote-single-iter}",
    `affine.for %i = 5 to 6 { ${body("%i")} }`,
    `%i = arith.constant 5 : index \n ${body("%i")}`,
  );
});

test("a store is hoisted only out of a loop that runs, and in which nothing else touches its buffer", () => {
  const pipeline = "affine-loop-invariant-code-motion";
  const store = "affine.store %x, %a[0] : ROW\n";
  rewrites(pipeline, `affine.for %i = 0 to 4 { ${store} }`, `${store} affine.for %i = 0 to 4 { }`);
  keeps(pipeline, `affine.for %i = 0 to %n { ${store} }`);
  keeps(pipeline, `affine.for %i = 0 to 4 { %v = affine.load %a[%i] : ROW \n ${store} }`);
});

test("stored values are forwarded past stores to other elements only", () => {
  const between = (other: string, load: string, value: string) =>
    `affine.store %x, %a[%n] : ROW \n %y = arith.addi %x, %x : i32 \n affine.store %y, ${other} : ROW
     ${load} \n affine.store ${value}, %g[0, 0] : GRID`;
  const load = "%v = affine.load %a[%n] : ROW";
  rewrites("affine-scalrep", between("%a[%n + 1]", load, "%v"), between("%a[%n + 1]", "", "%x"));
  keeps("affine-scalrep", between("%a[%m]", load, "%v"));
  keeps("affine-scalrep", between("%b[%n]", load, "%v"));
});

test("a condition that no integer meets is removed", () => {
  const set = "affine_set<(d0) : (4 * d0 - 1 >= 0, 3 - 4 * d0 >= 0)>";
  rewrites("affine-simplify-structures", `affine.if ${set}(%n) { affine.store %x, %a[0] : ROW }`, "");
});

test("an index that an affine op needs is not expanded", () => {
  const split = (use: string) =>
    program(`affine.for %i = 0 to 64 { %p:2 = affine.delinearize_index %i into (8, 8) : index, index
      ${use}.store %x, %g[%p#0, %p#1] : GRID }`);
  assert.match(optimized(split("affine"), "affine-expand-index-ops"), /delinearize/);
  assert.doesNotMatch(optimized(split("memref"), "affine-expand-index-ops"), /delinearize/);
});

test("a producer moves into its consumer, and its buffer shrinks", () => {
  rewrites(
    "affine-loop-fusion",
    `%t = memref.alloc() : ROW \n ${copy("%a", "%t")} ${copy("%t", "%b")}`,
    `%t = memref.alloc() : memref<1xi32>
     affine.for %i = 0 to 8 {
       %v = affine.load %a[%i] : ROW
       affine.store %v, %t[0] : memref<1xi32>
       %w = affine.load %t[0] : memref<1xi32>
       affine.store %w, %b[%i] : ROW }`,
  );
});

test("fusion neither reorders a recurrence, nor repeats an update, nor reads what the consumer overwrote", () => {
  const fused = (body: string) => count(optimized(program(body), "affine-loop-fusion{maximal}"), "affine.for");
  keeps("affine-loop-fusion{maximal}", copy("%a", "%a", "%i - 1", "1 to 8") + copy("%a", "%b", "8 - %i", "1 to 8"));
  keeps("affine-loop-fusion{maximal}", copy("%a", "%b", "7 - %i") + copy("%b", "%a"));
  const update = `affine.for %i = 0 to 8 { %v = affine.load %a[%i] : ROW
    %w = arith.addi %v, %x : i32 \n affine.store %w, %a[%i] : ROW }\n`;
  keeps("affine-loop-fusion{maximal}", update + copy("%a", "%b", "%i floordiv 2"));
  assert.equal(fused(update + copy("%a", "%b")), 1);
});

test("a private copy of an argument is not left on the heap", () => {
  const text = optimized(program(copy("%a", "%b") + copy("%b", "%a", "%i", "0 to 2")), "affine-loop-fusion");
  assert.match(text, /memref.alloca\(\) : memref<1xi32>/);
});

test("layouts move into subscripts, in callers and callees together", () => {
  const text = (type: string, at: string) => `func.func private @g(%t: ${type}) -> i32 {
      %v = affine.load %t[${at}] : ${type} \n return %v : i32 }
    func.func @f(%x: i32) -> i32 { %t = memref.alloc() : ${type} \n affine.store %x, %t[${at}] : ${type}
      %v = func.call @g(%t) : (${type}) -> i32 \n return %v : i32 }`;
  const tiled = "memref<10xi32, affine_map<(d0) -> (d0 floordiv 4, d0 mod 4)>>";
  assertRewrites(text(tiled, "9"), text("memref<3x4xi32>", "2, 1"), "normalize-memrefs");
  const reversed = text("memref<10xi32, affine_map<(d0) -> (5 - d0)>>", "2");
  assertRewrites(reversed, reversed, "normalize-memrefs");
  const dynamic = `%t = memref.alloc(%n) : ${tiled.replace("10", "?")}`;
  assert.match(optimized(program(dynamic), "normalize-memrefs"), /\(s0 - 1\) floordiv 4 \+ 1.*memref<\?x4xi32>/s);
});

/** Two `scf.for` that fold their variables, and the total at the start of each row, into one number. */
const counted = (type: string) => `func.func @f(%x: ${type}, %p: i3, %q: i3) -> ${type} {
  %one = arith.constant 1 : ${type}
  %n = arith.${type === "index" ? "index_cast" : "extsi"} %p : i3 to ${type}
  %m = arith.${type === "index" ? "index_cast" : "extsi"} %q : i3 to ${type}
  %r = scf.for %i = %one to %n step %one iter_args(%s = %x) -> ${type} : ${type} {
    %row = scf.for %j = %one to %m step %one iter_args(%t = %s) -> ${type} : ${type} {
      %u = arith.muli %t, %i : ${type}
      %v = arith.addi %u, %j : ${type}
      %w = arith.addi %v, %s : ${type}
      scf.yield %w : ${type} }
    scf.yield %row : ${type} }
  return %r : ${type} }`;

test("scripts coalesce and unroll, also loops whose bounds cross", () => {
  const outer = `${matching("add", "arith.muli")}
    %loop = transform.get_parent_op %add {op_name = "scf.for", nth_parent = 2} : (OP) -> OP`;
  for (const type of ["index", "i8"]) {
    const coalesce = `${outer} \n %one = transform.loop.coalesce %loop : (OP) -> OP`;
    assert.equal(count(transformed(counted(type), coalesce), "scf.for"), 1);
    const unrolled = transformed(counted(type), `${outer} \n transform.loop.unroll %loop {factor = 2} : OP`);
    assert.equal(count(unrolled, "scf.for"), 5);
    const module = parse(counted(type));
    const record = recordModule(module);
    runPasses(module, "affine-loop-coalescing", ON_DEMAND);
    const comparisons = checkModule(record, module);
    assert.equal(firstCounterexample(comparisons), undefined);
    assert.ok(comparisons.length > 0);
  }
});
