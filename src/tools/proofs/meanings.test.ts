import assert from "node:assert/strict";
import { test } from "node:test";
import { allDialects } from "../../dialects/all.ts";
import {
  elementEvaluator,
  encodeFloat,
  FloatType,
  type NumberType,
  poison,
  type Scalar,
  UndefinedBehavior,
} from "../../dialects/kit.ts";
import { Random } from "../values/random.ts";
import { Scalars } from "../values/scalars.ts";
import { formsOf } from "./forms.ts";
import { BOOL, bitsSort, FALSE, type Formula, Formulas, TRUE } from "./formulas.ts";
import { ask, integerQueryOf, queryOf } from "./solver.ts";
import { symbolicElementEvaluator } from "./symbolic-elements.ts";
import { Unknowns } from "./unknowns.ts";
import { z3Solver } from "./z3.node.ts";

const solver = z3Solver();
const FORMS_PER_OP = 2;
const INPUTS_PER_FORM = 5;

/** `number` in the form of an unknown, so that the solver computes with it. */
function disguised(unknowns: Unknowns, type: NumberType, number: Scalar) {
  const { formulas, int, float } = unknowns;
  const { value } = unknowns.partsOf(number, type);
  const bits = type instanceof FloatType ? encodeFloat(type.format, Number(value)) : (value as bigint);
  const whole = int.held(
    formulas.apply(bitsSort(type.width), "bvnot", formulas.bits(type.width, ~bits)),
    type.width,
    true,
  );
  const isPoison = formulas.apply(
    BOOL,
    number === poison ? "bvule" : "bvult",
    formulas.bits(1, 0n),
    formulas.bits(1, 0n),
  );
  return unknowns.scalar(type, type instanceof FloatType ? float.fromBits(type.format, whole) : whole, isPoison);
}

/** Holds if the symbolic meaning of `op` on `operands` is not the concrete one. */
function mismatchOn(unknowns: Unknowns, op, operands: Scalar[]) {
  const { formulas } = unknowns;
  const symbols = operands.map((operand, i) => disguised(unknowns, op.operand(i).type, operand));
  const { result = [], undefinedWhen } = unknowns.paths.explore(
    () => symbolicElementEvaluator(unknowns, op)(symbols),
    assert.fail,
  );
  let wrong = undefinedWhen;
  try {
    for (const [i, expected] of elementEvaluator(op)(operands).entries()) {
      const type: NumberType = op.resultAt(i).type;
      const { poisonWhen } = unknowns.partsOf(result[i], type);
      const differs = formulas.not(formulas.same(unknowns.termOf(result[i], type), unknowns.termOf(expected, type)));
      wrong = formulas.or(wrong, expected === poison ? formulas.not(poisonWhen) : formulas.or(poisonWhen, differs));
    }
  } catch (error) {
    if (!(error instanceof UndefinedBehavior)) throw error;
    wrong = formulas.not(undefinedWhen);
  }
  return wrong;
}

test("the solver's arithmetic is the interpreter's", () => {
  const random = new Random(1);
  const scalars = new Scalars(random, [], false);
  const defs = allDialects.flatMap(({ ops }) => ops).filter(({ spec }) => spec.evaluateElement);
  let checked = 0;
  for (const def of defs) {
    const forms = formsOf(def);
    for (let i = 0; i < FORMS_PER_OP && forms.length > 0; i++) {
      const { sample } = random.pick(forms);
      const readsBits = /bitcast|copysign/.test(def.name);
      const unknowns = new Unknowns();
      const inputs = Array.from({ length: INPUTS_PER_FORM }, () =>
        sample.operands.map(({ type }) =>
          random.chance(0.05) ? poison : scalars.draw(type, random.pick(["corners", "small", "wide"])),
        ),
      ).filter((operands) => !(readsBits && operands.includes(Number.NaN)));
      const any = inputs.reduce(
        (all, operands) => unknowns.formulas.or(all, mismatchOn(unknowns, sample, operands)),
        FALSE,
      );
      const query = queryOf(any);
      if (query.text.includes("declare-fun")) break;
      assert.equal(
        ask(solver, query, 60_000),
        "never",
        `${def.name} ${sample.properties} on ${inputs.map((each) => each.map(String)).join("; ")}`,
      );
      checked++;
    }
  }
  assert.ok(checked > 50);
});

test("over integers, each operation of bit vectors gives what it gives on bits", () => {
  const formulas = new Formulas();
  const numbers = [1n, 3n, 5n, 8n, 13n, 15n].map((each) => formulas.bits(4, each));
  const pairs = numbers.flatMap((a) => numbers.map((b) => [a, b]));
  const operators = "add sub mul sdiv srem udiv urem".split(" ");
  const terms = [
    ...operators.flatMap((name) => pairs.map((pair) => formulas.apply(bitsSort(4), `bv${name}`, ...pair))),
    ...["shl", "ashr", "lshr"].flatMap((name) =>
      numbers.map((a) => formulas.apply(bitsSort(4), `bv${name}`, a, numbers[1])),
    ),
    ...["slt", "ult"].flatMap((name) =>
      pairs.map((pair) => formulas.choose(formulas.apply(BOOL, `bv${name}`, ...pair), numbers[0], numbers[1])),
    ),
    ...["sign", "zero"].flatMap((name) => numbers.map((a) => formulas.apply(bitsSort(6), `(_ ${name}_extend 2)`, a))),
    ...numbers.map((a) => formulas.apply(bitsSort(2), "(_ extract 1 0)", a)),
  ];
  const variables = terms.map(({ sort }, i) => formulas.variable(sort, `${i}`));
  const definitions = terms.reduce((all, term, i) => formulas.and(all, formulas.same(term, variables[i])), TRUE);
  const onBits = ask(solver, queryOf(definitions), 60_000) as Map<Formula, bigint>;
  const mismatch = terms.reduce((any, term, i) => {
    const expected = formulas.bits(Number(/\d+/.exec(term.sort)), onBits.get(variables[i]));
    return formulas.or(any, formulas.not(formulas.apply(BOOL, "=", term, expected)));
  }, FALSE);
  for (const isSigned of [true, false]) assert.equal(ask(solver, integerQueryOf(mismatch, isSigned), 60_000), "never");
});
