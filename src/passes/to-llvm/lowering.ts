import { opsBehindSubscripts } from "../../dialects/affine/subscripts.ts";
import { UnrealizedConversionCast } from "../../dialects/builtin/ops.ts";
import {
  type AnyOpDef,
  DYNAMIC,
  MemRefType,
  type OpDef,
  type Operation,
  type Rewriter,
  type Rule,
  type Slots,
  type Value,
  type View,
} from "../../dialects/kit.ts";
import { stridesAndOffset } from "../../dialects/memref/layout.ts";
import {
  applyConversion,
  type ConversionBody,
  type ConversionRule,
  type ConversionSite,
  type ConversionTarget,
  conversionRule,
} from "../../rewrite/conversion/index.ts";
import { isInImpliedBody } from "../implied-bodies.ts";
import { foldingRules } from "../patterns.ts";
import { type LlvmOptions, LlvmTypes } from "./types.ts";

export type Site = ConversionSite<LlvmTypes>;
export type Lowering = ConversionRule<LlvmTypes> | Rule;

export const nameOfLowering = ({ name }: AnyOpDef): string => `${name}-to-llvm`;

/** A rule that lowers one kind of op, and is named after it. */
export function lowering<S extends Slots, Match = true>(
  def: OpDef<S>,
  body: ConversionBody<View<S>, LlvmTypes, Match>,
  name: string = nameOfLowering(def),
): Lowering {
  return conversionRule(name, def, body);
}

const descends = ({ type }: Value): boolean =>
  type instanceof MemRefType &&
  type.layout !== undefined &&
  (stridesAndOffset(type)?.strides ?? []).some((stride) => stride < 0 && stride !== DYNAMIC);

/** Whether a view in `root` states a negative stride, which a cast or a call may then hide. */
function hasNegativeStrides(root: Operation): boolean {
  let isFound = false;
  root.walk((op) => {
    isFound ||= op.def.dialect === "memref" && (op.results.some(descends) || op.operands.some(descends));
  });
  return isFound;
}

/** Lowers the ops inside `root` that `rules` can, and leaves the others, joined to the rest by casts. */
export function convertToLlvm(
  rewriter: Rewriter,
  root: Operation,
  rules: readonly Lowering[],
  options: LlvmOptions = {},
  target: ConversionTarget = {},
): void {
  const kept = opsBehindSubscripts(root);
  applyConversion(rewriter, root, {
    target: {
      ...target,
      legal: ["llvm", UnrealizedConversionCast, ...(target.legal ?? [])],
      isLegal: (op) => isInImpliedBody(op) || kept.has(op) || target.isLegal?.(op),
    },
    rules,
    types: new LlvmTypes({ hasNegativeStrides: hasNegativeStrides(root), ...options }),
    foldingRules: foldingRules(rewriter.context),
  });
}
