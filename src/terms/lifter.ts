import * as arith from "../dialects/arith/ops.ts";
import * as cf from "../dialects/cf/ops.ts";
import {
  type Block,
  constantAttribute,
  constantInt,
  FloatAttr,
  IntegerAttr,
  indexType,
  isNumberType,
  type Operation,
  type Value,
} from "../dialects/kit.ts";
import * as scf from "../dialects/scf/ops.ts";
import type { Algebra } from "./algebra.ts";
import { termType } from "./table.ts";
import { type Guard, integerOf, type Term, type Variable } from "./term.ts";

const isScalar = ({ type }: Value): boolean => isNumberType(type);

/** Whether `op` is arithmetic on numbers, which a term can stand for. */
export function isScalarArithmetic(op: Operation): boolean {
  const isArithmetic =
    op.def === arith.Constant || op.def === arith.Select || op.def.spec.evaluateElement !== undefined;
  return isArithmetic && op.results.every(isScalar) && op.uses.every((use) => isScalar(use.value));
}

/** A counted loop from 0 in steps of 1 that carries only numbers. */
export function isReductionLoop(op: Operation): boolean {
  const loop = scf.For.match(op);
  return (
    loop?.step.type === indexType &&
    constantInt(loop.lowerBound) === 0n &&
    constantInt(loop.step) === 1n &&
    op.results.length > 0 &&
    op.results.every(isScalar)
  );
}

/** Turns scalar ops into terms. Each stage says what reading a tensor or buffer means. */
export abstract class Lifter {
  private readonly terms = new Map<Value, Term>();
  /** The guards of the body being lifted. */
  private guards: Guard[] | undefined;
  /** The loops around the op being lifted. */
  protected loops: readonly Variable[] = [];

  constructor(readonly algebra: Algebra) {}

  /** The results of an op that is neither arithmetic nor an assertion. */
  protected abstract liftOther(op: Operation): Term[];

  /** Deals with a guard that is outside every body. */
  protected abstract guardHere(guard: Guard): void;

  /** The term of a value that has not been lifted. */
  protected unbound(value: Value): Term {
    return this.algebra.outer(value);
  }

  readonly termOf = (value: Value): Term => this.algebra.normalize(this.terms.get(value) ?? this.unbound(value));

  bind(value: Value, term: Term): void {
    this.terms.set(value, term);
  }

  /** Requires `condition` at `op`, unless it is known to hold. */
  guard(condition: Term, message: string, { location }: Pick<Operation, "location">): void {
    if (integerOf(condition)) return;
    if (!this.guards) this.guardHere({ condition, message, location });
    else if (!this.guards.some((other) => other.condition === condition))
      this.guards.push({ condition, message, location });
  }

  protected liftArithmetic(op: Operation): Term[] {
    const { algebra } = this;
    const constant = constantAttribute(op.result);
    if (constant instanceof IntegerAttr || constant instanceof FloatAttr) return [algebra.constant(constant)];
    const operands = op.operands.map(this.termOf);
    const types = op.results.map(({ type }) => termType(type));
    if (op.def === arith.IndexCast || op.def === arith.IndexCastUI) {
      const from = arith.widthOf(operands[0]);
      const to = arith.widthOf(op.result);
      const extend = op.def === arith.IndexCast ? arith.ExtSI : arith.ExtUI;
      return from === to ? operands : [algebra.op(from < to ? extend : arith.TruncI, operands, types[0])];
    }
    const sample = algebra.sample(
      op.def,
      op.properties,
      operands.map(({ type }) => type),
      types,
    );
    return types.map((_, result) => algebra.apply(sample, operands, result));
  }

  /** Loops of these `sizes`, whose `body` takes their counters and then the accumulators. */
  protected liftReduction(sizes: readonly Term[], initValues: readonly Value[], body: Block): Term[] {
    const { algebra } = this;
    const loops = sizes.map((size) => algebra.loop(size));
    const inits = initValues.map(this.termOf);
    const accumulators = inits.map(({ type }) => algebra.accumulator(type));
    const { value: steps, guards } = this.inLoops(loops, () => this.liftBody(body, [...loops, ...accumulators]));
    // A loop that only hands its accumulators to an inner one is the same reduction.
    const inner = steps[0].kind === "reduced" && guards.length === 0 ? steps[0].reduction : undefined;
    const handsOver = (step: Term, i: number): boolean =>
      step.kind === "reduced" && step.reduction === inner && step.result === i && inner.inits[i] === accumulators[i];
    const isNest =
      inner?.steps.length === steps.length &&
      steps.every(handsOver) &&
      inner.steps.every((step) => accumulators.every((each) => !step.variables.has(each))) &&
      !inner.loops.some(({ size }) => size.variables.size > 0);
    const reduction =
      inner && isNest
        ? { ...inner, loops: [...loops, ...inner.loops], inits }
        : { loops, accumulators, inits, steps, guards };
    return inits.map((_, result) => algebra.reduced(reduction, result));
  }

  lift(op: Operation): void {
    const assertion = cf.Assert.match(op);
    if (assertion) {
      this.guard(this.termOf(assertion.arg), assertion.msg, op);
      return;
    }
    const terms = isScalarArithmetic(op) ? this.liftArithmetic(op) : this.liftOther(op);
    for (const result of op.results) this.bind(result, terms[result.index]);
  }

  /** Lifts the ops of `block` up to `last`, and gives the terms of that op's numeric operands. */
  liftBody(block: Block, args: readonly Term[], last: Operation = block.terminator): Term[] {
    for (const argument of block.arguments) this.bind(argument, args[argument.index]);
    for (let op = block.first; op && op !== last; op = op.next) this.lift(op);
    return last.operands.filter(isScalar).map(this.termOf);
  }

  /** Runs `action` inside `loops`, and collects the guards that it raises. */
  inLoops<T>(loops: readonly Variable[], action: () => T): { value: T; guards: Guard[] } {
    const outer = { guards: this.guards, loops: this.loops };
    const guards: Guard[] = [];
    Object.assign(this, { guards, loops: [...outer.loops, ...loops] });
    const value = action();
    Object.assign(this, outer);
    return { value, guards };
  }
}
