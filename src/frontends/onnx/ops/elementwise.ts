import { BOOL, type ElementType, FLOAT32, FLOAT64 } from "../../../builder/element-types.ts";
import { meanOf } from "../../../builder/ops/mean.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { Operand, ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import type { AnyOpDef } from "../../../dialects/kit.ts";
import * as math from "../../../dialects/math/ops.ts";
import type { Node, Operator, Operators } from "../node.ts";
import { declaredType, largestFinite } from "../precision.ts";

/** Gives an attribute of the activation by name, or else its default. */
export type Parameters = (name: string, fallback: number) => number;
export type Activation = (x: ScalarExpr, parameter: Parameters) => ScalarExpr;

export const sigmoid = (x: ScalarExpr): ScalarExpr => x.like(1).div(x.neg().exp().add(1));
export const silu = (x: ScalarExpr): ScalarExpr => x.mul(sigmoid(x));
const softplus = (x: ScalarExpr): ScalarExpr => x.max(0).add(x.abs().neg().exp().math(math.Log1p));
const hardSigmoid = (x: ScalarExpr, alpha: number, beta: number): ScalarExpr => x.mul(alpha).add(beta).clamp(0, 1);
/** NaN stays NaN. */
const belowZero = (x: ScalarExpr, value: Operand): ScalarExpr => x.lt(0).select(value, x);

export function gelu(x: ScalarExpr, isApproximate: boolean): ScalarExpr {
  const sign = isApproximate
    ? x
        .add(x.square().mul(x).mul(0.044715))
        .mul(Math.sqrt(2 / Math.PI))
        .tanh()
    : x.mul(Math.SQRT1_2).math(math.Erf);
  return x.mul(0.5).mul(sign.add(1));
}

/** The recurrent operators name these too. */
export const ACTIVATIONS: Readonly<Record<string, Activation>> = {
  Relu: (x) => belowZero(x, 0),
  Sigmoid: sigmoid,
  Tanh: (x) => x.tanh(),
  Softplus: softplus,
  Softsign: (x) => x.div(x.abs().add(1)),
  Mish: (x) => x.mul(softplus(x).tanh()),
  HardSwish: (x) => x.mul(hardSigmoid(x, 1 / 6, 0.5)),
  HardSigmoid: (x, p) => hardSigmoid(x, p("alpha", 0.2), p("beta", 0.5)),
  LeakyRelu: (x, p) => belowZero(x, x.mul(p("alpha", 0.01))),
  ThresholdedRelu: (x, p) => x.gt(p("alpha", 1)).select(x, 0),
  Swish: (x, p) => x.mul(sigmoid(x.mul(p("alpha", 1)))),
  Elu: (x, p) => belowZero(x, x.math(math.ExpM1).mul(p("alpha", 1))),
  Celu: (x, p) => belowZero(x, x.div(p("alpha", 1)).math(math.ExpM1).mul(p("alpha", 1))),
  Selu: (x, p) =>
    belowZero(x, x.math(math.ExpM1).mul(p("alpha", 1.6732632423543772))).mul(p("gamma", 1.0507009873554805)),
};

// biome-ignore format: a table
const FUNCTIONS: Readonly<Record<string, AnyOpDef>> = {
  Acos: math.Acos, Acosh: math.Acosh, Asin: math.Asin, Asinh: math.Asinh, Atan: math.Atan, Atanh: math.Atanh,
  Ceil: math.Ceil, Cos: math.Cos, Cosh: math.Cosh, Erf: math.Erf, Exp: math.Exp, Expm1: math.ExpM1, Floor: math.Floor,
  Log: math.Log, Log1p: math.Log1p, Round: math.RoundEven, Sin: math.Sin, Sinh: math.Sinh, Sqrt: math.Sqrt,
  Tan: math.Tan,
};

// biome-ignore format: a table
const METHODS = {
  Add: "add", Sub: "sub", Mul: "mul", Div: "div", And: "and", Or: "or", Xor: "xor",
  BitwiseAnd: "and", BitwiseOr: "or", BitwiseXor: "xor",
  Equal: "eq", Less: "lt", LessOrEqual: "le", Greater: "gt", GreaterOrEqual: "ge",
} as const;

/** A family of operators from a table. */
export function fromTable<T>(table: Readonly<Record<string, T>>, operator: (entry: T) => Operator): Operators {
  return Object.fromEntries(Object.entries(table).map(([name, entry]) => [name, operator(entry)]));
}

const unary =
  (body: (x: ScalarExpr, node: Node) => ScalarExpr): Operator =>
  (node): TensorExpr =>
    node.input().map((x) => body(x, node));

/** Narrow floats are rounded once, at the end. */
const widely = (body: (x: ScalarExpr, node: Node) => ScalarExpr): Operator =>
  unary((x, node) => body(x.widened(), node).to(x.type));

const binary =
  (body: (a: ScalarExpr, b: ScalarExpr, node: Node) => ScalarExpr): Operator =>
  (node, g): TensorExpr =>
    g.map(node.inputs(2), (a, b) => body(a, b, node));

const variadic =
  (body: (elements: ScalarExpr[]) => ScalarExpr): Operator =>
  (node, g): TensorExpr =>
    g.map(node.inputs(), (...elements) => body(elements));

const isApproximate = (node: Node): boolean => node.choice("approximate", ["none", "tanh"]) === "tanh";
const total = (elements: ScalarExpr[]): ScalarExpr => elements.reduce((a, b) => a.add(b));

