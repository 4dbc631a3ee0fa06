import * as arith from "../../dialects/arith/ops.ts";
import * as index from "../../dialects/index/ops.ts";
import { type AnyOpDef, i1, ruleForAny } from "../../dialects/kit.ts";
import * as llvm from "../../dialects/llvm/ops.ts";
import { Int } from "../../dialects/math/formula.ts";
import { constant, emit } from "./building.ts";
import { byRows, indexCast, renamed } from "./elementwise.ts";
import { type Lowering, lowering, nameOfLowering } from "./lowering.ts";

const TWINS: readonly (readonly [AnyOpDef, AnyOpDef])[] = [
  [index.Add, llvm.Add],
  [index.And, llvm.And],
  [index.DivS, llvm.SDiv],
  [index.DivU, llvm.UDiv],
  [index.MaxS, llvm.SMax],
  [index.MaxU, llvm.UMax],
  [index.MinS, llvm.SMin],
  [index.MinU, llvm.UMin],
  [index.Mul, llvm.Mul],
  [index.Or, llvm.Or],
  [index.RemS, llvm.SRem],
  [index.RemU, llvm.URem],
  [index.Shl, llvm.Shl],
  [index.ShrS, llvm.AShr],
  [index.ShrU, llvm.LShr],
  [index.Sub, llvm.Sub],
  [index.XOr, llvm.XOr],
];

/** A rounding division -> that of arith, whose expansion negates nothing and so cannot overflow */
const throughArith = (def: AnyOpDef, twin: AnyOpDef): Lowering =>
  ruleForAny(nameOfLowering(def), [def], {
    match: () => true,
    build: (_, b, op) => new Int(b, op.operand(0)).binary(twin, new Int(b, op.operand(1))).value,
  });

export const indexRules: readonly Lowering[] = [
  ...TWINS.map(([def, twin]) => renamed(def, twin)),
  throughArith(index.CeilDivS, arith.CeilDivSI),
  throughArith(index.CeilDivU, arith.CeilDivUI),
  throughArith(index.FloorDivS, arith.FloorDivSI),
  indexCast(index.CastS, llvm.SExt),
  indexCast(index.CastU, llvm.ZExt),
  byRows(index.Cmp, (b, operands, type, op) =>
    emit(b, llvm.ICmp, operands, type, { predicate: index.Cmp.view(op).pred }),
  ),
  lowering(index.Constant, { build: ({ value }, b, { types }) => constant(b, types.index, value.value) }),
  lowering(index.BoolConstant, { build: ({ value }, b) => constant(b, i1, Number(value)) }),
  lowering(index.SizeOf, { build: (_, b, { types }) => constant(b, types.index, types.index.width) }),
];
