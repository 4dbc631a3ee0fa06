import type { Location, NumberAttr, Operation, Type, Value } from "../dialects/kit.ts";
import type { CombiningKind } from "../dialects/vector/ops.ts";

// A term is a pure scalar computation, as a graph in which equal terms are one object. Fusing, tiling and unrolling
// are all substitution on terms. Terms have no `index` type: they compute with i64.

export interface TermNode {
  readonly id: number;
  readonly type: Type;
  /** The variables that it depends on and does not bind. */
  readonly variables: ReadonlySet<Variable>;
  /** Whether it depends on memory or on an accumulator, and not only on sizes and positions. */
  readonly isData: boolean;
  /** Whether there is a reduction in it. */
  readonly reduces: boolean;
  /** Whether there is an unsigned division in it. */
  readonly divides: boolean;
  readonly depth: number;
}

export interface Constant extends TermNode {
  readonly kind: "constant";
  readonly value: NumberAttr;
}

/** An SSA value from outside. */
export interface Outer extends TermNode {
  readonly kind: "outer";
  readonly value: Value;
}

export interface Variable extends TermNode {
  readonly kind: "variable";
  /** A loop and a vector's lane count from 0 up to `size`. An accumulator has no size. */
  readonly role: "loop" | "lane" | "accumulator";
  readonly size: Term;
}

/** An i64 polynomial that is neither a constant nor a lone atom. */
export interface Sum extends TermNode {
  readonly kind: "sum";
  readonly atoms: readonly Term[];
}

/** What a load reads: a flat tensor or buffer, or, while fusing, a tensor that may never be stored. */
export type Readable = object;

export interface Load extends TermNode {
  readonly kind: "load";
  readonly source: Readable;
  readonly indices: readonly Term[];
}

/** One result of an elementwise op. `sample` is such an op on placeholders, with its attributes and types. */
export interface Apply extends TermNode {
  readonly kind: "apply";
  readonly sample: Operation;
  readonly result: number;
  readonly operands: readonly Term[];
}

/** A condition that must hold before the terms in its scope are computed. */
export interface Guard {
  readonly condition: Term;
  readonly message: string;
  readonly location: Location;
}

/** Nested loops, outermost first, that take each accumulator from its init through its step. */
export interface Reduction {
  readonly loops: readonly Variable[];
  readonly accumulators: readonly Variable[];
  readonly inits: readonly Term[];
  readonly steps: readonly Term[];
  readonly guards: readonly Guard[];
}

/** The last value of one accumulator. */
export interface Reduced extends TermNode {
  readonly kind: "reduced";
  readonly reduction: Reduction;
  readonly result: number;
}

/** `operand` combined over all values of `lane`. */
export interface Across extends TermNode {
  readonly kind: "across";
  readonly combining: CombiningKind;
  readonly lane: Variable;
  readonly operand: Term;
}

export type Term = Constant | Outer | Variable | Sum | Load | Apply | Reduced | Across;

export function termsOfReduction({ loops, inits, steps, guards }: Reduction): Term[] {
  return [...loops.map(({ size }) => size), ...inits, ...guards.map(({ condition }) => condition), ...steps];
}

/** Such a reduction must keep its order and its type. */
export const checksItsTotal = ({ guards, accumulators }: Reduction): boolean =>
  guards.some(({ condition }) => dependsOn(condition, accumulators));

export function childrenOf(term: Term): readonly Term[] {
  switch (term.kind) {
    case "sum":
      return term.atoms;
    case "load":
      return term.indices;
    case "apply":
      return term.operands;
    case "reduced":
      return termsOfReduction(term.reduction);
    case "across":
      return [term.operand];
    default:
      return [];
  }
}

/** The distinct subterms that pass `test`, from left to right. The search goes on inside those that `enters` allows. */
export function findTerms<T extends Term>(
  roots: readonly Term[],
  test: (term: Term) => term is T,
  enters?: (term: Term) => boolean,
): T[] {
  const seen = new Set<Term>();
  const found: T[] = [];
  const visit = (term: Term): void => {
    if (seen.has(term)) return;
    seen.add(term);
    const passes = test(term);
    if (passes) found.push(term);
    if (enters ? enters(term) : !passes) childrenOf(term).forEach(visit);
  };
  roots.forEach(visit);
  return found;
}

/** The loads that are not part of another's address. */
export const loadsIn = (roots: readonly Term[]): Load[] =>
  findTerms(roots, isLoad, (term) => term.isData && !isLoad(term));
export const allLoadsIn = (roots: readonly Term[]): Load[] => findTerms(roots, isLoad, ({ isData }) => isData);
/** The reductions that are not inside another. */
export const reductionsIn = (roots: readonly Term[]): Reduced[] =>
  findTerms(roots, isReduced, (term) => term.reduces && !isReduced(term));
export const allReductionsIn = (roots: readonly Term[]): Reduced[] =>
  findTerms(roots, isReduced, ({ reduces }) => reduces);
export const quotientsIn = (roots: readonly Term[]): Apply[] => findTerms(roots, isQuotient, ({ divides }) => divides);

export const everywhere = (): boolean => true;
export const isLoad = (term: Term): term is Load => term.kind === "load";
export const isReduced = (term: Term): term is Reduced => term.kind === "reduced";

export function isApply<Name extends string>(
  term: Term,
  name?: Name,
): term is Apply & { readonly sample: { readonly name: Name } } {
  return term.kind === "apply" && (name === undefined || term.sample.name === name);
}

/** Whether `term` is an unsigned division that varies with some loop. Delinearizing an index makes these. */
export const isQuotient = (term: Term): term is Apply =>
  isApply(term, "arith.divui") && !term.isData && term.variables.size > 0;

export function dependsOn(term: Term, variables: readonly Variable[]): boolean {
  if (term.variables.size === 0) return false;
  for (let i = 0; i < variables.length; i++) if (term.variables.has(variables[i])) return true;
  return false;
}

export function integerOf(term: Term): bigint | undefined {
  return term.kind === "constant" && typeof term.value.value === "bigint" ? term.value.value : undefined;
}

/** A size or count that is known while compiling. */
export function staticSize(term: Term): number | undefined {
  const value = integerOf(term);
  return value === undefined ? undefined : Number(value);
}

export const sizesOf = (loops: readonly Variable[]): Term[] => loops.map(({ size }) => size);
