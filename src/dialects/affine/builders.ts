import { indexValue } from "../arith/constant.ts";
import { AffineConstant, type AffineExpr, AffineMap, AffineSymbol, type Builder, indexType } from "../kit.ts";
import { constantOfMixed, type Mixed, splitMixed } from "../shared/mixed.ts";
import {
  type AppliedMap,
  canonicalizeOperands,
  greatest,
  type Index,
  least,
  MapInputs,
  substituteInputs,
} from "./applied-map.ts";
import { Apply, type Choice, type ExtremumOp, foldApplication, foldExtremum, Max, Min } from "./apply-ops.ts";
import { composeOperands } from "./compose.ts";
import { DelinearizeIndex, LinearizeIndex } from "./index-ops.ts";

/** A map, or a function that is given one symbol for each operand, as in `(size, step) => size.ceilDiv(step)`. */
export type MapLike = AffineMap | ((...symbols: AffineExpr[]) => AffineExpr | readonly AffineExpr[]);

function applyTo(mapLike: MapLike, operands: readonly Mixed[]): AppliedMap {
  const map =
    mapLike instanceof AffineMap
      ? mapLike
      : AffineMap.get(0, operands.length, [mapLike(...operands.map((_, i) => AffineSymbol.get(i)))].flat());
  const inputs = new MapInputs();
  const leaves = operands.map((operand, i) => {
    if (typeof operand === "number") return AffineConstant.get(operand);
    return i < map.dimCount ? inputs.addDim(operand) : inputs.addSymbol(operand);
  });
  return inputs.applied(substituteInputs(map, leaves));
}

function asMixed(b: Builder, folded: Index | bigint): Mixed {
  if (typeof folded !== "bigint") return constantOfMixed(folded) ?? folded;
  return Number.isSafeInteger(Number(folded)) ? Number(folded) : indexValue(b, folded);
}

/** Always a new `affine.apply`, into which those that feed it are composed. */
export function composedApply(b: Builder, mapLike: MapLike, operands: readonly Mixed[]): Index {
  const composed = composeOperands(applyTo(mapLike, operands));
  return b.create(Apply, { map: composed.map, mapOperands: composed.operands });
}

/** The value of a map with one result: a number or an operand if it is one, and otherwise a composed `affine.apply`. */
export function foldedApply(b: Builder, mapLike: MapLike, operands: readonly Mixed[]): Mixed {
  const composed = composeOperands(applyTo(mapLike, operands));
  const folded = foldApplication(composed);
  return folded === undefined
    ? b.create(Apply, { map: composed.map, mapOperands: composed.operands })
    : asMixed(b, folded);
}

/** `foldedApply` for each result of `map`. */
export function foldedApplyEach(b: Builder, map: AffineMap, operands: readonly Mixed[]): Mixed[] {
  return map.results.map((result) => foldedApply(b, map.withResults([result]), operands));
}

function foldedExtremum(def: ExtremumOp, pick: Choice): typeof foldedApply {
  return (b, mapLike, mixed) => {
    const { map, operands } = applyTo(mapLike, mixed);
    const inputs = new MapInputs();
    const results = map.results.flatMap((result) =>
      inputs.include(canonicalizeOperands(composeOperands({ map: map.withResults([result]), operands }))),
    );
    const composed = canonicalizeOperands(inputs.applied(results));
    const folded = foldExtremum(composed, pick);
    return folded === undefined ? b.create(def, composed) : asMixed(b, folded);
  };
}

/** As `foldedApply`, for the least of a map's results. */
export const foldedMin: typeof foldedApply = foldedExtremum(Min, least);
/** As `foldedApply`, for the greatest of a map's results. */
export const foldedMax: typeof foldedApply = foldedExtremum(Max, greatest);

/** An `affine.linearize_index`. `basis` may leave out the outermost size. */
export function linearizeIndex(
  b: Builder,
  indices: readonly Index[],
  basis: readonly Mixed[],
  disjoint = false,
): Index {
  const { statics, dynamics } = splitMixed(basis);
  return b.create(LinearizeIndex, { multi_index: indices, static_basis: statics, dynamic_basis: dynamics, disjoint });
}

/** An `affine.delinearize_index`. Without an outer bound, it gives one more index than `basis` has sizes. */
export function delinearizeIndex(
  b: Builder,
  linear: Index,
  basis: readonly Mixed[],
  hasOuterBound = true,
): readonly Index[] {
  // A static size must be positive; any other is a fault only if the op runs.
  const { statics, dynamics } = splitMixed(
    basis.map((size) => (typeof size === "number" && size <= 0 ? indexValue(b, size) : size)),
  );
  return b.create(DelinearizeIndex, {
    linear_index: linear,
    static_basis: statics,
    dynamic_basis: dynamics,
    multi_index: new Array(basis.length + (hasOuterBound ? 0 : 1)).fill(indexType),
  });
}
