import type { AppliedMap } from "../../dialects/affine/applied-map.ts";
import { Apply, Max, Min } from "../../dialects/affine/apply-ops.ts";
import * as affine from "../../dialects/affine/control-ops.ts";
import { scalarInt } from "../../dialects/arith/constant.ts";
import * as arith from "../../dialects/arith/ops.ts";
import { fitsSigned, widthOf } from "../../dialects/arith/widths.ts";
import { constantInt, DYNAMIC, type Operation, RankedType, type Value } from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { joinMixed, type Mixed } from "../../dialects/shared/mixed.ts";
import { destinationOf } from "../../dialects/shared/result-shapes.ts";
import { sliceOf, withoutDropped } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { type ConstantBounds, ConstraintSystem, Linear, linearsOfMap } from "./constraints/index.ts";
import { type Bound, inductionOf } from "./induction.ts";

/** Definitions are followed this far in all, which keeps a question cheap in a long program. */
const MAX_DEFINITIONS = 48;
/** Far more than any machine has, and small enough that a multiple of it does not wrap. */
const MAX_VSCALE = 2 ** 16;

/** The sizes that the op which defines `value` is given for it. */
function statedSizes(value: Value, { shape }: RankedType): readonly Mixed[] | undefined {
  const op = value.definingOp;
  const allocation = tensor.Empty.match(op) ?? memref.Alloc.match(op) ?? memref.Alloca.match(op);
  if (allocation) return joinMixed(shape, allocation.dynamicSizes);
  const slice = tensor.ExtractSlice.match(op);
  if (slice) return withoutDropped(sliceOf(slice).sizes, tensor.droppedDimsOf(slice));
  const view = memref.SubView.match(op);
  return view && withoutDropped(sliceOf(view).sizes, memref.droppedDimsOf(view));
}

/**
 * Relates signed integers and sizes to each other, through their definitions and the loops around them. What it learns
 * of a value holds wherever that is visible, so one instance answers questions about one place in the program.
 */
export class ValueBounds {
  /** More may be added, for what is known at that place. */
  readonly system: ConstraintSystem = new ConstraintSystem();
  private readonly sums = new Map<Value, Linear>();
  private readonly sizes = new Map<Value, Linear[]>();
  private budget = MAX_DEFINITIONS;
  private scale: Linear | undefined;

  /** What every `vector.vscale` gives. */
  get vscale(): Linear {
    if (!this.scale) {
      this.scale = Linear.of({});
      this.system.atMost(1, this.scale).atMost(this.scale, MAX_VSCALE);
    }
    return this.scale;
  }

  /** `bound` as a sum, whose unknowns are values where they can be. */
  of(bound: Bound | Linear): Linear {
    if (typeof bound === "number" || bound instanceof Linear) return Linear.from(bound);
    const constant = scalarInt(bound);
    if (constant !== undefined) return Linear.from(constant);
    const known = this.sums.get(bound);
    if (known) return known;
    // A graph region may lead back here.
    this.sums.set(bound, Linear.of(bound));
    const sum = (this.budget-- > 0 && this.define(bound)) || Linear.of(bound);
    this.sums.set(bound, sum);
    return sum;
  }

  resultsOf({ map, operands }: AppliedMap): Linear[] {
    return linearsOfMap(
      map,
      operands.map((operand) => this.of(operand)),
    );
  }

  /** The size of a tensor or buffer along `dim`. */
  sizeOf(value: Value, dim: number): Linear {
    const sizes = this.sizes.get(value) ?? [];
    this.sizes.set(value, sizes);
    if (sizes[dim]) return sizes[dim];
    const size = this.defineSize(value, dim) ?? Linear.of({});
    this.system.atMost(0, size);
    sizes[dim] = size;
    return size;
  }

  provesAtMost(a: Bound | Linear, b: Bound | Linear): boolean {
    return this.system.provesAtMost(this.of(a), this.of(b));
  }

