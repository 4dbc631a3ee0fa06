import { Attribute, FloatAttr, IntegerAttr, type NumberAttr, poisonAttr } from "../ir/attributes.ts";
import { Block } from "../ir/block.ts";
import { Builder } from "../ir/builder.ts";
import { constantAttribute, constantElements, constantNumber, numberAttribute } from "../ir/constants.ts";
import type { Context } from "../ir/context.ts";
import {
  attributeOfData,
  type Data,
  dataOfAttribute,
  Jump,
  type Machine,
  NoSemantics,
  poison,
  type Scalar,
  UndefinedBehavior,
} from "../ir/data.ts";
import { DenseElementsAttr } from "../ir/elements.ts";
import { elementEvaluator, evaluatorOf } from "../ir/evaluation.ts";
import { allDefined, range } from "../ir/lists.ts";
import type { Folded } from "../ir/op-spec.ts";
import type { Operation } from "../ir/operation.ts";
import { elementOf, FloatType, isNumberType, RankedType, ShapedType, type Type } from "../ir/types.ts";
import { type Use, Value } from "../ir/value.ts";
import type { Change } from "./rule.ts";

export type FoldResult = Value | Attribute;

/** Larger constants are left to the compiler's constant evaluation, which does not box each element. */
const MAX_FOLDED_ELEMENTS = 1 << 20;

const refuse = (): never => {
  throw new NoSemantics("folding runs no regions");
};
const NO_MACHINE: Machine = { run: refuse, call: refuse, read: refuse, state: new Map(), iteration: [] };

const isConstantUse = ({ value }: Use): boolean => value.definingOp?.has("constant") === true;

/** Whether a JavaScript number or bigint holds every value of the type's elements. */
function isExact(type: Type): boolean {
  const element = elementOf(type);
  return isNumberType(element) && !(element instanceof FloatType && element.width > 64);
}

function uniformValue(attribute: Attribute): Scalar | undefined {
  const number = attribute instanceof DenseElementsAttr ? attribute.splatValue : attribute;
  return number instanceof IntegerAttr || number instanceof FloatAttr ? number.value : undefined;
}

/** The results of `op` on constant operands, by its meaning. Nothing where that is poison or undefined behaviour. */
export function evaluateConstants(op: Operation, operands: readonly Attribute[]): Attribute[] | undefined {
  const element = elementEvaluator(op);
  if (operands.includes(poisonAttr))
    return element && op.has("pure") && op.results.length === 1 ? [poisonAttr] : undefined;
  if (!op.uses.every((use) => isExact(use.value.type)) || !op.results.every(({ type }) => isExact(type)))
    return undefined;
  try {
    const uniform = element && allDefined(operands.map(uniformValue));
    if (element && uniform)
      return allDefined(
        element(uniform).map((value, i) => (value === poison ? undefined : numberAttribute(op.results[i].type, value))),
      );
    const isUnfit = (each: Attribute): boolean =>
      each instanceof DenseElementsAttr
        ? each.type.elementCount > MAX_FOLDED_ELEMENTS
        : uniformValue(each) === undefined;
    if (operands.some(isUnfit)) return undefined;
    const results: readonly Data[] | Jump = evaluatorOf(op)(operands.map(dataOfAttribute), NO_MACHINE);
    return results instanceof Jump
      ? undefined
      : allDefined(results.map((data, i) => attributeOfData(data, op.results[i].type)));
  } catch (error) {
    if (error instanceof UndefinedBehavior || error instanceof NoSemantics) return undefined;
    throw error;
  }
}

/** Computes a fold's one result from constant operands, element by element and bit for bit. */
export function foldElements(
  op: Operation,
  compute: (...operands: NumberAttr[]) => NumberAttr | undefined,
): Attribute | undefined {
  if (!op.uses.every(isConstantUse)) return undefined;
  const { operands, result } = op;
  const { type } = result;
  const at = (position: number): NumberAttr | undefined => {
    const numbers = allDefined(operands.map((value) => constantElements(value)?.at(position) ?? constantNumber(value)));
    return numbers && compute(...numbers);
  };
  if (!(type instanceof ShapedType)) return at(0);
  if (!(type instanceof RankedType && type.isStatic)) return undefined;
  const count = operands.every(constantNumber) ? 1 : type.elementCount;
  const elements = count <= MAX_FOLDED_ELEMENTS ? allDefined(range(count).map(at)) : undefined;
  return elements && DenseElementsAttr.fromAttributes(type, elements);
}

function foldsByEvaluation(op: Operation): boolean {
  const { foldsByEvaluation: wanted, evaluateElement } = op.def.spec;
  return typeof wanted === "function" ? wanted(op.def.view(op)) : (wanted ?? evaluateElement !== undefined);
}

/** What the results of `op` already are, by its own fold or by evaluating it on constants. Changes nothing. */
export function foldOp(op: Operation): readonly FoldResult[] | undefined {
  const { spec } = op.def;
  const folded = spec.fold?.(op.def.view(op)) as Folded | Folded[] | undefined | false;
  if (folded !== undefined && folded !== false) {
    const results = (Array.isArray(folded) ? folded : [folded]).map((result, i) =>
      result instanceof Value || result instanceof Attribute ? result : numberAttribute(op.results[i].type, result),
    );
    return results.some((result) => result instanceof Value && result.definingOp === op)
      ? undefined
      : allDefined(results);
  }
  if (!spec.evaluate && !spec.evaluateElement) return undefined;
  if (!op.uses.every(isConstantUse)) return undefined;
  const operands = foldsByEvaluation(op) && allDefined(op.operands.map(constantAttribute));
  return operands ? evaluateConstants(op, operands) : undefined;
}

/** Builds a constant the way that `dialect` does. */
export function materializeConstant(
  context: Context,
  dialect: string,
  b: Builder,
  value: Attribute,
  type: Type,
): Value | undefined {
  return context.dialect(value === poisonAttr ? "ub" : dialect)?.materializeConstant?.(b, value, type);
}

/** The change that replaces `op` by what it folds to, if it folds and its dialect can build the constants. */
export function foldChange(context: Context, op: Operation): Change | undefined {
  const results = foldOp(op);
  if (!results) return undefined;
  const build = (b: Builder): (Value | undefined)[] =>
    results.map((result, i) =>
      result instanceof Value ? result : materializeConstant(context, op.def.dialect, b, result, op.results[i].type),
    );
  if (results.every((result) => result instanceof Value)) return () => op.replaceWith(results);
  const staging = new Block();
  const values = allDefined(build(new Builder(staging, undefined, op.location)));
  return (
    values &&
    ((b): void => {
      for (const constant of staging.ops) b.insert(constant);
      op.replaceWith(values);
    })
  );
}
