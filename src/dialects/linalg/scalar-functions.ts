import * as arith from "../arith/ops.ts";
import {
  type AnyOpDef,
  anyFloat,
  anyInteger,
  type Builder,
  ComplexType,
  DictionaryAttr,
  type FloatType,
  IntegerType,
  i1,
  index,
  Operation,
  required,
  type Type,
  unregisteredOp,
  type Value,
} from "../kit.ts";
import * as math from "../math/ops.ts";
import {
  BINARY_FUNCTIONS,
  type BinaryFunction,
  type Cast,
  type ScalarFunction,
  type UnaryFunction,
} from "./attributes.ts";
import { UnfitOperands } from "./structured-def.ts";

// The scalar functions that named ops are made of, each for every element type that it suits.

function refuse(reason: string): never {
  throw new UnfitOperands(reason);
}

/** The complex dialect's ops by name. It puts them here when it loads, as it does for a program with a complex type. */
export const complexArithmetic: Map<string, AnyOpDef> = new Map();

function complexOp(b: Builder, mnemonic: string, lhs: Value, rhs: Value): Value {
  const known = complexArithmetic.get(`complex.${mnemonic}`);
  if (known) return b.insert(known.instantiate({ lhs, rhs }, b.location)).result;
  const properties = DictionaryAttr.get([["fastmath", required(arith.fastmath.defaultValue, "default flags")]]);
  const def = unregisteredOp(`complex.${mnemonic}`);
  return b.insert(new Operation(def, b.location, [lhs, rhs], [lhs.type], [properties])).result;
}

/** A real or complex number as a complex one, once the complex dialect has loaded. */
function toComplex(b: Builder, value: Value, out: ComplexType, cast: Cast): Value {
  const [re, im, create] = ["re", "im", "create"].map((mnemonic) => complexArithmetic.get(`complex.${mnemonic}`));
  const isNumber = value.type instanceof ComplexType || value.is(anyFloat) || value.is(anyInteger);
  if (!re || !im || !create || !isNumber || !anyFloat.test(out.part)) return value;
  const build = (def: AnyOpDef, fields: object): Value => b.insert(def.instantiate(fields, b.location)).result;
  const parts = value.type instanceof ComplexType ? [re, im].map((def) => build(def, { complex: value })) : [value];
  const [real, imaginary = arith.constant(b, out.part, 0)] = parts.map((part) => convert(b, part, out.part, cast));
  return build(create, { real, imaginary, complex: out });
}

/** `value` as an element of type `out`. Where there is no such conversion it stays, for the verifier to report. */
export function convert(b: Builder, value: Value, out: Type, cast: Cast = "cast_signed"): Value {
  const isSigned = cast === "cast_signed";
  if (value.type === out) return value;
  if (out instanceof ComplexType) return toComplex(b, value, out, cast);
  if (value.is(anyFloat)) {
    if (out instanceof IntegerType) return b.create(isSigned ? arith.FPToSI : arith.FPToUI, { in: value, out });
    if (!anyFloat.test(out) || out.width === value.type.width) return value;
    return out.width > value.type.width
      ? b.create(arith.ExtF, { in: value, out })
      : b.create(arith.TruncF, { in: value, out });
  }
  if (value.is(anyInteger)) {
    if (anyFloat.test(out)) return b.create(isSigned ? arith.SIToFP : arith.UIToFP, { in: value, out });
    if (!anyInteger.test(out) || out.width === value.type.width) return value;
    return out.width > value.type.width
      ? b.create(isSigned ? arith.ExtSI : arith.ExtUI, { in: value, out })
      : b.create(arith.TruncI, { in: value, out });
  }
  return value.is(index) && anyInteger.test(out) ? b.create(arith.IndexCast, { in: value, out }) : value;
}

type Float = Value<FloatType>;

