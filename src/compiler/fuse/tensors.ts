import {
  allDefined,
  type DenseElementsAttr,
  forEachIndex,
  isIntegerOrIndex,
  type Location,
  product,
  rankedTensor,
  required,
  TensorType,
  type Type,
  type Value,
} from "../../dialects/kit.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { Substitution } from "../../terms/substitution.ts";
import {
  allReductionsIn,
  findTerms,
  type Guard,
  isReduced,
  staticSize,
  type Term,
  type Variable,
} from "../../terms/term.ts";
import { type Decisions, defineDecision } from "../decisions.ts";
import { kindOf, type Store } from "../dispatch/nest.ts";
import type { DispatchWriter } from "../dispatch/writer.ts";
import { dynamicTensor, flattened, unflattened } from "./flat.ts";
import { CHEAP, hoisted, type Place, Reader } from "./inlining.ts";
import { innerDimOf, turned } from "./layouts.ts";
import {
  accessesIn,
  type Definition,
  dequantizes,
  isAccess,
  LazyTensor,
  loopsAmong,
  summarize,
} from "./lazy-tensor.ts";
import { splitLoops } from "./split-loops.ts";
import { plainSum } from "./sums.ts";

/** Integer tensors up to this size are shapes in practice, and become scalar code. */
const MAX_SCALARIZED = 16;
/** These bound the size of a kernel, and the depth of recursion over its terms. */
const MAX_COST = 120;
const MAX_INLINING_DEPTH = 48;

const INLINE_PRODUCER = defineDecision("inline-producer", {
  summary: "Computes a tensor inside the dispatch that reads it",
  otherwise: "The tensor is stored by a dispatch of its own",
});

const TURN_LAYOUT = defineDecision("turn-layout", {
  summary: "Stores a convolution's result, and what is made from it, with the channels innermost",
  otherwise: "It is stored in row-major order",
});

/** Where a tensor keeps its elements, with `innerDim` innermost. */
type Storage = "flat" | "turnedFlat";
const storageFor = (innerDim: number | undefined): Storage => (innerDim === undefined ? "flat" : "turnedFlat");

/** Keeps a function's tensors lazy, and emits a dispatch for each one that has to be stored. */
export class Tensors {
  private readonly algebra: Algebra;
  private readonly depths = new Map<LazyTensor, number>();
  /** What has been stored, in order, so that leaving a region can forget its part. */
  private readonly stored: [LazyTensor, Storage][] = [];

  constructor(
    private readonly emitter: DispatchWriter,
    private readonly decisions: Decisions,
    private readonly guardHere: (guard: Guard) => void,
  ) {
    this.algebra = emitter.algebra;
  }

  sizesOf({ sizes }: LazyTensor): Term[] {
    return sizes.map((size) => this.algebra.normalize(size));
  }

  /** Runs `action`, which fills a nested region, and forgets what was stored in there. */
  inRegion<T>(action: () => T): T {
    const before = this.stored.length;
    const result = action();
    for (const [lazy, storage] of this.stored.splice(before)) lazy[storage] = undefined;
    return result;
  }

  holding(flat: Ranked, sizes: readonly Term[], location: Location, innerDim?: number): LazyTensor {
    return Object.assign(new LazyTensor(sizes, flat.type.element, location), {
      innerDim,
      [storageFor(innerDim)]: flat,
    });
  }

  /** `layer` picks a slice of `value`, at run time. */
  constant(value: DenseElementsAttr, location: Location, layer?: Term): LazyTensor {
    const { algebra, emitter } = this;
    const { shape, element, elementCount } = value.type;
    const sizes = shape.slice(layer ? 1 : 0).map((size) => algebra.integer(size));
    if (value.isSplat) return this.define(sizes, element, location, () => algebra.constant(value.part(0)));
    const fields = { value, layer: layer && emitter.index(layer), result: dynamicTensor(1, element) };
    const flat = emitter.builder.located(location).create(tessera.Constant, fields);
    const lazy = this.holding(flat.as(rankedTensor), sizes, location);
    lazy.summary = { ...lazy.summary, isConstant: true };
    if (!layer && this.scalarizedShape(lazy))
      lazy.elements = Array.from({ length: elementCount }, (_, i) => algebra.constant(value.part(i)));
    return lazy;
  }

