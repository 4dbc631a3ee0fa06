import { type AnyOpDef, Builder, type Rule, rankedTensor, rule, ruleForAny, sameItems, typesOf } from "../kit.ts";
import { foldCastOperands } from "../memref/ops.ts";
import * as tensor from "../tensor/ops.ts";
import { isAtLeastAsStatic } from "../tensor/types.ts";
import { Pack, Unpack } from "./pack-ops.ts";
import { acceptedTypes, acceptsTypes, retype, withSharedSizes } from "./retype.ts";
import { isBuffer, isStructuredDef, isTensor } from "./structured.ts";

/** Pack and unpack have rules of their own, since their tiles follow their types. */
const takesAnyShapes = (def: AnyOpDef): boolean =>
  def.dialect === "linalg" && def.spec.destinations !== undefined && def !== Pack && def !== Unpack;

/** op(cast(m)) -> op(m) */
export const bufferCast: Rule = foldCastOperands("linalg-of-memref-cast", takesAnyShapes, ({ owner, index }, source) =>
  acceptsTypes(owner, typesOf(owner.operands.with(index, source))),
);

/** op(m) -> nothing, where m has no elements */
const emptyBuffer = ruleForAny("linalg-on-empty-buffer", isStructuredDef, {
  match: (op) => op.uses.some(({ value }) => isBuffer(value) && value.type.shape.includes(0)),
  build: () => [],
});

/** op(a : 4, b : ?) -> op(a, cast(b) : 4), where one loop indexes both */
const shareStaticSizes = ruleForAny("linalg-share-static-sizes", isStructuredDef, {
  match(op) {
    const nest = op.uses.some(({ value }) => isTensor(value) && !value.type.isStatic) && op.ask("structured");
    const given = typesOf(op.operands);
    const types = nest && withSharedSizes(nest.indexingMaps, given);
    return types && !sameItems(types, given) && acceptsTypes(op, types) && types;
  },
  rewrite: (types, b, op) => retype(b, op, op.operands, types),
});

/** cast(op(init)) -> op(cast(init)), where the cast adds sizes */
const resultCast = rule("linalg-absorb-result-cast", tensor.Cast, {
  match({ op, source, dest }) {
    const nest = source.definingOp?.ask("structured");
    // From another block, the cast might not have run.
    if (!nest || nest.op.block !== op.block || !isAtLeastAsStatic(dest.type, source.type)) return undefined;
    const types = acceptedTypes(nest.op, typesOf(nest.op.operands).with(nest.inputs.length + source.index, dest.type));
    return types && { producer: nest.op, types, position: source.index };
  },
  rewrite({ producer, types, position }, b, { op, dest }) {
    const retyped = retype(Builder.before(producer), producer, producer.operands, types);
    op.replaceWith([tensor.castTo(b, retyped.results[position].as(rankedTensor), dest.type)]);
  },
});

/** op(cast(t)) -> cast(op(t)), where the cast forgets sizes */
const operandCast = ruleForAny("linalg-absorb-operand-cast", takesAnyShapes, {
  match(op) {
    if (!op.uses.some(({ value }) => tensor.moreStaticSource(value))) return undefined;
    const operands = op.operands.map((operand) => tensor.moreStaticSource(operand) ?? operand);
    const types = acceptedTypes(op, typesOf(operands));
    return types && { operands, types };
  },
  rewrite: ({ operands, types }, b, op) => retype(b, op, operands, types),
});

/** The rules that upstream has for the dialect as a whole. */
export const shapeRules: readonly Rule[] = [bufferCast, emptyBuffer, resultCast, shareStaticSizes];
export const castRules: readonly Rule[] = [...shapeRules, operandCast];
