// Intrinsics that work on the lanes that a mask selects, among the first `evl`.
import {
  asScalar,
  bool,
  exactly,
  type IntegerType,
  i1,
  i32,
  OpDef,
  poison,
  signlessInteger,
  type TypeConstraint,
  UndefinedBehavior,
  type VectorType,
} from "../kit.ts";
import { type CombiningKind, combiner } from "../vector/combining.ts";
import type { NoParts, SlotsOf } from "./arithmetic-ops.ts";
import { float, lanesOf } from "./types.ts";

type Operands = {
  start_value: TypeConstraint;
  val: TypeConstraint<VectorType>;
  mask: TypeConstraint<VectorType>;
  evl: TypeConstraint<IntegerType>;
};
type ReductionSlots = SlotsOf<Operands, NoParts, { res: TypeConstraint }>;

function reduction(name: string, kind: CombiningKind, element: TypeConstraint): OpDef<ReductionSlots> {
  return new OpDef<ReductionSlots>(`llvm.intr.vp.reduce.${name}`, {
    summary: `Combines a number and then the selected lanes of a vector, in order, with '${kind}'`,
    operands: {
      start_value: element,
      val: lanesOf(element),
      mask: lanesOf(bool),
      evl: exactly(i32, "32-bit signless integer"),
    },
    results: { res: element },
    traits: ["pure"],
    sameTypes: [["start_value", "res"]],
    verify: ({ val: { type }, mask, res }) =>
      (type.element !== res.type && `expected lanes of '${res.type}', but got '${type}'`) ||
      (mask.type !== type.withElement(i1) && `expected a mask with the lanes of '${type}', but got '${mask.type}'`),
    evaluate({ start_value, val, mask, evl }, { res }, machine) {
      if (evl < 0n || evl > val.elements.length) throw new UndefinedBehavior("the length is past the vector's");
      const selection = Array.from(mask.elements).slice(0, Number(evl));
      if (selection.includes(poison)) return poison;
      const lanes = Array.from(val.elements).filter((_, lane) => selection[lane]);
      return lanes.reduce(combiner(kind, res.type, machine), asScalar(start_value));
    },
  });
}

export const VPReduceAdd = reduction("add", "add", signlessInteger);
export const VPReduceMul = reduction("mul", "mul", signlessInteger);
export const VPReduceAnd = reduction("and", "and", signlessInteger);
export const VPReduceOr = reduction("or", "or", signlessInteger);
export const VPReduceXor = reduction("xor", "xor", signlessInteger);
export const VPReduceSMax = reduction("smax", "maxsi", signlessInteger);
export const VPReduceSMin = reduction("smin", "minsi", signlessInteger);
export const VPReduceUMax = reduction("umax", "maxui", signlessInteger);
export const VPReduceUMin = reduction("umin", "minui", signlessInteger);
export const VPReduceFAdd = reduction("fadd", "add", float);
export const VPReduceFMul = reduction("fmul", "mul", float);
export const VPReduceFMax = reduction("fmax", "maxnumf", float);
export const VPReduceFMin = reduction("fmin", "minnumf", float);
