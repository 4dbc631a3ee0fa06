import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext } from "../../api/ir.ts";
import { allDialects } from "../../dialects/all.ts";
import {
  type Data,
  elementEvaluator,
  elementOf,
  encodeFloat,
  FloatType,
  indexType,
  isNumberType,
  type NumberType,
  poison,
  type Scalar,
  ShapedData,
  UndefinedBehavior,
} from "../../dialects/kit.ts";
import { elementsOfData } from "../../interpreter/tensors.ts";
import { print } from "../../syntax/print.ts";
import { Generator } from "../fuzz/generate.ts";
import { REWRITE_PROFILE } from "../fuzz/palette.ts";
import { mainOf } from "../fuzz/program.ts";
import { refuseNaNBits } from "../values/nan-bits.ts";
import { Observer, signatureOf } from "../values/observe.ts";
import { Random } from "../values/random.ts";
import { Scalars } from "../values/scalars.ts";
import { valueHolding } from "../values/shapes.ts";
import { formsOf } from "./forms.ts";
import { BOOL, bitsSort, FALSE, type Formula, Formulas, TRUE, Unprovable } from "./formulas.ts";
import { ask, integerQueryOf, queryOf } from "./solver.ts";
import { symbolicElementEvaluator } from "./symbolic-elements.ts";
import { SymbolicObserver } from "./symbolic-observer.ts";
import { Unknowns } from "./unknowns.ts";
import { z3Solver } from "./z3.node.ts";

const solver = z3Solver();
const FORMS_PER_OP = 1;
const PROGRAMS = 40;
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

/** Holds if `actual` is not `expected`. */
function mismatchOf(unknowns: Unknowns, type: NumberType, expected: Scalar, actual: Scalar) {
  const { formulas } = unknowns;
  const { poisonWhen } = unknowns.partsOf(actual, type);
  const differs = formulas.not(formulas.same(unknowns.termOf(actual, type), unknowns.termOf(expected, type)));
  return expected === poison ? formulas.not(poisonWhen) : formulas.or(poisonWhen, differs);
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
    for (const [i, expected] of elementEvaluator(op)(operands).entries())
      wrong = formulas.or(wrong, mismatchOf(unknowns, op.resultAt(i).type, expected, result[i]));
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
  assert.ok(checked > 40);
});

/** Holds if some path of `fn` on disguised `inputs` is taken, and does not end as the interpreter's run does. */
function mismatchOfProgram(unknowns: Unknowns, fn, inputs: readonly Data[]) {
  const { formulas } = unknowns;
  const expected = new Observer(fn, [refuseNaNBits]).observe(inputs, 0, 5000);
  if (expected.stop) return FALSE;
  const args = signatureOf(fn).inputs.map((type, i) => {
    const element = elementOf(type);
    // An unknown size or trip count ends most attempts at once.
    if (!isNumberType(element) || type === indexType) return inputs[i];
    const { shape, elements } = elementsOfData(inputs[i]);
    return valueHolding(
      type,
      new ShapedData(
        shape,
        Array.from(elements, (each) => disguised(unknowns, element, each)),
      ),
    );
  });
  const observer = new SymbolicObserver(fn, unknowns);
  const mismatchOnPath = () => {
    const { stop, values } = observer.observe(args, 0, 5000);
    if (stop) throw stop.reason === "undefined-behavior" ? stop : new Unprovable(stop.message);
    const lanes = expected.values.flatMap(({ type, value }, i) => {
      const element = elementOf(elementOf(type));
      if (!isNumberType(element)) return [];
      const [want, got] = [value, values[i].value].map((each) => elementsOfData(each as Data).elements);
      return Array.from(want, (lane, at) => mismatchOf(unknowns, element, lane, got[at] ?? poison));
    });
    return lanes.reduce((any, lane) => formulas.or(any, lane), FALSE);
  };
  const { result = TRUE, undefinedWhen } = unknowns.paths.explore(mismatchOnPath, (...parts) =>
    formulas.choose(...parts),
  );
  return formulas.or(result, undefinedWhen);
}

test("generated programs do on unknown numbers what they do on known ones", () => {
  const generator = new Generator(createContext(), REWRITE_PROFILE, 0);
  let checked = 0;
  for (let number = 0; number < PROGRAMS; number++) {
    const { module, inputs = [] } = generator.program(number);
    try {
      const query = queryOf(mismatchOfProgram(new Unknowns(), mainOf(module), inputs));
      if (query.text.includes("declare-")) continue;
      assert.equal(ask(solver, query, 60_000), "never", `program ${number}\n${print(module)}`);
      checked++;
    } catch (error) {
      if (!(error instanceof Unprovable)) throw error;
    }
  }
  assert.ok(checked > PROGRAMS / 3, `${checked} were checked`);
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
