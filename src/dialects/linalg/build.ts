import { foldedApply } from "../affine/ops.ts";
import { indexValue } from "../arith/ops.ts";
import {
  AffineDim,
  AffineMap,
  type Builder,
  Cloner,
  type Operation,
  producer,
  range,
  rankedTensor,
  type TensorType,
  type Type,
  Value,
} from "../kit.ts";
import type { Mixed } from "../shared/mixed.ts";
import * as tensor from "../tensor/ops.ts";
import type { IteratorType } from "./attributes.ts";
import { Index, Yield } from "./body-ops.ts";
import { Fill } from "./elementwise-ops.ts";
import { Generic } from "./generic.ts";
import { type LoopNest, parallelLoops, type Structured, scalarTypeOf } from "./structured.ts";

/** Gets an element of each input and init, and gives the new element of each init. */
export type BodyBuilder = (b: Builder, args: readonly Value[]) => Value | readonly Value[];

/** Without `iteratorTypes`, all loops are parallel. */
export type GenericParts = Omit<LoopNest, "iteratorTypes"> & { readonly iteratorTypes?: readonly IteratorType[] };

export function genericOp(b: Builder, parts: GenericParts, body: BodyBuilder): Operation {
  const { inputs, inits, indexingMaps, iteratorTypes = parallelLoops(indexingMaps[0].dimCount) } = parts;
  const region = b.region([...inputs, ...inits].map(scalarTypeOf), (inner, args) => {
    const yielded = body(inner, args);
    inner.create(Yield, { values: yielded instanceof Value ? [yielded] : yielded });
  });
  const fields = { inputs, outputs: inits, indexing_maps: indexingMaps, iterator_types: iteratorTypes, region };
  return b.insert(Generic.instantiate(fields, b.location));
}

/** Builds a `linalg.generic` and gives its results. */
export function generic(b: Builder, parts: GenericParts, body: BodyBuilder): readonly Value<TensorType>[] {
  return Generic.view(genericOp(b, parts, body)).result_tensors;
}

/** `init` with every element set to `value`. */
export function fill(b: Builder, value: Value, init: Value<TensorType>): Value<TensorType> {
  return b.create(Fill, { inputs: [value], outputs: [init] })[0];
}

export interface Filled {
  readonly value: Value;
  readonly init: Value<TensorType>;
}

/** The parts of the `linalg.fill` that defines `result`. */
export function filledBy(result: Value): Filled | undefined {
  const op = producer(result, Fill);
  return op && { value: op.inputs[0], init: op.outputs[0].as(rankedTensor) };
}

/** Gives what the index of one of a structured op's loops has become. */
export type LoopIndex = (b: Builder, loop: number) => Mixed;

/** The old loop indices, where `oldLoops` maps the loops of the op being built to them. */
export function indexThrough(oldLoops: AffineMap): LoopIndex {
  return (b, loop) => {
    const expr = oldLoops.results[loop];
    const indices = range(oldLoops.dimCount).map((dim) =>
      expr.mentions(AffineDim.get(dim)) ? b.create(Index, { dim }) : 0,
    );
    return foldedApply(b, oldLoops.withResults([expr]), indices);
  };
}

/**
 * Copies the body of `nest` to `b` with `args` for its arguments, and gives what it yields. This is the one way to move a
 * body into other loops, and so it asks what each `linalg.index` becomes.
 */
export function inlineBody(b: Builder, { body }: Structured, args: readonly Value[], indexOf: LoopIndex): Value[] {
  const cloner = new Cloner().map(body.arguments, args);
  for (let op = body.first; op?.next; op = op.next) {
    const index = Index.match(op);
    if (index) cloner.map(op.results, [indexValue(b, indexOf(b.located(op.location), index.dim))]);
    else b.clone(op, cloner);
  }
  return body.terminator.operands.map((value) => cloner.lookup(value));
}

export const sameLoops: LoopIndex = (b, dim) => b.create(Index, { dim });

/** Builds the `linalg.generic` that does what `nest` does. */
export function generalize(b: Builder, nest: Structured): Operation {
  return genericOp(b, nest, (inner, args) => inlineBody(inner, nest, args, sameLoops));
}

/**
 * Builds `nest` over other loops, where `oldLoops` maps the new indices to the old. The indexing maps are composed with
 * it, unless `parts` brings its own for reshaped operands.
 */
export function remapLoops(
  b: Builder,
  nest: Structured,
  oldLoops: AffineMap,
  parts: Pick<LoopNest, "iteratorTypes"> & Partial<LoopNest>,
): Operation {
  const { inputs, inits } = nest;
  const indexingMaps = nest.indexingMaps.map((map) => map.compose(oldLoops));
  return genericOp(b, { inputs, inits, indexingMaps, ...parts }, (inner, args) =>
    inlineBody(inner, nest, args, indexThrough(oldLoops)),
  );
}

/** A generic that gives tensors of these element types, element by element, from `sources` of one shape. */
export function elementwise(
  b: Builder,
  sources: readonly Value<TensorType>[],
  elements: readonly Type[],
  body: BodyBuilder,
): readonly Value<TensorType>[] {
  const sizes = tensor.sizesOf(b, sources[0]);
  const inits = elements.map((element) => tensor.empty(b, sizes, element));
  const indexingMaps = [...sources, ...inits].map(() => AffineMap.identity(sizes.length));
  return generic(b, { inputs: sources, inits, indexingMaps }, (inner, args) =>
    body(inner, args.slice(0, sources.length)),
  );
}
