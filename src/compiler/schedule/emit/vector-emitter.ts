import * as arith from "../../../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  anyVector,
  type Builder,
  elementBytes,
  Operation,
  range,
  rankedMemRef,
  required,
  type Type,
  type Value,
  VectorType,
} from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { Emitter, Form } from "../../../terms/emitter.ts";
import {
  type Guard,
  integerOf,
  isApply,
  isReduced,
  type Load,
  type Readable,
  type Reduction,
  staticSize,
  type Term,
  termsOfReduction,
  type Variable,
} from "../../../terms/term.ts";
import type { Store } from "../../dispatch/nest.ts";
import type { Target } from "../../target.ts";
import { hasAccumulator, hasVectorForm, isContiguous } from "../plans/vectors.ts";

/** What is fetched further ahead than this may leave the second-level cache before its turn. */
const MAX_BYTES_AHEAD = 1 << 18;

function laneIn({ variables }: Term): Variable | undefined {
  for (const variable of variables) if (variable.role === "lane") return variable;
  return undefined;
}

export type Place = Pick<Store, "buffer" | "address">;
/** An element to ask the cache for at each step of a reduction. */
export type Prefetch = Place;

/** An emitter for which a term that depends on a lane variable is a vector. */
export class VectorEmitter extends Emitter {
  /** For a buffer that is streamed, how many elements ahead of each vector load the cache is asked for. */
  private readonly distancesAhead = new Map<Readable, number>();
  private readonly vectorTypes = new Map<Type, VectorType>();
  private prefetch: Prefetch | undefined;

  constructor(
    algebra: Algebra,
    builder: Builder,
    readonly target: Target,
  ) {
    super(algebra, builder);
  }

  /** A kernel only divides by a size of zero where it has nothing to do, and `compute` makes that safe. */
  protected override mustStay(): boolean {
    return false;
  }

  /** Has each vector that is loaded from the buffer of `load` ask the cache for what lies `distance` elements on. */
  readAhead({ source, type }: Load, distance: number): void {
    if (distance * elementBytes(type) <= MAX_BYTES_AHEAD) this.distancesAhead.set(source, distance);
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
    if (integerOf(divisor)) return super.compute(term);
    const safe = algebra.op(arith.MaxUI, [divisor, algebra.like(divisor, 1)]);
    return this.applyTo(term, [dividend, safe].map(this.scalar));
  }

  private isVector(term: Term): boolean {
    for (const each of term.variables)
      if (each.role === "lane" || (each.role === "accumulator" && this.known(Form.carried, each)?.is(anyVector)))
        return true;
    return false;
  }

  private inEachLane(term: Term): Term[] {
    const lane = required(laneIn(term), "lane");
    return range(staticSize(lane.size) ?? 0).map((i) =>
      this.algebra.substitute(term, [[lane, this.algebra.integer(i)]]),
    );
  }

  private readonly vectorTypeOf = (element: Type): VectorType => {
    const type = this.vectorTypes.get(element) ?? VectorType.get([this.target.lanes], element);
    this.vectorTypes.set(element, type);
    return type;
  };

  private readonly computeVector = (term: Term): Value => {
    const typeOf = this.vectorTypeOf;
    const lane = laneIn(term);
    if (!this.isVector(term)) return this.insert(vector.Broadcast, [this.scalar(term)], typeOf(term.type));
    if (isReduced(term)) this.reduceTogether([term]);
    if (isReduced(term) || (term.kind === "variable" && !lane))
      return required(this.known(Form.carried, term), "accumulator");
    if (isApply(term) && hasVectorForm(this.target, term))
      return this.applyTo(term, term.operands.map(this.vector), typeOf);
    // A substitution may turn an addition of `i64` into a polynomial, and a reduction cannot be taken apart by lanes.
    if (term.kind === "sum" && (term.reduces || hasAccumulator(term)))
      return this.polynomial(term, typeOf(term.type), this.vector);
    const loaded = term.kind === "load" && lane && this.loadWhole(term, lane, typeOf(term.type));
    if (loaded) return loaded;
    return this.insert(vector.FromElements, this.inEachLane(term).map(this.scalar), typeOf(term.type));
  };

  /** Nothing unless the lanes read every element, every second one or every fourth. */
  private loadWhole({ source, indices: [address] }: Load, lane: Variable, type: VectorType): Value | undefined {
    const { algebra, builder, target } = this;
    const first = algebra.sub(address, lane);
    if (isContiguous(address, lane)) {
      const operands = [this.resolve(source), this.index(first)];
      const distance = this.distancesAhead.get(source);
      if (distance) this.emitPrefetch({ buffer: source, address: algebra.add(first, distance) });
      return this.insert(vector.Load, operands, type);
    }
    const stride = [2, 4].find((each) => isContiguous(algebra.sub(address, algebra.mul(lane, each - 1)), lane));
    if (!stride) return undefined;
    // Two vectors of half the stride. The second starts one early, so that it ends with the last element that is wanted.
    const denser = algebra.sub(address, algebra.mul(lane, stride / 2));
    const [v1, v2] = [0, ((target.lanes - 1) * stride) / 2].map((offset) =>
      this.vector(algebra.load(source, [algebra.add(denser, offset)], type.element)),
    );
    const mask = range(target.lanes).map((i) => (2 * i < target.lanes ? 2 * i : 2 * i + 1));
    return builder.create(vector.Shuffle, { v1, v2, mask });
  }

  readonly vector = (term: Term): Value<VectorType> =>
    this.once(Form.vector, term, this.computeVector) as Value<VectorType>;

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
    const { prefetch } = this;
    // A sum that is the same for every tile is computed outside the loop that the prefetch belongs to.
    const isInItsLoops = prefetch && [...prefetch.address.variables].every((each) => this.known(Form.index, each));
    if (isInItsLoops) this.emitPrefetch(prefetch);
  }

  private emitPrefetch({ buffer, address }: Prefetch): void {
    const place = { memref: this.resolve(buffer).as(rankedMemRef), indices: [this.index(address)] };
    this.builder.create(memref.Prefetch, { ...place, isWrite: false, localityHint: 2, isDataCache: true });
  }

  /** Makes all of `stores`. Their reductions share loops, and they read everything before any of them writes. */
  storeAll(stores: readonly Store[], prefetch?: Prefetch): void {
    for (const { guards } of stores) for (const guard of guards) this.guard(guard);
    const stored = stores.map(({ value }) => value);
    this.prefetch = prefetch;
    this.reduceTogether(stored);
    this.prefetch = undefined;
    const values = stores.map(({ address, value }) => (laneIn(address) ? this.vector(value) : this.scalar(value)));
    for (const [i, { buffer, address }] of stores.entries()) {
      const value = values[i];
      const lane = laneIn(address);
      const put = (part: Value, at: Term): void => this.insertStore(memref.Store, part, { buffer, address: at });
      if (!lane || !value.is(anyVector)) put(value, address);
      else if (isContiguous(address, lane))
        this.storeVector(value, { buffer, address: this.algebra.sub(address, lane) });
      else
        for (const [position, at] of this.inEachLane(address).entries())
          put(vector.extract(this.builder, value, [position]), at);
    }
  }

  storeVector(value: Value, start: Place): void {
    this.insertStore(vector.Store, value, start);
  }

  private insertStore(def: AnyOpDef, value: Value, { buffer, address }: Place): void {
    const operands = [value, this.resolve(buffer), this.index(address)];
    const { builder } = this;
    builder.insert(new Operation(def, builder.location, operands, [], def.defaultProperties));
  }
}
