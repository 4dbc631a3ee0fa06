// Ops of arith, math and index that are one op or a short formula in LLVM.
import * as arith from "../../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  type AnyView,
  type Builder,
  elementOf,
  FloatType,
  type Operation,
  rankedMemRef,
  type Type,
  type Value,
  VectorType,
  withElementOf,
} from "../../dialects/kit.ts";
import * as llvm from "../../dialects/llvm/ops.ts";
import { conversionRuleForAny } from "../../rewrite/conversion/index.ts";
import { NON_NEGATIVE } from "../../syntax/llvm-24.ts";
import { emit } from "./building.ts";
import { type Lowering, nameOfLowering, type Site } from "./lowering.ts";
import { mapRows } from "./rows.ts";

const isComputable = ({ type }: Value): boolean => {
  const element = elementOf(type);
  return (
    (type === element || type instanceof VectorType) && (!(element instanceof FloatType) || llvm.isCompatible(element))
  );
};

/** Whether LLVM can compute on the types of `op`, and not only hold their bits. */
export const computesInLlvm = (op: Operation): boolean =>
  op.operands.every(isComputable) && op.results.every(isComputable);

export function fastmathOf(op: Operation): object {
  const flags = op.attribute("fastmath");
  return flags && arith.fastMathAttr.test(flags) ? { fastmathFlags: arith.fastMathAttr.read(flags) } : {};
}

/** The flags of `op` under LLVM's names, and its discardable attributes. */
export function flagsOf(op: Operation): object {
  const { overflowFlags, isExact }: AnyView & { overflowFlags?: unknown; isExact?: unknown } = op.def.view(op);
  const nonNeg = op.attributes.get(NON_NEGATIVE) !== undefined;
  const discardable = nonNeg ? op.attributes.with(NON_NEGATIVE, undefined) : op.attributes;
  return { overflowFlags, isExact, nonNeg, discardable, ...fastmathOf(op) };
}

export type RowFormula = (b: Builder, operands: readonly Value[], type: Type, op: Operation) => Value;

/** A lowering that applies `formula` to scalars, or to each row of vectors. */
export function byRows(def: AnyOpDef, formula: RowFormula, applies = computesInLlvm): Lowering {
  return conversionRuleForAny(nameOfLowering(def), [def], {
    match: applies,
    build: (op, b, site: Site) =>
      mapRows(b, site.type(op.result.type), site.values(op.operands), (rows, type) => formula(b, rows, type, op)),
  });
}

/** def(operands) -> twin(operands), with the same flags */
export const renamed = (def: AnyOpDef, twin: AnyOpDef, fields: object = {}): Lowering =>
  byRows(def, (b, operands, type, op) => emit(b, twin, operands, type, { ...flagsOf(op), ...fields }));

/** A cast between an index and an integer -> a truncation, an `extension` or nothing, as the widths have it */
export function indexCast(def: AnyOpDef, extension: AnyOpDef): Lowering {
  return conversionRuleForAny(nameOfLowering(def), [def], {
    // Bufferization leaves casts of whole buffers, which are only views if no element changes its width.
    match: (op, types) =>
      computesInLlvm(op) ||
      (op.result.is(rankedMemRef) &&
        types.typeFor(elementOf(op.result.type)) === types.typeFor(elementOf(op.operand(0).type))),
    build(op, b, site: Site) {
      const source = site.value(op.operand(0));
      const type = site.type(op.result.type);
      return type === source.type ? source : mapRows(b, type, [source], ([row], to) => resized(b, row, to, extension));
    },
  });
}

/** An integer, or a vector of them, at the width of `type`. */
export function resized(b: Builder, value: Value, type: Type, extension: AnyOpDef): Value {
  const to = withElementOf(value.type, elementOf(type));
  if (to === value.type) return value;
  return emit(b, arith.widthOf({ type }) < arith.widthOf(value) ? llvm.Trunc : extension, [value], to);
}

/** As `byRows`, for an op with two results. */
export function withTwoResults(
  def: AnyOpDef,
  formula: (b: Builder, operands: readonly Value[], op: Operation) => readonly Value[],
): Lowering {
  return conversionRuleForAny(nameOfLowering(def), [def], {
    match: computesInLlvm,
    build(op, b, site: Site) {
      const operands = site.values(op.operands);
      if (!(operands[0].type instanceof llvm.ArrayType)) return formula(b, operands, op);
      return op.results.map(({ type }, i) => mapRows(b, site.type(type), operands, (rows) => formula(b, rows, op)[i]));
    },
  });
}
