import * as arith from "../dialects/arith/ops.ts";
import { sameItems } from "../dialects/kit.ts";
import type { Arithmetic } from "./arithmetic.ts";
import { isSmallProduct, type Monomial, Polynomial, polynomialOf } from "./polynomial.ts";
import { childrenOf, dependsOn, type Guard, integerOf, type Reduction, type Term, type Variable } from "./term.ts";

/** Gives a term's replacement once its parts have been replaced. `enclosing` are the reduction loops around it. */
export type Rewrite = (term: Term, enclosing: readonly Variable[]) => Term | undefined;

/** Replaces subterms and simplifies again. Terms that go through one substitution keep what they share. */
export class Substitution {
  private readonly done: Map<Term, Term>;
  /** If only variables are replaced, which ones; terms without them are then skipped. */
  private readonly variables: Variable[] | undefined;
  private readonly enclosing: Variable[] = [];

  constructor(
    private readonly algebra: Arithmetic,
    replacements: Iterable<readonly [Term, Term]>,
    private readonly rewrite?: Rewrite,
  ) {
    this.done = new Map(replacements);
    const keys = [...this.done.keys()];
    this.variables = !rewrite && keys.every((key) => key.kind === "variable") ? keys : undefined;
  }

  readonly of = (term: Term): Term => {
    let result = this.done.get(term);
    if (result) return result;
    if (this.variables && !dependsOn(term, this.variables)) return term;
    result = this.rebuild(term);
    result = this.rewrite?.(result, this.enclosing) ?? result;
    this.done.set(term, result);
    return result;
  };

  /** Those that do not turn out to be true. */
  ofGuards(guards: readonly Guard[]): Guard[] {
    return guards
      .map((guard) => ({ ...guard, condition: this.of(guard.condition) }))
      .filter(({ condition }) => !integerOf(condition));
  }

  private ofReduction({ loops, accumulators, inits, steps, guards }: Reduction): Reduction {
    const newInits = inits.map(this.of);
    const newLoops = loops.map((loop) => {
      const known = this.done.get(loop);
      const size = this.of(loop.size);
      const resized = known?.kind === "variable" ? known : size === loop.size ? loop : this.algebra.loop(size);
      this.done.set(loop, resized);
      if (resized !== loop) this.variables?.push(loop);
      return resized;
    });
    this.enclosing.push(...newLoops);
    const rebuilt = {
      loops: newLoops,
      accumulators,
      inits: newInits,
      guards: this.ofGuards(guards),
      steps: steps.map(this.of),
    };
    this.enclosing.length -= newLoops.length;
    return rebuilt;
  }

  private ofMonomial(monomial: Monomial): Polynomial {
    const { coefficient, atoms } = monomial;
    const terms = atoms.map(this.of);
    if (sameItems(terms, atoms)) return Polynomial.of(monomial);
    if (terms.length === 1) return polynomialOf(terms[0]).scale(coefficient);
    const factors = terms.map(polynomialOf);
    return isSmallProduct(factors)
      ? factors.reduce((product, factor) => product.mul(factor)).scale(coefficient)
      : polynomialOf(terms.reduce((a, b) => this.algebra.op(arith.MulI, [a, b]))).scale(coefficient);
  }

  private rebuild(term: Term): Term {
    const { algebra } = this;
    if (term.kind === "reduced") return algebra.reduced(this.ofReduction(term.reduction), term.result);
    const children = childrenOf(term);
    const replaced = children.map(this.of);
    if (sameItems(replaced, children)) return term;
    switch (term.kind) {
      case "load":
        return algebra.load(term.source, replaced, term.type);
      case "apply":
        return algebra.apply(term.sample, replaced, term.result);
      case "across":
        return algebra.across(term.combining, term.lane, replaced[0]);
      default:
        return algebra.sum(
          polynomialOf(term).monomials.reduce((sum, each) => sum.add(this.ofMonomial(each)), Polynomial.zero),
        );
    }
  }
}
