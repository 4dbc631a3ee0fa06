import { defining } from "../../builder/meaning.ts";
import { dequantize, quantize } from "../../builder/ops/quantization.ts";
import { refuse } from "../../builder/refusal.ts";
import type { Dialect, Value } from "../../dialects/kit.ts";
import { dialect as syntax } from "../../dialects/quant/index.ts";
import * as quant from "../../dialects/quant/ops.ts";
import { storageTypeOf, type Uniform, uniformOf } from "../../dialects/quant/types.ts";
import { lower } from "../../rewrite/lower.ts";
import { type Retyping, retype } from "./retype.ts";

const define = defining(storageTypeOf);

const uniformIn = ({ type }: Value): Uniform => uniformOf(type) ?? refuse(`values of type '${type}' are not supported`);

const lowerQuantize = define(quant.Quantize, ({ input, result }, site) =>
  quantize(site.tensor(input), uniformIn(result)),
);
const lowerDequantize = define(quant.Dequantize, ({ input }, site) => dequantize(site.tensor(input), uniformIn(input)));
const lowerStorageCast = define(quant.StorageCast, ({ input }, site) => site.tensor(input));

/** A quantized number becomes the integer that it is stored as. */
const storedIntegers: Retyping = {
  name: "quantized-to-integers",
  ends: "quant",
  convert: (type) => [storageTypeOf(type)],
};

export const dialect: Dialect = {
  ...syntax,
  requires: ["arith", "cf", "linalg", "math", "tensor"],
  lowering: {
    ops(module, rewriter): void {
      lower(module, rewriter, [lowerQuantize, lowerDequantize, lowerStorageCast]);
      retype(module, rewriter, storedIntegers);
    },
  },
};
