import {
  anyType,
  anyVector,
  asScalar,
  type Builder,
  constantElements,
  DYNAMIC,
  defineOp,
  type IndexType,
  type Indices,
  i64ArrayAttr,
  index,
  isPoison,
  plainError,
  poison,
  poisonAttr,
  ShapedData,
  type Type,
  type Value,
  VectorType,
  type Verdict,
  variadic,
} from "../kit.ts";
import { joinMixed, type Mixed, mixedList, splitMixed } from "../shared/mixed.ts";
import { insertedElements, movedElements, uniformAs } from "./constants.ts";
import {
  checkSameElements,
  dimsOf,
  fixedVector,
  generate,
  lanesOf,
  linearIndex,
  shapeOf,
  type Vector,
  vectorOrScalar,
} from "./shapes.ts";

/** A position or shuffle index that selects poison. */
export const POISON_INDEX = -1;

export interface Positioned {
  readonly static_position: readonly number[];
  readonly dynamic_position: readonly Value<IndexType>[];
}

export const positionOf = (op: Positioned): Mixed[] => joinMixed(op.static_position, op.dynamic_position);

export function positioned(position: readonly Mixed[]): Positioned {
  const { statics, dynamics } = splitMixed(position);
  return { static_position: statics, dynamic_position: dynamics };
}

export const isValidIndex = (at: number, size: number): boolean => at === POISON_INDEX || (at >= 0 && at < size);

function checkMarkers({ static_position, dynamic_position }: Positioned): Verdict {
  return (
    static_position.filter((at) => at === DYNAMIC).length !== dynamic_position.length &&
    "mismatch between dynamic and static positions (kDynamic marker but no corresponding dynamic position) -- this can only happen due to an incorrect fold/rewrite"
  );
}

function checkBounds({ static_position }: Positioned, { shape }: VectorType, bound: string): Verdict {
  const wrong = static_position.findIndex((at, dim) => at !== DYNAMIC && !isValidIndex(at, shape[dim]));
  return (
    wrong >= 0 &&
    `expected position attribute #${wrong + 1} to be a non-negative integer smaller than the corresponding ${bound}`
  );
}

/** Where the part at `position` begins among the elements, if it is in bounds. */
function startOf({ shape }: ShapedData, position: Indices): number | undefined {
  return position.some((at, dim) => at < 0 || at >= shape[dim]) ? undefined : linearIndex(shape, position.map(Number));
}

const isZeroD = (type: Type): boolean => type instanceof VectorType && type.rank === 0;
const wrapsScalar = (type: Type, scalar: Type): boolean =>
  type instanceof VectorType && type.rank === 1 && type.shape[0] === 1 && type.element === scalar;

/** What is left of `type` after `count` indices. */
export const partType = (type: VectorType, count: number): Type =>
  vectorOrScalar(dimsOf(type).slice(count), type.element);

/** The verifier also lets a scalar and a vector of one element stand for each other. */
export const isExactExtraction = (op: Positioned & { source: Vector; result: Value }): boolean =>
  op.result.type === partType(op.source.type, op.static_position.length);

/** The verifier only compares ranks. */
export const isExactInsertion = (op: Positioned & { valueToStore: Value; dest: Vector }): boolean =>
  op.valueToStore.type === partType(op.dest.type, op.static_position.length);

export const Extract = defineOp("vector.extract", {
  summary: "The element or subvector at a position; poison if that is out of bounds",
  operands: { source: anyVector, dynamic_position: variadic(index) },
  attributes: { static_position: i64ArrayAttr },
  results: { result: anyType },
  traits: ["pure"],
  format:
    "$source `` custom<Position>($dynamic_position, $static_position) attr-dict `:` type($result) `from` type($source)",
  directives: { Position: mixedList },
  inferResults: ({ source, static_position }) => [partType(source.type, static_position.length)],
  verify(op) {
    const { source, result, static_position } = op;
    const inferred = partType(source.type, static_position.length);
    const fits = inferred === result.type || wrapsScalar(inferred, result.type) || wrapsScalar(result.type, inferred);
    return (
      checkSameElements(source, result, "operand and result") ||
      (isZeroD(result.type) && plainError(op.op, "expected a scalar instead of a 0-d vector as the result type")) ||
      checkMarkers(op) ||
      (static_position.length > source.type.rank &&
        "expected position attribute of rank no greater than vector rank") ||
      checkBounds(op, source.type, "vector dimension or poison (-1)") ||
      (!fits && `inferred type(s) '${inferred}' are incompatible with return type(s) of operation '${result.type}'`)
    );
  },
  fold({ op, source, static_position: position, result: { type } }) {
    if (source.type === type && position.length === 0) return source;
    if (position.includes(POISON_INDEX)) return poisonAttr;
    const uniform = uniformAs(source, type);
    if (uniform || position.includes(DYNAMIC)) return uniform;
    return type instanceof VectorType
      ? movedElements(op)
      : constantElements(source)?.at(linearIndex(source.type.shape, position));
  },
  evaluate({ source, dynamic_position }, { static_position, result }) {
    const start = startOf(source, joinMixed(static_position, dynamic_position));
    if (start === undefined) return poison;
    return generate(result.type, (i) => source.elements[start + i]);
  },
});

