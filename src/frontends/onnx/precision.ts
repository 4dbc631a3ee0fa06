import { BFLOAT16, type ElementType, FLOAT16, FLOAT32, FLOAT64 } from "../../builder/element-types.ts";
import type { TensorExpr } from "../../builder/tensor.ts";

// Between nodes, a float16 or bfloat16 value is held in float32, as in ONNX Runtime: the square in a layer norm
// overflows float16 although the norm does not. It is rounded where the model casts to that type, or returns it.

/** For each narrow float, a type with its name and float32's range. */
const UNROUNDED = new Map([FLOAT16, BFLOAT16].map((type) => [type, { ...type, mlir: FLOAT32.mlir }]));
const DECLARED = new Map([...UNROUNDED].map(([declared, unrounded]) => [unrounded, declared]));

/** The type that a value has in the model. */
export const declaredType = (type: ElementType): ElementType => DECLARED.get(type) ?? type;

export const unroundedType = (type: ElementType): ElementType => UNROUNDED.get(type) ?? type;

export const unrounded = (x: TensorExpr): TensorExpr => x.to(unroundedType(x.type));
export const rounded = (x: TensorExpr): TensorExpr => x.to(declaredType(x.type));

/** Operators that compute no float from their inputs. They take narrow floats as they are stored, if all of them are. */
// biome-ignore format: a table
const MOVERS: ReadonlySet<string> = new Set([
  "BitCast", "Cast", "CastLike", "Concat", "Expand", "Flatten", "Gather", "GatherElements", "GatherND", "Identity",
  "Pad", "Reshape", "Shape", "Size", "Slice", "Split", "Squeeze", "TensorScatter", "Tile", "Transpose", "Unsqueeze",
]);

export function takesStoredFloats(
  operator: string,
  inputs: readonly ({ readonly type: ElementType } | undefined)[],
): boolean {
  return MOVERS.has(operator) && !inputs.some((input) => input && DECLARED.has(input.type));
}

const LARGEST_FINITE = new Map([
  [FLOAT16, 65504],
  [BFLOAT16, (2 - 2 ** -7) * 2 ** 127],
  [FLOAT32, (2 - 2 ** -23) * 2 ** 127],
  [FLOAT64, Number.MAX_VALUE],
]);

/** Nothing for an integer type. */
export const largestFinite = (type: ElementType): number | undefined => LARGEST_FINITE.get(declaredType(type));
