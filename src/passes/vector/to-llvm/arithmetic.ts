import { type IntegerType, rule } from "../../../dialects/kit.ts";
import * as llvm from "../../../dialects/llvm/ops.ts";
import { BitCast, CreateMask, FMA, Step, VectorScale } from "../../../dialects/vector/ops.ts";
import { emit } from "../../to-llvm/building.ts";
import { type Lowering, lowering } from "../../to-llvm/lowering.ts";
import { lanesBelow } from "../masks.ts";

const bitCast = lowering(BitCast, {
  match: ({ result }) => result.type.rank <= 1,
  build: ({ source, result }, b, site) =>
    b.create(llvm.Bitcast, { arg: site.value(source), res: site.type(result.type) }),
});

const fma = lowering(FMA, {
  match: ({ result: { type } }) => type.rank <= 1 && llvm.isCompatible(type.element),
  build: ({ op, result }, b, site) => emit(b, llvm.FMulAdd, site.values(op.operands), site.type(result.type)),
});

const scalableStep = lowering(Step, {
  match: ({ result }) => result.type.isScalable,
  build: ({ result }, b, site) => b.create(llvm.StepVector, { res: result.type.withElement(site.types.index) }),
});

const scale = lowering(VectorScale, {
  build: (_, b, site) => b.create(llvm.VScale, { res: site.types.index }),
});

export function arithmeticRules(laneIndex: IntegerType): Lowering[] {
  /** create_mask(n) -> stepvector < broadcast(n), for a scalable row */
  const scalableMask = rule("vector-scalable-mask-to-comparison", CreateMask, {
    match: ({ result: { type } }) => type.rank === 1 && type.isScalable,
    build: (_, b, { operands: [count], result }) =>
      lanesBelow(b, b.create(llvm.StepVector, { res: result.type.withElement(laneIndex) }), count),
  });
  return [bitCast, fma, scalableStep, scale, scalableMask];
}
