import { IndexCast, MulI } from "../../../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  type Builder,
  FloatType,
  i1,
  i32,
  signlessInteger,
  type Type,
  type Value,
  type VectorType,
  type ViewOf,
} from "../../../dialects/kit.ts";
import * as llvm from "../../../dialects/llvm/ops.ts";
import { isMasked } from "../../../dialects/vector/maskable.ts";
import {
  type CombiningKind,
  Mask,
  neutralElement,
  Reduction,
  type Vector,
  VectorScale,
} from "../../../dialects/vector/ops.ts";
import { constant, emit } from "../../to-llvm/building.ts";
import { type Lowering, lowering } from "../../to-llvm/lowering.ts";

interface Operands {
  readonly lanes: Vector;
  readonly acc: Value | undefined;
  readonly fastmathFlags: llvm.FastMathFlags;
}

/** How LLVM does one kind of reduction. */
interface Intrinsics {
  reduce(b: Builder, operands: Operands): Value;
  /** Left out where LLVM has none for MLIR to use. */
  readonly predicated?: typeof llvm.VPReduceAdd;
}

function neutral(b: Builder, kind: CombiningKind, type: Type, element: Type = type): Value {
  return constant(b, type, neutralElement(kind, element) as number | bigint);
}

type Combine = (b: Builder, acc: Value, total: Value) => Value;

/** An intrinsic that takes no accumulator, which is combined with its result. */
const integers =
  (intrinsic: typeof llvm.ReduceAdd, combine: Combine): Intrinsics["reduce"] =>
  (b, { lanes, acc }): Value => {
    const total = b.create(intrinsic, { in: lanes });
    return acc ? combine(b, acc, total) : total;
  };

const by =
  (def: AnyOpDef): Combine =>
  (b, lhs, rhs): Value =>
    emit(b, def, [lhs, rhs], lhs.type);

const keepingIf =
  (predicate: "sle" | "ule" | "sge" | "uge"): Combine =>
  (b, acc, total): Value => {
    const keepsAcc = emit(b, llvm.ICmp, [acc, total], i1, { predicate });
    return emit(b, llvm.Select, [keepsAcc, acc, total], acc.type);
  };

const extremum =
  (intrinsic: typeof llvm.ReduceFMin, pair: typeof llvm.MinNum): Intrinsics["reduce"] =>
  (b, { lanes, acc, fastmathFlags }): Value => {
    const total = b.create(intrinsic, { in: lanes, fastmathFlags });
    return acc ? emit(b, pair, [total, acc], acc.type) : total;
  };

const inOrder =
  (intrinsic: typeof llvm.ReduceFAdd, kind: CombiningKind): Intrinsics["reduce"] =>
  (b, { lanes, acc, fastmathFlags }): Value =>
    b.create(intrinsic, { start_value: acc ?? neutral(b, kind, lanes.type.element), input: lanes, fastmathFlags });

const INTRINSICS: Record<CombiningKind, Intrinsics> = {
  add: { reduce: integers(llvm.ReduceAdd, by(llvm.Add)), predicated: llvm.VPReduceAdd },
  mul: { reduce: integers(llvm.ReduceMul, by(llvm.Mul)), predicated: llvm.VPReduceMul },
  and: { reduce: integers(llvm.ReduceAnd, by(llvm.And)), predicated: llvm.VPReduceAnd },
  or: { reduce: integers(llvm.ReduceOr, by(llvm.Or)), predicated: llvm.VPReduceOr },
  xor: { reduce: integers(llvm.ReduceXor, by(llvm.XOr)), predicated: llvm.VPReduceXor },
  minsi: { reduce: integers(llvm.ReduceSMin, keepingIf("sle")), predicated: llvm.VPReduceSMin },
  minui: { reduce: integers(llvm.ReduceUMin, keepingIf("ule")), predicated: llvm.VPReduceUMin },
  maxsi: { reduce: integers(llvm.ReduceSMax, keepingIf("sge")), predicated: llvm.VPReduceSMax },
  maxui: { reduce: integers(llvm.ReduceUMax, keepingIf("uge")), predicated: llvm.VPReduceUMax },
  minnumf: { reduce: extremum(llvm.ReduceFMin, llvm.MinNum), predicated: llvm.VPReduceFMin },
  maxnumf: { reduce: extremum(llvm.ReduceFMax, llvm.MaxNum), predicated: llvm.VPReduceFMax },
  minimumf: { reduce: extremum(llvm.ReduceFMinimum, llvm.Minimum) },
  maximumf: { reduce: extremum(llvm.ReduceFMaximum, llvm.Maximum) },
};

const FLOAT_ARITHMETIC: Partial<Record<CombiningKind, Intrinsics>> = {
  add: { reduce: inOrder(llvm.ReduceFAdd, "add"), predicated: llvm.VPReduceFAdd },
  mul: { reduce: inOrder(llvm.ReduceFMul, "mul"), predicated: llvm.VPReduceFMul },
};

/** Nothing for a float that LLVM lacks, which has become an integer. */
function intrinsicsFor({ kind, dest: { type } }: ViewOf<typeof Reduction>): Intrinsics | undefined {
  if (!(type instanceof FloatType)) return INTRINSICS[kind];
  return llvm.isCompatible(type) ? (FLOAT_ARITHMETIC[kind] ?? INTRINSICS[kind]) : undefined;
}

function laneCount(b: Builder, type: VectorType): Value {
  const least = constant(b, i32, type.elementCount).as(signlessInteger);
  if (!type.isScalable) return least;
  return b.create(MulI, {
    lhs: least,
    rhs: b.create(IndexCast, { in: b.create(VectorScale, {}), out: i32 }).as(signlessInteger),
  });
}

/** Lower reductions of one row. With `reassociates`, LLVM may combine unmasked floats in any order. */
export function reductionRules(reassociates: boolean): Lowering[] {
  const unmasked = lowering(Reduction, {
    match: (reduction) => !isMasked(reduction.op) && intrinsicsFor(reduction),
    build: ({ vector, acc, fastmath }, b, site, { reduce }) =>
      reduce(b, {
        lanes: site.value(vector).as(llvm.vector),
        acc: acc && site.value(acc),
        fastmathFlags: reassociates ? [...fastmath, "reassoc"] : fastmath,
      }),
  });

  const masked = lowering(Mask, {
    match({ maskRegion }) {
      const reduction = Reduction.match(maskRegion.body.first);
      const intrinsics = reduction && intrinsicsFor(reduction);
      return reduction && intrinsics && { reduction, ...intrinsics };
    },
    build({ mask }, b, site, { reduction, reduce, predicated }) {
      const { kind, fastmath } = reduction;
      const lanes = site.value(reduction.vector).as(llvm.vector);
      const acc = reduction.acc && site.value(reduction.acc);
      const { type } = lanes;
      if (predicated) {
        const start_value = acc ?? neutral(b, kind, type.element);
        return b.create(predicated, { start_value, val: lanes, mask, evl: laneCount(b, type).as(signlessInteger) });
      }
      const falseValue = neutral(b, kind, type, type.element);
      const selected = b.create(llvm.Select, { condition: mask, trueValue: lanes, falseValue });
      return reduce(b, { lanes: selected.as(llvm.vector), acc, fastmathFlags: fastmath });
    },
  });

  return [unmasked, masked];
}
