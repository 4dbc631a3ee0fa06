import assert from "node:assert/strict";
import { test } from "node:test";
import { main } from "../../testing/linalg.ts";
import { opsAfterStep, structuredStep } from "../../testing/scripts.ts";

const [M, V] = ["memref<?xf32>", "vector<2xf32>"];
const INSIDE = "{in_bounds = [true]}";
const read = (name, place, bounds = INSIDE) => `${name} = vector.transfer_read ${place}, %pad ${bounds} : ${M}, ${V}\n`;
const write = (value, place, bounds = INSIDE) => `vector.transfer_write ${value}, ${place} ${bounds} : ${V}, ${M}\n`;
const CONSTANTS = [0, 1, 2, 3].map((n) => `%c${n} = arith.constant ${n} : index\n`).join("");
const program = (body) => main(`%m: ${M}, %n: ${M}, %pad: f32, %count: index`, CONSTANTS + body);

function hoisted(body, options = "", upper = "%c3") {
  const text = program(`scf.for %i = %c0 to ${upper} step %c1 {\n${body}}`);
  return opsAfterStep(text, "func.func", structuredStep("hoist_redundant_vector_transfers", options), 4);
}

const SQUARE = `%y = arith.mulf %x, %x : ${V}\n`;
const update = (place, bounds, compute = SQUARE) => read("%x", place, bounds) + compute + write("%y", place, bounds);

test("a loop carries the vector that it reads and writes", () => {
  assert.equal(hoisted(update("%m[%c0]")), "transfer_read for transfer_write");
  const nested = `affine.for %j = 0 to 2 {\n${update("%m[%c3]", "")}}`;
  assert.equal(hoisted(nested, "{verify_non_zero_trip}"), "transfer_read for transfer_write");
  assert.equal(hoisted(update("%m[%c0]"), "{verify_non_zero_trip}", "%count"), "for");
});

test("another access to the same elements keeps the transfers in the loop", () => {
  const copy = (from) => read("%z", from) + write("%z", "%n[%i]");
  assert.equal(hoisted(update("%m[%c0]") + copy("%m[%c2]")), "transfer_read transfer_read for transfer_write");
  assert.equal(hoisted(update("%m[%c0]") + copy("%m[%c1]")), "for");
  assert.equal(hoisted(`${update("%m[%c0]")}%view = memref.cast %m : ${M} to ${M}\n${copy("%view[%c0]")}`), "cast for");
});

test("a write that may not happen, or padding that other lanes see, stays", () => {
  const sometimes = `%first = arith.cmpi eq, %i, %c0 : index\nscf.if %first {\n${write("%y", "%m[%c0]")}}`;
  assert.equal(hoisted(read("%x", "%m[%c0]") + SQUARE + sometimes), "for");
  assert.equal(hoisted(update("%m[%c3]", "", `%y = vector.shuffle %x, %x [1, 0] : ${V}, ${V}\n`)), "for");
});

const cleaned = (body) =>
  opsAfterStep(program(body), "func.func", "transform.memref.erase_dead_alloc_and_stores %op : (OP) -> ()", 4);
const FIRST = read("%x", "%m[%c0]");

test("a buffer that only passes a vector on goes", () => {
  const body = `%b = memref.alloc(%c3) : ${M}\n%view = memref.cast %b : ${M} to ${M}\n${write("%x", "%view[%c1]")}`;
  const rest = `${read("%y", "%view[%c1]")}${write("%y", "%n[%c0]")}memref.dealloc %b : ${M}`;
  assert.equal(cleaned(FIRST + body + rest), "transfer_read transfer_write");
});

test("a write goes if it is overwritten before anything may read it", () => {
  const twice = (between) => cleaned(FIRST + write("%x", "%n[%c0]") + between + SQUARE + write("%y", "%n[%c0]"));
  assert.equal(twice(""), "transfer_read mulf transfer_write");
  assert.equal(twice(read("%z", "%n[%c2]")), "transfer_read transfer_read mulf transfer_write");
  assert.equal(twice(read("%z", "%m[%c2]")), "transfer_read transfer_write transfer_read mulf transfer_write");
});

test("a read past the end is not what was written", () => {
  const body = FIRST + write("%x", "%n[%c3]", "") + read("%y", "%n[%c3]", "") + write("%y", "%m[%c0]");
  assert.equal(cleaned(body), "transfer_read transfer_write transfer_read transfer_write");
});
