import * as arith from "../dialects/arith/ops.ts";
import * as cf from "../dialects/cf/ops.ts";
import {
  type Builder,
  bool,
  type IndexType,
  i64,
  index,
  indexType,
  Operation,
  rankedMemRef,
  rankedTensor,
  required,
  type Type,
  type Value,
} from "../dialects/kit.ts";
import * as memref from "../dialects/memref/ops.ts";
import * as scf from "../dialects/scf/ops.ts";
import type { Mixed } from "../dialects/shared/mixed.ts";
import * as tensor from "../dialects/tensor/ops.ts";
import type { Algebra } from "./algebra.ts";
import { Polynomial } from "./polynomial.ts";
import { Substitution } from "./substitution.ts";
import {
  type Apply,
  findTerms,
  type Guard,
  integerOf,
  isApply,
  isReduced,
  type Load,
  type Reduction,
  type Source,
  type Sum,
  staticSize,
  type Term,
  type Variable,
} from "./term.ts";

/** A sum of more monomials is added up by halves, so that emitting it does not overflow the stack. */
const LONG_SUM = 32;

/** A block that is being filled. */
interface Scope {
  builder: Builder;
  /** Nothing moves out of a barrier. */
  readonly isBarrier: boolean;
  /** The values of the terms computed here, by the form that they take: `scalar`, `index` or `vector`. */
  readonly values: Map<string, Value>;
  readonly bound: readonly Variable[];
}

/** Turns terms back into ops. Each term is computed once, in the outermost loop where its variables are known. */
export class Emitter {
  private scopes: Scope[] = [];

  constructor(
    readonly algebra: Algebra,
    builder: Builder,
  ) {
    this.scopes.push({ builder, isBarrier: true, values: new Map(), bound: [] });
  }

  private get innermost(): Scope {
    return this.scopes[this.scopes.length - 1];
  }

  /** Where the next op goes. */
  get builder(): Builder {
    return this.innermost.builder;
  }

  set builder(builder: Builder) {
    this.innermost.builder = builder;
  }

  /** The value that stands for a load's source, or for an outer value. */
  protected resolve(source: Source): Value {
    return source as Value;
  }

  /** Whether `term` may be computed before loops that might not run. A divisor that is a size may be zero then. */
  protected isSpeculatable(term: Term): boolean {
    return !isApply(term, "arith.divui") || term.operands[1].kind === "constant";
  }

  /** Fills another block, in which `bindings` give the values of some variables. */
  within<T>(builder: Builder, bindings: readonly (readonly [Variable, Value])[], isBarrier: boolean, fill: () => T): T {
    const values = new Map(
      bindings.map(([{ role, id }, value]) => [`${role === "loop" ? "index" : "carried"}${id}`, value]),
    );
    this.scopes.push({ builder, isBarrier, values, bound: bindings.map(([variable]) => variable) });
    try {
      return fill();
    } finally {
      this.scopes.pop();
    }
  }

  protected known(form: string, { id }: Term): Value | undefined {
    const key = form + id;
    for (let level = this.scopes.length - 1; level >= 0; level--) {
      const value = this.scopes[level].values.get(key);
      if (value) return value;
    }
    return undefined;
  }

  /** The position of the innermost scope that binds one of the variables of `term`. */
  private bindingLevel({ variables }: Term): number {
    return this.scopes.findLastIndex(({ bound }) => bound.some((variable) => variables.has(variable)));
  }

  private levelOf(term: Term): number {
    const mustStay = (inner: Term): inner is Term => !this.isSpeculatable(inner) && !this.known("scalar", inner);
    if (findTerms([term], mustStay, (inner) => !isReduced(inner) && !this.known("scalar", inner)).length > 0)
      return this.scopes.length - 1;
    return Math.max(
      this.bindingLevel(term),
      this.scopes.findLastIndex(({ isBarrier }) => isBarrier),
    );
  }

  /** Runs `emit` as if the scopes inside `level` were not open. Its ops then come before the loop that is being built there. */
  protected atLevel<T>(level: number, emit: () => T): T {
    const { scopes } = this;
    this.scopes = scopes.slice(0, level + 1);
    try {
      return emit();
    } finally {
      this.scopes = scopes;
    }
  }

  /** The value of `term` in one form, computed by `emit` at the term's own level if it is not known yet. */
  protected once(form: string, term: Term, emit: () => Value): Value {
    return (
      this.known(form, term) ??
      this.atLevel(this.levelOf(term), () => {
        const value = emit();
        this.innermost.values.set(form + term.id, value);
        return value;
      })
    );
  }

