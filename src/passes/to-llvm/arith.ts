import * as arith from "../../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  DictionaryAttr,
  IntegerType,
  i1,
  MemRefType,
  type Operation,
  withElementOf,
} from "../../dialects/kit.ts";
import * as llvm from "../../dialects/llvm/ops.ts";
import { divisionRules } from "../expand/divisions.ts";
import { constant, emit, extract, mul } from "./building.ts";
import { byRows, fastmathOf, indexCast, renamed, withTwoResults } from "./elementwise.ts";
import { type Lowering, lowering } from "./lowering.ts";
import { mapRows } from "./rows.ts";

const TWINS: readonly (readonly [AnyOpDef, AnyOpDef])[] = [
  [arith.AddF, llvm.FAdd],
  [arith.AddI, llvm.Add],
  [arith.AndI, llvm.And],
  [arith.DivF, llvm.FDiv],
  [arith.DivSI, llvm.SDiv],
  [arith.DivUI, llvm.UDiv],
  [arith.ExtSI, llvm.SExt],
  [arith.ExtUI, llvm.ZExt],
  [arith.FPToSI, llvm.FPToSI],
  [arith.FPToUI, llvm.FPToUI],
  [arith.MaximumF, llvm.Maximum],
  [arith.MaxNumF, llvm.MaxNum],
  [arith.MaxSI, llvm.SMax],
  [arith.MaxUI, llvm.UMax],
  [arith.MinimumF, llvm.Minimum],
  [arith.MinNumF, llvm.MinNum],
  [arith.MinSI, llvm.SMin],
  [arith.MinUI, llvm.UMin],
  [arith.MulF, llvm.FMul],
  [arith.MulI, llvm.Mul],
  [arith.NegF, llvm.FNeg],
  [arith.OrI, llvm.Or],
  [arith.RemF, llvm.FRem],
  [arith.RemSI, llvm.SRem],
  [arith.RemUI, llvm.URem],
  [arith.ShLI, llvm.Shl],
  [arith.ShRSI, llvm.AShr],
  [arith.ShRUI, llvm.LShr],
  [arith.SIToFP, llvm.SIToFP],
  [arith.SubF, llvm.FSub],
  [arith.SubI, llvm.Sub],
  [arith.TruncI, llvm.Trunc],
  [arith.UIToFP, llvm.UIToFP],
  [arith.XOrI, llvm.XOr],
];

const lowerConstant = lowering(arith.Constant, {
  match: ({ result }) => !(result.type instanceof MemRefType),
  build: ({ op, value, result }, b, site) =>
    b.create(llvm.Constant, { value, res: site.type(result.type), discardable: op.attributes }),
});

const lowerBitcast = lowering(arith.Bitcast, {
  build(view, b, site) {
    const source = site.value(view.in);
    const type = site.type(view.out.type);
    const fields = { discardable: view.op.attributes };
    return type === source.type
      ? source
      : mapRows(b, type, [source], (rows, to) => emit(b, llvm.Bitcast, rows, to, fields));
  },
});

/** LLVM's casts of floats have no flags, so these stay as a note. */
const allAttributesOf = (op: Operation): object => ({ discardable: DictionaryAttr.get(op.allAttributes) });

const ROUNDING_MODES: Record<arith.RoundingMode, string> = {
  to_nearest_even: "tonearest",
  downward: "downward",
  upward: "upward",
  toward_zero: "towardzero",
  to_nearest_away: "tonearestaway",
};

const lowerTruncF = byRows(arith.TruncF, (b, operands, type, op) => {
  const { roundingmode } = arith.TruncF.view(op);
  if (!roundingmode) return emit(b, llvm.FPTrunc, operands, type, allAttributesOf(op));
  const fields = { roundingmode: ROUNDING_MODES[roundingmode], fpExceptionBehavior: "ignore" };
  return emit(b, llvm.ConstrainedFPTrunc, operands, type, fields);
});

const lowerCmpF = byRows(arith.CmpF, (b, operands, type, op) => {
  const { predicate } = arith.CmpF.view(op);
  const isConstant = predicate === "true" || predicate === "false";
  return emit(b, llvm.FCmp, operands, type, { predicate: isConstant ? `_${predicate}` : predicate, ...fastmathOf(op) });
});

const lowerAddWithCarry = withTwoResults(arith.AddUIExtended, (b, operands) => {
  const [{ type }] = operands;
  const both = emit(b, llvm.UAddWithOverflow, operands, llvm.structType([type, withElementOf(type, i1)]));
  return [extract(b, both, [0]), extract(b, both, [1])];
});

/** The two halves of a product of twice the width. */
const wideProduct = (def: AnyOpDef, extension: AnyOpDef): Lowering =>
  withTwoResults(def, (b, operands) => {
    const [{ type }] = operands;
    const width = arith.widthOf({ type });
    const wide = withElementOf(type, IntegerType.get(2 * width));
    const [lhs, rhs] = operands.map((operand) => emit(b, extension, [operand], wide));
    const product = mul(b, lhs, rhs);
    const low = emit(b, llvm.Trunc, [product], type);
    const shifted = emit(b, llvm.LShr, [product, constant(b, wide, width)], wide);
    return [low, emit(b, llvm.Trunc, [shifted], type)];
  });

export const arithRules: readonly Lowering[] = [
  ...TWINS.map(([def, twin]) => renamed(def, twin)),
  ...divisionRules,
  lowerConstant,
  lowerBitcast,
  lowerTruncF,
  lowerCmpF,
  lowerAddWithCarry,
  wideProduct(arith.MulSIExtended, llvm.SExt),
  wideProduct(arith.MulUIExtended, llvm.ZExt),
  indexCast(arith.IndexCast, llvm.SExt),
  indexCast(arith.IndexCastUI, llvm.ZExt),
  byRows(arith.ExtF, (b, operands, type, op) => emit(b, llvm.FPExt, operands, type, allAttributesOf(op))),
  byRows(arith.CmpI, (b, operands, type, op) =>
    emit(b, llvm.ICmp, operands, type, { predicate: arith.CmpI.view(op).predicate }),
  ),
  byRows(
    arith.Select,
    (b, operands, type, op) => emit(b, llvm.Select, operands, type, { discardable: op.attributes }),
    () => true,
  ),
];
