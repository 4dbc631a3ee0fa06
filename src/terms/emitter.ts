import * as arith from "../dialects/arith/ops.ts";
import * as cf from "../dialects/cf/ops.ts";
import {
  type AnyOpDef,
  type Builder,
  bool,
  elementOf,
  type IndexType,
  IntegerAttr,
  i64,
  indexType,
  type NumberAttr,
  Operation,
  type Properties,
  rankedTensor,
  required,
  type Type,
  typesOf,
  type Value,
} from "../dialects/kit.ts";
import * as memref from "../dialects/memref/ops.ts";
import * as scf from "../dialects/scf/ops.ts";
import type { Mixed } from "../dialects/shared/mixed.ts";
import * as tensor from "../dialects/tensor/ops.ts";
import type { Algebra } from "./algebra.ts";
import { Polynomial, polynomialOf } from "./polynomial.ts";
import { Substitution } from "./substitution.ts";
import {
  type Apply,
  allReductionsIn,
  dependsOn,
  findTerms,
  type Guard,
  integerOf,
  isApply,
  isReduced,
  type Load,
  type Readable,
  type Reduction,
  type Sum,
  staticSize,
  type Term,
  type Variable,
} from "./term.ts";

/** A sum of more monomials is added up by halves, so that emitting it does not overflow the stack. */
const LONG_SUM = 32;

/** The ways in which a term can have been emitted. */
export const Form = { scalar: 0, index: 1, vector: 2, carried: 3, guard: 4 } as const;
export type Form = (typeof Form)[keyof typeof Form];
const keyOf = (form: Form, { id }: Term): number => id * 8 + form;

/** A block that is being filled. */
interface Scope {
  builder: Builder;
  /** Nothing moves out of a barrier. */
  readonly isBarrier: boolean;
  /** The values of the terms computed here, by `keyOf`. */
  readonly values: Map<number, Value>;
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
  protected resolve(source: Readable): Value {
    return source as Value;
  }

  /** Fills another block, in which `bindings` give the values of some variables. */
  within<T>(builder: Builder, bindings: readonly (readonly [Variable, Value])[], isBarrier: boolean, fill: () => T): T {
    const values = new Map<number, Value>();
    for (const [variable, value] of bindings)
      values.set(keyOf(variable.role === "loop" ? Form.index : Form.carried, variable), value);
    this.scopes.push({ builder, isBarrier, values, bound: bindings.map(([variable]) => variable) });
    try {
      return fill();
    } finally {
      this.scopes.pop();
    }
  }

  known(form: Form, term: Term): Value | undefined {
    const key = keyOf(form, term);
    for (let level = this.scopes.length - 1; level >= 0; level--) {
      const value = this.scopes[level].values.get(key);
      if (value) return value;
    }
    return undefined;
  }

  /** The position of the innermost scope that binds one of the variables of `term`. */
  private bindingLevel(term: Term): number {
    let level = term.variables.size > 0 ? this.scopes.length - 1 : -1;
    while (level >= 0 && !dependsOn(term, this.scopes[level].bound)) level--;
    return level;
  }

  /** Whether `term` divides by a size that may be zero outside the loops around it. */
  protected mustStay(term: Term): boolean {
    if (!term.divides) return false;
    const isNew = (inner: Term): boolean => inner.divides && !this.known(Form.scalar, inner);
    const mayTrap = (inner: Term): inner is Term =>
      isApply(inner, "arith.divui") && inner.operands[1].kind !== "constant" && isNew(inner);
    return findTerms([term], mayTrap, (inner) => !isReduced(inner) && isNew(inner)).length > 0;
  }

