import {
  AffineBinary,
  AffineDim,
  type AffineExpr,
  AffineSymbol,
  affineBinary,
  allDefined,
  MAX_AFFINE_SIZE,
  mapParts,
  producer,
  simplifyAffineMap,
  summandsOf,
  sumOf,
} from "../kit.ts";
import { type AppliedMap, canonicalizeOperands, type Index, isWellFormed, MapInputs } from "./applied-map.ts";
import { Apply } from "./apply-ops.ts";
import { DelinearizeIndex } from "./index-ops.ts";

/** Composition stops here, so that sharing among the producers cannot make a map grow without bound. */
const MAX_INPUTS = 1000;

/** Replaces `terms` by `whole` in each sum that has them all. */
function collapseSums(expr: AffineExpr, terms: readonly AffineExpr[], whole: AffineExpr): AffineExpr {
  if (!(expr instanceof AffineBinary)) return expr;
  const collapse = (part: AffineExpr): AffineExpr => collapseSums(part, terms, whole);
  const missing = new Set(terms);
  const others = summandsOf(expr).filter((term) => !missing.delete(term));
  if (expr.operator === "+" && missing.size === 0) return sumOf([whole, ...others.map(collapse)]);
  const [lhs, rhs] = [collapse(expr.lhs), collapse(expr.rhs)];
  return lhs === expr.lhs && rhs === expr.rhs ? expr : affineBinary(expr.operator, lhs, rhs);
}

/** Pulls the producers of a map's operands into its results, one at a time. */
class Composer {
  private readonly inputs = new MapInputs();
  private readonly absorbed = new Set<AffineExpr>();
  private results: readonly AffineExpr[];

  constructor(applied: AppliedMap) {
    this.results = this.inputs.include(applied);
  }

  private get leaves(): [AffineExpr, Index][] {
    const all = [
      ...this.inputs.dims.map((value, i): [AffineExpr, Index] => [AffineDim.get(i), value]),
      ...this.inputs.symbols.map((value, i): [AffineExpr, Index] => [AffineSymbol.get(i), value]),
    ];
    return all.filter(([leaf]) => !this.absorbed.has(leaf));
  }

  private accept(results: readonly AffineExpr[]): boolean {
    const fits = results.every(({ size }) => size <= MAX_AFFINE_SIZE) && isWellFormed(results);
    if (fits) this.results = results;
    return fits;
  }

  private absorbApply(leaf: AffineExpr, value: Index): boolean {
    const apply = producer(value, Apply);
    if (!apply) return false;
    this.absorbed.add(leaf);
    if (!this.results.some((result) => result.mentions(leaf))) return true;
    const [inner] = this.inputs.include(canonicalizeOperands({ map: apply.map, operands: apply.mapOperands }));
    this.accept(this.results.map((result) => mapParts(result, (part) => (part === leaf ? inner : part))));
    return true;
  }

  /** i * 20 + j * 5 + k -> x, where i, j, k = delinearize(x, (4, 5)) */
  private absorbDelinearize(value: Index): boolean {
    const split = producer(value, DelinearizeIndex);
    if (!split || split.dynamic_basis.length > 0 || value !== split.multi_index.at(-1)) return false;
    const leafOf = new Map(this.leaves.map(([leaf, each]) => [each, leaf]));
    const parts = allDefined(split.multi_index.map((each) => leafOf.get(each)));
    if (!parts) return false;
    let stride = 1n;
    const terms = parts.toReversed().map((part, i) => {
      if (i > 0) stride *= BigInt(split.static_basis[split.static_basis.length - i]);
      return part.mul(stride);
    });
    const { inputs } = this;
    const isDim = parts.every((part) => part instanceof AffineDim);
    const whole = isDim ? AffineDim.get(inputs.dims.length) : AffineSymbol.get(inputs.symbols.length);
    const results = this.results.map((result) => collapseSums(result, terms, whole));
    if (!results.some((result) => result.mentions(whole))) return false;
    (isDim ? inputs.dims : inputs.symbols).push(split.linear_index);
    return this.accept(results);
  }

  run(): AppliedMap {
    const { dims, symbols } = this.inputs;
    const absorbOne = (): boolean =>
      this.leaves.some(([leaf, value]) => this.absorbApply(leaf, value) || this.absorbDelinearize(value));
    while (dims.length + symbols.length < MAX_INPUTS && absorbOne());
    return this.inputs.applied(this.results);
  }
}

/** The same results in terms of the operands of any `affine.apply` that feeds them, simplified. */
export function composeOperands(applied: AppliedMap): AppliedMap {
  const { map, operands } = canonicalizeOperands(new Composer(applied).run());
  return { map: simplifyAffineMap(map), operands };
}
