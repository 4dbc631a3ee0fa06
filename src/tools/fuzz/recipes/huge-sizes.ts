import * as arith from "../../../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  DYNAMIC,
  i8,
  i32,
  i64,
  indexType,
  ShapedData,
  TensorType,
  type Value,
} from "../../../dialects/kit.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import { giveUp } from "../draft.ts";
import type { Move, Writer } from "../writer.ts";
import { build } from "./recipe.ts";

/** On both sides of where a square, a cube or a fourth power leaves 32 or 64 bits. */
const HUGE_SIZES = [46_341, 55_109, 60_000, 65_536, 2 ** 21, 2 ** 21 + 1, 3_000_017, 2 ** 30, 2 ** 31 - 1];
const OFFSETS = [0, 0, 1, -1, 2, 7, 64, 2 ** 16, 2 ** 31, 2 ** 32, -(2 ** 46), 2 ** 62];

const GROWING = [arith.MulI, arith.MulI, arith.MulI, arith.AddI, arith.SubI];
/** What these give hangs on a sign or an order, which a compiler is tempted to prove. */
const ORDERING = [
  arith.MaxSI,
  arith.MinSI,
  arith.MaxUI,
  arith.MinUI,
  arith.DivSI,
  arith.DivUI,
  arith.RemSI,
  arith.RemUI,
  arith.FloorDivSI,
  arith.CeilDivSI,
  arith.CmpI,
  arith.CmpI,
];
const PREDICATES: readonly arith.IntegerPredicate[] = ["eq", "slt", "sge", "sgt", "ult", "uge"];

/** The size of an argument that has no elements, so that it costs nothing. */
function hugeSize(w: Writer): Value {
  const data = new ShapedData([w.random.pick(HUGE_SIZES), 0], []);
  const source = w.source(TensorType.get([DYNAMIC, 0], i8), data) ?? giveUp();
  build(w, tensor.Dim, { source, index: arith.indexValue(w.b, 0) });
  w.forget([source]);
  return w.latest;
}

/** Arithmetic on sizes that wraps around. */
export const hugeSizes: Move = {
  def: tensor.Dim,
  write(w: Writer): void {
    const { random } = w;
    const type = random.pick([indexType, indexType, i64, i32]);
    const values = random.several(1, 2, () => {
      const size = hugeSize(w);
      if (type !== indexType) build(w, arith.IndexCast, { in: size, out: type });
      return w.latest;
    });
    const combine = (def: AnyOpDef, constantRate: number): void => {
      const rhs = random.chance(constantRate) ? arith.constant(w.b, type, random.pick(OFFSETS)) : random.pick(values);
      build(w, def, { lhs: values[values.length - 1], rhs, predicate: random.pick(PREDICATES) });
      if (w.latest.type === type) values.push(w.latest);
    };
    random.several(1, 3, () => {
      random.several(1, 4, () => combine(random.pick<AnyOpDef>(GROWING), 0.25));
      w.attempt(() => combine(random.pick<AnyOpDef>(ORDERING), 0.6));
    });
  },
};
