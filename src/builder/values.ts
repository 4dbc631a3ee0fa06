import * as arith from "../dialects/arith/ops.ts";
import {
  constantAttribute,
  DenseElementsAttr,
  elementOf,
  FloatAttr,
  haveCompatibleShapes,
  IntegerAttr,
  indexType,
  isNumberType,
  producer,
  rankedTensor,
  TensorType,
  type Type,
  type Value,
} from "../dialects/kit.ts";
import * as tensor from "../dialects/tensor/ops.ts";
import type { Ranked } from "../dialects/tensor/types.ts";
import { elementTypeFor } from "./element-types.ts";
import type { TensorProgram } from "./program.ts";
import { refuse } from "./refusal.ts";
import { ScalarExpr } from "./scalar.ts";
import { spellShape, TensorExpr, tensorType } from "./tensor.ts";

// Between the values of an existing program and the builder's, whose integers are signless and never `index`.

export type Expr = TensorExpr | ScalarExpr;

/** Whether `value` is a number, or a ranked tensor of them. */
export const hasNumbers = ({ type }: Value): boolean => isNumberType(type instanceof TensorType ? type.element : type);

/** The same integers, under another sign or as indices. */
function withElement({ builder }: TensorProgram, source: Ranked, element: Type): Ranked {
  if (source.type.element === element) return source;
  const type = source.type.withElement(element);
  const original = producer(source, tensor.Bitcast)?.source;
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
export function exprOf(program: TensorProgram, value: Value): Expr {
  if (!hasNumbers(value)) refuse(`values of type '${value.type}' are not supported`);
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
  if (!(type instanceof TensorType)) {
    if (!isNumberType(type)) refuse(`values of type '${type}' are not supported`);
    return program.emitter.typed((expr instanceof ScalarExpr ? expr : expr.item()).to(element).term, type);
  }
  const result = (expr instanceof ScalarExpr ? program.single(expr) : expr).to(element);
  if (!haveCompatibleShapes(tensorType(result.shape, element), type))
    refuse(`its operands give the shape ${spellShape(result.shape)}, which is not that of '${type}'`);
  return tensor.castTo(program.builder, withElement(program, result.value, elementOf(type)), type);
}
