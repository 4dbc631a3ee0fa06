import assert from "node:assert/strict";
import { test } from "node:test";
import { canonicalBody, mainOf } from "../../testing/expressions.ts";
import { assertRoundTrips, errorOf, interpretMain, optimized } from "../../testing/ir.ts";

const main = (body, type = "index") => mainOf("%x: index, %y: index", body.replaceAll("= ", "= index."), type);
const onConstants = (name, a, b) => main(`%a = constant ${a}; %b = constant ${b}; %r = ${name} %a, %b`);

test("each shape of op round-trips", () => {
  assertRoundTrips(`func.func @f(%arg0: index) {
    %idx-3 = index.constant -3
    %true = index.bool.constant true
    %0 = index.sizeof
    %1 = index.floordivs %arg0, %idx-3
    %2 = index.cmp ule(%0, %1)
    %3 = index.castu %1 : index to ui8
    return
  }`);
  assert.match(errorOf(main("%r = casts %x : index to index")), /cast incompatible/);
});

test("a fold must hold at 32 bits too", () => {
  assert.equal(canonicalBody(onConstants("divs", -7, 2)), "index.constant -3");
  for (const [name, a, b] of [
    ["divu", 2 ** 32, 2],
    ["shl", 1, 40],
    ["maxs", 2 ** 31, 0],
    ["remu", 1, 2 ** 32],
  ])
    assert.match(canonicalBody(onConstants(name, a, b)), new RegExp(name));
  assert.deepEqual(interpretMain(onConstants("shl", 1, 40), 0n, 0n), [2n ** 40n]);
});

test("a maximum decides some comparisons", () => {
  const compare = (predicate) =>
    canonicalBody(main(`%c = constant 4; %m = maxs %x, %c; %r = cmp ${predicate}(%m, %c)`, "i1"));
  assert.equal(compare("sge"), "index.bool.constant true");
  assert.equal(compare("ult"), "index.bool.constant false");
  assert.match(compare("sgt"), /index.cmp/);
});

test("a difference is compared through its operands only for equality", () => {
  const compare = (predicate) =>
    canonicalBody(main(`%c = constant 0; %d = sub %x, %y; %r = cmp ${predicate}(%d, %c)`, "i1"));
  assert.equal(compare("ne"), "index.cmp ne(%arg0, %arg1)");
  assert.match(compare("slt"), /index.sub/);
});

test("constants of an associative op are grouped", () => {
  assert.equal(
    canonicalBody(main("%c = constant 3; %a = mul %c, %x; %r = mul %a, %c")),
    "index.constant 9; index.mul %arg0, %idx9",
  );
});

test("constants that fold differently at each width are not regrouped forever", () => {
  const text = `func.func @main() -> index {
    %a = arith.constant 7 : index
    %b = arith.constant -8718975045206940883 : index
    %c = index.mins %a, %b
    %d = index.mins %c, %a
    return %d : index
  }`;
  assert.match(optimized(text, "canonicalize"), /index.mins/);
});