  ofElements(
    elements: readonly Term[],
    { sizes, element, location }: Pick<LazyTensor, "sizes" | "element" | "location">,
    isConstant = elements.every(({ kind }) => kind === "constant"),
  ): LazyTensor {
    const lazy = new LazyTensor(sizes, element, location);
    lazy.elements = elements;
    lazy.summary = { ...lazy.summary, isConstant };
    return lazy;
  }

  /** The shape of a tensor that is better kept as scalars. */
  scalarizedShape(lazy: LazyTensor): number[] | undefined {
    const shape = allDefined(this.sizesOf(lazy).map(staticSize));
    return shape && product(shape) <= (isIntegerOrIndex(lazy.element) ? MAX_SCALARIZED : 1) ? shape : undefined;
  }

  /** Variables to define a tensor of these sizes with. */
  indicesFor(sizes: readonly Term[]): Term[] {
    return sizes.map((size) => (staticSize(size) === 1 ? this.algebra.integer(0) : this.algebra.loop(size)));
  }

  define(
    sizes: readonly Term[],
    element: Type,
    location: Location,
    bodyAt: (indices: readonly Term[]) => Term,
  ): LazyTensor {
    const indices = this.indicesFor(sizes);
    return this.defined(sizes, element, location, { indices, body: bodyAt(indices), guards: [] });
  }

  defined(sizes: readonly Term[], element: Type, location: Location, definition: Definition): LazyTensor {
    const lazy = Object.assign(new LazyTensor(sizes, element, location), {
      definition,
      summary: summarize(definition),
    });
    const inputs = accessesIn(definition.body).map(({ source }) => source);
    const depth = 1 + Math.max(0, ...inputs.map((input) => (input.isStored ? 0 : (this.depths.get(input) ?? 0))));
    this.depths.set(lazy, depth);
    const shape = this.scalarizedShape(lazy);
    const reductions = allReductionsIn([definition.body]);
    if (shape && reductions.length === 0) return this.scalarize(lazy, definition, shape);
    const innerDim = lazy.summary.isConstant ? undefined : innerDimOf(definition, sizes);
    if (
      innerDim !== undefined &&
      this.decisions.take(TURN_LAYOUT, location, `dimension ${innerDim} holds the channels`)
    )
      lazy.innerDim = innerDim;
    // Checks run where the program has them, whether or not anything reads the result.
    const hasChecks = definition.guards.length > 0 || reductions.some(({ reduction }) => reduction.guards.length > 0);
    if (hasChecks || lazy.summary.cost > MAX_COST || depth > MAX_INLINING_DEPTH) this.settle(lazy);
    return lazy;
  }

  private scalarize(lazy: LazyTensor, definition: Definition, shape: readonly number[]): LazyTensor {
    const elements: Term[] = [];
    forEachIndex(shape, (at) => {
      const reading = this.readingAt(
        definition,
        at.map((i) => this.algebra.integer(i)),
        new Reader(),
      );
      for (const guard of reading.ofGuards(definition.guards)) this.guardHere(guard);
      elements.push(reading.of(definition.body));
    });
    return this.ofElements(elements, lazy, lazy.summary.isConstant || undefined);
  }

  reshape(source: LazyTensor, sizes: readonly Term[], location: Location): LazyTensor {
    const { algebra } = this;
    const original = source.reshapeOf ?? source;
    const lazy = this.define(sizes, source.element, location, (indices) =>
      this.access(original, algebra.delinearize(algebra.linearize(indices, sizes), this.sizesOf(original))),
    );
    lazy.reshapeOf = original;
    return lazy;
  }