  /** Parts that vary less are added or multiplied first, so that they leave the loop; a constant is added last. */
  private polynomial({ polynomial }: Sum, type: Type, emit: (term: Term) => Value): Value {
    const { algebra, builder } = this;
    const levelOf = (atoms: readonly Term[]): number => Math.max(-1, ...atoms.map((atom) => this.bindingLevel(atom)));
    const combine = (def: typeof arith.AddI, a: Term, b: Term): Value =>
      builder.insert(def.instantiate({ lhs: emit(a), rhs: emit(b), result: type }, builder.location)).result;
    const { monomials, constantPart } = polynomial;
    if (monomials.length === 1) {
      const [{ coefficient, atoms }] = monomials;
      const [last, ...others] = atoms.toSorted((a, b) => levelOf([b]) - levelOf([a]));
      return combine(arith.MulI, last, algebra.mul(algebra.integer(coefficient), ...others));
    }
    const top = levelOf(polynomial.atoms);
    const inner = monomials.filter(({ atoms }) => levelOf(atoms) === top);
    // A stride that is a sum of sizes is added up outside the loop.
    const counter = polynomial.atoms.find((atom) => atom.kind === "variable" && levelOf([atom]) === top);
    const stride = counter && polynomial.exactQuotient(Polynomial.atom(counter));
    if (stride && levelOf(stride.atoms) < top) return combine(arith.MulI, counter, algebra.sum(stride));
    const last =
      constantPart !== 0n
        ? Polynomial.constant(constantPart)
        : new Polynomial(
            inner.length < monomials.length ? inner : inner.slice(inner.length > LONG_SUM ? inner.length >> 1 : -1),
          );
    return combine(arith.AddI, algebra.sum(polynomial.sub(last)), algebra.sum(last));
  }

  readonly index = (term: Term): Value<IndexType> =>
    this.once("index", term, () => {
      if (term.kind === "constant") return arith.constant(this.builder, indexType, term.value.value);
      if (term.kind === "sum") return this.polynomial(term, indexType, this.index);
      const value = term.kind === "outer" ? this.resolve(term.value) : this.scalar(term);
      return value.type === indexType ? value : this.builder.create(arith.IndexCast, { in: value, out: indexType });
    }).as(index);

  /** A number where the term is one. */
  readonly mixed = (term: Term): Mixed => staticSize(term) ?? this.index(term);

  /** The value of `term` as `type`, which is its own type or `index`. */
  typed(term: Term, type: Type): Value {
    return type === indexType ? this.index(term) : this.scalar(term);
  }

  private widened(value: Value): Value {
    return value.type === indexType ? this.builder.create(arith.IndexCast, { in: value, out: i64 }) : value;
  }

  protected applyTo(
    { sample, result }: Apply,
    operands: readonly Value[],
    typeOf: (type: Type) => Type = (type): Type => type,
  ): Value {
    const types = sample.results.map(({ type }) => typeOf(type));
    return this.builder.insert(new Operation(sample.def, this.builder.location, operands, types, sample.properties))
      .results[result];
  }

  private load({ source, indices }: Load): Value {
    const [from, at] = [this.resolve(source), indices.map(this.index)];
    const loaded = from.is(rankedTensor)
      ? this.builder.create(tensor.Extract, { tensor: from, indices: at })
      : this.builder.create(memref.Load, { memref: from.as(rankedMemRef), indices: at });
    return this.widened(loaded);
  }

  protected compute(term: Term): Value {
    switch (term.kind) {
      case "constant":
        return this.builder.create(arith.Constant, { value: term.value });
      case "outer":
        return this.widened(this.resolve(term.value));
      case "variable":
        return this.known("carried", term) ?? this.widened(required(this.known("index", term), "loop of a variable"));
      case "sum":
        return this.polynomial(term, i64, this.scalar);
      case "load":
        return this.load(term);
      case "apply":
        return this.applyTo(term, term.operands.map(this.scalar));
      default:
        this.reduceTogether([term]);
        return required(this.known("carried", term), "result of a reduction");
    }
  }

  readonly scalar = (term: Term): Value => this.once("scalar", term, () => this.compute(term));

  /** The value of `term` in the form that an accumulator of `reduction` takes. */
  protected carried(term: Term, _reduction: Reduction): Value {
    return this.scalar(term);
  }

  /** Called in the innermost loop of each reduction. */
  protected beginStep(): void {}

  guard({ condition, message, location }: Guard): void {
    const emit = (): Value => {
      const arg = this.scalar(condition).as(bool);
      this.builder.located(location).create(cf.Assert, { arg, msg: message });
      return arg;
    };
    // A guard that is sure to fail may be in a loop that never runs, such as one over tiles wider than the row.
    if (condition.kind === "constant") emit();
    else this.once("guard", condition, emit);
  }

