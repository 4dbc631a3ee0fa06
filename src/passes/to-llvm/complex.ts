import * as complex from "../../dialects/complex/ops.ts";
import type { AnyOpDef } from "../../dialects/kit.ts";
import * as llvm from "../../dialects/llvm/ops.ts";
import { conversionRuleForAny } from "../../rewrite/conversion/index.ts";
import { extract, structOf } from "./building.ts";
import { type Lowering, lowering, nameOfLowering, type Site } from "./lowering.ts";

const part = (def: AnyOpDef, position: number): Lowering =>
  conversionRuleForAny(nameOfLowering(def), [def], {
    build: (op, b, site: Site) => extract(b, site.value(op.operand(0)), [position]),
  });

/** For the ops that join and split parts. The others first become formulas of these. */
export const complexPartRules: readonly Lowering[] = [
  part(complex.Re, 0),
  part(complex.Im, 1),
  lowering(complex.Create, {
    build: ({ op }, b, site) => structOf(b, site.type(op.result.type), site.values(op.operands)),
  }),
  lowering(complex.Constant, {
    build: ({ op, value }, b, site) => b.create(llvm.Constant, { value, res: site.type(op.result.type) }),
  }),
];
