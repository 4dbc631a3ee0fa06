import { defineOp, IntegerType, i32Attr, type Value, type Verdict } from "../kit.ts";
import { shapeOf, verifyAxis, verifySameElements, verifyShape } from "./checks.ts";
import { nanMode, plain, withEnums } from "./syntax.ts";
import { tensor, withDims } from "./types.ts";

const reducing = {
  operands: { input: withDims },
  results: { output: withDims },
  verify: ({ input, axis, output }: { input: Value; axis: number; output: Value }): Verdict =>
    verifyAxis(axis, input) ||
    verifyShape("output", output, shapeOf(input)?.with(axis, 1)) ||
    verifySameElements(input, output),
};
const total = { ...reducing, attributes: { axis: i32Attr }, ...plain };
const extreme = { ...reducing, attributes: { axis: i32Attr, nan_mode: nanMode }, ...withEnums };

export const ReduceAll = defineOp("tosa.reduce_all", { summary: "Whether all along an axis hold", ...total });
export const ReduceAny = defineOp("tosa.reduce_any", { summary: "Whether any along an axis holds", ...total });
export const ReduceProduct = defineOp("tosa.reduce_product", { summary: "The product along an axis", ...total });
export const ReduceSum = defineOp("tosa.reduce_sum", { summary: "The sum along an axis", ...total });
export const ReduceMax = defineOp("tosa.reduce_max", { summary: "The largest element along an axis", ...extreme });
export const ReduceMin = defineOp("tosa.reduce_min", { summary: "The smallest element along an axis", ...extreme });

export const ArgMax = defineOp("tosa.argmax", {
  summary: "The position of the first largest element along an axis",
  ...extreme,
  results: { output: tensor },
  verify: ({ input, axis, output }) =>
    (!(output.type.element instanceof IntegerType) && "result tensor is not of integer type") ||
    verifyAxis(axis, input) ||
    verifyShape("output", output, shapeOf(input)?.toSpliced(axis, 1)),
});
