import {
  compatibleShapes,
  constantNumbers,
  DYNAMIC,
  elementOf,
  IntegerType,
  i8,
  type Operation,
  RankedType,
  spellSize,
  type Type,
  type Value,
  type Verdict,
} from "../kit.ts";
import { uniformOf } from "../quant/types.ts";

// What the verifiers share. A tensor without a rank, or a size that is not known, fits anything.
// They ask no more than upstream's do. Other sizes that disagree are refused when the op is compiled or run.

type Typed = Pick<Value, "type">;

export const shapeOf = ({ type }: Typed): readonly number[] | undefined =>
  type instanceof RankedType ? type.shape : undefined;

/** The sizes of a tensor that has `rank` of them. */
export const sizesOf = (value: Typed, rank: number): readonly number[] =>
  shapeOf(value) ?? new Array<number>(rank).fill(DYNAMIC);

/** The element type, or the signless integer that a quantized one is stored as. */
export function storedElement({ type }: Typed): Type {
  const uniform = uniformOf(type);
  return uniform ? IntegerType.get(uniform.storage.width) : elementOf(type);
}

/** The elements of a shape or a tensor, if it is a constant. */
export function knownList(value: Value, length: number): number[] | undefined {
  const stored = constantNumbers(value);
  return stored && Array.from({ length }, (_, i) => Number(stored[i] ?? stored[0]));
}

/** `compute` of sizes, unless one is not known. */
export const whereKnown = (sizes: readonly number[], compute: (...known: number[]) => number): number =>
  sizes.includes(DYNAMIC) ? DYNAMIC : compute(...sizes);

export function verifyShape(name: string, value: Typed, expected: readonly number[] | undefined): Verdict {
  const actual = shapeOf(value);
  if (!actual || !expected || compatibleShapes(actual, expected)) return undefined;
  return `expected ${name} to have the shape [${expected.map(spellSize).join(", ")}], got '${value.type}'`;
}

export function verifySameRank(input: Typed, output: Typed): Verdict {
  return verifyShape(
    "output",
    output,
    shapeOf(input)?.map(() => DYNAMIC),
  );
}

export function verifySameElements(first: Typed, ...others: Typed[]): Verdict {
  const other = others.find((each) => storedElement(each) !== storedElement(first));
  const [wanted, got] = [first, other ?? first].map(storedElement);
  return other && `expect input and output to have same element type, got '${wanted}' and '${got}'`;
}

export function verifyAxis(axis: number, input: Typed): Verdict {
  const rank = shapeOf(input)?.length ?? Infinity;
  return (axis < 0 || axis >= rank) && "specified axis is outside the rank of the tensor";
}

/** A zero point has its tensor's elements, and only those of 8-bit integers may be other than zero. */
export function verifyZeroPoint(name: string, zeroPoint: Value, owner: Typed): Verdict {
  const element = storedElement(zeroPoint);
  if (element !== storedElement(owner))
    return `expect both ${name} and its zero point are the same element type, got '${storedElement(owner)}' and '${element}'`;
  const isZero = (knownList(zeroPoint, 1)?.[0] ?? 0) === 0;
  return element !== i8 && !isZero && `${name} zero point must be zero for non-int8 integer types`;
}

/** The operands have one rank, and in each dimension the result's size or 1. */
export function verifyBroadcast(op: Operation, operands: readonly Value[] = op.operands, checksResult = true): Verdict {
  const shapes = operands.flatMap((operand) => (shapeOf(operand) ? [sizesOf(operand, 0)] : []));
  if (shapes.length === 0) return undefined;
  const [{ length: rank }] = shapes;
  if (shapes.some(({ length }) => length !== rank)) return "operands don't have matching ranks";
  if (sizesOf(op.result, rank).length !== rank) return "result type has different rank than operands";
  const common = shapes[0].map((_, dim) => new Set(shapes.map((sizes) => sizes[dim]).filter((size) => size !== 1)));
  const known = common.map((sizes) => [...sizes].filter((size) => size !== DYNAMIC));
  if (known.some(({ length }) => length > 1)) return "operands don't have broadcast-compatible shapes";
  if (!checksResult || shapes.length < operands.length) return undefined;
  const inferred = known.map(([size], dim) => size ?? (common[dim].size > 0 ? DYNAMIC : 1));
  const actual = sizesOf(op.result, rank);
  const spell = (sizes: readonly number[]): string => sizes.map(spellSize).join("x");
  return (
    !compatibleShapes(actual, inferred) &&
    `result type '${spell(actual)}' not broadcast compatible with broadcasted operands's shapes '${spell(inferred)}'`
  );
}
