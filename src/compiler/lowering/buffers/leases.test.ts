import assert from "node:assert/strict";
import { test } from "node:test";
import { assertCompiles, assertFails, mainOf, textAfter } from "../../../testing/compiled.ts";

const M = "memref<4xf32>";
const program = (body) =>
  `memref.global "private" @g : ${M} = dense<1.0>
  ${mainOf(
    "%x: f32",
    "f32",
    `%c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c9 = arith.constant 9 : index
    %yes = arith.cmpf oeq, %x, %x : f32
    %a = memref.alloc() : ${M}
    memref.store %x, %a[%c0] : ${M}
    ${body}`,
  )}`;
const FREE = `memref.dealloc %a : ${M}`;
const OTHER = `%b = memref.alloc() : ${M}\nmemref.store %x, %b[%c0] : ${M}`;
const load = (name) => `%r = memref.load ${name}[%c0] : ${M}`;

for (const [name, body, message] of [
  ["a store", `${FREE}\n${OTHER}\nmemref.store %x, %a[%c0] : ${M}\n${load("%b")}`, /used after its dealloc/],
  [
    "a load through a view",
    `%v = memref.cast %a : ${M} to memref<?xf32>\n${FREE}\n%r = memref.load %v[%c0] : memref<?xf32>`,
    /used after its dealloc/,
  ],
  [
    "a load of what a branch chose",
    `${OTHER}\n%c = arith.select %yes, %a, %b : ${M}\n${FREE}\n${load("%c")}`,
    /used after its dealloc/,
  ],
  ["a copy", `${FREE}\n${OTHER}\nmemref.copy %b, %a : ${M} to ${M}\n${load("%b")}`, /used after its dealloc/],
  ["a load after a realloc", `%n = memref.realloc %a : ${M} to memref<8xf32>\n${load("%a")}`, /used after its dealloc/],
  ["a second dealloc", `${FREE}\n${OTHER}\n${FREE}\n${load("%b")}`, /freed twice/],
  ["a dealloc in a loop", `${load("%a")}\nscf.for %i = %c0 to %c9 step %c1 { ${FREE} }`, /freed twice/],
  [
    "freeing a global",
    `${load("%a")}\n%g = memref.get_global @g : ${M}\nmemref.dealloc %g : ${M}`,
    /not made by an alloc/,
  ],
])
  test(`memory that is not the program's is out of reach of ${name}`, () => assertFails(program(body), [], message));

test("a buffer that is plainly freed last is not checked", () =>
  assert.doesNotMatch(textAfter(program(`${load("%a")}\nscf.if %yes { ${FREE} }`), "input"), /after its dealloc/));

test("a loop may free each buffer that it carries", async () => {
  const text = program(`%last = scf.for %i = %c0 to %c9 step %c1 iter_args(%old = %a) -> ${M} {
      %new = memref.alloc() : ${M}
      %v = memref.load %old[%c0] : ${M}
      %w = arith.addf %v, %v : f32
      memref.store %w, %new[%c0] : ${M}
      memref.dealloc %old : ${M}
      scf.yield %new : ${M}
    }
    ${load("%last")}
    memref.dealloc %last : ${M}`);
  await assertCompiles(text, [[], []]);
});