  /** Computes the reductions in `terms`. Those over the same loops share them, which is what makes a register tile. */
  reduceTogether(terms: readonly Term[], enclosing: readonly Variable[] = []): void {
    const isReady = (term: Term): boolean =>
      isReduced(term) && !enclosing.some((variable) => term.variables.has(variable));
    const groups = new Map<string, Reduction[]>();
    const wanted = findTerms(terms, isReduced, (term) => !isReady(term) && term.kind !== "across").filter(
      (term) => isReady(term) && !this.known("carried", term),
    );
    for (const term of wanted) {
      const key = `${this.levelOf(term)} ${term.reduction.loops.map(({ id }) => id)}`;
      groups.set(key, [...new Set(groups.get(key)).add(term.reduction)]);
    }
    for (const [key, reductions] of groups)
      this.atLevel(Number.parseInt(key, 10), () => {
        const results = this.reductionLoops(reductions);
        for (const term of wanted)
          if (reductions.includes(term.reduction))
            this.innermost.values.set(`carried${term.id}`, results[reductions.indexOf(term.reduction)][term.result]);
      });
  }

  private reductionLoops(reductions: readonly Reduction[]): Value[][] {
    const { algebra } = this;
    const { loops } = reductions[0];
    const parts = reductions.flatMap((reduction) => {
      const fresh = reduction.accumulators.map(({ type }) => algebra.accumulator(type));
      const renamed = new Substitution(
        algebra,
        reduction.accumulators.map((each, i) => [each, fresh[i]]),
      );
      const guards = renamed.ofGuards(reduction.guards);
      return fresh.map((accumulator, i) => ({
        reduction,
        accumulator,
        guards,
        init: reduction.inits[i],
        step: renamed.of(reduction.steps[i]),
      }));
    });
    const steps = parts.map(({ step }) => step);
    const guards = parts.flatMap((part) => part.guards);
    this.reduceTogether(parts.map(({ init }) => init));
    if (guards.length === 0)
      this.reduceTogether(steps, [...loops, ...parts.map(({ accumulator }) => accumulator), ...innerVariables(steps)]);
    const nest = (depth: number, carried: readonly Value[]): readonly Value[] => {
      if (depth < loops.length) return this.loop(loops[depth], carried, (next) => nest(depth + 1, next));
      return this.within(
        this.builder,
        parts.map(({ accumulator }, i) => [accumulator, carried[i]]),
        guards.length > 0,
        () => {
          this.beginStep();
          for (const guard of guards) this.guard(guard);
          this.reduceTogether(steps);
          return parts.map(({ step, reduction }) => this.carried(step, reduction));
        },
      );
    };
    const results = nest(
      0,
      parts.map(({ init, reduction }) => this.carried(init, reduction)),
    );
    return reductions.map((reduction) => results.filter((_, i) => parts[i].reduction === reduction));
  }

  /** Emits `whenTrue` and `whenFalse` under an `scf.if`, or just one of them if the condition is known. */
  branch(condition: Term, whenTrue: () => void, whenFalse?: () => void): void {
    const known = integerOf(condition);
    const inside =
      (emit: () => void) =>
      (inner: Builder): void =>
        this.within(inner, [], true, emit);
    if (known !== undefined) (known ? whenTrue : whenFalse)?.();
    else scf.buildIf(this.builder, this.scalar(condition).as(bool), inside(whenTrue), whenFalse && inside(whenFalse));
  }

  /** Emits code that runs only if none of `sizes` is 0, and that may rely on it. */
  unlessEmpty(sizes: readonly Term[], emit: () => void): void {
    const { algebra } = this;
    const isFilled = sizes
      .map((size) => algebra.compare("sgt", size, 0))
      .reduce((a, b) => algebra.op(arith.AndI, [a, b]));
    this.branch(isFilled, () => algebra.whereNotEmpty(sizes, emit));
  }

  /** An `scf.for` over `variable`. */
  loop(
    variable: Variable,
    inits: readonly Value[],
    body: (carried: readonly Value[]) => readonly Value[],
  ): readonly Value[] {
    const [lower, upper, step] = [this.algebra.integer(0), variable.size, this.algebra.integer(1)].map(this.index);
    return scf.buildFor(this.builder, { lower, upper, step }, inits, (inner, i, carried) =>
      this.within(inner, [[variable, i]], false, () => body(carried)),
    );
  }
}

/** The variables that reductions inside `terms` bind. */
function innerVariables(terms: readonly Term[]): Variable[] {
  return findTerms(terms, isReduced, () => true).flatMap(({ reduction }) => [
    ...reduction.loops,
    ...reduction.accumulators,
  ]);
}
