import * as arith from "../../dialects/arith/ops.ts";
import { conj, mul, type Real } from "../../dialects/complex/formulas.ts";
import * as complex from "../../dialects/complex/ops.ts";
import {
  type AnyOpDef,
  anyFloat,
  type Builder,
  ComplexType,
  choiceOption,
  definePass,
  f32,
  IntegerType,
  type Operation,
  type PassOption,
  type Rule,
  required,
  ruleForAny,
  type Type,
  type Value,
} from "../../dialects/kit.ts";
import { Formula } from "../../dialects/math/formula.ts";
import * as math from "../../dialects/math/ops.ts";
import { applyConversion } from "../../rewrite/conversion/index.ts";
import { isInImpliedBody } from "../implied-bodies.ts";

/** A float or a truth value, as the complex formulas want it. */
class Part extends Formula implements Real<Part> {
  private arithmetic(def: AnyOpDef, attributes?: object): (other: Part | number) => Part {
    return (other): Part => this.binary(def, other as this | number, attributes);
  }

  readonly add = this.arithmetic(arith.AddF);
  readonly sub = this.arithmetic(arith.SubF);
  readonly mul = this.arithmetic(arith.MulF);
  readonly div = this.arithmetic(arith.DivF);
  readonly min = this.arithmetic(arith.MinimumF);
  readonly max = this.arithmetic(arith.MaximumF);
  readonly eq = this.arithmetic(arith.CmpF, { predicate: "oeq" });
  readonly ne = this.arithmetic(arith.CmpF, { predicate: "une" });
  readonly lt = this.arithmetic(arith.CmpF, { predicate: "olt" });
  readonly gt = this.arithmetic(arith.CmpF, { predicate: "ogt" });
  readonly and = this.arithmetic(arith.AndI);
  readonly or = this.arithmetic(arith.OrI);

  neg(): Part {
    return this.unary(arith.NegF);
  }

  abs(): Part {
    return this.unary(math.AbsF);
  }

  like(value: number): Part {
    return this.of(value);
  }

  select(whenTrue: Part | number, whenFalse: Part | number): Part {
    const typed = required(
      [whenTrue, whenFalse].find((choice) => choice instanceof Part),
      "typed choice",
    );
    return typed.of(whenFalse).unless(this, whenTrue);
  }

  math(def: AnyOpDef, other?: Part): Part {
    return other ? this.binary(def, other as this) : this.unary(def);
  }
}

function partsOf(b: Builder, value: Value): Value[] {
  if (!(value.type instanceof ComplexType)) return [value];
  return [complex.Re, complex.Im].map((def) => b.insert(def.instantiate({ complex: value }, b.location)).result);
}

function joined(b: Builder, [real, imaginary]: readonly Value[], type: Type): Value {
  if (!imaginary) return real;
  return b.create(complex.Create, { real: real.as(anyFloat), imaginary: imaginary.as(anyFloat), complex: type });
}

/** As in the interpreter, narrow floats compute in f32. */
function computed(b: Builder, op: Operation, formula: complex.Formula): Value {
  const own = complex.partTypeOf(op);
  const wide = own.width < f32.width ? f32 : own;
  const operands = op.operands
    .flatMap((operand) => partsOf(b, operand))
    .map(
      (part) => new Part(b, new Part(b, part).cast(part.type instanceof IntegerType ? arith.SIToFP : arith.ExtF, wide)),
    );
  const results = formula(operands).map((part) => (part.type === wide ? part.cast(arith.TruncF, own) : part.value));
  return joined(b, results, op.result.type);
}

const RANGES = ["improved", "basic", "none"] as const;
export type ComplexRange = (typeof RANGES)[number];

export const complexRangeOption: PassOption<ComplexRange> = choiceOption(
  RANGES,
  "How to divide. The last two use the textbook formula, which overflows for large parts",
);

const textbookQuotient: complex.Formula = ([a, b, c, d]) => {
  const scale = c.mul(c).add(d.mul(d));
  return mul([a, b], conj([c, d])).map((part) => part.div(scale));
};

const formulaRule = (def: AnyOpDef, formula: complex.Formula, suffix = ""): Rule =>
  ruleForAny(`expand-${def.name.replace(".", "-")}${suffix}`, [def], {
    match: () => true,
    build: (_, b, op) => computed(b, op, formula),
  });

/** The ops that only join and split parts. */
export const PART_OPS: readonly AnyOpDef[] = [
  complex.Bitcast,
  complex.Constant,
  complex.Create,
  complex.Im,
  complex.Re,
];

const COMPUTING = [...complex.FORMULAS].filter(([def]) => !PART_OPS.includes(def));
const formulaRules = COMPUTING.map(([def, formula]) => formulaRule(def, formula));
const Div = required(
  complex.BINARY_OPS.find(({ name }) => name === "complex.div"),
  "complex.div",
);
const textbookDivision = formulaRule(Div, textbookQuotient, "-by-textbook");

/** f(z) -> create(formula of re(z) and im(z)), with the formulas that are also the ops' meanings */
export const complexRules = (range: ComplexRange): readonly Rule[] =>
  range === "improved" ? formulaRules : [textbookDivision, ...formulaRules];

export const convertComplexToStandard = definePass({
  name: "convert-complex-to-standard",
  summary: "Replaces arithmetic on complex numbers by arith and math on their parts",
  options: { "complex-range": complexRangeOption },
  requires: ["arith", "complex", "math"],
  run(root, rewriter, options) {
    const target = {
      legal: ["arith", "math", ...PART_OPS],
      isLegal: (op: Operation): true | undefined => isInImpliedBody(op) || undefined,
    };
    applyConversion(rewriter, root, { target, rules: complexRules(options["complex-range"]) });
  },
});
