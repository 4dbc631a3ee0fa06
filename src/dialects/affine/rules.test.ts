import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertRewrites, interpretMain, optimized } from "../../testing/ir.ts";
import { poison } from "../kit.ts";

const main = (body) => `func.func @main(%x: index, %y: index) -> index { ${body} \n return %r : index }`;
const withMemory = (body) => `func.func @f(%m: memref<64xi8>, %v: i8, %x: index) { ${body} \n return }`;
const store = (subscript) => `affine.store %v, %m[${subscript}] : memref<64xi8>`;
const constant = (value) => `%r = arith.constant ${value} : index`;
const carrying = (bounds, yielded) =>
  `%r, %s = affine.for %i = ${bounds} iter_args(%a = %x, %b = %y) -> (index, index) { affine.yield ${yielded} : index, index }`;
const FIRST = "func.func @main(%x: index, %y: index) -> index { return %x : index }";
const SECOND = FIRST.replace("return %x", "return %y");

test("maps compose, and constants move into them", () => {
  assertRewrites(
    main(`%c = arith.constant 3 : index
      %a = affine.apply affine_map<(d0) -> (d0 * 2)>(%x)
      %r = affine.apply affine_map<(d0, d1) -> (d0 + d1)>(%a, %c)`),
    main("%r = affine.apply affine_map<()[s0] -> (s0 * 2 + 3)>()[%x]"),
  );
});

test("nested minimums merge, sorted and without repeats", () => {
  assertRewrites(
    main(`%a = affine.min affine_map<()[s0] -> (s0, 8)>()[%x]
      %r = affine.min affine_map<()[s0, s1] -> (s0, s1)>()[%a, %x]`),
    main("%r = affine.min affine_map<()[s0] -> (8, s0)>()[%x]"),
  );
});

test("a loop's range settles divisions and bounds", () => {
  const nest = (bound, subscript) =>
    withMemory(`affine.for %i = 0 to 32 step 8 { affine.for %j = 0 to ${bound} { ${store(subscript)} } }`);
  assertRewrites(nest("8", "(%i + %j) mod 8"), nest("8", "%j"));
  assertRewrites(nest("9", "(%i + %j) mod 8"), nest("9", "(%i + %j) mod 8"));
  assertRewrites(nest("min affine_map<(d0) -> (8, 32 - d0)>(%i)", "%j"), nest("8", "%j"));
});

test("an empty loop folds only where its trips settle the result", () => {
  assertRewrites(main(carrying("5 to 5", "%i, %i")), FIRST);
  assertRewrites(main(carrying("0 to %y", "%a, %b")), FIRST);
  assertRewrites(main(carrying("0 to 1", "%b, %a")), SECOND);
  for (const kept of [carrying("0 to 2", "%b, %a"), carrying("0 to %y", "%y, %b"), carrying("0 to 1", "%i, %b")])
    assertRewrites(main(kept), main(kept));
});

test("conditions compose and settle, and an empty else goes", () => {
  const guarded = (set, tail = "") => `affine.if affine_set<${set} { ${store("0")} } ${tail}`;
  const next = "%a = affine.apply affine_map<()[s0] -> (s0 + 1)>()[%x]";
  assertRewrites(
    withMemory(`${next} ${guarded("(d0) : (d0 >= 0)>(%a)", "else { }")}`),
    withMemory(guarded("()[s0] : (s0 + 1 >= 0)>()[%x]")),
  );
  assertRewrites(withMemory(guarded("() : (0 == 0)>()")), withMemory(store("0")));
  assertRewrites(withMemory(guarded("() : (1 == 0)>()")), withMemory(""));
  assertRewrites(
    withMemory(`${next} affine.parallel (%i) = (0) to (%a) { ${store("%i")} }`),
    withMemory(`affine.parallel (%i) = (0) to (symbol(%x) + 1) { ${store("%i")} }`),
  );
});

test("an access looks through a cast", () => {
  assertRewrites(
    withMemory("%c = memref.cast %m : memref<64xi8> to memref<?xi8> affine.store %v, %c[1] : memref<?xi8>"),
    withMemory(store("1")),
  );
});

test("a constant global is read only within its bounds", () => {
  const table = "memref.global constant @t : memref<2xindex> = dense<[7, 9]>";
  const read = (at) =>
    table + main(`%t = memref.get_global @t : memref<2xindex> %r = affine.load %t[${at}] : memref<2xindex>`);
  assertRewrites(read(1), table + main(constant(9)));
  assertRewrites(read(2), read(2));
});

test("a basis becomes static only if it is positive", () => {
  const split = (size) => `%q, %r = affine.delinearize_index %x into (${size}) : index, index`;
  assertRewrites(main(`%c = arith.constant 4 : index ${split("%c")}`), main(split("4")));
  const zero = main(`%c = arith.constant 0 : index ${split("%c")}`);
  assertRewrites(zero, zero);
});

test("a delinearize cancels a linearize only if that is disjoint", () => {
  const roundTrip = (flag) =>
    main(`%l = affine.linearize_index ${flag} [%x, %y] by (3, 4) : index
      %q, %r = affine.delinearize_index %l into (3, 4) : index, index`);
  assertRewrites(roundTrip("disjoint"), SECOND);
  assertRewrites(roundTrip(""), roundTrip(""));
});

test("canonicalize and lower-affine keep the values of index arithmetic", () => {
  const sizes = fc.array(fc.constantFrom("1", "2", "2", "4", "%y"), { minLength: 3, maxLength: 3 });
  const basis = fc.tuple(sizes, fc.nat(1)).map(([all, skipped]) => all.slice(skipped).join(", "));
  const indices = fc.constantFrom(
    "%p#0, %p#1, %p#2",
    "%p#0, %p#1, %z",
    "%z, %p#1, %p#2",
    "%x, %p#0, %p#1",
    "%z, %z, %x",
  );
  const program = fc.tuple(basis, fc.constantFrom("", "disjoint"), indices, basis, basis).map(([a, flag, list, b, c]) =>
    main(`%z = arith.constant 0 : index
      %p:3 = affine.delinearize_index %x into (${a}) : index, index, index
      %l = affine.linearize_index ${flag} [${list}] by (${b}) : index
      %q:3 = affine.delinearize_index %l into (${c}) : index, index, index
      %r = affine.apply affine_map<(a, b, c, d) -> (a * 4 + b * 2 + c + d * 100)>(%q#0, %q#1, %q#2, %p#1)`),
  );
  const keepsValues = fc.property(program, (text) => {
    const versions = ["canonicalize", "lower-affine"].map((pass) => optimized(text, pass));
    for (const x of [-3n, 1n, 3n, 6n, 21n]) {
      const [expected] = interpretMain(text, x, 3n);
      if (expected !== poison) for (const each of versions) assert.deepEqual(interpretMain(each, x, 3n), [expected]);
    }
  });
  fc.assert(keepsValues, { seed: 1, numRuns: 100 });
});

test("composing a long chain stays bounded", () => {
  const step = (i) => `%v${i + 1} = affine.apply affine_map<(d0) -> (d0 mod 7 + d0 floordiv 3)>(%v${i})`;
  const steps = Array.from({ length: 60 }, (_, i) => step(i)).join("\n");
  const text = main(steps.replace("%v0", "%x").replace("%v60", "%r"));
  assert.deepEqual(interpretMain(optimized(text, "canonicalize"), 99n, 0n), interpretMain(text, 99n, 0n));
});
