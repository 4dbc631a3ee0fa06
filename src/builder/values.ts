import * as arith from "../dialects/arith/ops.ts";
import * as builtin from "../dialects/builtin/ops.ts";
import {
  anyTensor,
  constantAttribute,
  DenseElementsAttr,
  DYNAMIC,
  elementOf,
  FloatAttr,
  haveCompatibleShapes,
  IntegerAttr,
  i64,
  indexType,
  isNumberType,
  producer,
  rankedTensor,
  type Type,
  UnrankedTensorType,
  type Value,
} from "../dialects/kit.ts";
import * as tensor from "../dialects/tensor/ops.ts";
import type { Ranked } from "../dialects/tensor/types.ts";
import { elementTypeFor } from "./element-types.ts";
import { refuse } from "./refusal.ts";
import { ScalarExpr } from "./scalar.ts";
import { spellShape, tensorType } from "./shapes.ts";
import type { TensorProgram } from "./tensor.ts";
import { TensorExpr } from "./tensor.ts";

// Between the values of an existing program and the builder's, whose integers are signless and never `index`.

export type Expr = TensorExpr | ScalarExpr;

/** Whether `value` is a number, or a tensor of them. */
export const hasNumbers = ({ type }: Pick<Value, "type">): boolean =>
  isNumberType(anyTensor.test(type) ? type.element : type);

/** `value` under a type that stands for its own, or the reverse. Such casts vanish once both sides are lowered. */
export function viewed({ builder }: TensorProgram, value: Value, type: Type): Value {
  if (value.type === type) return value;
  const inputs = producer(value, builtin.UnrealizedConversionCast)?.inputs;
  if (inputs?.length === 1 && inputs[0].type === type) return inputs[0];
  return builder.create(builtin.UnrealizedConversionCast, { inputs: [value], outputs: [type] })[0];
}

/** What `value` was before casts made its rank or some of its sizes unknown. */
function uncast(value: Value): Value {
  const source = producer(value, tensor.Cast)?.source;
  if (!source?.is(rankedTensor)) return value;
  const isKept = (size: number, dim: number): boolean => size === DYNAMIC || size === source.type.shape[dim];
  return !value.is(rankedTensor) || value.type.shape.every(isKept) ? uncast(source) : value;
}

/** The same integers, under another sign or as indices. */
function withElement({ builder }: TensorProgram, source: Ranked, element: Type): Ranked {
  if (source.type.element === element) return source;
  const type = source.type.withElement(element);
  const original =
    producer(source, tensor.Bitcast)?.source ?? (element === i64 ? producer(source, arith.IndexCast)?.in : undefined);
  if (original?.type === type) return original.as(rankedTensor);
  const converted = [source.type.element, element].includes(indexType)
    ? builder.create(arith.IndexCast, { in: source, out: type })
    : builder.create(tensor.Bitcast, { source, dest: type });
  return converted.as(rankedTensor);
}

function scalarOf(program: TensorProgram, value: Value): ScalarExpr {
  const constant = constantAttribute(value);
  const isKnown = constant instanceof IntegerAttr || constant instanceof FloatAttr;
  return program.scalar(
    isKnown ? program.algebra.constant(constant) : program.algebra.outer(value),
    elementTypeFor(value.type),
  );
}

/** `value` in the builder's terms. The elements of a constant, or of a list of sizes, stay known. */
export function exprOf(program: TensorProgram, given: Value): Expr {
  const value = uncast(given);
  if (!hasNumbers(value) || value.type instanceof UnrankedTensorType)
    refuse(`values of type '${value.type}' are not supported`);
  if (!value.is(rankedTensor)) return scalarOf(program, value);
  const type = elementTypeFor(value.type);
  const plain = withElement(program, value, type.mlir);
  const constant = constantAttribute(plain) ?? constantAttribute(value);
  const content =
    constant instanceof DenseElementsAttr
      ? constant.reshape(tensorType(program.ints(constant.type.shape), type))
      : producer(plain, tensor.FromElements)?.elements.map((element) => scalarOf(program, element));
  return content && plain.type.isStatic
    ? new TensorExpr(program, type, program.ints(plain.type.shape), content, plain)
    : program.adopt(plain, type);
}

/** `expr` as a value of `type`. */
export function valueFor(program: TensorProgram, expr: Expr, type: Type): Value {
  const element = elementTypeFor(type);
  if (!anyTensor.test(type)) {
    if (!isNumberType(type)) refuse(`values of type '${type}' are not supported`);
    return program.emitter.typed((expr instanceof ScalarExpr ? expr : expr.item()).to(element).term, type);
  }
  const result = (expr instanceof ScalarExpr ? program.single(expr) : expr).to(element);
  if (!haveCompatibleShapes(tensorType(result.shape, element), type))
    refuse(`its operands give the shape ${spellShape(result.shape)}, which is not that of '${type}'`);
  return tensor.castTo(program.builder, withElement(program, result.value, elementOf(type)), type);
}
