import { Attribute, FloatAttr, IntegerAttr, type NumberAttr, poisonAttr } from "../ir/attributes.ts";
import { Block } from "../ir/block.ts";
import { Builder } from "../ir/builder.ts";
import { constantAttribute, isPoison, numberAttribute } from "../ir/constants.ts";
import type { Context } from "../ir/context.ts";
import {
  attributeOfData,
  type Data,
  dataOfAttribute,
  Jump,
  type Machine,
  NoSemantics,
  poison,
  UndefinedBehavior,
} from "../ir/data.ts";
import { DenseElementsAttr } from "../ir/elements.ts";
import { type ElementEvaluator, elementEvaluator, evaluatorOf } from "../ir/evaluation.ts";
import { allDefined, range } from "../ir/lists.ts";
import type { Folded } from "../ir/op-spec.ts";
import type { Operation } from "../ir/operation.ts";
import { elementOf, FloatType, isNumberType, RankedType, ShapedType, type Type } from "../ir/types.ts";
import { Value } from "../ir/value.ts";
import type { Change } from "./rule.ts";

export type FoldResult = Value | Attribute;

/** Larger constants are left to the compiler's constant evaluation, which does not box each element. */
const MAX_FOLDED_ELEMENTS = 1 << 20;

const refuse = (): never => {
  throw new NoSemantics("folding runs no regions");
};
/** For evaluating an op by itself. */
export const NO_MACHINE: Machine = { run: refuse, call: refuse, read: refuse, state: new Map(), iteration: [] };

/** Whether a JavaScript number or bigint holds every value of the type's elements. */
function isExact(type: Type): boolean {
  const element = elementOf(type);
  return isNumberType(element) && !(element instanceof FloatType && element.width > 64);
}

const numberIn = (attribute: Attribute): NumberAttr | undefined =>
  attribute instanceof DenseElementsAttr
    ? attribute.splatValue
    : attribute instanceof IntegerAttr || attribute instanceof FloatAttr
      ? attribute
      : undefined;

/** Works on the bits of numbers. Nothing stops the whole fold. */
export type NumberFunction = (...operands: NumberAttr[]) => NumberAttr | undefined;

function mapNumbers(type: Type, operands: readonly Attribute[], compute: NumberFunction): Attribute | undefined {
  const at = (position: number): NumberAttr | undefined => {
    const numbers = allDefined(
      operands.map((each) => (each instanceof DenseElementsAttr ? each.at(position) : numberIn(each))),
    );
    return numbers && compute(...numbers);
  };
  if (!(type instanceof ShapedType)) return at(0);
  if (!(type instanceof RankedType && type.isStatic)) return undefined;
  const count = operands.every(numberIn) ? 1 : type.elementCount;
  const elements = count <= MAX_FOLDED_ELEMENTS ? allDefined(range(count).map(at)) : undefined;
  return elements && DenseElementsAttr.fromAttributes(type, elements);
}

function constantOperands(op: Operation): Attribute[] | undefined {
  for (let i = 0; i < op.operandCount; i++) if (!op.operand(i).definingOp?.def.is.constant) return undefined;
  return allDefined(op.operands.map(constantAttribute));
}

/** Computes a fold's one result from constant operands, element by element and bit for bit. */
export function foldElements(op: Operation, compute: NumberFunction): Attribute | undefined {
  const operands = constantOperands(op);
  return operands && mapNumbers(op.result.type, operands, compute);
}

/** Whether a constant holds a NaN with a sign or payload, which a JavaScript number would lose. */
function hasMarkedNaN(attribute: Attribute): boolean {
  const number = numberIn(attribute);
  if (number)
    return number instanceof FloatAttr && Number.isNaN(number.value) && number !== FloatAttr.get(number.type, NaN);
  if (!(attribute instanceof DenseElementsAttr && attribute.partType instanceof FloatType)) return false;
  const isMarked = (value: number, i: number): boolean => Number.isNaN(value) && hasMarkedNaN(attribute.part(i));
  return Array.prototype.some.call(attribute.stored, isMarked);
}

/** As IEEE 754 recommends, a NaN result is the first NaN operand, made quiet. */
const propagatingNaN =
  (element: ElementEvaluator, type: Type): NumberFunction =>
  (...operands): NumberAttr | undefined => {
    const [result] = element(operands.map(({ value }) => value));
    if (result === poison) return undefined;
    const source = Number.isNaN(result) ? operands.find(({ value }) => Number.isNaN(value)) : undefined;
    if (!(source instanceof FloatAttr)) return numberAttribute(type, result) as NumberAttr;
    const quiet = source.bits | FloatAttr.get(source.type, NaN).bits;
    return source.type === type ? FloatAttr.fromBits(source.type, quiet) : undefined;
  };

