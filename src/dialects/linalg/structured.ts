import {
  AffineConstant,
  AffineDim,
  type AffineMap,
  type AnyOpDef,
  type Block,
  DYNAMIC,
  elementOf,
  MemRefType,
  type Operation,
  range,
  TensorType,
  type Type,
  type Value,
} from "../kit.ts";
import type { IteratorType } from "./attributes.ts";

/** A perfect nest of loops, and which element of each operand an iteration touches. */
export interface LoopNest {
  readonly inputs: readonly Value[];
  readonly inits: readonly Value[];
  /** One for each input and then each init, from loop indices to element indices. */
  readonly indexingMaps: readonly AffineMap[];
  readonly iteratorTypes: readonly IteratorType[];
}

/** Any structured op, seen as the `linalg.generic` that it stands for. */
export interface Structured extends LoopNest {
  readonly op: Operation;
  /** Takes an element of each input and init, and yields a new element of each init. */
  readonly body: Block;
}

declare module "../../ir/op-spec.ts" {
  interface Capabilities {
    structured: Structured;
  }
}

export const isStructuredDef = (def: AnyOpDef): boolean => def.spec.structured !== undefined;
export const isTensor = (value: Value): value is Value<TensorType> => value.type instanceof TensorType;
export const isBuffer = (value: Value): value is Value<MemRefType> => value.type instanceof MemRefType;

/** Whether loops index into values of `type`. Anything else, a vector included, is passed to the body whole. */
export function isIndexed(type: Type): type is TensorType | MemRefType {
  return type instanceof TensorType || type instanceof MemRefType;
}

export const shapeOf = ({ type }: Value): readonly number[] => (isIndexed(type) ? type.shape : []);
export const rankOf = (value: Value): number => shapeOf(value).length;
/** The type of the body's argument for an operand. */
export const scalarTypeOf = ({ type }: Value): Type => (isIndexed(type) ? elementOf(type) : type);

export const operandsOf = ({ inputs, inits }: LoopNest): Value[] => [...inputs, ...inits];
export const inputMapsOf = (nest: LoopNest): AffineMap[] => nest.indexingMaps.slice(0, nest.inputs.length);
export const initMapsOf = (nest: LoopNest): AffineMap[] => nest.indexingMaps.slice(nest.inputs.length);
export const isOnTensors = (nest: LoopNest): boolean => operandsOf(nest).some(isTensor);
export const isAllParallel = (nest: LoopNest): boolean => !nest.iteratorTypes.includes("reduction");
export const parallelLoops = (count: number): IteratorType[] => range(count).map(() => "parallel");

/** Loops that `map` leaves out are reductions. */
export function iteratorsWriting(map: AffineMap): IteratorType[] {
  return range(map.dimCount).map((loop) => (map.results.includes(AffineDim.get(loop)) ? "parallel" : "reduction"));
}

/** A dimension of the operand at a position. */
export interface OperandDim {
  readonly operand: number;
  readonly dim: number;
}

/** For each loop, the operand dimensions that it alone indexes. They all have its extent; valid ops have at least one. */
export function loopSources(maps: readonly AffineMap[], loopCount: number = maps[0]?.dimCount ?? 0): OperandDim[][] {
  const sources = range(loopCount).map((): OperandDim[] => []);
  for (const [operand, { results }] of maps.entries())
    for (const [dim, expr] of results.entries())
      if (expr instanceof AffineDim) sources[expr.position]?.push({ operand, dim });
  return sources;
}

/** The extent of each loop, or `DYNAMIC` where no operand's type tells it. */
export function staticLoopRanges(nest: LoopNest): number[] {
  const shapes = operandsOf(nest).map(shapeOf);
  return loopSources(nest.indexingMaps, nest.iteratorTypes.length).map(
    (sources) =>
      sources.map(({ operand, dim }) => shapes[operand]?.[dim] ?? DYNAMIC).find((size) => size !== DYNAMIC) ?? DYNAMIC,
  );
}

/** Whether the body reads the operand at a position. */
export function readsOperand({ body }: Structured, operand: number): boolean {
  return body.arguments[operand].isUsed;
}

/** If every element of an init is written, the extents of the loops that write the same elements over again. */
function rewritingExtents(nest: LoopNest, init: number): number[] | undefined {
  const map = nest.indexingMaps[nest.inputs.length + init];
  const shape = shapeOf(nest.inits[init]);
  const moving = map.results.filter((expr, dim) => expr !== AffineConstant.get(0) || shape[dim] !== 1);
  const loops = map.withResults(moving).projectedDims;
  return loops && staticLoopRanges(nest).filter((_, loop) => !loops.includes(loop));
}

export function writesEachElementOnce(nest: LoopNest, init: number): boolean {
  return rewritingExtents(nest, init)?.every((extent) => extent === 1) === true;
}

/** Whether a result owes nothing to what its init held: that is never read, and is sure to be overwritten. */
export function overwritesInit(nest: Structured, init: number): boolean {
  const isWritten = rewritingExtents(nest, init)?.every((extent) => extent > 0) === true;
  return isWritten && !readsOperand(nest, nest.inputs.length + init);
}

/** Whether a buffer is an init and also another operand, so that one iteration may read or write what another wrote. */
export function seesOwnWrites(nest: LoopNest): boolean {
  const operands = operandsOf(nest);
  return initMapsOf(nest).some((written, i) => {
    const maps = nest.indexingMaps.filter((_, j) => operands[j] === nest.inits[i]);
    return isBuffer(nest.inits[i]) && maps.length > 1 && !maps.every((map) => map === written && map.isPermutation);
  });
}
