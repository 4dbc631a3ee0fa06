import {
  type Block,
  type Builder,
  isNumberType,
  type Operation,
  rankedTensor,
  required,
  TensorType,
  UnrankedTensorType,
  type Value,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { Algebra } from "../../terms/algebra.ts";
import { Lifter } from "../../terms/lifter.ts";
import { polynomialOf } from "../../terms/polynomial.ts";
import { type Guard, integerOf, type Term } from "../../terms/term.ts";
import { type Decisions, defineDecision } from "../decisions.ts";
import { DispatchWriter } from "../dispatch/writer.ts";
import { cannotCompile } from "../unsupported.ts";
import { type Checker, checkDivision, checkedTrips } from "./checks.ts";
import { flattened } from "./flat.ts";
import type { LazyTensor } from "./lazy-tensor.ts";
import { Tensors } from "./tensors.ts";

const DROP_PROVED_CHECK = defineDecision("drop-proved-check", {
  summary: "Leaves out a run-time check that follows from earlier checks and the loops' ranges",
  otherwise: "The check runs",
});

export const isTensor = ({ type }: Value): boolean => type instanceof TensorType || type instanceof UnrankedTensorType;

function readsElements({ owner, index }: Value["uses"][number]): boolean {
  const nest = owner.ask("structured");
  return nest ? linalg.readsOperand(nest, index) : owner.def !== tensor.Dim;
}

/** What the values of one function have become: numbers are terms, and tensors are lazy. */
export class Fusion extends Lifter implements Checker {
  readonly emitter: DispatchWriter;
  readonly tensors: Tensors;
  readonly lazies: Map<Value, LazyTensor> = new Map();
  /** The new values of those that are neither numbers nor tensors. */
  private readonly others = new Map<Value, Value>();
  private iteration: readonly Term[] = [];
  private isInBody = false;

  constructor(readonly decisions: Decisions) {
    super(new Algebra());
    this.emitter = new DispatchWriter(this.algebra);
    this.tensors = new Tensors(this.emitter, decisions, (guard) => this.guardHere(guard));
  }

  readonly tensorOf = (value: Value): LazyTensor => required(this.lazies.get(value), "tensor");
  readonly termOfMixed = (mixed: Mixed): Term =>
    typeof mixed === "number" ? this.algebra.integer(mixed) : this.termOf(mixed);

  /** `value` in the new function, computed and stored if it has not been. */
  readonly rebuilt = (value: Value): Value => {
    const { type } = value;
    if (type instanceof TensorType)
      return tensor.castTo(this.emitter.builder, this.tensors.shaped(this.tensorOf(value)), type);
    return this.others.get(value) ?? this.emitter.typed(this.termOf(value), type);
  };

  /** Runs `fill` with new ops going to `block`. What it learns and stores is forgotten afterwards. */
  inside<T>(b: Builder, fill: () => T): T {
    return this.emitter.within(b, [], true, () => this.algebra.scoped(() => this.tensors.inRegion(fill)));
  }

  protected guardHere(guard: Guard): void {
    this.emitter.guard(guard);
    this.algebra.assume(guard.condition);
  }

  /** The condition that `build` gives, or the same unproved if its proof is refused. */
  private condition(build: () => Term, message: string, { location }: Operation): Term {
    const condition = build();
    if (!integerOf(condition) || !this.decisions.areFollowed) return condition;
    const unproved = this.algebra.unproved(build);
    return integerOf(unproved) || this.decisions.take(DROP_PROVED_CHECK, location, `it cannot be that ${message}`)
      ? condition
      : unproved;
  }

  require(build: () => Term, message: string, op: Operation): void {
    this.guard(this.condition(build, message, op), message, op);
  }

  /** The least and greatest value of `index` over the loops, if it is linear in them. */
  private extremesOf(index: Term): Term[] | undefined {
    const { algebra } = this;
    let rest = polynomialOf(index);
    const spans = this.loops.map((loop) => {
      const parts = rest.around(loop);
      rest = parts.rest;
      return algebra.mul(algebra.sum(parts.quotient), algebra.sub(loop.size, 1));
    });
    const base = algebra.sum(rest);
    const isFixed = (term: Term): boolean =>
      term.variables.size === 0 && !term.isData && algebra.facts.isExact(polynomialOf(term));
    if (![base, ...spans].every(isFixed) || !algebra.facts.isExact(polynomialOf(index))) return undefined;
    return [
      algebra.add(base, ...spans.map((span) => algebra.min(span, 0))),
      algebra.add(base, ...spans.map((span) => algebra.max(span, 0))),
    ];
  }

  /** An element of `lazy`. Indices that are linear in the loops are checked once, before the loops. */
  checkedAccess(lazy: LazyTensor, indices: readonly Term[], op: Operation): Term {
    const { algebra } = this;
    for (const [dim, size] of this.tensors.sizesOf(lazy).entries()) {
      const index = indices[dim];
      if (index.kind === "variable" && index.size === size) continue;
      const message = `an index is out of range along dimension ${dim}`;
      const isInRange = this.condition(() => algebra.compare("ult", index, size), message, op);
      const extremes = !integerOf(isInRange) && this.loops.length > 0 && this.extremesOf(index);
      if (!extremes) this.guard(isInRange, message, op);
      for (const extreme of extremes || []) {
        const areEmpty = this.loops.map((loop) => algebra.compare("eq", loop.size, 0));
        const condition = algebra.or(algebra.compare("ult", extreme, size), ...areEmpty);
        if (!integerOf(condition)) this.guardHere({ condition, message, location: op.location });
      }
    }
    return this.tensors.access(lazy, indices);
  }

  /** Lifts the body of a linalg op, whose loops are at `iteration`. */
  liftIteration(body: Block, iteration: readonly Term[], args: readonly Term[]): Term[] {
    this.iteration = iteration;
    return this.liftBody(body, args);
  }

  protected override liftArithmetic(op: Operation): Term[] {
    checkDivision(this, op);
    return super.liftArithmetic(op);
  }

  private liftTensorRead(op: Operation): Term {
    const { algebra, tensors } = this;
    const [source, ...indices] = op.operands;
    const lazy = this.tensorOf(source);
    if (op.def === tensor.Rank) return algebra.integer(lazy.sizes.length);
    const at = indices.map(this.termOf);
    if (op.def === tensor.Extract) {
      const element = this.checkedAccess(lazy, at, op);
      return this.isInBody ? element : tensors.readNow(lazy, at);
    }
    const sizes = tensors.sizesOf(lazy);
    const known = sizes[Number(integerOf(at[0]))];
    if (known) return known;
    this.require(() => algebra.compare("ult", at[0], sizes.length), "the tensor has no such dimension", op);
    return sizes.reduce(
      (other, size, dim) => algebra.select(algebra.compare("eq", at[0], dim), size, other),
      algebra.integer(0),
    );
  }

  protected liftOther(op: Operation): Term[] {
    if (op.def === linalg.Index) return [this.iteration[linalg.Index.view(op).dim]];
    const load = memref.Load.match(op);
    if (load) return [this.algebra.load(this.rebuilt(load.memref), load.indices.map(this.termOf), op.result.type)];
    const loop = scf.For.match(op);
    if (!loop) return [this.liftTensorRead(op)];
    return this.liftReduction([checkedTrips(this, loop.upperBound, op)], loop.initArgs, loop.region.body);
  }

  /** Runs `action`, which lifts code that runs for each element. What that reads is fetched once it has its dispatch. */
  inBody<T>(action: () => T): T {
    this.isInBody = true;
    const result = action();
    this.isInBody = false;
    return result;
  }

  define(value: Value, lazy: LazyTensor): void {
    this.lazies.set(value, lazy);
    if (!value.hasOneUse && new Set(value.uses.filter(readsElements).map(({ owner }) => owner)).size > 1)
      this.tensors.share(lazy);
  }

  /** Takes `sizes` to be those of a tensor that exists. */
  assumedSizes(sizes: readonly Term[]): readonly Term[] {
    for (const size of sizes) this.algebra.assumeSize(size);
    this.algebra.assumeCount(sizes);
    return sizes;
  }

  /** Has `fresh`, which `user` gives or takes, stand for `old`. */
  adopt(old: Value, fresh: Value, user: Operation): void {
    const { algebra, emitter } = this;
    if (isNumberType(old.type)) this.bind(old, algebra.outer(fresh));
    else if (fresh.is(rankedTensor)) {
      const given = tensor
        .sizesOf(emitter.builder, fresh)
        .map((size) => (typeof size === "number" ? algebra.integer(size) : algebra.outer(size)));
      const sizes = this.assumedSizes(given);
      this.lazies.set(old, this.tensors.holding(flattened(emitter.builder, fresh), sizes, user.location));
    } else if (isTensor(old)) cannotCompile(user, `the rank of '${old.type}' is not known`);
    else this.others.set(old, fresh);
  }

  /** Has `value` stand for whatever `other` does. */
  alias(value: Value, other: Value): void {
    if (isNumberType(value.type)) this.bind(value, this.termOf(other));
    else if (isTensor(value)) this.lazies.set(value, this.tensorOf(other));
    else this.others.set(value, this.rebuilt(other));
  }
}
