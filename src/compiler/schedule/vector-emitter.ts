import * as arith from "../../dialects/arith/ops.ts";
import { anyVector, type Builder, range, rankedMemRef, required, type Value, VectorType } from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as vector from "../../dialects/vector/ops.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { Emitter } from "../../terms/emitter.ts";
import {
  type Apply,
  everywhere,
  findTerms,
  type Guard,
  isApply,
  isReduced,
  type Load,
  type Reduction,
  type Source,
  staticSize,
  type Term,
  termsOfReduction,
  type Variable,
} from "../../terms/term.ts";
import type { Target } from "../target.ts";
import { isContiguous } from "./loops.ts";
import type { Store } from "./nest.ts";

const laneIn = ({ variables }: Term): Variable | undefined => [...variables].find(({ role }) => role === "lane");
const hasAccumulator = ({ variables }: Term): boolean => [...variables].some(({ role }) => role === "accumulator");

function hasVectorForm(target: Target, term: Apply): boolean {
  return [term, ...term.operands].every(({ type }) => target.hasVectorsOf(type)) && target.vectorizes(term.sample);
}

/**
 * Whether `term` can be computed for several values of `loop` at once. What the machine has no instruction for is done
 * lane by lane, unless that would mean taking a reduction apart.
 */
export function canVectorize(target: Target, root: Term, loop: Variable): boolean {
  const varies = (term: Term): boolean => term.variables.has(loop) || hasAccumulator(term);
  const isWhole = (term: Term): boolean =>
    isReduced(term) || term.kind === "variable" || (isApply(term) && hasVectorForm(target, term));
  const isStuck = (term: Term): term is Term => {
    if (!varies(term)) return false;
    if (isReduced(term)) {
      const { loops, inits, guards } = term.reduction;
      return (
        loops.some(({ size }) => varies(size)) ||
        guards.length > 0 ||
        !inits.every(({ type }) => target.hasVectorsOf(type))
      );
    }
    return !isWhole(term) && (hasAccumulator(term) || findTerms([term], isReduced, everywhere).some(varies));
  };
  return (
    target.hasVectorsOf(root.type) && findTerms([root], isStuck, (term) => varies(term) && isWhole(term)).length === 0
  );
}

/** An element to ask the cache for at each step of a reduction. */
export type Prefetch = Pick<Store, "buffer" | "address">;

/** An emitter for which a term that depends on a lane variable is a vector. */
export class VectorEmitter extends Emitter {
  /** For a buffer that is streamed, how many elements ahead of each vector load the cache is asked for. */
  readonly readAhead: Map<Source, number> = new Map();
  private prefetch: Prefetch | undefined;

  constructor(
    algebra: Algebra,
    builder: Builder,
    readonly target: Target,
  ) {
    super(algebra, builder);
  }

  /** A kernel only divides by a size of zero where it has nothing to do, and `compute` makes that safe. */
  protected override isSpeculatable(): boolean {
    return true;
  }

  protected override compute(term: Term): Value {
    const { algebra } = this;
    if (term.kind === "across") {
      this.reduceTogether([term.operand]);
      const fields = { kind: term.combining, vector: this.vector(term.operand), dest: term.type };
      return this.builder.create(vector.Reduction, fields);
    }
    if (!isApply(term, "arith.divui")) return super.compute(term);
    const [dividend, divisor] = term.operands;
    const safe = algebra.op(arith.MaxUI, [divisor, algebra.like(divisor, 1)]);
    return this.applyTo(term, [dividend, safe].map(this.scalar));
  }

  private isVector(term: Term): boolean {
    return [...term.variables].some(
      (each) => each.role === "lane" || (each.role === "accumulator" && this.known("carried", each)?.is(anyVector)),
    );
  }

  private inEachLane(term: Term): Term[] {
    const lane = required(laneIn(term), "lane");
    return range(staticSize(lane.size) ?? 0).map((i) =>
      this.algebra.substitute(term, [[lane, this.algebra.integer(i)]]),
    );
  }

