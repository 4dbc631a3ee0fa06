import { FASTMATH, fastmath } from "../arith/attributes.ts";
import {
  type AnyOpDef,
  ArrayAttr,
  anyFloat,
  anyType,
  bitsOfNumber,
  bool,
  ComplexType,
  type DerivedType,
  decodeFloat,
  defineOp,
  type ElementFunction,
  FloatAttr,
  FloatType,
  IntegerAttr,
  instanceOf,
  isNumberType,
  joinComplex,
  type NumberAttr,
  type Operation,
  producer,
  rawKind,
  refine,
  signlessInteger,
  splitComplex,
  type Type,
  type Value,
} from "../kit.ts";
import type { Pair, Real } from "./formulas.ts";
import * as formulas from "./formulas.ts";
import { RealNumber } from "./numbers.ts";

const anyComplex = instanceOf(ComplexType, "complex-type");
const floatComplex = refine(
  anyComplex,
  "complex type with floating-point elements",
  ({ part }) => part instanceof FloatType,
);

/** The parts of an op's result, from those of its operands, all in one list. */
export type Formula = <R extends Real<R>>(parts: readonly R[]) => readonly R[];

/** The meaning of each op that computes. */
export const FORMULAS: Map<AnyOpDef, Formula> = new Map();

/** The float type that an op computes in. */
export const partTypeOf = (op: Operation): FloatType => (op.operand(0).type as ComplexType).part as FloatType;

function evaluateElement({ op }: { readonly op: Operation }): ElementFunction {
  const formula = FORMULAS.get(op.def) as Formula;
  const { type } = op.result;
  const partsOf = (data: number | bigint, { type }: Value): (number | bigint)[] =>
    type instanceof ComplexType ? splitComplex(type, BigInt(data)) : [data];
  return (...operands) => {
    const parts = operands.flatMap((data, i) => partsOf(data, op.operand(i)));
    const values = formula(parts.map((part) => new RealNumber(Number(part), partTypeOf(op)))).map(({ value }) => value);
    if (type instanceof ComplexType) return joinComplex(type, values)[0];
    return type instanceof FloatType ? values[0] : BigInt(values[0]);
  };
}

function meaning<Def extends AnyOpDef>(formula: Formula, def: Def): Def {
  FORMULAS.set(def, formula);
  return def;
}

const computed = { traits: ["pure", "elementwise"], foldsByEvaluation: false, evaluateElement } as const;
const partOf = (type: Type): Type | undefined => (type instanceof ComplexType ? type.part : undefined);
const partOfType = <From extends string>(from: From, summary: string): DerivedType<From> => ({
  from,
  summary,
  derive: partOf,
});

const UNARY = `$complex ${FASTMATH} attr-dict \`:\` type($complex)`;
const oneOperand = { operands: { complex: floatComplex }, attributes: { fastmath }, format: UNARY, ...computed };

function unary(name: string, summary: string, formula: formulas.UnaryFormula, isOwnInverse = false): AnyOpDef {
  const def = defineOp(`complex.${name}`, {
    summary,
    ...oneOperand,
    results: { result: floatComplex },
    traits: ["pure", "elementwise", "sameOperandsAndResultType"],
    fold: ({ op, complex }) =>
      isOwnInverse && complex.definingOp?.def === op.def && complex.definingOp.operand(0).as(floatComplex),
  });
  return meaning(([x, y]) => formula([x, y]), def);
}

export const UNARY_OPS = [
  unary("conj", "Complex conjugate", formulas.conj, true),
  unary("cos", "Cosine", formulas.cos),
  unary("exp", "e to a power", formulas.exp),
  unary("expm1", "e to a power, minus one", formulas.expm1),
  unary("log", "Natural logarithm", formulas.log),
  unary("log1p", "Natural logarithm of one more than a number", formulas.log1p),
  unary("neg", "Negation", formulas.neg, true),
  unary("rsqrt", "One over the square root", formulas.rsqrt),
  unary("sign", "A number over its magnitude, or zero", formulas.sign),
  unary("sin", "Sine", formulas.sin),
  unary("sqrt", "Square root", formulas.sqrt),
  unary("tan", "Tangent", formulas.tan),
  unary("tanh", "Hyperbolic tangent", formulas.tanh),
];

/** `part` says which operand of a `complex.create` the result is, if any. */
function measure(name: string, summary: string, formula: <R extends Real<R>>(z: Pair<R>) => R, part?: 0 | 1): AnyOpDef {
  const def = defineOp(`complex.${name}`, {
    summary,
    ...oneOperand,
    results: { result: anyFloat },
    derivedTypes: { result: partOfType("complex", "complex element type matches result type") },
    fold: ({ complex }) =>
      part !== undefined &&
      (producer(complex, Constant)?.value.items[part] ?? producer(complex, Create)?.op.operand(part).as(anyFloat)),
  });
  return meaning(([x, y]) => [formula([x, y])], def);
}

export const Abs = measure("abs", "Magnitude", formulas.abs);
export const Angle = measure("angle", "The angle from the positive real axis", formulas.angle);
export const Re = measure("re", "The real part", ([x]) => x, 0);
export const Im = measure("im", "The imaginary part", ([, y]) => y, 1);

