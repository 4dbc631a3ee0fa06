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
import { polynomialOf } from "../terms/polynomial.ts";
import { everywhere, findTerms, isLoad, type Load, type Term, type Variable } from "../terms/term.ts";
import { INT32 } from "./element-types.ts";
import type { Shape, TensorProgram } from "./program.ts";
import type { ScalarExpr } from "./scalar.ts";
import { staticShape, type TensorExpr } from "./tensor.ts";

export type Indices = readonly ScalarExpr[];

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
function unrolled(program: TensorProgram, { shape, extents, inits, step }: Checked): TensorExpr[] | undefined {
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
  if (index.kind === "variable" && index.size !== size.term) return undefined;
  const parts = polynomialOf(index).monomials.map(({ coefficient, atoms }) => {
    if (coefficient < 0n || atoms.length > 1) return undefined;
    if (atoms.length === 0) return AffineConstant.get(coefficient);
    const [atom] = atoms;
    return atom.kind === "variable" ? AffineDim.get(loops.indexOf(atom)).mul(coefficient) : undefined;
  });
  return allDefined(parts)?.reduce((sum, part) => sum.add(part), AffineConstant.get(0));
}

interface Input {
  readonly load?: Load;
  readonly value: Value;
  readonly map: AffineMap;
}

/** An operand for each load that moves affinely with the loops. The others become `tensor.extract`. */
function inputsOf(program: TensorProgram, terms: readonly Term[], loops: readonly Variable[], rank: number): Input[] {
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
  const window = program.empty(
    unsized.map((loop) => program.scalar(loops[loop].size)),
    INT32,
  );
  return [...inputs, { value: window.value, map: AffineMap.projection(loops.length, unsized) }];
}

function generic(program: TensorProgram, { shape, extents, inits, step }: Checked): TensorExpr[] {
  const { algebra, emitter } = program;
  const [parallel, reducing] = [shape, extents].map((sizes) => sizes.map(({ term }) => algebra.loop(term)));
  const isSingle = ({ size }: Variable): boolean => size === algebra.integer(1);
  const indexOf = (loop: Variable): ScalarExpr => (isSingle(loop) ? program.int(0) : program.scalar(loop));
  const accumulators = inits.map(({ type }) => algebra.accumulator(type.mlir));
  const sofar = accumulators.map((accumulator, i) => program.scalar(accumulator, inits[i].type));
  const results = step(parallel.map(indexOf), reducing.map(indexOf), sofar);
  const outputs = results.map(({ type }, i) => {
    const empty = program.empty(shape, type);
    if (!inits[i]) return empty;
    return program.adopt(linalg.fill(program.builder, emitter.scalar(inits[i].term), empty.value), type, shape);
  });
  if ([...shape, ...extents].some((size) => size.is(0))) return outputs;

  const loops = [...parallel, ...reducing.filter((loop) => !isSingle(loop))];
  const terms = results.map(({ term }) => term);
  const inputs = inputsOf(program, terms, loops, shape.length);
  const loaded = inputs.flatMap(({ load }) => (load ? [[load, algebra.accumulator(load.type)] as const] : []));
  const parts: linalg.GenericParts = {
    inputs: inputs.map(({ value }) => value),
    inits: outputs.map(({ value }) => value),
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
  return values.map((value, i) => program.adopt(value, results[i].type, shape));
}

/** Builds one `linalg.generic`, unless the results can be worked out here. */
export function buildNest(program: TensorProgram, { shape, extents = [], inits = [], step }: Nest): TensorExpr[] {
  const nest = { shape: program.sizes(shape), extents: program.sizes(extents), inits, step };
  return unrolled(program, nest) ?? generic(program, nest);
}