const UNARY: Record<UnaryFunction, (b: Builder, operand: Float) => Value> = {
  exp: (b, operand) => b.create(math.Exp, { operand }),
  log: (b, operand) => b.create(math.Log, { operand }),
  abs: (b, operand) => b.create(math.AbsF, { operand }),
  ceil: (b, operand) => b.create(math.Ceil, { operand }),
  floor: (b, operand) => b.create(math.Floor, { operand }),
  negf: (b, operand) => b.create(arith.NegF, { operand }),
  reciprocal: (b, operand) => b.create(arith.DivF, { lhs: arith.constant(b, operand.type, 1), rhs: operand }),
  round: (b, operand) => b.create(math.Round, { operand }),
  sqrt: (b, operand) => b.create(math.Sqrt, { operand }),
  rsqrt: (b, operand) => b.create(math.Rsqrt, { operand }),
  square: (b, operand) => b.create(arith.MulF, { lhs: operand, rhs: operand }),
  tanh: (b, operand) => b.create(math.Tanh, { operand }),
  erf: (b, operand) => b.create(math.Erf, { operand }),
  sin: (b, operand) => b.create(math.Sin, { operand }),
  cos: (b, operand) => b.create(math.Cos, { operand }),
  tan: (b, operand) => b.create(math.Tan, { operand }),
  acos: (b, operand) => b.create(math.Acos, { operand }),
  acosh: (b, operand) => b.create(math.Acosh, { operand }),
  asin: (b, operand) => b.create(math.Asin, { operand }),
  asinh: (b, operand) => b.create(math.Asinh, { operand }),
  atan: (b, operand) => b.create(math.Atan, { operand }),
  atanh: (b, operand) => b.create(math.Atanh, { operand }),
  log10: (b, operand) => b.create(math.Log10, { operand }),
  log1p: (b, operand) => b.create(math.Log1p, { operand }),
  log2: (b, operand) => b.create(math.Log2, { operand }),
};

/** The op for each kind of element, or why there is none. `bool` falls back on `integer`. */
interface Overloads {
  readonly float: AnyOpDef | string;
  readonly integer?: AnyOpDef;
  readonly bool?: AnyOpDef | string;
  readonly complex?: true;
}

const BINARY: Record<BinaryFunction, Overloads> = {
  add: { float: arith.AddF, integer: arith.AddI, bool: arith.OrI, complex: true },
  sub: { float: arith.SubF, integer: arith.SubI, bool: "sub with bools", complex: true },
  mul: { float: arith.MulF, integer: arith.MulI, bool: arith.AndI, complex: true },
  div: { float: arith.DivF, integer: arith.DivSI, bool: "div with bools", complex: true },
  div_unsigned: { float: "unsigned div not on uint", integer: arith.DivUI, bool: "unsigned div not on uint" },
  max_signed: { float: arith.MaximumF, integer: arith.MaxSI },
  min_signed: { float: arith.MinimumF, integer: arith.MinSI },
  max_unsigned: { float: "unsigned max not on uint", integer: arith.MaxUI, bool: "unsigned max not on uint" },
  min_unsigned: { float: "unsigned min not on uint", integer: arith.MinUI, bool: "unsigned min not on uint" },
  powf: { float: math.PowF },
};

export function binary(b: Builder, name: BinaryFunction, lhs: Value, rhs: Value): Value {
  const overloads = BINARY[name];
  const bothAre = (test: (type: Type) => boolean): boolean => test(lhs.type) && test(rhs.type);
  if (bothAre((type) => type instanceof ComplexType))
    return overloads.complex
      ? complexOp(b, name, lhs, rhs)
      : refuse(`unsupported operation: ${name} on complex numbers`);
  if (!bothAre(anyFloat.test) && !bothAre(anyInteger.test))
    refuse(
      `Cannot build binary Linalg operation: expects allComplex, allFloatingPoint, or allInteger, got '${lhs.type}' and '${rhs.type}'`,
    );
  const { float, integer = `${name} on integers`, bool = integer } = overloads;
  const def = lhs.is(anyFloat) ? float : bothAre((type) => type === i1) ? bool : integer;
  if (typeof def === "string") return refuse(`unsupported operation: ${def}`);
  return b.insert(def.instantiate({ lhs, rhs, result: lhs.type }, b.location)).result;
}

const isBinary = (name: string): name is BinaryFunction => BINARY_FUNCTIONS.some((each) => each === name);

export function arityOf(name: ScalarFunction): number {
  return name === "select" ? 3 : isBinary(name) ? 2 : 1;
}

export function applyScalarFunction(b: Builder, name: ScalarFunction, [x, y, z]: readonly Value[]): Value {
  if (isBinary(name)) return binary(b, name, x, y);
  if (name !== "select") return x.is(anyFloat) ? UNARY[name](b, x) : refuse("unsupported non numeric type");
  const fields = { condition: x, true_value: y, false_value: z, result: y.type };
  return b.insert(arith.Select.instantiate(fields, b.location)).result;
}