  /** Call this for a tensor that several ops read. It is stored, unless each of them can cheaply compute it again. */
  share(lazy: LazyTensor): void {
    const { heavy, cost, isView } = lazy.summary;
    if (!lazy.definition || lazy.isStored) return;
    if (isView || dequantizes(lazy.definition)) {
      for (const { source } of findTerms([lazy.definition.body], isAccess)) this.share(source);
      lazy.summary = summarize(lazy.definition);
    } else if (heavy || (cost > CHEAP && !lazy.summary.isConstant)) this.settle(lazy);
  }

  /** An element of `lazy`, for use in a definition. */
  access(lazy: LazyTensor, indices: readonly Term[]): Term {
    return this.knownElement(lazy, indices) ?? this.algebra.load(lazy, indices, lazy.element);
  }

  private knownElement(lazy: LazyTensor, indices: readonly Term[]): Term | undefined {
    const { elements, definition } = lazy;
    const isUniform =
      definition && !definition.body.isData && !definition.body.reduces && definition.body.variables.size === 0;
    if (isUniform) return definition.body;
    if (!elements) return undefined;
    const position = staticSize(this.algebra.linearize(indices, this.sizesOf(lazy)));
    return elements.every((element) => element === elements[0]) ? elements[0] : elements[position ?? -1];
  }

  /** An element of `lazy`, for scalar code. */
  readNow(lazy: LazyTensor, indices: readonly Term[]): Term {
    return this.read(lazy, indices, new Reader());
  }

  private inlines(lazy: LazyTensor, indices: readonly Term[], reader: Reader, place: Place): boolean {
    const reason = !lazy.isStored && !lazy.reshapeOf?.flat && reader.reasonToInline(lazy, indices, place);
    return reason ? this.decisions.take(INLINE_PRODUCER, lazy.location, reason.name) : false;
  }

  private read(lazy: LazyTensor, indices: readonly Term[], reader: Reader, around: Place = reader.place): Term {
    const known = this.knownElement(lazy, indices);
    if (known) return this.algebra.normalize(known);
    const { definition } = lazy;
    const place = definition && hoisted(around, indices);
    if (place && this.inlines(lazy, indices, reader, place)) {
      reader.add(lazy);
      return this.readingAt(definition, indices, reader, place).of(definition.body);
    }
    const innerDim = this.settle(lazy);
    const address = this.addressIn(this.sizesOf(lazy), indices, innerDim);
    return this.algebra.load(this.store(lazy, innerDim), [address], lazy.element);
  }

  addressIn(sizes: readonly Term[], indices: readonly Term[], innerDim: number | undefined): Term {
    return this.algebra.linearize(turned(indices, innerDim), turned(sizes, innerDim));
  }

  /** Puts `at` for the indices of a definition, and for each access in it, what `reader` makes of that. */
  private readingAt(
    { indices }: Pick<Definition, "indices">,
    at: readonly Term[],
    reader: Reader,
    place: Place = reader.place,
  ): Substitution {
    const { algebra } = this;
    const { reads } = reader;
    const bindings = indices.flatMap((index, dim) => (index.kind === "variable" ? [[index, at[dim]] as const] : []));
    return new Substitution(algebra, bindings, (term, enclosing) => {
      if (isReduced(term)) return plainSum(algebra, term.reduction);
      if (!isAccess(term)) return term.variables.size === 0 && !term.isData ? algebra.normalize(term) : undefined;
      const element =
        reads.get(term) ??
        this.read(term.source, term.indices, reader, { ...place, reducing: [...place.reducing, ...enclosing] });
      reads.set(term, element);
      return element;
    });
  }

  private emitDispatch(store: Store, given: readonly Variable[], location: Location): Value | undefined {
    const nest = splitLoops(this.algebra, { ...store, loops: given });
    return this.emitter.dispatch({ ...nest, kind: kindOf(nest.value, nest.loops), location });
  }

