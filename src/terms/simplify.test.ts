import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import * as arith from "../dialects/arith/ops.ts";
import { evaluateConstants, FloatAttr, f32, IntegerAttr, i8, i32, i64, Value } from "../dialects/kit.ts";
import { Algebra } from "./algebra.ts";
import { polynomialOf } from "./polynomial.ts";
import { rulesFor, termRules } from "./simplify.ts";

/** A term's value by its ops' own meanings, with no rule involved. Nothing where that is undefined. */
function evaluate(term, values) {
  if (term.kind === "constant") return term.value;
  if (term.kind === "apply") {
    const operands = term.operands.map((operand) => evaluate(operand, values));
    return operands.includes(undefined) ? undefined : evaluateConstants(term.sample, operands)?.[0];
  }
  if (term.kind !== "sum") return values.get(term);
  let total = 0n;
  for (const { coefficient, atoms } of polynomialOf(term).monomials) {
    const factors = atoms.map((atom) => evaluate(atom, values)?.value);
    if (factors.includes(undefined)) return undefined;
    total += factors.reduce((a, b) => a * b, coefficient);
  }
  return IntegerAttr.get(i64, BigInt.asIntN(64, total));
}

/** Checks each rule that applies to anything that it is asked to build, at `values`. */
class CheckedAlgebra extends Algebra {
  values = new Map();

  constructor(private readonly applied) {
    super();
  }

  given(term, value) {
    this.values.set(term, term.type === f32 ? FloatAttr.get(f32, value) : IntegerAttr.get(term.type, value));
    return term;
  }

  override apply(sample, operands, result = 0) {
    const simplest = super.apply(sample, operands, result);
    const before = evaluate(this.applyAsIs(sample, operands, result), this.values);
    const isNumber = before instanceof IntegerAttr || before instanceof FloatAttr;
    const rules = rulesFor(sample);
    for (const rule of isNumber ? rules : []) {
      const after = rule.simplify(this, operands, sample);
      if (!after) continue;
      this.applied.add(rule.name);
      assert.equal(evaluate(after, this.values)?.value, before.value, `the rule '${rule.name}' changes a value`);
    }
    return simplest;
  }
}

const SIZES = [0, 1, 2, 3, 7, 12, 60_000, 2 ** 21, 2 ** 31 - 1];
const CONSTANTS = [-1n, 0n, 1n, 2n, 3n, 4n, 12n, 2n ** 32n, 2n ** 62n];
// biome-ignore format: a list
const BINARY = [
  arith.AddI, arith.SubI, arith.MulI, arith.MulI, arith.DivUI, arith.DivUI, arith.DivSI, arith.FloorDivSI, arith.CeilDivSI,
  arith.RemUI, arith.RemSI, arith.MinSI, arith.MaxSI, arith.MinUI, arith.MaxUI, arith.AndI, arith.OrI, arith.XOrI, arith.ShRUI,
];
const PREDICATES = ["eq", "ne", "slt", "sge", "ult", "ugt"];

/** Ways to make an i64 term of three others. */
const FORMS = [
  ...BINARY.map((def) => (algebra, a, b) => algebra.op(def, [a, b])),
  ...PREDICATES.map((predicate) => (algebra, a, b, c) => algebra.select(algebra.compare(predicate, a, b), a, c)),
  (algebra, a, b, c) => algebra.select(algebra.compare("ult", algebra.div(a, 2), 2 ** 30), b, c),
  (algebra, a, b) => algebra.select(algebra.compare("eq", b.size ?? a, 1), 0, b),
  (algebra, a, b, c) => algebra.div(algebra.add(algebra.mul(a, b.size ?? 4), b), algebra.mul(b.size ?? 4, c)),
  (algebra, a) => {
    const wide = algebra.op(arith.ExtUI, [algebra.op(arith.TruncI, [a], i8)], i32);
    const floats = [255, 15].map((mask) =>
      algebra.op(arith.UIToFP, [algebra.op(arith.AndI, [wide, algebra.number(i32, mask)])], f32),
    );
    algebra.op(arith.SubF, floats.toReversed());
    return algebra.op(arith.ExtSI, [algebra.op(arith.TruncI, [wide], i8)], i64);
  },
];

test("every rule for terms applies, and keeps the value, at sizes whose products wrap too", () => {
  const applied = new Set();
  const step = fc.tuple(fc.nat(FORMS.length - 1), fc.nat(99), fc.nat(99), fc.nat(99));
  const size = fc.constantFrom(...SIZES);
  const float = fc.constantFrom(0, -0, 1.5, Infinity, -Infinity, Number.NaN);
  const programs = fc.record({
    n: size,
    m: size,
    at: fc.nat(),
    word: fc.bigInt(),
    float,
    steps: fc.array(step, { minLength: 12, maxLength: 12 }),
  });
  const check = ({ n, m, at, word, float, steps }) => {
    const algebra = new CheckedAlgebra(applied);
    const outer = (type, value) => algebra.given(algebra.outer(new Value(type, undefined, 0)), value);
    const sizes = [n + 1 - Math.floor(n / (2 ** 31 - 1)), m].map((value) => outer(i64, BigInt(value)));
    for (const each of sizes) algebra.assumeSize(each);
    if ((n + 1) * m < 2 ** 46) algebra.assumeCount(sizes);
    const loops = [sizes[0], algebra.integer(4)].map((each) =>
      algebra.given(algebra.loop(each), (evaluate(each, algebra.values).value - 1n) / BigInt(1 + (at % 3))),
    );
    const terms = [
      ...CONSTANTS.map((value) => algebra.integer(value)),
      outer(i64, BigInt.asIntN(64, word)),
      ...sizes,
      ...loops,
      ...sizes,
      ...loops,
    ];
    for (const [form, ...picks] of steps) {
      const term = FORMS[form](algebra, ...picks.map((pick) => terms[pick % terms.length]));
      // What follows undefined behaviour may be anything.
      if (!(evaluate(term, algebra.values) instanceof IntegerAttr)) return;
      terms.push(term, term);
    }
    const x = outer(f32, float);
    for (const def of [arith.AddF, arith.MulF])
      for (const value of [0, -0, 1]) algebra.op(def, [x, algebra.number(f32, value)]);
  };
  fc.assert(fc.property(programs, check), { seed: 1, numRuns: 1500 });
  assert.deepEqual(
    termRules.map(({ name }) => name).filter((name) => !applied.has(name)),
    [],
  );
});
