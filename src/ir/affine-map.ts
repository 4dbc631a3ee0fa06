import { AffineConstant, AffineDim, type AffineExpr, AffineSymbol } from "./affine-expr.ts";
import { Attribute } from "./attributes.ts";
import { ListPool, Pool } from "./interned.ts";
import { allDefined, range } from "./lists.ts";

function spellInputs(dims: number, symbols: number): string {
  const names = (prefix: string, count: number): string =>
    range(count)
      .map((i) => prefix + i)
      .join(", ");
  return `(${names("d", dims)})${symbols ? `[${names("s", symbols)}]` : ""}`;
}

/** `affine_map<(d0, d1)[s0] -> (d0 + s0, d1)>` */
export class AffineMap extends Attribute {
  private static readonly pool = new ListPool<AffineMap>();

  static get(dimCount: number, symbolCount: number, results: readonly AffineExpr[]): AffineMap {
    const key = [dimCount, symbolCount, ...results.map((result) => result.id)];
    return AffineMap.pool.get(key, () => new AffineMap(dimCount, symbolCount, [...results]));
  }

  /** The map that picks the dimensions at `positions`. */
  static projection(dimCount: number, positions: readonly number[]): AffineMap {
    return AffineMap.get(dimCount, 0, positions.map(AffineDim.get));
  }

  static identity(dimCount: number): AffineMap {
    return AffineMap.projection(dimCount, range(dimCount));
  }

  static constant(value: number | bigint): AffineMap {
    return AffineMap.get(0, 0, [AffineConstant.get(value)]);
  }

  /** The dimension that each result is, if the results are distinct dimensions. */
  readonly projectedDims: readonly number[] | undefined;

  private constructor(
    readonly dimCount: number,
    readonly symbolCount: number,
    readonly results: readonly AffineExpr[],
  ) {
    super();
    const positions = allDefined(results.map((result) => (result instanceof AffineDim ? result.position : undefined)));
    this.projectedDims = symbolCount === 0 && new Set(positions).size === positions?.length ? positions : undefined;
  }

  get inputCount(): number {
    return this.dimCount + this.symbolCount;
  }

  get isIdentity(): boolean {
    return this.results.length === this.dimCount && this.results.every((result, i) => result === AffineDim.get(i));
  }

  override get isDefaultLayout(): boolean {
    return this.isIdentity;
  }

  get isPermutation(): boolean {
    return this.projectedDims?.length === this.dimCount;
  }

  withResults(results: readonly AffineExpr[]): AffineMap {
    return AffineMap.get(this.dimCount, this.symbolCount, results);
  }

  /** x -> this(inner(x)). The symbols of `inner` follow this map's own. */
  compose(inner: AffineMap): AffineMap {
    const shifted = range(inner.symbolCount).map((i) => AffineSymbol.get(this.symbolCount + i));
    const dims = inner.results.map((result) => result.substitute([], shifted));
    const results = this.results.map((result) => result.substitute(dims));
    return AffineMap.get(inner.dimCount, this.symbolCount + inner.symbolCount, results);
  }

  /** `inputs` are the dimensions and then the symbols. Nothing if a result is undefined. */
  evaluate(inputs: readonly bigint[]): bigint[] | undefined {
    const symbols = inputs.slice(this.dimCount);
    return allDefined(this.results.map((result) => result.evaluate(inputs, symbols)));
  }

  /** What stands between the angle brackets. */
  spellBody(): string {
    return `${spellInputs(this.dimCount, this.symbolCount)} -> (${this.results.join(", ")})`;
  }

  spellValue(): string {
    return `affine_map<${this.spellBody()}>`;
  }
}

/** `expr == 0` or `expr >= 0` */
export interface AffineConstraint {
  readonly expr: AffineExpr;
  readonly isEquality: boolean;
}

/** `affine_set<(d0) : (d0 - 1 >= 0)>` */
export class IntegerSet extends Attribute {
  private static readonly pool = new Pool<IntegerSet>();

  static get(dimCount: number, symbolCount: number, constraints: readonly AffineConstraint[]): IntegerSet {
    const key = `${dimCount} ${symbolCount} ${constraints.map(({ expr, isEquality }) => `${expr.id}${isEquality}`)}`;
    return IntegerSet.pool.get(key, () => new IntegerSet(dimCount, symbolCount, [...constraints]));
  }

  private constructor(
    readonly dimCount: number,
    readonly symbolCount: number,
    readonly constraints: readonly AffineConstraint[],
  ) {
    super();
  }

  spellValue(): string {
    const constraints = this.constraints.map(({ expr, isEquality }) => `${expr} ${isEquality ? "==" : ">="} 0`);
    return `affine_set<${spellInputs(this.dimCount, this.symbolCount)} : (${constraints.join(", ")})>`;
  }
}
