import * as arith from "../../dialects/arith/ops.ts";
import {
  allDefined,
  type DenseElementsAttr,
  DYNAMIC,
  forEachIndex,
  indexType,
  isIntegerOrIndex,
  type Location,
  product,
  rankedTensor,
  required,
  TensorType,
  type Type,
  type Value,
} from "../../dialects/kit.ts";
import type { Slice } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Algebra } from "../../terms/algebra.ts";
import type { Emitter } from "../../terms/emitter.ts";
import { Substitution } from "../../terms/substitution.ts";
import { everywhere, findTerms, type Guard, isReduced, staticSize, type Term } from "../../terms/term.ts";
import { type Decisions, defineDecision } from "../decisions.ts";
import { dynamicTensor, flattened, unflattened } from "./flat.ts";
import { CHEAP, Dispatch, hoisted, type Place } from "./inlining.ts";
import { type Definition, isAccess, LazyTensor, loopsAmong, summarize } from "./lazy-tensor.ts";

type Tensor = Value<TensorType>;

/** Integer tensors up to this size are shapes in practice, and become scalar code. */
const MAX_SCALARIZED = 16;
/** These bound the size of a kernel, and the depth of recursion over its terms. */
const MAX_COST = 120;
const MAX_INLINING_DEPTH = 48;

const INLINE_PRODUCER = defineDecision("inline-producer", {
  summary: "Computes a tensor inside the dispatch that reads it",
  otherwise: "The tensor is stored by a dispatch of its own",
});

/** Keeps a function's tensors lazy, and emits a dispatch for each one that has to be stored. */
export class Tensors {
  private readonly algebra: Algebra;
  private readonly depths = new Map<LazyTensor, number>();
  /** What has been stored, in order, so that leaving a region can forget its part. */
  private readonly stored: LazyTensor[] = [];

  constructor(
    private readonly emitter: Emitter,
    private readonly decisions: Decisions,
    private readonly guardHere: (guard: Guard) => void,
  ) {
    this.algebra = emitter.algebra;
  }

  sizesOf({ sizes }: LazyTensor): Term[] {
    return sizes.map((size) => this.algebra.normalize(size));
  }

  /** Runs `action`, which fills a nested region, and forgets what was stored in there. */
  inRegion(action: () => void): void {
    const before = this.stored.length;
    action();
    for (const lazy of this.stored.splice(before)) lazy.flat = undefined;
  }

  /** A tensor that some op or caller gives. */
  adopt(value: Tensor, location: Location): LazyTensor {
    const { algebra, emitter } = this;
    const sizes = value.type.shape.map((size, dim) => {
      if (size !== DYNAMIC) return algebra.integer(size);
      const term = algebra.outer(tensor.dimOf(emitter.builder, value, dim));
      algebra.assumeSize(term);
      return term;
    });
    return this.holding(flattened(emitter.builder, value), sizes, location);
  }

  holding(flat: Tensor, sizes: readonly Term[], location: Location): LazyTensor {
    return Object.assign(new LazyTensor(sizes, flat.type.element, location), { flat });
  }

  constant(dense: DenseElementsAttr, location: Location): LazyTensor {
    const { algebra, emitter } = this;
    const { shape, element, elementCount } = dense.type;
    const sizes = shape.map((size) => algebra.integer(size));
    if (dense.isSplat) return this.define(sizes, element, location, () => algebra.constant(dense.part(0)));
    const value = emitter.builder
      .located(location)
      .create(arith.Constant, { value: dense.reshape(TensorType.get([elementCount], element)) });
    const lazy = this.holding(flattened(emitter.builder, value.as(rankedTensor)), sizes, location);
    lazy.summary = { ...lazy.summary, isConstant: true };
    if (this.scalarizedShape(lazy))
      lazy.elements = Array.from({ length: elementCount }, (_, i) => algebra.constant(dense.part(i)));
    return lazy;
  }