  private levelOf(term: Term): number {
    const { scopes } = this;
    let level = scopes.length - 1;
    while (!scopes[level].isBarrier && !dependsOn(term, scopes[level].bound)) level--;
    return level < scopes.length - 1 && this.mustStay(term) ? scopes.length - 1 : level;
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
  protected once(form: Form, term: Term, emit: (term: Term) => Value): Value {
    const known = this.known(form, term);
    if (known) return known;
    const { scopes } = this;
    const level = this.levelOf(term);
    if (level < scopes.length - 1) this.scopes = scopes.slice(0, level + 1);
    const value = emit(term);
    this.scopes = scopes;
    scopes[level].values.set(keyOf(form, term), value);
    return value;
  }

  /** Inserts an op with one result, by the shortest way. */
  protected insert(
    def: AnyOpDef,
    operands: readonly Value[],
    type: Type,
    properties: Properties = def.defaultProperties,
  ): Value {
    const { builder } = this;
    return builder.insert(new Operation(def, builder.location, operands, type.alone, properties)).result;
  }

  /** Parts that vary less are added or multiplied first, so that they leave the loop; a constant is added last. */
  protected polynomial(term: Sum, type: Type, emit: (term: Term) => Value): Value {
    const { algebra } = this;
    const polynomial = polynomialOf(term);
    const { monomials, constantPart } = polynomial;
    const combine = (def: AnyOpDef, a: Term, b: Term): Value => this.insert(def, [emit(a), emit(b)], type);
    const plus = (last: Polynomial): Value => combine(arith.AddI, algebra.sum(polynomial.sub(last)), algebra.sum(last));
    if (constantPart !== 0n) return plus(Polynomial.constant(constantPart));
    const top = this.bindingLevel(term);
    const innermost = term.atoms.filter((atom) => this.bindingLevel(atom) === top);
    // A stride that is a sum of sizes is added up outside the loop.
    const [factor] = innermost;
    const { quotient, rest } = polynomial.around(factor);
    if (
      monomials.length === 1 ||
      (rest.isZero && innermost.length === 1 && factor.kind === "variable" && !quotient.atoms.includes(factor))
    )
      return combine(arith.MulI, factor, algebra.sum(quotient));
    const inner = polynomial.filter(({ atoms }) => atoms.some((atom) => innermost.includes(atom)));
    if (inner.monomials.length < monomials.length) return plus(inner);
    const first = monomials.length > LONG_SUM ? monomials.length >> 1 : monomials.length - 1;
    return plus(polynomial.filter((_, position) => position >= first));
  }

  private constant(value: NumberAttr): Value {
    return this.insert(arith.Constant, [], value.type, [value]);
  }

  private readonly computeIndex = (term: Term): Value => {
    if (term.kind === "constant") return this.constant(IntegerAttr.get(indexType, term.value.value));
    if (term.kind === "sum") return this.polynomial(term, indexType, this.index);
    const value = term.kind === "outer" ? this.resolve(term.value) : this.scalar(term);
    return value.type === indexType ? value : this.insert(arith.IndexCast, [value], indexType);
  };

  readonly index = (term: Term): Value<IndexType> => this.once(Form.index, term, this.computeIndex) as Value<IndexType>;

  /** A number where the term is one. */
  readonly mixed = (term: Term): Mixed => staticSize(term) ?? this.index(term);

  /** The value of `term` as `type`, which is its own type or `index`. */
  typed(term: Term, type: Type): Value {
    return type === indexType ? this.index(term) : this.scalar(term);
  }

  private widened(value: Value): Value {
    return value.type === indexType ? this.insert(arith.IndexCast, [value], i64) : value;
  }

  /** `typeOf` gives each result's type from its element's. */
  protected applyTo({ sample, result }: Apply, operands: readonly Value[], typeOf?: (type: Type) => Type): Value {
    const { builder } = this;
    const types = sample.results.map(({ type }) => typeOf?.(type) ?? type);
    return builder
      .insert(new Operation(sample.def, builder.location, operands, types, sample.properties))
      .resultAt(result);
  }

  private load({ source, indices }: Load): Value {
    const from = this.resolve(source);
    const def = from.is(rankedTensor) ? tensor.Extract : memref.Load;
    return this.widened(this.insert(def, [from, ...indices.map(this.index)], elementOf(from.type)));
  }

  protected compute(term: Term): Value {
    switch (term.kind) {
      case "constant":
        return this.constant(term.value);
      case "outer":
        return this.widened(this.resolve(term.value));
      case "variable":
        return (
          this.known(Form.carried, term) ?? this.widened(required(this.known(Form.index, term), "loop of a variable"))
        );
      case "sum":
        return this.polynomial(term, i64, this.scalar);
      case "load":
        return this.load(term);
      case "apply":
        return this.applyTo(term, term.operands.map(this.scalar));
      default:
        this.reduceTogether([term]);
        return required(this.known(Form.carried, term), "result of a reduction");
    }
  }

  private readonly computeScalar = (term: Term): Value => this.compute(term);

  readonly scalar = (term: Term): Value => this.once(Form.scalar, term, this.computeScalar);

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
    else this.once(Form.guard, condition, emit);
  }

