import { type Builder, Cloner, Operation, typesOf, type Value } from "../../../dialects/kit.ts";
import { isTensor } from "../../../dialects/linalg/ops.ts";
import type { Tile } from "../tileable.ts";

/** Copies a destination-style op onto other operands, of which `inits` give the types of its results. */
export function copyOnto(b: Builder, op: Operation, operands: readonly Value[], inits: readonly Value[]): Tile {
  const regions = op.regions.map((region) => new Cloner().cloneRegion(region));
  const types = typesOf(inits.filter(isTensor));
  const copy = b.insert(new Operation(op.def, op.location, operands, types, op.properties, op.attributes, regions));
  return { op: copy, values: copy.results };
}
