import {
  AffineConstant,
  AffineDim,
  type AffineExpr,
  AffineMap,
  allDefined,
  forEachIndex,
  product,
  range,
  required,
  type Value,
} from "../dialects/kit.ts";
import * as linalg from "../dialects/linalg/ops.ts";
import type { Ranked } from "../dialects/tensor/types.ts";
import { polynomialOf } from "../terms/polynomial.ts";
import { everywhere, findTerms, integerOf, isLoad, type Load, type Term, type Variable } from "../terms/term.ts";
import { type ElementType, INT32 } from "./element-types.ts";
import type { ScalarProgram, Shape } from "./program.ts";
import type { ScalarExpr } from "./scalar.ts";
import { staticShape } from "./shapes.ts";

export type Indices = readonly ScalarExpr[];

/** What a nest needs of a tensor. */
interface Stored {
  readonly shape: Indices;
  readonly value: Ranked;
}

/** What a nest needs of a program whose tensors are `T`. */
interface Host<T extends Stored> extends ScalarProgram {
  empty(shape: Shape, type: ElementType): T;
  adopt(value: Value, type: ElementType, shape: Indices): T;
  listed(elements: readonly ScalarExpr[], type: ElementType, shape: Shape): T;
  ownerOf(source: object): T | undefined;
}

/** Results of one shape. Each element starts from its init, and is taken through `step` for every r below `extents`. */
export interface Nest {
  readonly shape: Shape;
  readonly extents?: Shape;
  readonly inits?: readonly ScalarExpr[];
  /** It may be called more than once, so it must not build tensors. */
  step(i: Indices, r: Indices, sofar: readonly ScalarExpr[]): readonly ScalarExpr[];
}

interface Checked extends Required<Nest> {
  readonly shape: Indices;
  readonly extents: Indices;
}

/** Nests of up to this many steps are shape arithmetic in practice. */
const MAX_UNROLLED_STEPS = 64;
/** Terms are walked recursively, so a longer chain becomes ops. */
const MAX_UNROLLED_DEPTH = 32;

/** The results as lists of scalars, if they are small and made of nothing but constants and sizes. */
function unrolled<T extends Stored>(program: Host<T>, { shape, extents, inits, step }: Checked): T[] | undefined {
  const [sizes, counts] = [staticShape(shape), staticShape(extents)];
  if (!sizes || !counts || product(sizes) * Math.max(product(counts), 1) > MAX_UNROLLED_STEPS) return undefined;
  const elements: (readonly ScalarExpr[])[] = [];
  let isKnown = true;
  forEachIndex(sizes, (i) => {
    let sofar = inits;
    forEachIndex(counts, (r) => {
      if (isKnown) sofar = step(program.ints(i), program.ints(r), sofar);
      isKnown &&= program.wantsScalars || sofar.every(({ term }) => !term.isData && term.depth <= MAX_UNROLLED_DEPTH);
    });
    elements.push(sofar);
  });
  if (!isKnown) return undefined;
  const listOf = (result: number): ScalarExpr[] => elements.map((each) => each[result]);
  return elements.at(0)?.map(({ type }, result) => program.listed(listOf(result), type, shape));
}

/** `index` as a result of an indexing map, where linalg allows that for a dimension of `size`. */
function affineOf(index: Term, size: ScalarExpr, loops: readonly Variable[]): AffineExpr | undefined {
  const dimOf = (atom: Term): AffineExpr | undefined =>
    atom.kind === "variable" && atom.role === "loop" ? AffineDim.get(loops.indexOf(atom)) : undefined;
  if (index.kind === "variable") return index.size === size.term ? dimOf(index) : undefined;
  const parts = polynomialOf(index).monomials.map(({ coefficient, atoms }) => {
    if (coefficient < 0n || atoms.length > 1) return undefined;
    if (atoms.length === 0) return AffineConstant.get(coefficient);
    return dimOf(atoms[0])?.mul(coefficient);
  });
  return allDefined(parts)?.reduce((sum, part) => sum.add(part), AffineConstant.get(0));
}

interface Input {
  readonly load?: Load;
  readonly value: Value;
  readonly map: AffineMap;
}

/** An operand for each load that moves affinely with the loops. The others become `tensor.extract`. */
function inputsOf(program: Host<Stored>, terms: readonly Term[], loops: readonly Variable[], rank: number): Input[] {
  const inputs = findTerms(terms, isLoad, everywhere).flatMap((load): Input[] => {
    const { shape, value } = required(program.ownerOf(load.source), "tensor of a load");
    const results = allDefined(load.indices.map((index, dim) => affineOf(index, shape[dim], loops)));
    return results && load.variables.size > 0 ? [{ load, value, map: AffineMap.get(loops.length, 0, results) }] : [];
  });
  // Linalg takes each loop's extent from an operand, so a window that indexes none needs one of its own.
  const unsized = range(loops.length).filter(
    (loop) => loop >= rank && !inputs.some(({ map }) => map.results.includes(AffineDim.get(loop))),
  );
  if (unsized.length === 0) return inputs;
  const taps = unsized.map((loop) => program.scalar(loops[loop].size));
  return [...inputs, { value: destination(program, taps, INT32), map: AffineMap.projection(loops.length, unsized) }];
}

