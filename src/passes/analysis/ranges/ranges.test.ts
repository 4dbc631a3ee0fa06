import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { parse } from "../../../api/ir.ts";
import { INTEGER_PREDICATES } from "../../../dialects/arith/attributes.ts";
import { evaluatorOf, NO_MACHINE, UndefinedBehavior } from "../../../dialects/kit.ts";
import { BINARY_RANGES } from "./arithmetic.ts";
import { findRanges, IntegerRange } from "./index.ts";
import { RANGE_RULES } from "./ops.ts";

const holds = ({ signed, unsigned, width }, value) => {
  const bits = BigInt.asUintN(width, value);
  return signed.min <= value && value <= signed.max && unsigned.min <= bits && bits <= unsigned.max;
};
const ALL = Array.from({ length: 16 }, (_, i) => BigInt(i - 8));
const bodyOf = (text) => parse(text).regions[0].body.first.regions[0].body;

function resultOf(op, args) {
  try {
    return evaluatorOf(op)(args, NO_MACHINE)[0];
  } catch (error) {
    if (!(error instanceof UndefinedBehavior)) throw error;
  }
}

const FORMS = [
  ...Object.keys(BINARY_RANGES).map((name) => `${name}i %a, %b : i4`),
  ...["addi", "subi", "muli", "shli"].flatMap((name) =>
    ["nsw", "nuw"].map((flag) => `${name} %a, %b overflow<${flag}> : i4`),
  ),
  ...INTEGER_PREDICATES.map((predicate) => `cmpi ${predicate}, %a, %b : i4`),
  ...["trunci %a : i4 to i2", "extsi %a : i4 to i6", "extui %a : i4 to i6"],
];
const range = fc
  .tuple(fc.bigInt({ min: -8n, max: 7n }), fc.bigInt({ min: 0n, max: 9n }))
  .map(([min, length]) => IntegerRange.wrapping(4, { min, max: min + length }));

test("the range of each operation holds all that it can give", () => {
  for (const form of FORMS) {
    const op = bodyOf(`func.func @f(%a: i4, %b: i4) { %r = arith.${form}\nreturn }`).first;
    const isSound = fc.property(range, range, (a, b) => {
      const found = RANGE_RULES.get(op.name)([a, b], op);
      for (const x of ALL.filter((each) => holds(a, each)))
        for (const y of ALL.filter((each) => holds(b, each))) {
          const result = resultOf(op, [x, y].slice(0, op.operandCount));
          assert.ok(typeof result !== "bigint" || holds(found, result), `${form} of ${x} and ${y}`);
        }
    });
    fc.assert(isSound, { seed: 1, numRuns: 40 });
  }
});

test("a counter is bounded by its loop, and a sum that keeps growing is not", () => {
  const body = bodyOf(`func.func @f(%n: i8) -> i8 {
    %one = arith.constant 1 : i8
    %nine = arith.constant 9 : i8
    %end = arith.minsi %n, %nine : i8
    %r = scf.for %i = %one to %end step %one iter_args(%sum = %one) -> i8 : i8 {
      %next = arith.addi %sum, %one : i8
      scf.yield %next : i8
    }
    return %r : i8
  }`);
  const rangeOf = findRanges(body.parentOp);
  const [counter, sum] = body.last.previous.regions[0].body.arguments;
  assert.deepEqual(rangeOf(counter).signed, { min: 1n, max: 8n });
  assert.deepEqual(rangeOf(sum).signed, { min: -128n, max: 127n });
});
