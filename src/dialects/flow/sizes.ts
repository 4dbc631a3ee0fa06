import { type ShapedData, sameItems, type TensorType, UndefinedBehavior } from "../kit.ts";
import { joinMixed } from "../shared/mixed.ts";

/** The format of a type with its dynamic sizes, as in `tensor<?x4xf32>{%n}`. */
export const withDims = (value: string, dims = `${value}_dims`): string => `type($${value}) (\`{\` $${dims}^ \`}\`)?`;

export const shapeWith = ({ shape }: TensorType, dims: readonly bigint[]): number[] =>
  joinMixed(shape, dims).map(Number);

/** `data`, which must have the shape that an op states for it. */
export function withShape(data: ShapedData, type: TensorType, dims: readonly bigint[]): ShapedData {
  const claimed = shapeWith(type, dims);
  if (sameItems(claimed, data.shape)) return data;
  throw new UndefinedBehavior(`ties the shape [${claimed.join(", ")}] to a tensor of [${data.shape.join(", ")}]`);
}
