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
import { BOOL, bitsSort, FALSE } from "./formulas.ts";
import { ask, queryOf } from "./solver.ts";
import { symbolicElementEvaluator } from "./symbolic-elements.ts";
import { Unknowns } from "./unknowns.ts";
import { z3Solver } from "./z3.node.ts";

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
  const solver = z3Solver();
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
