import { type Builder, forEachIndex, type Type, type Value } from "../../dialects/kit.ts";
import * as llvm from "../../dialects/llvm/ops.ts";
import { extract, insert, poisonOf } from "./building.ts";

/** The lengths of nested arrays, and what the innermost hold. */
function nesting(type: Type): { lengths: number[]; row: Type } {
  if (!(type instanceof llvm.ArrayType)) return { lengths: [], row: type };
  const { lengths, row } = nesting(type.element);
  return { lengths: [type.length, ...lengths], row };
}

/** A value of `type` from `build` on each row of the lowered vectors `operands`, or on all of them if they are no arrays. */
export function mapRows(
  b: Builder,
  type: Type,
  operands: readonly Value[],
  build: (rows: readonly Value[], rowType: Type) => Value,
): Value {
  if (!(operands[0].type instanceof llvm.ArrayType)) return build(operands, type);
  const { lengths, row } = nesting(type);
  let result = poisonOf(b, type);
  forEachIndex(lengths, (at) => {
    const position = [...at];
    const rows = operands.map((operand) => extract(b, operand, position));
    result = insert(b, result, build(rows, row), position);
  });
  return result;
}
