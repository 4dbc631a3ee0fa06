import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "../../../api/ir.ts";
import { interpret } from "../../../interpreter/interpreter.ts";
import { symbolIn } from "../../../ir/symbols.ts";
import { optimized } from "../../../testing/on-demand.ts";
import { afterPasses, afterPatterns, opsOf, vectorProgram } from "../../../testing/vectors.ts";

const toScf = (program, options = "") => afterPasses(program, `convert-vector-to-scf{${options}}`);
const INDICES = "%z = arith.constant 0 : index; %one = arith.constant 1 : index";

/** Reads a vector from one place of a base, and writes it to another. */
function copy(base, type, mask, map) {
  const how = `, %m {permutation_map = affine_map<(i, j, k) -> (${map})>}`;
  const isTensor = base.startsWith("tensor");
  const body = `${INDICES}; %v = vector.transfer_read %b[%one, %z, %one], %x${how} : ${base}, ${type}
    ${isTensor ? "%r = " : ""}vector.transfer_write %v, %b[%z, %one, %z]${how} : ${type}, ${base}`;
  return vectorProgram(`%b: ${base}, %x: i32, %m: ${mask}`, body, isTensor ? base : "");
}

const transferRanks = (text) => [
  ...new Set(text.match(/transfer_.*/g).map((op) => op.match(/vector<.*?>/)[0].split("x").length - 1)),
];
const BLOCK = copy("memref<2x2x3xi32>", "V<2x2x3>", "M<2x2x3>", "i, j, k");

test("transfers become loops of rows, which keep masks and bounds", () => {
  const lowered = toScf(BLOCK);
  assert.deepEqual(transferRanks(lowered), [1]);
  assert.equal(opsOf("scf", lowered), "for if");
});

test("target-rank says where to stop", () => {
  assert.deepEqual(transferRanks(toScf(BLOCK, "target-rank=2")), [2]);
  assert.deepEqual(transferRanks(toScf(BLOCK, "target-rank=0")), [0]);
  assert.throws(() => toScf(BLOCK, "target-rank=-1"), /cannot be negative/);
});

test("full-unroll needs no loop and no buffer", () => {
  assert.doesNotMatch(toScf(BLOCK, "full-unroll"), /scf\.for|alloca/);
});

test("tensors are lowered only on request", () => {
  const program = copy("tensor<2x2x3xi32>", "V<2x3>", "M<2x3>", "j, k");
  assert.deepEqual(transferRanks(toScf(program)), [2]);
  assert.deepEqual(transferRanks(toScf(program, "lower-tensors")), [1]);
});

test("a column is moved element by element", () => {
  const column = copy("memref<2x2x3xi32>", "V<3>", "M<3>", "i");
  assert.equal(opsOf("memref", afterPatterns(column, "transfer_to_scf")), "load store");
});

test("a mask keeps the base's order where the vector does not", () => {
  assert.deepEqual(transferRanks(toScf(copy("memref<2x2x3xi32>", "V<3x2>", "M<2x3>", "k, i"))), [1]);
});

test("the mask of a read that only repeats one element still counts", () => {
  const base = "memref<2xi32, strided<[2]>>";
  const how = "{in_bounds = [true], permutation_map = affine_map<(i) -> (0)>}";
  const body = `${INDICES}; %r = vector.transfer_read %b[%one], %x, %m ${how} : ${base}, V<3>`;
  const program = vectorProgram(`%b: ${base}, %x: i32, %m: M<1>`, body, "V<3>");
  assert.equal(opsOf("scf", afterPatterns(program, "transfer_to_scf")), "for if yield");
});

test("lower-scalable writes a transposed vector row by row", () => {
  const body = `${INDICES}; %m = vector.create_mask %i, %one : M<[4]x2>
    %t = vector.transpose %v, [1, 0] : V<2x[4]> to V<[4]x2>
    vector.transfer_write %t, %b[%z, %z], %m {in_bounds = [true, true]} : V<[4]x2>, memref<4x2xi32>`;
  const program = vectorProgram("%b: memref<4x2xi32>, %v: V<2x[4]>, %i: index", body);
  assert.doesNotMatch(toScf(program, "lower-scalable"), /transpose/);
});

test("a vector prints the same from loops", () => {
  const body = `%v = arith.constant dense<[[1, -2], [3, 4]]> : vector<2x2xi4>; vector.print %v : vector<2x2xi4>
    %m = arith.constant dense<[true, false]> : M<2>; vector.print %m : M<2>`;
  const lowered = optimized(vectorProgram("", body), "convert-vector-to-scf");
  assert.doesNotMatch(lowered, /print.*vector</);
  let output = "";
  interpret(symbolIn(parse(lowered), "main"), [], { print: (text) => (output += text) });
  assert.equal(output, "( ( 1, -2 ), ( 3, 4 ) )\n( 1, 0 )\n");
});
