import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { countOf, expanded, withValuesOf } from "../../testing/buffers.ts";
import { mainOf } from "../../testing/expressions.ts";
import { interpretMain } from "../../testing/ir.ts";
import { keepingValues, optimized } from "../../testing/on-demand.ts";
import { matching, transformed } from "../../testing/scripts.ts";

const NUMBERS = [0, 1, 2, 3, 4, 8].map((n) => `%c${n} = arith.constant ${n} : index`).join(";");
const program = (parameters, body, type = "index") => expanded(mainOf(parameters, `${NUMBERS};${body}`, type));
const scripted = (text, steps) => withValuesOf(text, transformed(text, steps));

/** Its result tells the iterations and their order apart. */
const tiledLoop = (
  lower,
  upper,
  step,
) => `%r = scf.for %i = ${lower} to ${upper} step ${step} iter_args(%a = %c1) -> index {
  %size = affine.min affine_map<(i)[end, step] -> (step, end - i)>(%i)[${upper}, ${step}]
  %b = arith.muli %a, %c8 : index; %c = arith.addi %b, %i : index; %d = arith.xori %c, %size : index; scf.yield %d : index }`;

for (const pipeline of ["scf-for-loop-peeling", "scf-for-loop-peeling{peel-front}", "scf-for-to-while"])
  test(`${pipeline} keeps the iterations for all bounds, also of a loop that never runs`, () => {
    const text = program("%l: index, %u: index, %s: index", tiledLoop("%l", "%u", "%s"));
    const after = optimized(text, pipeline);
    assert.notEqual(countOf("scf.for", after), 1);
    for (const lower of [-3n, 2n])
      for (const upper of [-4n, -1n, 2n, 3n, 8n])
        for (const step of upper > lower ? [1n, 3n, 20n] : [0n, 3n])
          assert.deepEqual(interpretMain(after, lower, upper, step), interpretMain(text, lower, upper, step));
  });

test("peeling a loop over a size leaves no minimum, and needs no guard", () => {
  const text = program("%t: tensor<?xi8>", `%n = tensor.dim %t, %c0 : tensor<?xi8>; ${tiledLoop("%c0", "%n", "%c4")}`);
  assert.doesNotMatch(keepingValues(text, "scf-for-loop-peeling"), /affine\.m/);
  assert.equal(
    countOf(
      "scf.for",
      scripted(text, `${matching("op", "scf.for")}\n%a, %b = transform.loop.peel %op : (OP) -> (OP, OP)`),
    ),
    2,
  );
});

test("a minimum is decided only if the step divides the range", () => {
  assert.doesNotMatch(
    keepingValues(program("", tiledLoop("%c0", "%c8", "%c4")), "scf-for-loop-canonicalization"),
    /affine.min/,
  );
  assert.match(
    keepingValues(program("", tiledLoop("%c0", "%c8", "%c3")), "scf-for-loop-canonicalization"),
    /affine.min/,
  );
});

test("the size of a carried tensor is that of its init, unless the loop swaps it", () => {
  const loop = (yielded) =>
    program(
      "%t: tensor<?xi8>, %u: tensor<?xi8>",
      `%l = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %t) -> tensor<?xi8> { scf.yield ${yielded} : tensor<?xi8> }
      %r = tensor.dim %l, %c0 : tensor<?xi8>`,
    );
  assert.match(keepingValues(loop("%a"), "scf-for-loop-canonicalization"), /tensor.dim %arg0/);
  assert.doesNotMatch(keepingValues(loop("%u"), "scf-for-loop-canonicalization"), /tensor.dim %arg0/);
});

test("arithmetic folds into a range only if the bounds cannot wrap", () => {
  const loop = (upper) =>
    mainOf(
      "",
      `%c = arith.constant 3 : i8; %u = arith.constant ${upper} : i8
      %r = scf.for %i = %c to %u step %c iter_args(%a = %c) -> i8 : i8 {
        %j = arith.addi %i, %c : i8; %k = arith.muli %c, %j : i8; %b = arith.xori %a, %k : i8; scf.yield %b : i8 }`,
      "i8",
    );
  assert.match(keepingValues(loop(20), "scf-for-loop-range-folding"), /muli.*scf.for[^\n]*\n[^\n]*xori/s);
  assert.match(keepingValues(loop(50), "scf-for-loop-range-folding"), /scf.for.*muli/s);
});

const increment = (buffer, index) =>
  `%v = memref.load ${buffer}[${index}] : memref<24xindex>; %w = arith.muli %v, %c3 : index
  %x = arith.addi %w, %i : index; memref.store %x, ${buffer}[${index}] : memref<24xindex>`;
const onBuffer = (body) =>
  program("%m: memref<24xindex>, %n: memref<24xindex>", `${body}; %r = arith.addi %c0, %c0 : index`);

test("tiles cover each point once, for any step and sign", () => {
  const loop = `%l = arith.constant -5 : index; scf.parallel (%i) = (%l) to (%c8) step (%c2) {
    %j = arith.addi %i, %c8 : index; ${increment("%m", "%j")} }`;
  for (const options of ["", "no-min-max-bounds"]) {
    const after = keepingValues(onBuffer(loop), `scf-parallel-loop-tiling{parallel-loop-tile-sizes=3 ${options}}`);
    assert.equal(countOf("scf.parallel", after), 2);
  }
  assert.throws(() => optimized(onBuffer(loop), "scf-parallel-loop-tiling{parallel-loop-tile-sizes=0}"), /tile-sizes/);
});

