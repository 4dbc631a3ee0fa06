import {
  Block,
  Builder,
  elementOf,
  i64,
  isNumberType,
  Operation,
  Region,
  rankedTensor,
  required,
  TensorType,
  typesOf,
  UnrankedTensorType,
  type Value,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { Algebra } from "../../terms/algebra.ts";
import { Emitter } from "../../terms/emitter.ts";
import { isScalarArithmetic, Lifter } from "../../terms/lifter.ts";
import { polynomialOf } from "../../terms/polynomial.ts";
import { type Guard, integerOf, type Term } from "../../terms/term.ts";
import type { Decisions } from "../decisions.ts";
import { cannotCompile } from "../unsupported.ts";
import { checkDivision, checkLoopStep, either } from "./checks.ts";
import type { LazyTensor } from "./lazy-tensor.ts";
import { lazyResults } from "./structured.ts";
import { TENSOR_OPS } from "./tensor-ops.ts";
import { Tensors } from "./tensors.ts";

/** The ops that stay as they are. Planning and the targets know each of them. */
const KEPT =
  /^(func\.(call|return)|scf\.(for|if|while|condition|yield|parallel|reduce)|memref\.(alloca?|dealloc|load|store|get_global|cast|view|extract_aligned_pointer_as_index))$/;
/** A longer chain of scalar ops is cut, since terms are walked recursively. */
const MAX_SCALAR_DEPTH = 100;

const isTensor = ({ type }: Value): boolean => type instanceof TensorType || type instanceof UnrankedTensorType;

function readsElements({ owner, index }: Value["uses"][number]): boolean {
  const nest = owner.ask("structured");
  return nest ? linalg.readsOperand(nest, index) : owner.def !== tensor.Dim;
}

/**
 * Rebuilds one function in program order, with scalars as terms and tensors lazy. An op's work is only ever put off to a
 * later place, which its operands still dominate, so no choice of fusion can break dominance.
 */
export class Fuser extends Lifter {
  readonly emitter: Emitter;
  readonly tensors: Tensors;
  private readonly lazies = new Map<Value, LazyTensor>();
  /** The new values of those that are neither numbers nor tensors. */
  private readonly others = new Map<Value, Value>();
  private iteration: readonly Term[] = [];
  private isInBody = false;

  constructor(decisions: Decisions) {
    super(new Algebra());
    this.emitter = new Emitter(this.algebra, new Builder(new Block()));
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

  protected guardHere(guard: Guard): void {
    this.emitter.guard(guard);
    this.algebra.assume(guard.condition);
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
    if (
      [base, ...spans].some((term) => term.variables.size > 0 || term.isData) ||
      !algebra.facts.isExact(polynomialOf(index))
    )
      return undefined;
    return [
      algebra.add(base, ...spans.map((span) => algebra.min(span, 0))),
      algebra.add(base, ...spans.map((span) => algebra.max(span, 0))),
    ];
  }

  /** An element of `lazy`. Indices that are linear in the loops are checked once, before the loops. */
  checkedAccess(lazy: LazyTensor, indices: readonly Term[], op: Operation): Term {
    const { algebra } = this;
    for (const [dim, size] of this.tensors.sizesOf(lazy).entries()) {
      const message = `an index is out of range along dimension ${dim}`;
      const isInRange = algebra.compare("ult", indices[dim], size);
      const extremes = !integerOf(isInRange) && this.loops.length > 0 && this.extremesOf(indices[dim]);
      if (!extremes) this.guard(isInRange, message, op);
      for (const extreme of extremes || []) {
        const condition = either(
          algebra,
          algebra.compare("ult", extreme, size),
          ...this.loops.map((loop) => algebra.compare("eq", loop.size, 0)),
        );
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

  protected liftOther(op: Operation): Term {
    const { algebra, tensors } = this;
    if (op.def === linalg.Index) return this.iteration[linalg.Index.view(op).dim];
    const [source, ...indices] = op.operands;
    const lazy = this.tensorOf(source);
    if (op.def === tensor.Rank) return algebra.integer(lazy.sizes.length);
    const at = indices.map(this.termOf);
    if (op.def === tensor.Extract) {
      const element = this.checkedAccess(lazy, at, op);
      return this.isInBody ? element : tensors.readNow(lazy, at);
    }
    this.guard(algebra.compare("ult", at[0], lazy.sizes.length), "the tensor has no such dimension", op);
    return tensors
      .sizesOf(lazy)
      .reduce((other, size, dim) => algebra.select(algebra.compare("eq", at[0], dim), size, other), algebra.integer(0));
  }

  private define(op: Operation, results: () => readonly LazyTensor[]): void {
    this.isInBody = true;
    const lazies = results();
    this.isInBody = false;
    for (const result of op.results) {
      this.lazies.set(result, lazies[result.index]);
      if (new Set(result.uses.filter(readsElements).map(({ owner }) => owner)).size > 1)
        this.tensors.share(lazies[result.index]);
    }
  }

  private adopt(old: Value, fresh: Value, user: Operation): void {
    if (isNumberType(old.type)) this.bind(old, this.algebra.outer(fresh));
    else if (fresh.is(rankedTensor)) this.lazies.set(old, this.tensors.adopt(fresh, user.location));
    else if (isTensor(old)) cannotCompile(user, `the rank of '${old.type}' is not known`);
    else this.others.set(old, fresh);
  }

  /** Lets the checks on a loop's indices be proved. */
  private assumeLoopBounds(op: Operation, block: Block): void {
    const { algebra } = this;
    const [loop, parallel] = [scf.For.match(op), scf.Parallel.match(op)];
    if (loop?.op.attribute("unsignedCmp")) return;
    const [lower, upper] = loop
      ? [[loop.lowerBound], [loop.upperBound]]
      : [parallel?.lowerBound ?? [], parallel?.upperBound ?? []];
    for (const [i, bound] of lower.entries()) {
      const index = this.termOf(block.arguments[i]);
      if (index.type !== i64) continue;
      algebra.assume(algebra.compare("sle", this.termOf(bound), index));
      algebra.assume(algebra.compare("slt", index, this.termOf(upper[i])));
    }
  }

  /** The rebuilt `block` of a region of `owner`. */
  rebuild(block: Block, owner: Operation): Block {
    const fresh = new Block(typesOf(block.arguments), owner.location);
    const fill = (): void => {
      for (const argument of block.arguments) this.adopt(argument, fresh.arguments[argument.index], owner);
      this.assumeLoopBounds(owner, block);
      for (let op = block.first; op; op = op.next) this.visit(op);
    };
    this.emitter.within(new Builder(fresh, undefined, owner.location), [], true, () =>
      this.algebra.scoped(() => this.tensors.inRegion(fill)),
    );
    return fresh;
  }

  private keep(op: Operation): void {
    const { emitter, tensors } = this;
    for (const captured of op.regions.flatMap((region) => region.captures).filter(isTensor))
      if (!this.tensorOf(captured).elements) tensors.store(this.tensorOf(captured));
    checkLoopStep(this, op);
    const unranked = op.operands.find(({ type }) => type instanceof UnrankedTensorType);
    if (unranked) cannotCompile(op, `the rank of '${unranked.type}' is not known`);
    const operands = op.operands.map(this.rebuilt);
    const regions = op.regions.map((region) => new Region(...region.blocks.map((block) => this.rebuild(block, op))));
    const fresh = emitter.builder.insert(
      new Operation(op.def, op.location, operands, typesOf(op.results), op.properties, op.attributes, regions),
    );
    for (const result of op.results) this.adopt(result, fresh.results[result.index], op);
  }

  private visit(op: Operation): void {
    const { emitter, algebra } = this;
    emitter.builder = emitter.builder.located(op.location);
    const stray = [...op.operands, ...op.results].find(({ type }) => !isNumberType(elementOf(type)));
    if (stray) cannotCompile(op, `values of type '${stray.type}' are not supported`);
    const nest = op.ask("structured");
    const makesTensor = op.results.some(isTensor) ? TENSOR_OPS.get(op.def) : undefined;
    if (nest) this.define(op, () => lazyResults(this, nest));
    else if (makesTensor) this.define(op, () => [makesTensor(this, op)]);
    else if (KEPT.test(op.name)) this.keep(op);
    else if (isScalarArithmetic(op) || /^(cf\.assert|tensor\.(extract|dim|rank))$/.test(op.name)) this.lift(op);
    else cannotCompile(op);
    for (const result of op.results)
      if (isNumberType(result.type) && this.termOf(result).depth > MAX_SCALAR_DEPTH)
        this.bind(result, algebra.outer(emitter.scalar(this.termOf(result))));
  }
}