  ofElements(elements: readonly Term[], sizes: readonly Term[], element: Type, location: Location): LazyTensor {
    const lazy = Object.assign(new LazyTensor(sizes, element, location), { elements });
    lazy.summary = { ...lazy.summary, isConstant: elements.every(({ kind }) => kind === "constant") };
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
    const inputs = findTerms([definition.body], isAccess, everywhere).map(({ source }) => source);
    const depth = 1 + Math.max(0, ...inputs.map((input) => (input.flat ? 0 : (this.depths.get(input) ?? 0))));
    this.depths.set(lazy, depth);
    const shape = this.scalarizedShape(lazy);
    const reductions = findTerms([definition.body], isReduced, everywhere);
    if (shape && reductions.length === 0) return this.scalarize(lazy, definition, shape);
    // Checks run where the program has them, whether or not anything reads the result.
    const hasChecks = definition.guards.length > 0 || reductions.some(({ reduction }) => reduction.guards.length > 0);
    if (hasChecks || lazy.summary.cost > MAX_COST || depth > MAX_INLINING_DEPTH) this.store(lazy);
    return lazy;
  }

  private scalarize(lazy: LazyTensor, definition: Definition, shape: readonly number[]): LazyTensor {
    const elements: Term[] = [];
    forEachIndex(shape, (at) => {
      const { body, guards } = this.instantiate(
        definition,
        at.map((i) => this.algebra.integer(i)),
        new Dispatch(),
      );
      for (const guard of guards) this.guardHere(guard);
      elements.push(body);
    });
    return this.ofElements(elements, lazy.sizes, lazy.element, lazy.location);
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
    if (!lazy.definition || lazy.flat) return;
    if (isView) for (const { source } of findTerms([lazy.definition.body], isAccess)) this.share(source);
    else if (heavy || (cost > CHEAP && !lazy.summary.isConstant)) this.store(lazy);
    if (isView) lazy.summary = summarize(lazy.definition);
  }

  /** An element of `lazy`, for use in a definition. */
  access(lazy: LazyTensor, indices: readonly Term[]): Term {
    return this.knownElement(lazy, indices) ?? this.algebra.load(lazy, indices, lazy.element);
  }

  private knownElement(lazy: LazyTensor, indices: readonly Term[]): Term | undefined {
    const { elements, definition } = lazy;
    const isUniform = definition && !definition.body.isData && definition.body.variables.size === 0;
    if (isUniform) return definition.body;
    if (!elements) return undefined;
    const position = staticSize(this.algebra.linearize(indices, this.sizesOf(lazy)));
    return elements.every((element) => element === elements[0]) ? elements[0] : elements[position ?? -1];
  }

  /** An element of `lazy`, for scalar code. */
  readNow(lazy: LazyTensor, indices: readonly Term[]): Term {
    return this.read(lazy, indices, new Dispatch());
  }

  private read(lazy: LazyTensor, indices: readonly Term[], dispatch: Dispatch, around: Place = dispatch.place): Term {
    const place = hoisted(around, indices);
    const known = this.knownElement(lazy, indices);
    if (known) return this.algebra.normalize(known);
    if (
      lazy.definition &&
      !lazy.flat &&
      !lazy.reshapeOf?.flat &&
      dispatch.inlines(lazy, indices, place) &&
      this.decisions.take(INLINE_PRODUCER, lazy.location, "no work is repeated")
    ) {
      dispatch.add(lazy);
      return this.instantiate(lazy.definition, indices, dispatch, place).body;
    }
    return this.algebra.load(this.store(lazy), [this.algebra.linearize(indices, this.sizesOf(lazy))], lazy.element);
  }