export const Insert = defineOp("vector.insert", {
  summary: "A vector with the element or subvector at a position replaced; poison if that is out of bounds",
  operands: { valueToStore: anyType, dest: anyVector, dynamic_position: variadic(index) },
  attributes: { static_position: i64ArrayAttr },
  results: { result: anyVector },
  traits: ["pure"],
  sameTypes: [["dest", "result"]],
  format:
    "$valueToStore `,` $dest custom<Position>($dynamic_position, $static_position) attr-dict `:` type($valueToStore) `into` type($dest)",
  directives: { Position: mixedList },
  verify(op) {
    const { valueToStore, dest, static_position } = op;
    const { type } = valueToStore;
    const left = dest.type.rank - static_position.length;
    return (
      checkSameElements(valueToStore, dest, "source operand and result") ||
      (isZeroD(type) && plainError(op.op, "expected a scalar instead of a 0-d vector as the source operand")) ||
      (left < 0 && "expected position attribute of rank no greater than dest vector rank") ||
      (left !== shapeOf(type).length &&
        (type instanceof VectorType
          ? "expected position attribute rank + source rank to match dest vector rank"
          : "expected position attribute rank to match the dest vector rank")) ||
      checkMarkers(op) ||
      checkBounds(op, dest.type, "dest vector dimension")
    );
  },
  fold({ op, valueToStore, static_position: position, result }) {
    if (valueToStore.type === result.type) return valueToStore.as(anyVector);
    if (position.includes(POISON_INDEX)) return poisonAttr;
    return !position.includes(DYNAMIC) && insertedElements(op, result);
  },
  evaluate({ valueToStore, dest, dynamic_position }, { static_position }) {
    const start = startOf(dest, joinMixed(static_position, dynamic_position));
    if (start === undefined) return poison;
    const { elements } = lanesOf(valueToStore);
    return ShapedData.generate(dest.shape, (_, i) => elements[i - start] ?? dest.elements[i]);
  },
});

export function extract(b: Builder, source: Vector, position: readonly Mixed[]): Value {
  return b.create(Extract, { source, ...positioned(position) });
}

export function insert(b: Builder, valueToStore: Value, dest: Vector, position: readonly Mixed[]): Vector {
  return b.create(Insert, { valueToStore, dest, ...positioned(position) });
}

/** Past this, a list of one type for each element is refused instead of built. */
export const MAX_LISTED_ELEMENTS = 1 << 20;

const elementsOf = <Name extends string>(
  from: Name,
): { from: Name; summary: string; derive(type: Type): Type[] | undefined } => ({
  from,
  summary: `shaped type '${from}' matches 'elements' element count and types`,
  derive: (type) =>
    type instanceof VectorType && type.elementCount <= MAX_LISTED_ELEMENTS
      ? new Array<Type>(type.elementCount).fill(type.element)
      : undefined,
});

export const FromElements = defineOp("vector.from_elements", {
  summary: "A vector of the given scalars, in row-major order",
  operands: { elements: variadic(anyType) },
  results: { dest: fixedVector },
  traits: ["pure"],
  derivedTypes: { elements: elementsOf("dest") },
  format: "$elements attr-dict `:` type($dest)",
  verify: ({ elements, dest }) =>
    elements.length !== dest.type.elementCount && `failed to verify that ${elementsOf("dest").summary}`,
  fold: ({ op, elements }) => !elements.some(isPoison) && movedElements(op),
  evaluate: ({ elements }, { dest }) => new ShapedData(dest.type.shape, elements.map(asScalar)),
});

export const ToElements = defineOp("vector.to_elements", {
  summary: "The scalars of a vector, in row-major order",
  operands: { source: anyVector },
  results: { elements: variadic(anyType) },
  traits: ["pure"],
  derivedTypes: { elements: elementsOf("source") },
  format: "$source attr-dict `:` type($source)",
  evaluate: ({ source }) => Array.from(source.elements),
});
