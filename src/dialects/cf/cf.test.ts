import assert from "node:assert/strict";
import { test } from "node:test";
import { assertRewrites, assertRoundTrips, errorOf, interpretMain, optimized } from "../../testing/ir.ts";
import { range } from "../kit.ts";

const inFunction = (body) =>
  `func.func @f(%c: i1, %x: i8, %y: i8) { ${body.replace(/use\((%\w+)\)/g, '"test.use"($1) : (i8) -> ()\n')} }`;

test("every op round-trips", () => {
  assertRoundTrips(`func.func @f(%arg0: i1, %arg1: i8) {
    cf.assert %arg0, "no"
    cf.cond_br %arg0 weights([9, 1]), ^bb1, ^bb2(%arg1 : i8)
  ^bb1:
    cf.switch %arg1 : i8, [
      default: ^bb1,
      255: ^bb2(%arg1 : i8)
    ]
  ^bb2(%0: i8):
    cf.br ^bb1
  }`);
});

test("bad weights and case counts are refused", () => {
  assert.match(errorOf(inFunction("cf.cond_br %c weights([0, 0]), ^a, ^a ^a: return")), /cannot all be zero/);
  const parts = "case_operand_segments = array<i32: 0>, operandSegmentSizes = array<i32: 1, 0, 0>";
  assert.match(
    errorOf(inFunction(`"cf.switch"(%x)[^a, ^a] <{${parts}}> : (i8) -> () ^a: return`)),
    /number of case values \(0\)/,
  );
});

test("a switch takes its first matching case", () => {
  const text = `func.func @main(%x: i8, %a: i8, %b: i8) -> i8 {
    cf.switch %x : i8, [default: ^end(%x : i8), 255: ^end(%a : i8), -1: ^end(%b : i8), 2: ^end(%b : i8)]
  ^end(%r: i8):
    return %r : i8
  }`;
  assert.deepEqual(
    [-1n, 2n, 3n].flatMap((x) => interpretMain(text, x, 10n, 20n)),
    [10n, 20n, 3n],
  );
});

const ENDS = "^a: use(%x) return ^b: use(%y) return";
const REWRITES = {
  "a run of blocks": ["cf.br ^p(%x : i8) ^q(%w: i8): use(%w) return ^p(%v: i8): cf.br ^q(%v : i8)", "use(%x) return"],
  "a forwarding block": [`cf.cond_br %c, ^p, ^b ^p: cf.br ^a ${ENDS}`, `cf.cond_br %c, ^a, ^b ${ENDS}`],
  "a known condition": [`%k = arith.constant false cf.cond_br %k, ^a, ^b ${ENDS}`, "use(%y) return"],
  "twin branches": [
    "cf.cond_br %c, ^p(%x : i8), ^p(%y : i8) ^p(%v: i8): use(%v) return",
    "%v = arith.select %c, %x, %y : i8 use(%v) return",
  ],
  "a repeated condition": [`cf.cond_br %c, ^p, ^b ^p: cf.cond_br %c, ^a, ^b ${ENDS}`, `cf.cond_br %c, ^a, ^b ${ENDS}`],
  "an assertion of the condition": [
    'cf.cond_br %c, ^a, ^b ^a: cf.assert %c, "" use(%x) return ^b: use(%y) return',
    `cf.cond_br %c, ^a, ^b ${ENDS}`,
  ],
  "an unreachable side": ["cf.cond_br %c, ^a, ^b ^a: ub.unreachable ^b: use(%y) return", "use(%y) return"],
  "a case like the default, with the case that it hides": [
    `cf.switch %x : i8, [default: ^a, 1: ^a, 1: ^b] ${ENDS}`,
    "use(%x) return",
  ],
  "a known flag": [`%k = arith.constant -1 : i8 cf.switch %k : i8, [default: ^a, 255: ^b] ${ENDS}`, "use(%y) return"],
  "a repeated case": [
    `cf.switch %x : i8, [default: ^a, 1: ^p] ${ENDS} ^p: cf.switch %x : i8, [default: ^a, 1: ^b]`,
    `cf.switch %x : i8, [default: ^a, 1: ^b] ${ENDS}`,
  ],
  "an excluded case": [
    `cf.switch %x : i8, [default: ^p, 1: ^b] ^p: cf.switch %x : i8, [default: ^a, 1: ^b] ${ENDS}`,
    `cf.switch %x : i8, [default: ^a, 1: ^b] ${ENDS}`,
  ],
};
for (const [name, [before, after]] of Object.entries(REWRITES))
  test(`canonicalizes ${name}`, () => assertRewrites(inFunction(before), inFunction(after)));

test("an endless ring survives, and rewriting it ends", () => {
  const text = inFunction("cf.cond_br %c, ^p, ^z ^p: cf.br ^q ^q: cf.br ^r ^r: cf.br ^p ^z: return");
  assertRewrites(text, inFunction("cf.cond_br %c, ^p, ^z ^p: cf.br ^p ^z: return"), "canonicalize{test-convergence}");
});

test("a long chain of blocks needs no deep stack", () => {
  const blocks = range(20_000).map((i) => `^b${i}: cf.cond_br %c, ^b${i + 1}, ^b20000`);
  assertRewrites(inFunction(`cf.br ^b0 ${blocks.join("\n")} ^b20000: return`), inFunction("return"));
});

const AGGRESSIVE = "canonicalize{region-simplify=aggressive}";

test("the aggressive level merges blocks that differ only in their operands", () => {
  const after = inFunction("%v = arith.select %c, %x, %y : i8 use(%v) return");
  assertRewrites(inFunction(`cf.cond_br %c, ^a, ^b ${ENDS}`), after, AGGRESSIVE);
});

test("the aggressive level drops an argument that always gets one value", () => {
  const before = "cf.cond_br %c, ^p, ^q(%x : i8) ^p: use(%y) cf.br ^q(%x : i8) ^q(%v: i8): use(%v) return";
  assertRewrites(
    inFunction(before),
    inFunction("cf.cond_br %c, ^p, ^q ^p: use(%y) cf.br ^q ^q: use(%x) return"),
    AGGRESSIVE,
  );
});

test("blocks that use their own values differently stay apart", () => {
  const text = inFunction(
    `cf.cond_br %c, ^a, ^b ^a: %v = "test.get"() : () -> i8 use(%v) return ^b: %w = "test.get"() : () -> i8 use(%x) return`,
  );
  assert.match(optimized(text, AGGRESSIVE), /cf\.cond_br/);
});
