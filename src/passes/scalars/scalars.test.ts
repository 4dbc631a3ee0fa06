import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { parse, runPasses } from "../../api/ir.ts";
import { print } from "../../syntax/print.ts";
import { countOf, expanded } from "../../testing/buffers.ts";
import { mainOf } from "../../testing/expressions.ts";
import { keepingValues, ON_DEMAND, optimized } from "../../testing/on-demand.ts";

test("ranges decide comparisons and remainders, but not across a wrap", () => {
  const program = (mask) =>
    mainOf(
      "%x: i8",
      `%m = arith.constant ${mask} : i8; %c = arith.constant 100 : i8; %zero = arith.constant 0 : i8
      %low = arith.andi %x, %m : i8; %rest = arith.remsi %low, %c : i8; %sum = arith.addi %rest, %c : i8
      %is = arith.cmpi sgt, %sum, %zero : i8; %r = arith.select %is, %rest, %c : i8`,
    );
  assert.doesNotMatch(keepingValues(program(15), "int-range-optimizations"), /cmpi|remsi/);
  assert.match(keepingValues(program(127), "int-range-optimizations"), /remsi.*cmpi/s);
});

test("an op of the index dialect is only decided if a 32-bit machine agrees", () => {
  const program = (limit) =>
    mainOf(
      "%x: index",
      `%c = index.constant ${limit}; %d = index.constant 0; %m = index.minu %x, %c; %r = index.cmp sge(%m, %d)`,
      "i1",
    );
  assert.doesNotMatch(keepingValues(program(7), "int-range-optimizations"), /index.cmp/);
  assert.match(keepingValues(program(2 ** 31), "int-range-optimizations"), /index.cmp/);
});

test("only ops whose operands cannot be negative become unsigned", () => {
  const text = mainOf(
    "%x: i8",
    `%c = arith.constant 7 : i8; %low = arith.andi %x, %c : i8; %a = arith.divsi %low, %c exact : i8
    %b = arith.divsi %x, %c : i8; %is = arith.cmpi slt, %low, %c : i8; %r = arith.select %is, %a, %b : i8`,
  );
  assert.match(keepingValues(text, "arith-unsigned-when-equivalent"), /divui .* exact.*divsi.*cmpi ult/s);
});

test("an op sinks into the one branch that uses it, and never into a loop", () => {
  const text = mainOf(
    "%x: i8, %is: i1",
    `%one = arith.constant 1 : i8; %square = arith.muli %x, %x : i8; %twice = arith.addi %x, %x : i8
    %a = scf.if %is -> i8 { scf.yield %square : i8 } else { scf.yield %x : i8 }
    %r = scf.for %i = %one to %a step %one iter_args(%c = %x) -> i8 : i8 { scf.yield %twice : i8 }`,
    "i8",
  );
  assert.match(keepingValues(text, "control-flow-sink"), /addi.*scf.if.*muli.*else/s);
});

