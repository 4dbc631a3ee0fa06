import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { parse } from "../../api/ir.ts";
import { range } from "../../ir/lists.ts";
import { print } from "../../syntax/print.ts";
import { optimized } from "../../testing/ir.ts";
import { reduce, reduceSync } from "./reduce.ts";

const read = (text) => parse(text, { allowUnregistered: true });

/** Reduces `text` while it matches `pattern`, and checks that each candidate reads back and is new. */
function reduced(text, pattern, options) {
  const seen = new Set();
  const stillFails = (candidate) => {
    const printed = print(candidate);
    read(printed);
    assert.ok(!seen.has(printed), `tried twice:\n${printed}`);
    seen.add(printed);
    return pattern.test(printed);
  };
  return { text: print(reduceSync(read(text), stillFails, options)), tried: seen.size };
}

const assertReduces = (text, pattern, expected) => assert.equal(reduced(text, pattern).text, optimized(expected, ""));

function chain(length) {
  const steps = range(length).map(
    (i) => `%v${i + 1} = arith.${i === 137 ? "divsi" : "addi"} %v${i}, %v${i >> 1} : i32`,
  );
  return `func.func @f(%v0: i32) -> i32 {\n${steps.join("\n")}\nreturn %v${length} : i32\n}`;
}

test("a long function is bisected", () => {
  const { text, tried } = reduced(chain(1000), /divsi/);
  assert.equal(text, optimized("func.func @f(%a: i32) { %0 = arith.divsi %a, %a : i32 \n return }", ""));
  assert.ok(tried < 60, `${tried} candidates`);
});

test("a fault that needs its result used keeps it returned", () => {
  const survives = (candidate) => optimized(print(candidate), "canonicalize").includes("divsi");
  const expected = "func.func @f(%a: i32, %b: i32) -> i32 { %0 = arith.divsi %b, %a : i32 \n return %0 : i32 }";
  assert.equal(
    print(reduceSync(read(chain(200)), survives)).split("\n").length,
    optimized(expected, "").split("\n").length,
  );
});

