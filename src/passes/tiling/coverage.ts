// Whether the slices that the iterations of some loops take are a partition of a tensor.
import { substituteInputs } from "../../dialects/affine/applied-map.ts";
import * as affine from "../../dialects/affine/ops.ts";
import {
  AffineConstant,
  type AffineExpr,
  AffineSymbol,
  DYNAMIC,
  type IndexType,
  index,
  mapParts,
  type Operation,
  producer,
  simplifyAffineExpr,
  type Value,
} from "../../dialects/kit.ts";
import { shapeOf } from "../../dialects/linalg/ops.ts";
import type { Dimension } from "../../dialects/scf/ops.ts";
import { constantOfMixed, type Mixed, sameMixed } from "../../dialects/shared/mixed.ts";
import { destinationOf } from "../../dialects/shared/result-shapes.ts";
import { hasUnitStrides, type Slice } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { type Bound, dimensionsOf } from "../analysis/induction.ts";

const ZERO = AffineConstant.get(0);

/** Only the op that was tiled says that its dynamic sizes agree, so the bounds that it led to are kept here. */
const partitioningBounds = new WeakMap<Operation, readonly Mixed[]>();

/** An induction variable, with its bounds. */
interface Counter extends Dimension {
  readonly variable: Value<IndexType>;
}

/** The counters of a nest of loops over indices, or nothing if one of them is another kind. */
function countersOf(loops: readonly Operation[]): Counter[] | undefined {
  const asIndex = (bound: Bound): Mixed => (typeof bound === "number" ? bound : bound.as(index));
  const counters: Counter[] = [];
  for (const loop of loops) {
    const dimensions = dimensionsOf(loop);
    if (dimensions.length === 0) return undefined;
    for (const [i, { lower, upper, step }] of dimensions.entries()) {
      const variable = loop.regions[0].body.arguments[i];
      if (!variable.is(index)) return undefined;
      counters.push({ variable, lower: asIndex(lower), upper: asIndex(upper), step: asIndex(step) });
    }
  }
  return counters;
}

const boundsOf = (loops: readonly Operation[]): Mixed[] =>
  (countersOf(loops) ?? []).flatMap(({ lower, upper, step }) => [lower, upper, step]);

/** Records that the iterations of a nest of loops write each element of its results once. */
export function notePartitioned(loops: readonly Operation[]): void {
  partitioningBounds.set(loops[0], boundsOf(loops));
}

export function isKnownToPartition(loops: readonly Operation[]): boolean {
  const noted = partitioningBounds.get(loops[0]);
  const bounds = boundsOf(loops);
  return noted?.length === bounds.length && bounds.every((bound, i) => sameMixed(bound, noted[i]));
}

/** Writes indices as expressions in which equal values are one symbol. */
class Symbols {
  private readonly known = new Map<Value, AffineExpr[]>();
  private count = 0;

  /** The symbol of an index, or of a dimension of a tensor. */
  private symbol(value: Value, dim = 0): AffineExpr {
    const symbols = this.known.get(value) ?? [];
    this.known.set(value, symbols);
    symbols[dim] ??= AffineSymbol.get(this.count++);
    return symbols[dim];
  }

  size(shaped: Value, dim: number): AffineExpr {
    let origin = shaped;
    for (let dest = destinationOf(origin); dest; dest = destinationOf(origin)) origin = dest;
    const size = shapeOf(origin)[dim];
    if (size !== DYNAMIC) return AffineConstant.get(size);
    const empty = producer(origin, tensor.Empty);
    const position = shapeOf(origin)
      .slice(0, dim)
      .filter((each) => each === DYNAMIC).length;
    return empty ? this.of(empty.dynamicSizes[position]) : this.symbol(origin, dim);
  }

  private results(applied: affine.AppliedMap): AffineExpr[] {
    const { map, operands } = affine.composeOperands(applied);
    return substituteInputs(
      map,
      operands.map((operand) => this.leaf(operand)),
    );
  }

