import { AffineConstant, type AffineMap, allDefined, type Builder, range, type Value } from "../../../dialects/kit.ts";
import {
  BatchMatmul,
  BatchMatvec,
  BatchMmt4D,
  BatchReduceMatmul,
  BatchVecmat,
  Contract,
  Dot,
  initMapsOf,
  isIndexed,
  Matmul,
  Matvec,
  Mmt4D,
  operandsOf,
  type Structured,
  scalarTypeOf,
  shapeOf,
  staticLoopRanges,
  Vecmat,
} from "../../../dialects/linalg/ops.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { masked } from "../../vector/building.ts";
import type { Plan } from "../plan.ts";
import { type Combiner, combinerOf, reducedLoops } from "../reductions.ts";
import { bodyProblem, holdsNumbers, onVectors, type Reduction, widenBody } from "./body.ts";
import { isVector, Lanes } from "./lanes.ts";
import { dimsCovering, type VectorizeOptions } from "./options.ts";
import { read, write } from "./transfers.ts";

/** The loop of each dimension, leaving out those that are always at index zero. Nothing for any other map. */
const movingLoops = (map: AffineMap): readonly number[] | undefined =>
  map.withResults(map.results.filter((expr) => expr !== AffineConstant.get(0))).projectedDims;

/** The vector has a dimension for each of `loops`, and is a scalar if there are none. */
function readOperand(lanes: Lanes, operand: Value, map: AffineMap, loops: readonly number[]): Value {
  if (!isIndexed(operand.type)) return operand;
  const value = read(lanes.b, operand, lanes.typeOf(scalarTypeOf(operand), loops), lanes.placeIn(map, loops));
  return loops.length > 0 ? value : vector.extract(lanes.b, value, []);
}

function writeInit(
  lanes: Lanes,
  value: Value,
  init: Value,
  map: AffineMap,
  loops: readonly number[],
): readonly Value[] {
  return write(lanes.b, lanes.spread(value, loops), init, lanes.placeIn(map, loops));
}

function reductionsOf(nest: Structured): Reduction[] | undefined {
  const reductions = range(nest.inits.length).flatMap((init) => {
    const loops = reducedLoops(nest, init);
    const combiner = combinerOf(nest, init);
    return loops.length === 0 ? [] : [combiner && { ...combiner, loops }];
  });
  return allDefined(reductions);
}

function buildGeneric(lanes: Lanes, nest: Structured, reductions: readonly Reduction[]): Value[] {
  const keptLoops = nest.inits.map((_, i) => lanes.loops.filter((loop) => !reducedLoops(nest, i).includes(loop)));
  const loops = [...nest.inputs.map(() => lanes.loops), ...keptLoops];
  const args = operandsOf(nest).map((operand, i) => readOperand(lanes, operand, nest.indexingMaps[i], loops[i]));
  const maps = initMapsOf(nest);
  return widenBody(lanes, nest, args, reductions).flatMap((value, i) =>
    writeInit(lanes, value, nest.inits[i], maps[i], keptLoops[i]),
  );
}

// biome-ignore format: a list of short words
const PRODUCTS: ReadonlySet<unknown> = new Set([
  Dot, Matvec, Vecmat, Matmul, BatchMatvec, BatchVecmat, BatchMatmul, BatchReduceMatmul, Mmt4D, BatchMmt4D, Contract,
]);

/** `vector.contract` itself widens floats and signed integers. Any other conversion comes before it. */
function asFactor(b: Builder, value: Value, argument: Value, { contribution }: Combiner): Value {
  const cast = argument.users.find((user) => user !== contribution.definingOp);
  if (!cast || cast.name === "arith.extf" || cast.name === "arith.extsi" || !isVector(value)) return value;
  return onVectors(b, cast, [value], value.type)[0];
}

function buildContraction(lanes: Lanes, nest: Structured, combiner: Combiner): readonly Value[] {
  const { b } = lanes;
  const { indexingMaps, iteratorTypes, body } = nest;
  const loops = indexingMaps.map((map) => map.projectedDims ?? []);
  const [first, second, acc] = operandsOf(nest).map((operand, i) =>
    readOperand(lanes, operand, indexingMaps[i], loops[i]),
  );
  const factors = [first, second].map((value, i) => asFactor(b, value, body.arguments[i], combiner));
  const [lhs, rhs] = factors.filter(isVector);
  const fields = { lhs, rhs, acc, indexing_maps: indexingMaps, iterator_types: iteratorTypes, kind: combiner.kind };
  const [sum] = masked(b, lanes.mask(), (inner) => inner.createOp(vector.Contraction, fields)).results;
  return writeInit(lanes, sum, nest.inits[0], indexingMaps[2], loops[2]);
}

/** Whether `vector.contract` can say it: two vectors of one type, and each loop in two operands. */
function isContraction({ op, inputs, indexingMaps, iteratorTypes }: Structured): boolean {
  const usersOf = (loop: number): number => indexingMaps.filter((map) => map.projectedDims?.includes(loop)).length;
  return (
    PRODUCTS.has(op.def) &&
    scalarTypeOf(inputs[0]) === scalarTypeOf(inputs[1]) &&
    inputs.every((input) => shapeOf(input).length > 0) &&
    iteratorTypes.every((_, loop) => usersOf(loop) > 1)
  );
}

/** Reads each operand into a vector, runs the body on all iterations at once, and writes the results. */
export function planStructured(nest: Structured, options: VectorizeOptions): Plan<readonly Value[]> {
  const operands = operandsOf(nest);
  const odd = operands.find((operand) => isVector(operand) || !holdsNumbers(operand));
  if (odd) return `a vector cannot hold the elements of '${odd.type}'`;
  if (!nest.indexingMaps.every(movingLoops)) return "an indexing map is no projected permutation";
  if (operands.some((operand) => shapeOf(operand).includes(0))) return "a vector cannot be empty";
  const dims = dimsCovering(staticLoopRanges(nest), options.sizes);
  if (typeof dims === "string") return dims;
  const reductions = reductionsOf(nest);
  if (!reductions) return "a reduction is not one addition, multiplication, extreme or bitwise op";
  return (
    bodyProblem(nest, options) ??
    ((b): readonly Value[] => {
      const lanes = new Lanes(b, nest, dims, options.fillsDynamicSizes);
      return options.keepsContractions && isContraction(nest)
        ? buildContraction(lanes, nest, reductions[0])
        : buildGeneric(lanes, nest, reductions);
    })
  );
}