  /** A dispatch that makes `store`, to a buffer, in each iteration of `loops`. */
  dispatchStore(store: Store, loops: readonly Variable[], location: Location): void {
    const reading = this.readingAt({ indices: [] }, [], new Reader(loops));
    const guards = reading.ofGuards(store.guards);
    this.emitDispatch(
      { ...store, guards, address: reading.of(store.address), value: reading.of(store.value) },
      loops,
      location,
    );
  }

  /** A flat tensor with no elements written yet. */
  empty(sizes: readonly Term[], element: Type, location: Location): Ranked {
    const { algebra, emitter } = this;
    const dynamicSizes = [emitter.index(algebra.mul(...sizes))];
    return emitter.builder.located(location).create(tensor.Empty, { dynamicSizes, result: dynamicTensor(1, element) });
  }

  /** A dispatch that computes all of `lazy`, and writes each element at its place in `dest`, or else in a new tensor. */
  compute(
    lazy: LazyTensor,
    innerDim: number | undefined,
    dest?: { readonly flat: Ranked; addressOf(indices: readonly Term[]): Term },
  ): Ranked {
    const sizes = this.sizesOf(lazy);
    const indices = this.indicesFor(sizes);
    const loops = loopsAmong(turned(indices, innerDim));
    const reader = new Reader(loops);
    const own = lazy.isStored ? undefined : lazy.definition;
    if (own) reader.add(lazy);
    const reading = own && this.readingAt(own, indices, reader);
    const guards = reading?.ofGuards(own?.guards ?? []) ?? [];
    const value = own && reading ? reading.of(own.body) : this.read(lazy, indices, reader);
    const address = dest ? dest.addressOf(indices) : this.addressIn(sizes, indices, innerDim);
    const buffer = dest?.flat ?? this.empty(sizes, lazy.element, lazy.location);
    return required(this.emitDispatch({ buffer, address, value, guards }, loops, lazy.location), "result").as(
      rankedTensor,
    );
  }

  private materialize(lazy: LazyTensor, innerDim: number | undefined): Ranked {
    const { emitter } = this;
    if (innerDim !== undefined || lazy.isStored) return this.compute(lazy, innerDim);
    if (lazy.reshapeOf) return this.store(lazy.reshapeOf);
    if (lazy.definition) return this.compute(lazy, innerDim);
    const b = emitter.builder.located(lazy.location);
    const elements = required(lazy.elements, "elements").map((element) =>
      emitter.typed(this.algebra.normalize(element), lazy.element),
    );
    return flattened(
      b,
      b.create(tensor.FromElements, { elements, result: TensorType.get([elements.length], lazy.element) }),
    );
  }

  /**
   * The elements of `lazy` in memory, in row-major order or with `innerDim` innermost. Its dispatch goes where the program
   * has got to, which everything it uses dominates.
   */
  store(lazy: LazyTensor, innerDim?: number): Ranked {
    const storage = storageFor(innerDim);
    if (innerDim !== undefined && innerDim !== lazy.innerDim) return this.compute(lazy, innerDim);
    if (!lazy[storage]) {
      lazy[storage] = this.materialize(lazy, innerDim);
      lazy.summary = { cost: 1, isView: true, isConstant: lazy.summary.isConstant };
      this.stored.push([lazy, storage]);
    }
    return lazy[storage];
  }

  /** Stores `lazy` for readers that take any order, and gives the dimension that is innermost if it is not the last. */
  settle(lazy: LazyTensor): number | undefined {
    const innerDim = !lazy.turnedFlat && (lazy.flat ?? lazy.reshapeOf?.flat) ? undefined : lazy.innerDim;
    this.store(lazy, innerDim);
    return innerDim;
  }

  /** `lazy` in its own shape, with every size dynamic. */
  shaped(lazy: LazyTensor): Ranked {
    const flat = this.store(lazy);
    return unflattened(this.emitter.builder, flat, this.sizesOf(lazy).map(this.emitter.index));
  }
}