  private computeVector(term: Term): Value {
    const typeOf = (element: Term["type"]): VectorType => VectorType.get([this.target.lanes], element);
    const lane = laneIn(term);
    if (!this.isVector(term)) return vector.broadcast(this.builder, this.scalar(term), typeOf(term.type));
    if (isReduced(term)) this.reduceTogether([term]);
    if (isReduced(term) || (term.kind === "variable" && !lane))
      return required(this.known("carried", term), "accumulator");
    if (isApply(term) && hasVectorForm(this.target, term))
      return this.applyTo(term, term.operands.map(this.vector), typeOf);
    const loaded = term.kind === "load" && lane && this.loadWhole(term, lane, typeOf(term.type));
    if (loaded) return loaded;
    const elements = this.inEachLane(term).map(this.scalar);
    return this.builder.create(vector.FromElements, { elements, dest: typeOf(term.type) });
  }

  /** Nothing unless the lanes read every element or every second one. */
  private loadWhole({ source, indices: [address] }: Load, lane: Variable, type: VectorType): Value | undefined {
    const { algebra, builder, target } = this;
    const first = algebra.sub(address, lane);
    if (isContiguous(algebra, address, lane)) {
      const fields = { base: this.resolve(source).as(rankedMemRef), indices: [this.index(first)] };
      const distance = this.readAhead.get(source);
      if (distance) this.emitPrefetch({ buffer: source, address: algebra.add(first, distance) });
      return builder.create(vector.Load, { ...fields, result: type });
    }
    if (!isContiguous(algebra, first, lane)) return undefined;
    // The second vector starts one early, so that it ends with the last element that is wanted.
    const [v1, v2] = [0, target.lanes - 1].map((offset) =>
      this.vector(algebra.load(source, [algebra.add(first, offset)], type.element)),
    );
    const mask = range(target.lanes).map((i) => (2 * i < target.lanes ? 2 * i : 2 * i + 1));
    return builder.create(vector.Shuffle, { v1, v2, mask });
  }

  readonly vector = (term: Term): Value<VectorType> =>
    this.once("vector", term, () => this.computeVector(term)).as(anyVector);

  protected override carried(term: Term, reduction: Reduction): Value {
    const outside = termsOfReduction(reduction)
      .flatMap(({ variables }) => [...variables])
      .filter((each) => !reduction.accumulators.includes(each));
    return outside.some((each) => this.isVector(each)) ? this.vector(term) : this.scalar(term);
  }

  override guard(guard: Guard): void {
    for (const condition of laneIn(guard.condition) ? this.inEachLane(guard.condition) : [guard.condition])
      super.guard({ ...guard, condition });
  }

  protected override beginStep(): void {
    if (this.prefetch) this.emitPrefetch(this.prefetch);
  }

  private emitPrefetch({ buffer, address }: Prefetch): void {
    const place = { memref: this.resolve(buffer).as(rankedMemRef), indices: [this.index(address)] };
    this.builder.create(memref.Prefetch, { ...place, isWrite: false, localityHint: 2, isDataCache: true });
  }

  /** Makes all of `stores`. Their reductions share loops, and they read everything before any of them writes. */
  storeAll(stores: readonly Store[], prefetch?: Prefetch): void {
    for (const { guards } of stores) for (const guard of guards) this.guard(guard);
    this.prefetch = prefetch;
    this.reduceTogether(stores.map(({ value }) => value));
    this.prefetch = undefined;
    const values = stores.map(({ address, value }) => (laneIn(address) ? this.vector(value) : this.scalar(value)));
    stores.forEach(({ buffer, address }, i) => {
      const [base, value, lane] = [this.resolve(buffer).as(rankedMemRef), values[i], laneIn(address)];
      const put = (element: Value, at: Term): unknown =>
        this.builder.create(memref.Store, { value: element, memref: base, indices: [this.index(at)] });
      if (!lane || !value.is(anyVector)) put(value, address);
      else if (isContiguous(this.algebra, address, lane))
        this.builder.create(vector.Store, {
          valueToStore: value,
          base,
          indices: [this.index(this.algebra.sub(address, lane))],
        });
      else
        for (const [position, at] of this.inEachLane(address).entries())
          put(vector.extract(this.builder, value, [position]), at);
    });
  }
}
