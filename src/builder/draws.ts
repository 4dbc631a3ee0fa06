import { Builder, DenseElementsAttr, i64, SymbolRefAttr, TensorType } from "../dialects/kit.ts";
import * as mlProgram from "../dialects/ml_program/ops.ts";
import { INT64 } from "./element-types.ts";
import type { ScalarExpr } from "./scalar.ts";
import type { TensorProgram } from "./tensor.ts";

const COUNTER = "random_draws";

/** How many random tensors the loaded model has drawn before this one. A global counts them, so that calls differ. */
export function nextDraw(program: TensorProgram): ScalarExpr {
  const [{ module, builder }, type, global] = [program, TensorType.get([], i64), SymbolRefAttr.get(COUNTER)];
  if (!module.ops.some(({ def }) => def === mlProgram.Global))
    new Builder(module).create(mlProgram.Global, {
      sym_name: COUNTER,
      sym_visibility: "private",
      is_mutable: true,
      type,
      value: DenseElementsAttr.get(type, [0n]),
    });
  const count = program.adopt(builder.create(mlProgram.GlobalLoad, { global, result: type }), INT64).item();
  builder.create(mlProgram.GlobalStore, { global, value: program.single(count.add(1)).value });
  return count;
}