/** The loops of a nest, and the index that each gives. */
function loopsOf(
  program: Host<Stored>,
  shape: Indices,
  extents: Indices,
): { loops: Variable[]; i: Indices; r: Indices } {
  const variables = [...shape, ...extents].map((size, depth) => program.loop(depth, size));
  const isSingle = ({ size }: Variable): boolean => integerOf(size) === 1n;
  const indices = variables.map((loop) => (isSingle(loop) ? program.int(0) : program.scalar(loop)));
  return {
    loops: variables.filter((loop, depth) => depth < shape.length || !isSingle(loop)),
    i: indices.slice(0, shape.length),
    r: indices.slice(shape.length),
  };
}

/** What a generic writes into. Tensors are values, so every generic of one shape and type can have the same. */
function destination(program: Host<Stored>, shape: Indices, type: ElementType, init?: ScalarExpr): Ranked {
  const key = `${type.mlir.id} ${shape.map(({ term }) => term.id)}`;
  const empty = program.once(key, () => program.empty(shape, type)).value;
  if (!init) return empty;
  const fill = (): Ranked => linalg.fill(program.builder, program.emitter.scalar(init.term), empty);
  return program.once(`${key} ${init.term.id}`, () => program.adopt(fill(), type, shape)).value;
}

function generic<T extends Stored>(program: Host<T>, { shape, extents, inits, step }: Checked): T[] {
  const { algebra, emitter } = program;
  const { loops, i, r } = loopsOf(program, shape, extents);
  const accumulators = inits.map(({ type }) => algebra.accumulator(type.mlir));
  const sofar = accumulators.map((accumulator, k) => program.scalar(accumulator, inits[k].type));
  const results = step(i, r, sofar);
  const outputs = results.map(({ type }, k) => destination(program, shape, type, inits[k]));
  const adopted = (values: readonly Value[]): T[] =>
    values.map((value, k) => program.adopt(value, results[k].type, shape));
  if ([...shape, ...extents].some((size) => size.is(0))) return adopted(outputs);

  const terms = results.map(({ term }) => term);
  const inputs = inputsOf(program, terms, loops, shape.length);
  const loaded = inputs.flatMap(({ load }) => (load ? [[load, algebra.accumulator(load.type)] as const] : []));
  const parts: linalg.GenericParts = {
    inputs: inputs.map(({ value }) => value),
    inits: outputs,
    indexingMaps: [
      ...inputs.map(({ map }) => map),
      ...outputs.map(() => AffineMap.projection(loops.length, range(shape.length))),
    ],
    iteratorTypes: loops.map((_, loop) => (loop < shape.length ? "parallel" : "reduction")),
  };
  const bodies = terms.map((term) => algebra.substitute(term, loaded));
  const values = linalg.generic(program.builder, parts, (inner, args) => {
    const isUsed = (loop: Variable): boolean => bodies.some(({ variables }) => variables.has(loop));
    const bindings = [
      ...loaded.map(([, variable], i) => [variable, args[i]] as const),
      ...accumulators.map((variable, i) => [variable, args[inputs.length + i]] as const),
      ...loops.flatMap((loop, dim) => (isUsed(loop) ? [[loop, inner.create(linalg.Index, { dim })] as const] : [])),
    ];
    return emitter.within(inner, bindings, false, () => bodies.map(emitter.scalar));
  });
  return adopted(values);
}

/** Builds one `linalg.generic`, unless the results can be worked out here. */
export function buildNest<T extends Stored>(program: Host<T>, { shape, extents = [], inits = [], step }: Nest): T[] {
  const nest = { shape: program.sizes(shape), extents: program.sizes(extents), inits, step };
  return unrolled(program, nest) ?? generic(program, nest);
}

/** result[i] = the sum of term(i, r), in the type that `term` gives */
export function buildSum<T extends Stored>(
  program: Host<T>,
  shape: Shape,
  extents: Shape,
  term: (i: Indices, r: Indices) => ScalarExpr,
): T {
  const checked = { shape: program.sizes(shape), extents: program.sizes(extents) };
  const { i, r } = loopsOf(program, checked.shape, checked.extents);
  const summand = term(i, r);
  const inits = [summand.like(0)];
  return (unrolled(program, { ...checked, inits, step: (at, over, [sofar]) => [sofar.add(term(at, over))] }) ??
    generic(program, { ...checked, inits, step: (_, __, [sofar]) => [sofar.add(summand)] }))[0];
}
