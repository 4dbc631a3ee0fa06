import {
  type Attribute,
  allDefined,
  constantAttribute,
  constantElements,
  constantNumber,
  type Data,
  DenseElementsAttr,
  evaluatorOf,
  isPoison,
  NO_MACHINE,
  type NumberAttr,
  type Operation,
  poison,
  poisonAttr,
  type Type,
  type Value,
  VectorType,
} from "../kit.ts";
import { generate, laneCount, lanesOf } from "./shapes.ts";

// Folds for the ops that only move elements about.

/** Larger constants are not taken apart. */
const MAX_MOVED_ELEMENTS = 1 << 18;

/** If every element of `source` is one constant, or poison: the same as a value of `type`. */
export function uniformAs(source: Value, type: Type): Attribute | undefined {
  if (isPoison(source)) return poisonAttr;
  const number = constantNumber(source);
  return number && (type instanceof VectorType ? DenseElementsAttr.fromAttributes(type, [number]) : number);
}

type LaneReader = (position: number) => NumberAttr | undefined;

function laneReader(value: Value): LaneReader | undefined {
  const [dense, number] = [constantElements(value), constantNumber(value)];
  return number ? (): NumberAttr => number : dense && ((position): NumberAttr | undefined => dense.at(position));
}

/**
 * The vector that `op` gives on constant operands. Its `evaluate` moves labels instead of numbers, which keeps every
 * bit. A lane that comes out as poison takes the first element there is.
 */
export function movedElements(op: Operation): Attribute | undefined {
  const { operands, result } = op;
  const { type } = result;
  if (!(type instanceof VectorType) || !operands.every(constantAttribute)) return undefined;
  const isUnfit = (value: Value): boolean =>
    value.type instanceof VectorType && (value.type.isScalable || laneCount(value.type) > MAX_MOVED_ELEMENTS);
  const readers = operands.map(laneReader);
  if ([result, ...operands].some(isUnfit) || operands.some((each, i) => !readers[i] && !isPoison(each)))
    return undefined;
  const count = operands.length;
  const labelled = operands.map((each, i): Data => (readers[i] ? generate(each.type, (at) => at * count + i) : poison));
  const [moved] = evaluatorOf(op)(labelled, NO_MACHINE) as Data[];
  const filler = readers.find(Boolean)?.(0);
  const lanes = allDefined(
    Array.from(lanesOf(moved).elements, (label) =>
      typeof label === "number" ? readers[label % count]?.(Math.floor(label / count)) : filler,
    ),
  );
  return lanes && DenseElementsAttr.fromAttributes(type, lanes);
}

/** Past this size, a constant is copied for an insertion only if `owner` has one use. */
const MAX_COPIED_ELEMENTS = 256;

/** The fold of an insertion. One poison part must not become a number in the constant, nor spoil the rest. */
export function insertedElements(op: Operation, owner: Value): Attribute | undefined {
  const isCheap = laneCount(owner.type) <= MAX_COPIED_ELEMENTS || owner.hasOneUse;
  return isCheap && !op.operands.some(isPoison) ? movedElements(op) : undefined;
}
