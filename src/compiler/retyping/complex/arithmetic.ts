import { elementTypeFor, unsigned, widened } from "../../../builder/element-types.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import { TensorProgram } from "../../../builder/tensor.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import * as complex from "../../../dialects/complex/ops.ts";
import type { Builder, Operation, Type, Value } from "../../../dialects/kit.ts";

/** Two parts as one number of twice the width, or the reverse. */
function withSameBits(operands: readonly ScalarExpr[], types: readonly Type[]): readonly ScalarExpr[] {
  const bits = operands.map((each) => each.reinterpreted(unsigned(each.type.mlir.width)));
  const type = elementTypeFor(types[0]);
  const plain = unsigned(type.mlir.width);
  if (bits.length === types.length) return operands;
  const [low, high] = bits;
  const results = high
    ? [low.to(plain).or(high.to(plain).apply(arith.ShLI, high.type.mlir.width))]
    : [low, low.apply(arith.ShRUI, type.mlir.width)].map((part) => part.to(plain));
  return results.map((result) => result.reinterpreted(type));
}

/** What an op of the complex dialect gives for the parts of its operands, as parts of the `types`. */
export function computeParts(
  b: Builder,
  op: Operation,
  operands: readonly Value[],
  types: readonly Type[],
): readonly Value[] {
  if (op.def === complex.Create) return operands;
  if (op.def === complex.Re || op.def === complex.Im) return [operands[op.def === complex.Re ? 0 : 1]];
  const constant = complex.Constant.match(op);
  if (constant) return constant.value.items.map((value) => b.create(arith.Constant, { value }));
  const program = new TensorProgram(b.block, b);
  const given = operands.map((value) => program.scalar(program.algebra.outer(value), elementTypeFor(value.type)));
  const formula = complex.FORMULAS.get(op.def);
  const results = formula ? formula(given.map((part) => part.to(widened(given[0].type)))) : withSameBits(given, types);
  return results.map((part, i) => program.emitter.scalar(part.to(elementTypeFor(types[i])).term));
}