test("parallel loops fuse exactly if no iteration touches what another does", () => {
  const access = fc.tuple(fc.integer({ min: 1, max: 2 }), fc.integer({ min: 0, max: 5 }));
  const loop = ([scale, offset], buffer = "%m") => `scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
    %j = affine.apply affine_map<(i) -> (i * ${scale} + ${offset})>(%i); ${increment(buffer, "%j")} };`;
  const isExact = fc.property(access, access, (a, b) => {
    const points = [0, 1, 2, 3];
    const meet = points.some((i) => points.some((j) => i !== j && i * a[0] + a[1] === j * b[0] + b[1]));
    assert.equal(
      countOf("scf.parallel", keepingValues(onBuffer(loop(a) + loop(b)), "scf-parallel-loop-fusion")),
      meet ? 2 : 1,
    );
  });
  fc.assert(isExact, { seed: 1, numRuns: 12 });
  const mayAlias = onBuffer(loop([1, 0]) + loop([1, 0], "%n"));
  assert.equal(countOf("scf.parallel", optimized(mayAlias, "scf-parallel-loop-fusion")), 2);
});

test("fused parallel loops keep both reductions", () => {
  const reducing = (name, op) => `${name} = scf.parallel (%i) = (%c1) to (%c4) step (%c1) init(%x) -> index {
    scf.reduce(%i : index) { ^bb0(%p: index, %q: index): %s = arith.${op} %p, %q : index; scf.reduce.return %s : index } };`;
  const text = program(
    "%x: index",
    `${reducing("%a", "addi")}${reducing("%b", "muli")} %r = arith.subi %a, %b : index`,
  );
  assert.equal(countOf("scf.parallel", keepingValues(text, "scf-parallel-loop-fusion")), 1);
});

test("sibling loops are not fused if one reads ahead of what the other writes", () => {
  const loop = (index) =>
    `scf.for %i = %c0 to %c4 step %c1 { %j = arith.addi %i, ${index} : index; ${increment("%m", "%j")} };`;
  const steps = `${matching("op", "scf.for")}\n%l:2 = transform.split_handle %op : (OP) -> (OP, OP)
    %fused = transform.loop.fuse_sibling %l#0 into %l#1 : (OP, OP) -> OP`;
  assert.equal(countOf("scf.for", scripted(onBuffer(loop("%c0") + loop("%c0")), steps)), 1);
  assert.throws(() => transformed(onBuffer(loop("%c0") + loop("%c1")), steps), /order of their accesses/);
});

const reversing = (count) =>
  program(
    "%t: T",
    `%r = scf.forall (%i) in (${count}) shared_outs(%o = %t) -> T { %j = arith.subi %c3, %i : index
    %e = tensor.extract_slice %t[%j] [1] [1] : T to tensor<1xi8>
    scf.forall.in_parallel { tensor.parallel_insert_slice %e into %o[%i] [1] [1] : tensor<1xi8> into T } }`,
    "T",
  );

test("a forall becomes loops that keep its results", () => {
  assert.doesNotMatch(keepingValues(reversing(4), "scf-forall-to-for"), /forall/);
  assert.match(
    scripted(reversing(4), `${matching("op", "scf.forall")}\n%l = transform.loop.forall_to_for %op : (OP) -> OP`),
    /scf.for /,
  );
  assert.doesNotMatch(
    scripted(reversing(1), `${matching("op", "scf.forall")}\ntransform.loop.promote_if_one_iteration %op : OP`),
    /= scf/,
  );
  assert.match(
    keepingValues(onBuffer(`scf.forall (%i) in (4) { ${increment("%m", "%i")} }`), "scf-forall-to-parallel"),
    /scf.parallel/,
  );
});

const updating = (upper, other, offset = "1") =>
  program(
    "%t: T, %n: index, %pad: i8",
    `%r = scf.for %i = %c0 to ${upper} step %c1 iter_args(%a = %t) -> T {
      %p = tensor.extract_slice %a[${offset}] [2] [1] : T to tensor<2xi8>; %q = arith.addi %p, %p : tensor<2xi8>
      %b = tensor.insert_slice %q into %a[${offset}] [2] [1] : tensor<2xi8> into T
      %v = vector.transfer_read %b[${other}], %pad : T, vector<1xi8>
      %w = arith.muli %v, %v : vector<1xi8>; %c = vector.transfer_write %w, %b[${other}] : vector<1xi8>, T
      scf.yield %c : T }`,
    "T",
  );
const carriedBy = (text) => text.match(/scf.for.*-> \((.*)\)/)[1].split(", ").length;

test("parts of a tensor leave a loop if they are disjoint, and exist even if it never runs", () => {
  const pass = "loop-invariant-subset-hoisting";
  assert.equal(carriedBy(keepingValues(updating("%c3", "%c3"), pass)), 3);
  assert.equal(carriedBy(keepingValues(updating("%c3", "%c2"), pass)), 1);
  assert.equal(carriedBy(optimized(updating("%n", "%c0"), pass)), 3);
  assert.equal(carriedBy(optimized(updating("%n", "%c0", "%n"), pass)), 1);
  const steps = `${matching("op", "scf.for")}\ntransform.loop.hoist_loop_invariant_subsets %op : OP\ntransform.apply_licm to %op : OP`;
  assert.equal(carriedBy(scripted(updating("%c3", "%c3"), steps)), 3);
});