  /** Computes the reductions in `terms`. Those over the same loops share them, which is what makes a register tile. */
  reduceTogether(terms: readonly Term[], enclosing: readonly Variable[] = []): void {
    if (!terms.some(({ reduces }) => reduces)) return;
    const isReady = (term: Term): boolean =>
      isReduced(term) && !enclosing.some((variable) => term.variables.has(variable));
    const groups = new Map<string, Reduction[]>();
    const wanted = findTerms(
      terms,
      isReduced,
      (term) => term.reduces && !isReady(term) && term.kind !== "across",
    ).filter((term) => isReady(term) && !this.known(Form.carried, term));
    for (const term of wanted) {
      const key = `${this.levelOf(term)} ${term.reduction.loops.map(({ id }) => id)}`;
      groups.set(key, [...new Set(groups.get(key)).add(term.reduction)]);
    }
    for (const [key, reductions] of groups)
      this.atLevel(Number.parseInt(key, 10), () => {
        const results = this.reductionLoops(reductions);
        for (const term of wanted)
          if (reductions.includes(term.reduction))
            this.innermost.values.set(
              keyOf(Form.carried, term),
              results[reductions.indexOf(term.reduction)][term.result],
            );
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
    const inits = parts.map(({ init, reduction }) => this.carried(init, reduction));
    const results = this.loopNest(loops, inits, (carried) =>
      this.within(
        this.builder,
        parts.map(({ accumulator }, i) => [accumulator, carried[i]]),
        guards.length > 0,
        () => {
          this.beginStep();
          for (const guard of guards) this.guard(guard);
          this.reduceTogether(steps);
          return parts.map(({ step, reduction }) => this.carried(step, reduction));
        },
      ),
    );
    return reductions.map((reduction) => results.filter((_, i) => parts[i].reduction === reduction));
  }

  /** Emits `whenTrue` and `whenFalse` under an `scf.if`, or just one of them if the condition is known. */
  branch(condition: Term, whenTrue: () => void, whenFalse?: () => void, isBarrier = true): void {
    const known = integerOf(condition);
    const inside =
      (emit: () => void) =>
      (inner: Builder): void =>
        this.within(inner, [], isBarrier, emit);
    if (known !== undefined) (known ? whenTrue : whenFalse)?.();
    else scf.buildIf(this.builder, this.scalar(condition).as(bool), inside(whenTrue), whenFalse && inside(whenFalse));
  }

  /** An `scf.for` for each of `loops`, outermost first. */
  loopNest(
    loops: readonly Variable[],
    inits: readonly Value[],
    body: (carried: readonly Value[]) => readonly Value[],
  ): readonly Value[] {
    if (loops.length === 0) return body(inits);
    const [variable, ...inner] = loops;
    const bounds = [this.algebra.integer(0), variable.size, this.algebra.integer(1)].map(this.index);
    const { builder } = this;
    const types = typesOf(inits);
    const region = builder.region([indexType, ...types], (b, [counter, ...carried]) => {
      const yielded = this.within(b, [[variable, counter]], false, () => this.loopNest(inner, carried, body));
      b.insert(new Operation(scf.Yield, b.location, yielded, []));
    });
    const { defaultProperties } = scf.For;
    return builder.insert(
      new Operation(scf.For, builder.location, [...bounds, ...inits], types, defaultProperties, undefined, [region]),
    ).results;
  }
}

/** The variables that reductions inside `terms` bind. */
function innerVariables(terms: readonly Term[]): Variable[] {
  return allReductionsIn(terms).flatMap(({ reduction }) => [...reduction.loops, ...reduction.accumulators]);
}
