import assert from "node:assert/strict";
import { test } from "node:test";
import {
  applyConversion,
  arith,
  cf,
  conversionRule,
  conversionRuleForAny,
  definePass,
  i16,
  i32,
  i64,
  TypeConverter,
} from "../../index.ts";
import { interpretMain, optimized } from "../../testing/ir.ts";
import { programOf } from "../../testing/lowering.ts";

function converted(text, conversion) {
  const pass = definePass({
    name: "convert",
    summary: "The conversion under test",
    run: (root, rewriter) => applyConversion(rewriter, root, conversion),
  });
  return optimized(text, "convert", { passes: [pass] });
}

const opsOf = (text) => text.match(/(?<=arith\.|builtin\.)\w+/g).join(" ");

/** An i16 is carried in the low bits of an i32. */
const widening = { name: "widen", convert: (type) => (type === i16 ? i32 : type) };
const materializing = {
  ...widening,
  materializeTarget:
    ([narrow]) =>
    (b) =>
      b.create(arith.ExtUI, { in: narrow, out: i32 }),
  materializeSource:
    ([wide]) =>
    (b) =>
      b.create(arith.TruncI, { in: wide, out: i16 }),
};
const widenAdd = conversionRule("widen-add", arith.AddI, {
  build: ({ lhs, rhs }, b, site) => b.create(arith.AddI, { lhs: site.value(lhs), rhs: site.value(rhs) }),
});

function widenAdds(conversion, rules = [widenAdd]) {
  const types = new TypeConverter(conversion);
  return { types, rules, target: { isLegal: (op) => op.def !== arith.AddI || types.keepsTypesOf(op) } };
}

const SUMS = programOf(
  "%a: i16, %b: i16",
  "%s = arith.addi %a, %b : i16; %t = arith.addi %s, %a : i16; %r = arith.muli %t, %s : i16",
);

test("casts stand only where converted and unconverted code meet, one for each value", () => {
  const text = converted(SUMS, widenAdds(widening)).replaceAll("unrealized_conversion_", "");
  assert.equal(opsOf(text), "cast cast addi cast addi cast muli");
});

test("materializations take the place of casts", () => {
  const text = converted(SUMS, widenAdds(materializing));
  assert.equal(opsOf(text), "extui extui addi trunci addi trunci muli");
  assert.deepEqual(interpretMain(text, 30000n, 9000n), interpretMain(SUMS, 30000n, 9000n));
});

test("an illegal op that no rule converts is an error, and so is any other in a full conversion", () => {
  const conversion = { rules: [], target: { legal: ["func", arith.AddI] } };
  assert.equal(converted(SUMS, conversion), optimized(SUMS, ""));
  assert.throws(() => converted(SUMS, { ...conversion, isFull: true }), /failed to legalize operation 'arith.muli'/);
  const illegal = { rules: [], target: { legal: [arith.AddI], illegal: ["arith"] } };
  assert.throws(() => converted(SUMS, illegal), /'arith.muli' that was explicitly marked illegal/);
});

test("an op is folded before any rule sees it", () => {
  const text = programOf("%a: i16", "%z = arith.constant 0 : i16; %r = arith.addi %a, %z : i16");
  assert.equal(opsOf(converted(text, widenAdds(widening))), "constant");
});

test("the ops that a rule creates are converted in turn, and rules that never end are named", () => {
  const subtract = conversionRule("subtract-by-adding", arith.SubI, {
    build: ({ lhs, rhs }, b) => {
      const negated = b.create(arith.MulI, { lhs: rhs, rhs: arith.constant(b, rhs.type, -1) });
      return b.create(arith.AddI, { lhs, rhs: negated });
    },
  });
  const types = new TypeConverter(materializing);
  const isLegal = (op) => (op.def === arith.AddI ? types.keepsTypesOf(op) : op.def !== arith.SubI);
  const text = programOf("%a: i16, %b: i16", "%r = arith.subi %a, %b : i16");
  assert.deepEqual(
    interpretMain(converted(text, { types, rules: [subtract, widenAdd], target: { isLegal } }), 5n, 7n),
    [-2n],
  );
  const endless = { rules: [widenAdd], target: { illegal: [arith.AddI] } };
  assert.throws(() => converted(SUMS, endless), /rewriting does not end.*'widen-add'/);
});

test("a rule that mixes converted and unconverted values is named and undone", () => {
  const mixed = conversionRule("widen-one-side", arith.AddI, {
    build: ({ lhs, rhs }, b, site) => b.create(arith.AddI, { lhs: site.value(lhs), rhs }),
  });
  assert.throws(() => converted(SUMS, widenAdds(widening, [mixed])), /rule 'widen-one-side' made an invalid rewrite/);
});

test("no rule is tried on an op whose types do not convert", () => {
  const refusing = { name: "refuse", convert: (type) => (type === i16 ? undefined : type) };
  assert.throws(() => converted(SUMS, widenAdds(refusing)), /failed to legalize operation 'arith.addi'/);
});

test("one type becomes several, also in the signature of a block", () => {
  const types = new TypeConverter({
    name: "halves",
    convert: (type) => (type === i64 ? [i32, i32] : type),
    materializeTarget:
      ([whole]) =>
      (b) =>
        [whole, b.create(arith.ShRUI, { lhs: whole, rhs: arith.constant(b, i64, 32) })].map((half) =>
          b.create(arith.TruncI, { in: half, out: i32 }),
        ),
    materializeSource: (halves) => (b) => {
      const [low, high] = halves.map((half) => b.create(arith.ExtUI, { in: half, out: i64 }));
      return b.create(arith.OrI, {
        lhs: low,
        rhs: b.create(arith.ShLI, { lhs: high, rhs: arith.constant(b, i64, 32) }),
      });
    },
  });
  const splitXor = conversionRule("split-xor", arith.XOrI, {
    build({ lhs, rhs }, b, site) {
      const right = site.values([rhs]);
      return site.values([lhs]).map((half, i) => b.create(arith.XOrI, { lhs: half, rhs: right[i] }));
    },
  });
  const splitBranch = conversionRuleForAny("split-branch", [cf.Branch], {
    rewrite(op, _, site) {
      site.convertSignature(op.successors[0]);
      op.setOperands(site.values(op.operands));
    },
  });
  const isLegal = (op) => ![arith.XOrI, cf.Branch].includes(op.def) || types.keepsTypesOf(op);
  const program = programOf(
    "%a: i64, %b: i64",
    "%x = arith.xori %a, %b : i64; cf.br ^next(%x : i64); ^next(%y: i64):; %r = arith.addi %y, %a : i64",
  );
  const text = converted(program, { types, rules: [splitXor, splitBranch], target: { isLegal } });
  assert.match(text, /\^bb1\(%\d+: i32, %\d+: i32\)/);
  assert.deepEqual(interpretMain(text, 5n << 40n, -3n), interpretMain(program, 5n << 40n, -3n));
});