export function power(base: ScalarExpr, exponent: ScalarExpr): ScalarExpr {
  if (exponent.known === 1) return base;
  if (exponent.known === 2) return base.square();
  if (exponent.known === 3) return base.square().mul(base);
  if (!base.isFloat && !exponent.isFloat) return base.apply(math.IPowI, exponent.to(base.type));
  const wide = base.isFloat && exponent.type !== FLOAT64 ? base.widened() : base.to(FLOAT64);
  return wide.math(math.PowF, exponent.to(wide.type)).to(base.type);
}

/** Shifting by the width or more leaves only the fill. */
function shift(x: ScalarExpr, amount: ScalarExpr, node: Node): ScalarExpr {
  const { width } = x.type.mlir;
  const [isLeft, isInRange] = [node.choice("direction", ["LEFT", "RIGHT"]) === "LEFT", amount.isBelow(width)];
  const limited = isInRange.select(amount, width - 1);
  if (!isLeft && x.type.kind === "signed") return x.apply(arith.ShRSI, limited);
  return isInRange.select(x.apply(isLeft ? arith.ShLI : arith.ShRUI, limited), 0);
}

const cast = (x: TensorExpr, type: ElementType): TensorExpr => (declaredType(x.type) === type ? x : x.to(type));

/** A bound that is left out is the type's largest finite number, so infinities are clipped too. */
function clip(node: Node): TensorExpr {
  const x = node.input();
  const largest = largestFinite(x.type);
  const [low, high] = ["min", "max"].map((name, i) =>
    node.has(name) ? node.float(name) : (node.optional(i + 1)?.item() ?? (largest && (i === 0 ? -largest : largest))),
  );
  return x.map((element) => {
    const raised = low === undefined ? element : element.lt(low).select(low, element);
    return high === undefined ? raised : raised.gt(high).select(high, raised);
  });
}

export const ELEMENTWISE: Operators = {
  ...fromTable(FUNCTIONS, (def) => widely((x) => (x.isFloat ? x : x.to(FLOAT32)).math(def))),
  ...fromTable(ACTIVATIONS, (body) => widely((x, node) => body(x, (name, fallback) => node.float(name, fallback)))),
  ...fromTable(METHODS, (method) => binary((a, b) => a[method](b))),
  Abs: unary((x) => x.abs()),
  Neg: unary((x) => x.neg()),
  Not: unary((x) => x.not()),
  BitwiseNot: unary((x) => x.not()),
  Reciprocal: unary((x) => x.like(1).div(x)),
  Sign: unary((x) => x.gt(0).select(1, belowZero(x, -1))),
  IsNaN: unary((x) => x.ne(x)),
  IsInf: unary((x, node) => {
    const detects = (side: string, value: number): ScalarExpr =>
      x.eq(value).and(Number(node.flag(`detect_${side}`, true)));
    return detects("positive", Infinity).or(detects("negative", -Infinity));
  }),
  Gelu: widely((x, node) => gelu(x, isApproximate(node))),
  Shrink: unary((x, node) => {
    const [real, bias, limit] = [x.isFloat ? x : x.to(FLOAT64), node.float("bias", 0), node.float("lambd", 0.5)];
    return real
      .lt(-limit)
      .select(real.add(bias), real.gt(limit).select(real.sub(bias), 0))
      .to(x.type);
  }),
  SwiGLU: binary((gate, x, node) => gate.mul(sigmoid(gate.mul(node.float("alpha", 1)))).mul(x)),
  GeGLU: binary((gate, x, node) => gelu(gate.widened(), isApproximate(node)).to(x.type).mul(x)),
  Pow: binary(power),
  PRelu: binary((x, slope) => belowZero(x, x.mul(slope))),
  Mod: binary((a, b, node) => (node.flag("fmod") ? a.rem(b) : a.mod(b))),
  BitShift: binary(shift),
  Min: variadic((elements) => elements.reduce((a, b) => a.min(b))),
  Max: variadic((elements) => elements.reduce((a, b) => a.max(b))),
  Sum: variadic(total),
  Mean: (node, g) =>
    meanOf({
      type: node.input().type,
      sum: (part) => g.map(node.inputs(), (...elements) => total(elements.map(part))),
      countAt: () => g.int(node.inputCount),
    }).to(node.input().type),
  Where: (node, g) => g.map(node.inputs(3), (condition, a, b) => condition.select(a, b)),
  Clip: clip,
  Cast: (node) => cast(node.input(), node.elementType("to")),
  CastLike: (node) => cast(node.input(), declaredType(node.input(1).type)),
  BitCast: unary((given, node) => {
    const x = given.to(declaredType(given.type));
    const type = node.elementType("to");
    const [from, to] = [x.type, type].map((each) => (each === BOOL ? 8 : each.mlir.width));
    if (from !== to) refuse(`${x.type.name} and ${type.name} differ in width`);
    return x.type === BOOL || type === BOOL ? x.to(type) : x.reinterpreted(type);
  }),
  Identity: (node) => node.values()[0],
  Dropout: (node, g) => {
    const [x, isTraining] = [node.input(), node.optional(2)?.item()];
    const dropsNothing = node.optional(1)?.item().eq(0) ?? 0;
    if (isTraining) g.require(isTraining.not().or(dropsNothing), "Dropout in training mode is not supported");
    return [x, g.filled(x.shape, g.number(1, node.opset < 10 ? x.type : BOOL))];
  },
};
