import {
  AffineBinary,
  AffineDim,
  type AffineExpr,
  type AffineMap,
  cannotFail,
  type Data,
  forEachIndex,
  type Machine,
  MemRefData,
  poison,
  ShapedData,
  UndefinedBehavior,
} from "../kit.ts";
import { isIndexed, loopSources, operandsOf, type Structured } from "./structured.ts";

type Point = readonly number[];

/** `expr` as a function of the loop indices, without bigints where it is linear. */
function compileIndex(expr: AffineExpr): (point: Point) => number {
  if (expr instanceof AffineDim) return (point) => point[expr.position];
  if (expr.isSymbolic) {
    const constant = Number(expr.evaluate([]));
    return () => constant;
  }
  if (expr instanceof AffineBinary && (expr.operator === "+" || expr.operator === "*")) {
    const [lhs, rhs] = [compileIndex(expr.lhs), compileIndex(expr.rhs)];
    return expr.operator === "+"
      ? (point): number => lhs(point) + rhs(point)
      : (point): number => lhs(point) * rhs(point);
  }
  return (point) => Number(expr.evaluate(point.map(BigInt)));
}

/** `map` as a function of the loop indices. The array that it gives is reused. */
function compileMap(map: AffineMap): (point: Point) => Point {
  const parts = map.results.map(compileIndex);
  const indices = parts.map(() => 0);
  return (point) => {
    for (let dim = 0; dim < parts.length; dim++) indices[dim] = parts[dim](point);
    return indices;
  };
}

type Container = ShapedData | MemRefData;

function loopRangesOf({ indexingMaps }: Structured, containers: readonly (Container | undefined)[]): number[] {
  return loopSources(indexingMaps).map((sources, loop) => {
    const sizes = new Set(sources.flatMap(({ operand, dim }) => containers[operand]?.shape[dim] ?? []));
    if (sizes.size !== 1)
      throw new UndefinedBehavior(
        `the operands do not agree on the extent of loop ${loop}: [${[...sizes].join(", ")}]`,
      );
    return [...sizes][0];
  });
}

/** Runs the loops in order on the values of the inputs and inits, and gives the tensor results. */
export function evaluateStructured(nest: Structured, values: readonly Data[], machine: Machine): Data[] {
  const firstInit = nest.inputs.length;
  // Such an operand has no sizes for the others to agree with.
  const shapeless = operandsOf(nest).findIndex(({ type }, i) => values[i] === poison && isIndexed(type));
  if (shapeless >= 0) {
    if (cannotFail(nest.op)) return nest.op.results.map(() => poison);
    throw new UndefinedBehavior(`operand #${shapeless} is poison`);
  }
  const containers = operandsOf(nest).map(({ type }, i): Container | undefined => {
    const value = values[i];
    if (!isIndexed(type) || !(value instanceof ShapedData || value instanceof MemRefData)) return undefined;
    return i >= firstInit && value instanceof ShapedData ? MemRefData.holding(value) : value;
  });
  const targets = containers.slice(firstInit).filter((container) => container instanceof MemRefData);
  const indexers = nest.indexingMaps.map(compileMap);
  const [region] = nest.op.regions;
  const elements = [...values];
  const outer = machine.iteration;
  forEachIndex(loopRangesOf(nest, containers), (point) => {
    for (let i = 0; i < containers.length; i++) {
      const container = containers[i];
      if (container instanceof ShapedData) elements[i] = container.at(indexers[i](point));
      else if (container) elements[i] = container.load(indexers[i](point));
    }
    machine.iteration = point;
    const yielded = machine.run(region, elements);
    for (let i = 0; i < targets.length; i++) targets[i].store(indexers[firstInit + i](point), yielded[i]);
  });
  machine.iteration = outer;
  return nest.op.results.map((_, i) => targets[i].snapshot());
}
