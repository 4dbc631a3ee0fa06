import { defining } from "../../builder/meaning.ts";
import { indexType, TensorType } from "../../dialects/kit.ts";
import { storageTypeOf } from "../../dialects/quant/types.ts";
import { lengthOf } from "../../dialects/tosa/types.ts";

/** Defines an op, for the compiler and the interpreter. A shape is a list, and a quantized number is its integer. */
export const define = defining((type) =>
  lengthOf(type) >= 0 ? TensorType.get([lengthOf(type)], indexType) : storageTypeOf(type),
);