function binary(name: string, summary: string, formula: formulas.BinaryFormula): AnyOpDef {
  const def = defineOp(`complex.${name}`, {
    summary,
    operands: { lhs: floatComplex, rhs: floatComplex },
    attributes: { fastmath },
    results: { result: floatComplex },
    ...computed,
    traits: ["pure", "elementwise", "sameOperandsAndResultType"],
    format: `$lhs \`,\` $rhs ${FASTMATH} attr-dict \`:\` type($result)`,
  });
  return meaning(([a, b, c, d]) => formula([a, b], [c, d]), def);
}

export const BINARY_OPS = [
  binary("add", "Sum", formulas.add),
  binary("atan2", "-i log((rhs + i lhs) / sqrt(lhs^2 + rhs^2))", formulas.atan2),
  binary("div", "Quotient", formulas.div),
  binary("mul", "Product", formulas.mul),
  binary("pow", "A number to a power", formulas.pow),
  binary("sub", "Difference", formulas.sub),
];

export const Powi = meaning(
  ([x, y, n]) => formulas.pow([x, y], [n, n.like(0)]),
  defineOp("complex.powi", {
    summary: "A number to a signed integer power",
    operands: { lhs: floatComplex, rhs: signlessInteger },
    attributes: { fastmath },
    results: { result: floatComplex },
    ...computed,
    sameTypes: [["lhs", "result"]],
    format: `$lhs \`,\` $rhs ${FASTMATH} attr-dict \`:\` type($result) \`,\` type($rhs)`,
  }),
);

function comparison(name: string, summary: string, formula: Formula): AnyOpDef {
  const def = defineOp(`complex.${name}`, {
    summary,
    operands: { lhs: floatComplex, rhs: floatComplex },
    results: { result: bool },
    ...computed,
    sameTypes: [["lhs", "rhs"]],
    format: "$lhs `,` $rhs attr-dict `:` type($lhs)",
  });
  return meaning(formula, def);
}

export const Eq = comparison("eq", "Whether both parts are equal", ([a, b, c, d]) => [formulas.equal([a, b], [c, d])]);
export const Neq = comparison("neq", "Whether either part differs", ([a, b, c, d]) => [a.ne(c).or(b.ne(d))]);

export const Create = defineOp("complex.create", {
  summary: "A complex number, from its real and imaginary parts",
  operands: { real: anyFloat, imaginary: anyFloat },
  results: { complex: floatComplex },
  traits: ["pure"],
  derivedTypes: {
    real: partOfType("complex", "complex element type matches real operand type"),
    imaginary: partOfType("complex", "complex element type matches imaginary operand type"),
  },
  format: "$real `,` $imaginary attr-dict `:` type($complex)",
  fold({ real, imaginary }): Value<ComplexType> | undefined {
    const whole = real.definingOp?.def === Re && real.definingOp.operand(0);
    const isSame = whole && imaginary.definingOp?.def === Im && imaginary.definingOp.operand(0) === whole;
    return isSame ? whole.as(floatComplex) : undefined;
  },
  evaluate: ({ real, imaginary }, { complex }) => joinComplex(complex.type, [real, imaginary])[0],
});

const isNumber = (attribute: unknown): attribute is NumberAttr =>
  attribute instanceof FloatAttr || attribute instanceof IntegerAttr;

export const Constant = defineOp("complex.constant", {
  summary: "A constant complex number",
  attributes: { value: rawKind(ArrayAttr, "array attribute") },
  results: { complex: anyComplex },
  traits: ["pure", "constant"],
  format: "$value attr-dict `:` type($complex)",
  resultNames: "cst",
  verify({ value: { items }, complex: { type } }) {
    if (items.length !== 2) return "requires 'value' to be a complex constant, represented as array of two values";
    if (!items.every(isNumber)) return "requires attribute's elements to be float or integer attributes";
    const [real, imaginary] = items.map((item) => item.type);
    return (
      (real !== type.part || imaginary !== type.part) &&
      `requires attribute's element types ('${real}', '${imaginary}') to match the element type of the op's return type ('${type.part}')`
    );
  },
  constantValue: ({ value }) => value,
  evaluate: (_, { value, complex }) =>
    joinComplex(
      complex.type,
      value.items.filter(isNumber).map((item) => item.value),
    )[0],
});

function widthOf(type: Type): number | undefined {
  const number = partOf(type) ?? type;
  return isNumberType(number) ? number.width * (number === type ? 1 : 2) : undefined;
}

export const Bitcast = defineOp("complex.bitcast", {
  summary: "The bits of a complex number as one number, the real part lowest, or the reverse",
  operands: { operand: anyType },
  results: { result: anyType },
  traits: ["pure"],
  format: "$operand attr-dict `:` type($operand) `to` type($result)",
  verify({ operand: { type: from }, result: { type: to } }) {
    if (from === to) return false;
    if (!widthOf(from)) return "operand must be int/float/complex";
    if (!widthOf(to)) return "result must be int/float/complex";
    if (anyComplex.test(from) === anyComplex.test(to)) return "requires that either input or output has a complex type";
    return widthOf(from) !== widthOf(to) && "casting bitwidths do not match";
  },
  fold: ({ operand, result }) => operand.type === result.type && operand,
  foldsByEvaluation: false,
  evaluateElement:
    ({ operand: { type: from }, result: { type: to } }) =>
    (data) => {
      const signed = from instanceof FloatType ? bitsOfNumber(FloatAttr.get(from, Number(data))) : BigInt(data);
      const bits = BigInt.asUintN(widthOf(from) ?? 0, signed);
      return to instanceof FloatType ? decodeFloat(to.format, bits) : bits;
    },
});