test("stack slots become values in any graph of blocks", () => {
  const slot = fc.integer({ min: 0, max: 1 });
  const target = fc.integer({ min: 0, max: 4 });
  const block = fc.record({
    moves: fc.array(fc.tuple(slot, slot, fc.boolean()), { maxLength: 2 }),
    yes: target,
    no: target,
  });
  const spell = ({ moves, yes, no }, i) => {
    const steps = moves.map(
      (
        [from, to, adds],
        k,
      ) => `%v${i}_${k} = memref.load %s[%c${from}] : memref<3xi8>; %w${i}_${k} = arith.addi %v${i}_${k}, %x : i8
      memref.store %${adds ? "w" : "v"}${i}_${k}, %s[%c${to}] : memref<3xi8>`,
    );
    return `^b${i}: ${steps.join(";")}
      %n${i} = memref.load %s[%c2] : memref<3xi8>; %m${i} = arith.shrui %n${i}, %one : i8
      memref.store %m${i}, %s[%c2] : memref<3xi8>; %odd${i} = arith.trunci %n${i} : i8 to i1
      %done${i} = arith.cmpi ult, %n${i}, %one : i8; cf.cond_br %done${i}, ^b4, ^on${i}
      ^on${i}: cf.cond_br %odd${i}, ^b${yes}, ^b${no}`;
  };
  const isPromoted = fc.property(fc.array(block, { minLength: 4, maxLength: 4 }), (blocks) => {
    const start = [0, 1, 2].map(
      (i) => `%c${i} = arith.constant ${i} : index; memref.store %x, %s[%c${i}] : memref<3xi8>`,
    );
    const text = mainOf(
      "%x: i8",
      `%one = arith.constant 1 : i8; %s = memref.alloca() : memref<3xi8>; ${start.join(";")}; cf.br ^b0
      ${blocks.map(spell).join(";")}; ^b4: %r = memref.load %s[%c0] : memref<3xi8>`,
      "i8",
    );
    assert.doesNotMatch(keepingValues(text, "sroa,mem2reg"), /memref/);
  });
  fc.assert(isPromoted, { seed: 1, numRuns: 15 });
});

test("a slot stays if it escapes or is indexed by an unknown", () => {
  const text = mainOf(
    "%x: i8, %i: index",
    `%s = memref.alloca() : memref<2xi8>; memref.store %x, %s[%i] : memref<2xi8>
    %t = memref.alloca() : memref<i8>; memref.store %x, %t[] : memref<i8>
    %u = memref.cast %t : memref<i8> to memref<i8>; %r = memref.load %u[] : memref<i8>`,
    "i8",
  );
  assert.equal(countOf("alloca()", optimized(text, "sroa,mem2reg")), 2);
});

test("dead values leave loops, blocks and private functions", () => {
  const text =
    expanded(`func.func private @f(%a: i8, %b: i8) -> (i8, i8) { %p = arith.muli %b, %b : i8; return %a, %p : i8, i8 }
    func.func @main(%x: i8) -> i8 { %one = arith.constant 1 : i8
      %r:2 = scf.for %i = %one to %x step %one iter_args(%a = %x, %b = %x) -> (i8, i8) : i8 {
        %n:2 = func.call @f(%i, %b) : (i8, i8) -> (i8, i8); %s = arith.addi %a, %n#0 : i8; scf.yield %s, %n#1 : i8, i8 }
      cf.br ^end(%r#0, %r#1 : i8, i8); ^end(%y: i8, %z: i8): return %y : i8 }`);
  const after = keepingValues(text, "remove-dead-values");
  assert.doesNotMatch(after, /muli|poison|i8, i8/);
  assert.match(after, /@f\(%arg0: i8\) -> i8/);
});

test("functions that differ only in name are merged, and their users follow", () => {
  const fn = (name, op) => `func.func private @${name}(%a: i8) -> i8 { %r = arith.${op} %a, %a : i8; return %r : i8 };`;
  const main = mainOf("%x: i8", "%y = call @b(%x) : (i8) -> i8; %r = call @c(%y) : (i8) -> i8", "i8");
  const after = keepingValues(
    expanded(fn("a", "addi") + fn("b", "addi") + fn("c", "muli") + main),
    "duplicate-function-elimination",
  );
  assert.doesNotMatch(after, /@b/);
  assert.match(after, /call @a.*call @c/s);
});

test("symbols become private unless they are excluded", () => {
  const after = optimized("func.func @a() { return }\nfunc.func @b() { return }", "symbol-privatize{exclude=b}");
  assert.match(after, /func private @a.*func @b/s);
});

test("no location is left after stripping", () => {
  const module = parse('func.func @f(%a: i8 loc("x")) { return loc("y") }');
  runPasses(module, "strip-debuginfo", ON_DEMAND);
  assert.doesNotMatch(print(module, { debugInfo: true }), /"/);
  assert.match(print(module, { debugInfo: true }), /unknown/);
});