  private instantiate(
    definition: Definition,
    at: readonly Term[],
    dispatch: Dispatch,
    place: Place = dispatch.place,
  ): Omit<Definition, "indices"> {
    const { algebra } = this;
    const { reads } = dispatch;
    const bindings = definition.indices.flatMap((index, dim) =>
      index.kind === "variable" ? [[index, at[dim]] as const] : [],
    );
    const substitution = new Substitution(algebra, bindings, (term, enclosing) => {
      if (!isAccess(term)) return term.variables.size === 0 && !term.isData ? algebra.normalize(term) : undefined;
      const element =
        reads.get(term) ??
        this.read(term.source, term.indices, dispatch, { ...place, reducing: [...place.reducing, ...enclosing] });
      reads.set(term, element);
      return element;
    });
    return { guards: substitution.ofGuards(definition.guards), body: substitution.of(definition.body) };
  }

  /** A dispatch that computes all of `lazy`, in its own shape. */
  private generate(lazy: LazyTensor): Tensor {
    const { algebra, emitter } = this;
    const sizes = lazy.sizes.length > 0 ? this.sizesOf(lazy) : [algebra.integer(1)];
    const indices = this.indicesFor(sizes);
    const dispatch = new Dispatch(loopsAmong(indices));
    const own = lazy.flat ? undefined : lazy.definition;
    if (own) dispatch.add(lazy);
    const at = indices.slice(0, lazy.sizes.length);
    const { body, guards } = own
      ? this.instantiate(own, at, dispatch)
      : { body: this.read(lazy, at, dispatch), guards: [] };

    const dynamicExtents = sizes.map(emitter.index);
    const b = emitter.builder.located(lazy.location);
    const region = b.region(
      sizes.map(() => indexType),
      (inner, args) => {
        const bindings = indices.flatMap((index, dim) =>
          index.kind === "variable" ? [[index, args[dim]] as const] : [],
        );
        emitter.within(inner, bindings, true, () => {
          for (const guard of guards) emitter.guard(guard);
          inner.create(tensor.Yield, { value: emitter.typed(body, lazy.element) });
        });
      },
    );
    return b.create(tensor.Generate, {
      dynamicExtents,
      body: region,
      result: dynamicTensor(sizes.length, lazy.element),
    });
  }

  private materialize(lazy: LazyTensor): Tensor {
    const { emitter } = this;
    if (lazy.reshapeOf) return this.store(lazy.reshapeOf);
    const b = emitter.builder.located(lazy.location);
    if (lazy.definition) return flattened(b, this.generate(lazy));
    const elements = required(lazy.elements, "elements").map((element) =>
      emitter.typed(this.algebra.normalize(element), lazy.element),
    );
    return flattened(
      b,
      b.create(tensor.FromElements, { elements, result: TensorType.get([elements.length], lazy.element) }),
    );
  }

  /** The elements of `lazy` in memory. Its dispatch goes where the program has got to, which everything it uses dominates. */
  store(lazy: LazyTensor): Tensor {
    if (!lazy.flat) {
      lazy.flat = this.materialize(lazy);
      lazy.summary = { cost: 1, isView: true, isConstant: lazy.summary.isConstant };
      this.stored.push(lazy);
    }
    return lazy.flat;
  }

  /** `lazy` in its own shape, with every size dynamic. */
  shaped(lazy: LazyTensor): Tensor {
    const flat = this.store(lazy);
    return unflattened(this.emitter.builder, flat, this.sizesOf(lazy).map(this.emitter.index));
  }

  /** `dest` with `source`, which has the slice's sizes, written into it. Planning makes the two ops one dispatch. */
  insertSlice(source: LazyTensor, dest: Tensor, { offsets, strides }: Omit<Slice<Term>, "sizes">): Tensor {
    const { emitter } = this;
    const slice = {
      offsets: offsets.map(emitter.index),
      sizes: this.sizesOf(source).map(emitter.index),
      strides: strides.map(emitter.index),
    };
    const generated = this.generate(source);
    return tensor.insertSlice(emitter.builder.located(source.location), generated, dest, slice);
  }
}