function evaluateOnData(op: Operation, operands: readonly Attribute[]): Attribute[] | undefined {
  const element = elementEvaluator(op);
  if (operands.some(hasMarkedNaN)) {
    if (!element || op.resultCount !== 1) return undefined;
    const { type } = op.result;
    return allDefined([mapNumbers(type, operands, propagatingNaN(element, elementOf(type)))]);
  }
  const uniform = element && allDefined(operands.map((each) => numberIn(each)?.value));
  if (element && uniform)
    return allDefined(
      element(uniform).map((value, i) => (value === poison ? undefined : numberAttribute(op.resultAt(i).type, value))),
    );
  const results: readonly Data[] | Jump = evaluatorOf(op)(operands.map(dataOfAttribute), NO_MACHINE);
  return results instanceof Jump
    ? undefined
    : allDefined(results.map((data, i) => attributeOfData(data, op.resultAt(i).type)));
}

/** The results of `op` on constant operands, by its meaning. Nothing where that is poison or undefined behaviour. */
export function evaluateConstants(op: Operation, operands: readonly Attribute[]): Attribute[] | undefined {
  const isFit = (each: Attribute): boolean =>
    each instanceof DenseElementsAttr
      ? each.type.elementCount <= MAX_FOLDED_ELEMENTS || (each.isSplat && op.def.spec.evaluateElement !== undefined)
      : numberIn(each) !== undefined;
  const isExactValue = ({ type }: Value): boolean => isExact(type);
  if (!operands.every(isFit) || !op.operands.every(isExactValue) || !op.results.every(isExactValue)) return undefined;
  try {
    return evaluateOnData(op, operands);
  } catch (error) {
    if (error instanceof UndefinedBehavior || error instanceof NoSemantics) return undefined;
    throw error;
  }
}

function foldsByEvaluation(op: Operation): boolean {
  const { foldsByEvaluation: wanted, evaluateElement } = op.def.spec;
  return typeof wanted === "function" ? wanted(op.def.view(op)) : (wanted ?? evaluateElement !== undefined);
}

function hasPoisonOperand(op: Operation): boolean {
  for (let i = 0; i < op.operandCount; i++) if (isPoison(op.operand(i))) return true;
  return false;
}

/** The trait also admits tensors whose shapes are merely compatible, and no fold is written for those. */
function mixesShapes(op: Operation): boolean {
  const type = op.results[0]?.type;
  return (
    type instanceof ShapedType &&
    op.has("sameOperandsAndResultType") &&
    op.uses.some(({ value }) => value.type !== type)
  );
}

/** What an op's own `fold` gave, as values and attributes. */
function resultsFrom(op: Operation, folded: readonly Folded[]): FoldResult[] | undefined {
  const results = folded.map((result, i) =>
    result instanceof Value || result instanceof Attribute ? result : numberAttribute(op.resultAt(i).type, result),
  );
  return results.some((result) => result instanceof Value && result.definingOp === op)
    ? undefined
    : allDefined(results);
}

/** What the results of `op` already are, by its own fold or by evaluating it on constants. Changes nothing. */
export function foldOp(op: Operation): readonly FoldResult[] | undefined {
  const { spec } = op.def;
  const folded = spec.fold?.(op.def.view(op)) as Folded | Folded[] | undefined | false;
  if (folded !== undefined && folded !== false && !mixesShapes(op))
    return resultsFrom(op, Array.isArray(folded) ? folded : [folded]);
  if (!spec.evaluate && !spec.evaluateElement) return undefined;
  if (spec.evaluateElement && hasPoisonOperand(op))
    return foldsByEvaluation(op) ? op.results.map(() => poisonAttr) : undefined;
  const operands = constantOperands(op);
  return operands && foldsByEvaluation(op) ? evaluateConstants(op, operands) : undefined;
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

function replacingBy(context: Context, op: Operation, results: readonly FoldResult[]): Change | undefined {
  const build = (b: Builder): (Value | undefined)[] =>
    results.map((result, i) =>
      result instanceof Value ? result : materializeConstant(context, op.def.dialect, b, result, op.resultAt(i).type),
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

/** The change that replaces `op` by what it folds to, if it folds and its dialect can build the constants. */
export function foldChange(context: Context, op: Operation): Change | undefined {
  const results = foldOp(op);
  return results && replacingBy(context, op, results);
}