  provesLess(a: Bound | Linear, b: Bound | Linear): boolean {
    return this.system.provesLess(this.of(a), this.of(b));
  }

  provesEqual(a: Bound | Linear, b: Bound | Linear): boolean {
    return this.system.provesEqual(this.of(a), this.of(b));
  }

  constantBounds(bound: Bound | Linear): ConstantBounds {
    return this.system.constantBounds(this.of(bound));
  }

  private defineSize(value: Value, dim: number): Linear | undefined {
    const { type, definingOp } = value;
    if (!(type instanceof RankedType) || dim < 0 || dim >= type.rank) return undefined;
    if (type.shape[dim] !== DYNAMIC) return Linear.from(type.shape[dim]);
    if (this.budget-- <= 0) return undefined;
    const stated = statedSizes(value, type);
    if (stated) return this.of(stated[dim]);
    const twin = (tensor.Cast.match(definingOp) ?? memref.Cast.match(definingOp))?.source ?? destinationOf(value);
    return twin && this.sizeOf(twin, dim);
  }

  /** Gives the sum that `value` equals, or else only adds what bounds it. */
  private define(value: Value): Linear | undefined {
    const op = value.definingOp;
    if (!op) return this.boundInductionVar(value);
    const apply = Apply.match(op);
    if (apply) return this.resultsOf({ map: apply.map, operands: apply.mapOperands })[0];
    const axis = op.ask("measuresOperand") ? constantInt(op.operand(1)) : undefined;
    if (axis !== undefined) return this.sizeOf(op.operand(0), Number(axis));
    const self = Linear.of(value);
    const extremum = Min.match(op) ?? Max.match(op);
    const choices = extremum ? this.resultsOf(extremum) : this.choicesOf(op);
    for (const choice of choices) {
      if (op.def === Min || op.def === arith.MinSI) this.system.atMost(self, choice);
      else this.system.atMost(choice, self);
    }
    if (op.name === "vector.vscale") this.system.equal(self, this.vscale);
    return this.arithmeticOf(op);
  }

  private choicesOf(op: Operation): Linear[] {
    return op.def === arith.MinSI || op.def === arith.MaxSI ? op.operands.map((operand) => this.of(operand)) : [];
  }

  /** The exact result, if it cannot wrap. */
  private arithmeticOf(op: Operation): Linear | undefined {
    const view = arith.AddI.match(op) ?? arith.SubI.match(op) ?? arith.MulI.match(op);
    if (!view) return undefined;
    const a = this.of(view.lhs);
    const b = this.of(view.rhs);
    const exact = op.def === arith.MulI ? a.times(b) : a.plus(b, op.def === arith.AddI ? 1n : -1n);
    const { min, max } = this.system.constantBounds(exact);
    return [min, max].every((end) => end !== undefined && fitsSigned(widthOf(view.result), end)) ? exact : undefined;
  }

  private boundInductionVar(value: Value): undefined {
    const self = Linear.of(value);
    const loop = value.index === 0 && affine.For.match(value.block?.parentOp);
    const induction = inductionOf(value);
    if (loop) {
      const lowers = this.resultsOf(affine.boundOf(loop, "lower"));
      this.boundCount(self, lowers, this.resultsOf(affine.boundOf(loop, "upper")), Linear.from(loop.step));
    } else if (induction && !induction.isUnsigned)
      this.boundCount(self, [this.of(induction.lower)], [this.of(induction.upper)], this.of(induction.step));
  }

  private boundCount(count: Linear, lowers: readonly Linear[], uppers: readonly Linear[], step: Linear): void {
    for (const lower of lowers) this.system.atMost(lower, count);
    for (const upper of uppers) this.system.less(count, upper);
    this.system.atMost(1, step);
    if (lowers.length === 1 && (step.value ?? 0n) > 1n) this.system.equal(count.minus(lowers[0]).mod(step), 0);
  }
}