test("a signature that the test depends on stays", () => {
  const { text } = reduced(chain(200), /@f\(%arg0: i32\) -> i32 \{.*divsi/s);
  assert.equal(text.match(/arith\./g).length, 1);
});

test("functions go with their calls, and the rest are inlined", () => {
  assertReduces(
    `func.func private @log(i8)
     func.func @inner(%x: i8, %y: f32) -> (f32, i8) { %0 = math.ctpop %x : i8 \n return %y, %0 : f32, i8 }
     func.func @main(%x: i8, %y: f32) -> i8 {
       call @log(%x) : (i8) -> ()
       %0 = math.absi %x : i8
       %1:2 = call @inner(%0, %y) : (i8, f32) -> (f32, i8)
       return %1#1 : i8
     }`,
    /^(?=.*ctpop)(?=.*absi)(?=.*(call @inner|ctpop %0))/s,
    "func.func @main(%x: i8) { %0 = math.absi %x : i8 \n %1 = math.ctpop %0 : i8 \n return }",
  );
});

test("calls follow a callee that loses parameters and results", () => {
  assertReduces(
    `func.func private @g(i8 {a.b}, f32 {a.c}) -> (f32, i8)
     func.func @f(%x: i8, %y: f32) -> i8 { %0:2 = call @g(%x, %y) : (i8, f32) -> (f32, i8) \n return %0#1 : i8 }`,
    /a\.c.*call/s,
    "func.func private @g(f32 {a.c}) \n func.func @f(%y: f32) { call @g(%y) : (f32) -> () \n return }",
  );
});

const BRANCHES = `func.func @f(%c: i1, %n: i32) -> i32 {
  cf.cond_br %c, ^head(%n, %n : i32, i32), ^exit(%n : i32)
^head(%i: i32, %sum: i32):
  cf.switch %i : i32, [default: ^exit(%sum : i32), 1: ^body, 2: ^latch(%i : i32)]
^body:
  %0 = arith.remsi %sum, %i : i32
  cf.br ^latch(%0 : i32)
^latch(%next: i32):
  cf.br ^head(%next, %sum : i32, i32)
^dead:
  %1 = arith.xori %0, %n : i32
  cf.br ^dead
^exit(%r: i32):
  return %r : i32
}`;

test("blocks and their arguments go", () => {
  assertReduces(BRANCHES, /remsi/, "func.func @f(%a: i32) { %0 = arith.remsi %a, %a : i32 \n return }");
});

test("an unreachable block stays if it is the fault", () => {
  assertReduces(BRANCHES, /xori/, "func.func @f(%a: i32) { return \n ^dead: %0 = arith.xori %a, %a : i32 \n return }");
});

const LOOP = `func.func @f(%n: index, %x: f32, %c: i1) -> f32 {
  %r:2 = scf.for %i = %n to %n step %n iter_args(%a = %x, %b = %x) -> (f32, f32) {
    %0 = scf.if %c -> f32 { %1 = math.exp %a : f32 \n scf.yield %1 : f32 } else { scf.yield %b : f32 }
    scf.yield %0, %a : f32, f32
  }
  return %r#1 : f32
}`;

test("regions are unwrapped, and loops lose what they carry", () => {
  assertReduces(LOOP, /exp/, "func.func @f(%x: f32) { %0 = math.exp %x : f32 \n return }");
  assertReduces(LOOP, /scf.for/, "func.func @f(%n: index) { scf.for %i = %n to %n step %n {} \n return }");
});

test("unregistered ops lose operands, results, attributes, regions and successors", () => {
  assertReduces(
    `"x.func"() <{name = "f", kind = 3}> ({
     ^entry(%a: !x.handle, %b: i32):
       %0:2 = "x.split"(%a, %b) {note = "n"} : (!x.handle, i32) -> (i32, !x.handle)
       "x.branch"(%0#0)[^left, ^right] : (i32) -> ()
     ^left:
       "x.return"() : () -> ()
     ^right:
       %1 = "x.bad"(%0#1, %b) <{mode = 1, size = 2}> ({ "x.yield"() : () -> () }) : (!x.handle, i32) -> i32
       "x.return"(%1) : (i32) -> ()
     }) : () -> ()`,
    /"x.bad".*mode/,
    `"x.bad"() <{mode = 1}> ({}) : () -> ()`,
  );
});

test("weights become splats in one step, and shapes shrink together", () => {
  const text = `func.func @f(%x: tensor<8x12xf32>, %y: tensor<8x30xf32>) -> tensor<8x30xf32> {
    %w = arith.constant dense<[${range(12).map((row) => `[${range(30).map((i) => `${row + i + 2}.0`)}]`)}]> : tensor<12x30xf32>
    %0 = linalg.matmul ins(%x, %w : tensor<8x12xf32>, tensor<12x30xf32>) outs(%y : tensor<8x30xf32>) -> tensor<8x30xf32>
    return %0 : tensor<8x30xf32>
  }`;
  const pattern = /constant dense<2.*matmul ins\(%arg0, %cst : tensor<\d+x([2-9]|\d\d)x/s;
  assert.match(reduced(text, pattern, { maxCandidates: 1 }).text, /dense<2.0+e\+00> : tensor<12x30xf32>/);
  assert.match(reduced(text, pattern).text, /tensor<2x2xf32>, tensor<2x2xf32>\) outs/);
});

test("neither the input nor the result is changed by a test that changes its candidate", () => {
  const module = read(chain(140));
  const result = reduceSync(module, (candidate) => {
    const fails = print(candidate).includes("divsi");
    candidate.regions[0].body.first?.erase();
    return fails;
  });
  assert.match(print(result), /divsi/);
  assert.equal(print(module), optimized(chain(140), ""));
});

test("tests that run at once, and end out of order, give the same result", async () => {
  let [running, most, started] = [0, 0, 0];
  const stillFails = async (candidate) => {
    most = Math.max(most, ++running);
    await setTimeout(++started % 3);
    running--;
    return /remsi/.test(print(candidate));
  };
  assert.equal(print(await reduce(read(BRANCHES), stillFails, { jobs: 4 })), reduced(BRANCHES, /remsi/).text);
  assert.deepEqual([running, most], [0, 4]);
});

test("an abort gives the best module so far", async () => {
  const stop = new AbortController();
  const onProgress = ({ tried }) => tried === 4 && stop.abort();
  const stillFails = async (candidate) => /divsi/.test(print(candidate));
  const result = await reduce(read(chain(400)), stillFails, { signal: stop.signal, onProgress });
  assert.equal(print(result), reduced(chain(400), /divsi/, { maxCandidates: 4 }).text);
});
