import { CONCRETE, type Int, type Integers } from "../arith/domain.ts";
import {
  AffineBinary,
  AffineConstant,
  AffineDim,
  type AffineExpr,
  AffineMap,
  AffineSymbol,
  constantInt,
  type IndexType,
  required,
  sameItems,
  UndefinedBehavior,
  type Value,
} from "../kit.ts";
import { isOnlyDim, isValidSymbol } from "./validity.ts";

export type Index = Value<IndexType>;

/** A map with its operands: the dimensions, and then the symbols. */
export interface AppliedMap {
  readonly map: AffineMap;
  readonly operands: readonly Index[];
}

export function sameApplication(a: AppliedMap, b: AppliedMap): boolean {
  return a.map === b.map && sameItems(a.operands, b.operands);
}

/** The operand that `expr` stands for, if it is a dimension or a symbol. */
export function operandOf(expr: AffineExpr, { map, operands }: AppliedMap): Index | undefined {
  if (expr instanceof AffineDim) return operands[expr.position];
  return expr instanceof AffineSymbol ? operands[map.dimCount + expr.position] : undefined;
}

/** The dimension or symbol that takes the operand at `position`. */
export function inputAt({ dimCount }: AffineMap, position: number): AffineExpr {
  return position < dimCount ? AffineDim.get(position) : AffineSymbol.get(position - dimCount);
}

/** The results of `map`, with an expression in the place of each input. */
export function substituteInputs(map: AffineMap, inputs: readonly (AffineExpr | undefined)[]): AffineExpr[] {
  const symbols = inputs.slice(map.dimCount);
  return map.results.map((result) => result.substitute(inputs, symbols));
}

/** The operands of a map that is being put together. */
export class MapInputs {
  readonly dims: Index[] = [];
  readonly symbols: Index[] = [];
  private readonly shared = [new Map<Index, AffineExpr>(), new Map<Index, AffineExpr>()];

  addDim(value: Index): AffineExpr {
    return AffineDim.get(this.dims.push(value) - 1);
  }

  addSymbol(value: Index): AffineExpr {
    return AffineSymbol.get(this.symbols.push(value) - 1);
  }

  /** As `addDim` or `addSymbol`, unless `value` has been shared in that role before. */
  share(value: Index, isDim: boolean): AffineExpr {
    const known = this.shared[Number(isDim)];
    const leaf = known.get(value) ?? (isDim ? this.addDim(value) : this.addSymbol(value));
    known.set(value, leaf);
    return leaf;
  }

  /** Takes on the operands of another map, and gives its results in terms of them. */
  include({ map, operands }: AppliedMap): AffineExpr[] {
    const inputs = operands.map((value, i) => (i < map.dimCount ? this.addDim(value) : this.addSymbol(value)));
    return substituteInputs(map, inputs);
  }

  applied(results: readonly AffineExpr[]): AppliedMap {
    const { dims, symbols } = this;
    return { map: AffineMap.get(dims.length, symbols.length, results), operands: [...dims, ...symbols] };
  }
}

/** Whether no result multiplies or divides by a dimension, which a map's syntax forbids. */
export function isWellFormed(results: readonly AffineExpr[]): boolean {
  const isFaulty = (part: AffineExpr): boolean =>
    part instanceof AffineBinary &&
    part.operator !== "+" &&
    !part.rhs.isSymbolic &&
    !(part.operator === "*" && part.lhs.isSymbolic);
  return !results.some((result) => result.some(isFaulty));
}

/** Moves the operands that `moves` picks from the dimensions to the end of the symbols, or the other way. */
function reclassify(applied: AppliedMap, moves: (value: Index, isDim: boolean) => boolean): AppliedMap {
  const { map, operands } = applied;
  const moved = operands.map((value, i) => moves(value, i < map.dimCount));
  if (!moved.includes(true)) return applied;
  const inputs = new MapInputs();
  const leaves: AffineExpr[] = [];
  for (const turn of [false, true])
    for (const [i, value] of operands.entries())
      if (moved[i] === turn) leaves[i] = i < map.dimCount !== turn ? inputs.addDim(value) : inputs.addSymbol(value);
  const result = inputs.applied(substituteInputs(map, leaves));
  return isWellFormed(result.map.results) ? result : applied;
}

/** Makes symbols of the operands that can be, inlines constants, and drops unused and repeated operands. */
export function canonicalizeOperands(applied: AppliedMap): AppliedMap {
  const promoted = reclassify(applied, (value, isDim) => isDim && isValidSymbol(value) === true);
  const { map, operands } = reclassify(promoted, (value, isDim) => !isDim && isOnlyDim(value));
  const used = new Set<AffineExpr>();
  for (const result of map.results) result.some((part) => !used.add(part));
  const inputs = new MapInputs();
  const leaves = operands.map((value, i) => {
    if (!used.has(inputAt(map, i))) return undefined;
    const known = constantInt(value);
    return known === undefined ? inputs.share(value, i < map.dimCount) : AffineConstant.get(known);
  });
  return inputs.applied(substituteInputs(map, leaves));
}

/** The value of each result that depends on constant operands only. */
export function constantResults({ map, operands }: AppliedMap): (bigint | undefined)[] {
  const inputs = operands.map(constantInt);
  const symbols = inputs.slice(map.dimCount);
  return map.results.map((result) => {
    const value = result.evaluate(inputs, symbols);
    return value === undefined ? undefined : BigInt.asIntN(64, value);
  });
}

/** Whether some quotient or remainder in `map` passes `test`. */
export function hasDivision({ results }: AffineMap, test: (division: AffineBinary) => boolean): boolean {
  return results.some((result) =>
    result.some((part) => part instanceof AffineBinary && !"+*".includes(part.operator) && test(part)),
  );
}

export function isAlwaysDefined(map: AffineMap): boolean {
  return !hasDivision(map, ({ rhs }) => !(rhs instanceof AffineConstant && rhs.value > 0n));
}

/** The meaning of a map at run time. The arithmetic is exact, and a divisor must be positive. */
export function evaluateMap(map: AffineMap, inputs: readonly bigint[]): bigint[] {
  return evaluateMapIn(CONCRETE.int, map, inputs) as bigint[];
}

/** `evaluateMap`, on the integers of any domain. */
export function evaluateMapIn(int: Integers, map: AffineMap, inputs: readonly Int[]): Int[] {
  const evaluate = (expr: AffineExpr): Int => {
    if (expr instanceof AffineDim) return inputs[expr.position];
    if (expr instanceof AffineSymbol) return inputs[map.dimCount + expr.position];
    if (!(expr instanceof AffineBinary)) return required(expr.evaluate([]), "constant");
    const a = evaluate(expr.lhs);
    const b = evaluate(expr.rhs);
    if (expr.operator === "+") return int.add(a, b);
    if (expr.operator === "*") return int.multiply(a, b);
    if (!int.less(0n, b)) throw new UndefinedBehavior("divides by a value that is not positive");
    if (expr.operator !== "mod") return expr.operator === "floordiv" ? int.floorDivide(a, b) : int.ceilDivide(a, b);
    const rest = int.remainder(a, b);
    return int.less(rest, 0n) ? int.add(rest, b) : rest;
  };
  return map.results.map(evaluate);
}

export const least = (values: readonly bigint[]): bigint => values.reduce((a, b) => (b < a ? b : a));
export const greatest = (values: readonly bigint[]): bigint => values.reduce((a, b) => (b > a ? b : a));
