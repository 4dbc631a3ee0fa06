import { allDefined, DYNAMIC, TensorType } from "../dialects/kit.ts";
import type { ElementType } from "./element-types.ts";
import type { ScalarExpr } from "./scalar.ts";

export const staticShape = (shape: readonly ScalarExpr[]): number[] | undefined =>
  allDefined(shape.map(({ known }) => known));
export const spellShape = (shape: readonly ScalarExpr[]): string =>
  `[${shape.map(({ known }) => known ?? "?").join(", ")}]`;

export function tensorType(shape: readonly (ScalarExpr | undefined)[], { mlir }: ElementType): TensorType {
  return TensorType.get(
    shape.map((size) => size?.known ?? DYNAMIC),
    mlir,
  );
}