  private leaf(value: Value): AffineExpr {
    const query = producer(value, tensor.Dim);
    const dim = (query && constantOfMixed(query.index)) ?? -1;
    return query && shapeOf(query.source)[dim] !== undefined ? this.size(query.source, dim) : this.symbol(value);
  }

  of(mixed: Mixed): AffineExpr {
    const known = constantOfMixed(mixed);
    if (known !== undefined || typeof mixed === "number") return AffineConstant.get(known ?? Number(mixed));
    const apply = producer(mixed, affine.Apply);
    return apply ? this.results({ map: apply.map, operands: apply.mapOperands })[0] : this.leaf(mixed);
  }

  /** Expressions of which a size is the least, where it is positive. */
  limitsOf(size: Mixed): AffineExpr[] {
    if (typeof size === "number") return [this.of(size)];
    const clamp = producer(size, affine.Max);
    if (clamp?.operands.length === 1) {
      const [inner] = clamp.operands;
      const onlyClamps = this.results(clamp).every((expr) => expr === ZERO || expr === this.of(inner));
      if (onlyClamps) return this.limitsOf(inner);
    }
    const least = producer(size, affine.Min);
    return least ? this.results(least) : [this.of(size)];
  }
}

const areEqual = (a: AffineExpr, b: AffineExpr): boolean =>
  simplifyAffineExpr(a) === simplifyAffineExpr(b) || simplifyAffineExpr(a.sub(b)) === ZERO;

/** As `sameSlice`, but also where the two compute an index separately. */
export function areEqualSlices(a: Slice, b: Slice): boolean {
  const symbols = new Symbols();
  const [ofA, ofB] = [a, b].map(({ offsets, sizes, strides }) => [...offsets, ...sizes, ...strides]);
  return ofA.length === ofB.length && ofA.every((item, i) => areEqual(symbols.of(item), symbols.of(ofB[i])));
}

/** Whether the spans at `offset` follow one another from 0 to `extent`, as `counter` goes through its values. */
function tilesAlong(symbols: Symbols, counter: Counter, offset: AffineExpr, size: Mixed, extent: AffineExpr): boolean {
  const variable = symbols.of(counter.variable);
  const scale = mapParts(offset, (part) => (part === variable ? AffineConstant.get(1) : part));
  if (constantOfMixed(counter.lower) !== 0 || !areEqual(offset, variable.mul(scale))) return false;
  const step = scale.mul(symbols.of(counter.step));
  const limits = symbols.limitsOf(size);
  const isStep = (limit: AffineExpr): boolean => areEqual(limit, step);
  if (!limits.some(isStep) || !limits.every((limit) => isStep(limit) || areEqual(limit, extent.sub(offset))))
    return false;
  const upper = symbols.of(counter.upper);
  const excess = simplifyAffineExpr(upper.mul(scale).sub(extent));
  return (
    (excess instanceof AffineConstant && excess.value >= 0n) ||
    areEqual(upper, extent.ceilDiv(scale)) ||
    areEqual(scale, extent.ceilDiv(upper))
  );
}

/** Whether each element of `shaped` is in `slice` in exactly one iteration of `loops`, a nest with the outermost first. */
export function partitions(loops: readonly Operation[], slice: Slice, shaped: Value): boolean {
  const all = countersOf(loops);
  const counters = new Set(all);
  const symbols = new Symbols();
  const isCovered = (start: Mixed, dim: number): boolean => {
    const offset = symbols.of(start);
    const extent = symbols.size(shaped, dim);
    if (offset === ZERO) return areEqual(symbols.of(slice.sizes[dim]), extent);
    const counter = [...counters].find((each) => tilesAlong(symbols, each, offset, slice.sizes[dim], extent));
    return counter !== undefined && counters.delete(counter);
  };
  return all !== undefined && hasUnitStrides(slice) && slice.offsets.every(isCovered) && counters.size === 0;
}
