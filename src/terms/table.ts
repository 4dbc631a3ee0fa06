import {
  type AnyOpDef,
  IntegerAttr,
  i64,
  indexType,
  type NumberAttr,
  Operation,
  type Properties,
  sameItems,
  type Type,
  unknownLocation,
  Value,
} from "../dialects/kit.ts";
import type { CombiningKind } from "../dialects/vector/ops.ts";
import { ListPool, mixHash } from "../ir/interned.ts";
import { setObserver } from "../ir/observer.ts";
import { type Polynomial, polynomialOf } from "./polynomial.ts";
import {
  childrenOf,
  type Readable,
  type Reduction,
  type Term,
  type TermNode,
  termsOfReduction,
  type Variable,
} from "./term.ts";

const NO_VARIABLES: ReadonlySet<Variable> = new Set();

/** Adds the count and the ids of `items` to `key`. */
function withIds(key: number[], items: readonly ({ readonly id: number } | undefined)[]): number[] {
  key.push(items.length);
  for (let i = 0; i < items.length; i++) key.push(items[i]?.id ?? -1);
  return key;
}

function hashOf(seed: number, terms: readonly Term[]): number {
  let hash = seed;
  for (let i = 0; i < terms.length; i++) hash = mixHash(hash, terms[i].id);
  return hash;
}

/** The type that terms use for values of `type`. */
export const termType = (type: Type): Type => (type === indexType ? i64 : type);

type Parts<T extends Term> = T extends unknown ? Omit<T, Exclude<keyof TermNode, "type">> : never;

type AnyParts = { [Name in Term extends infer Each ? (Each extends Term ? keyof Each : never) : never]?: unknown };

/** Every kind of term gets every field, since V8 reads objects of one shape much faster than those of eight. */
function uniform(parts: AnyParts, id: number, children: readonly Term[], variables: ReadonlySet<Variable>): Term {
  const { kind, type, value, role, size, atoms, source, indices, sample, result, operands } = parts;
  const { reduction, combining, lane, operand } = parts;
  let isData = kind === "load" || role === "accumulator";
  let reduces = kind === "reduced";
  let divides = (sample as Operation | undefined)?.name === "arith.divui";
  let depth = 0;
  for (let i = 0; i < children.length; i++) {
    isData ||= children[i].isData;
    reduces ||= children[i].reduces;
    divides ||= children[i].divides;
    depth = Math.max(depth, children[i].depth + 1);
  }
  // biome-ignore format: a field a line would hide how plain this is
  return {
    kind, type, id, variables, isData, reduces, divides, depth, polynomial: undefined,
    value, role, size, atoms, source, indices, sample, result, operands, reduction, combining, lane, operand,
  } as Term;
}

function freeVariables(children: readonly Term[]): ReadonlySet<Variable> {
  let widest = NO_VARIABLES;
  for (let i = 0; i < children.length; i++)
    if (children[i].variables.size > widest.size) widest = children[i].variables;
  let union: Set<Variable> | undefined;
  for (let i = 0; i < children.length; i++) {
    const { variables } = children[i];
    if (variables === widest || variables.size === 0) continue;
    for (const variable of variables)
      if (!widest.has(variable)) {
        union ??= new Set(widest);
        union.add(variable);
      }
  }
  return union ?? widest;
}

/** Makes terms exactly as asked, and each distinct one once. `Algebra` simplifies on top of it. */
export class TermTable {
  /** Sums, loads and applications are nearly all terms, so they are found by a hash, with no key to build. */
  private readonly byHash = new Map<number, Term[]>();
  private readonly leaves = new Map<NumberAttr | Value | number | bigint, Term>();
  private readonly binders = new ListPool<Term>();
  private readonly samples = new ListPool<Operation>();
  private readonly reductions = new ListPool<Reduction>();
  private readonly objectIds = new Map<object | string, number>();
  private count = 0;

  private idOf(thing: object | string): number {
    let id = this.objectIds.get(thing);
    if (id === undefined) {
      id = this.objectIds.size;
      this.objectIds.set(thing, id);
    }
    return id;
  }

  private make(parts: Parts<Term>, bound?: readonly Variable[]): Term {
    const children = childrenOf(parts as Term);
    const free = freeVariables(children);
    const variables = bound ? new Set([...free].filter((variable) => !bound.includes(variable))) : free;
    return uniform(parts, this.count++, children, variables);
  }

  private withHash(hash: number): Term[] {
    let alike = this.byHash.get(hash);
    if (!alike) {
      alike = [];
      this.byHash.set(hash, alike);
    }
    return alike;
  }

  private added(alike: Term[], parts: Parts<Term>): Term {
    return alike[alike.push(this.make(parts)) - 1];
  }

  private leaf(key: NumberAttr | Value | number | bigint, term: Term): Term {
    this.leaves.set(key, term);
    return term;
  }

  constant(given: NumberAttr): Term {
    const value = given.type === indexType ? IntegerAttr.get(i64, given.value) : given;
    return this.leaves.get(value) ?? this.leaf(value, this.make({ kind: "constant", type: value.type, value }));
  }

  integer(value: number | bigint): Term {
    return this.leaves.get(value) ?? this.leaf(value, this.constant(IntegerAttr.get(i64, value)));
  }

  outer(value: Value): Term {
    return this.leaves.get(value) ?? this.leaf(value, this.make({ kind: "outer", type: termType(value.type), value }));
  }

  private variable(role: Variable["role"], type: Type, size: Term): Variable {
    const variables = new Set<Variable>();
    const parts = { kind: "variable", type, role, size };
    const variable = uniform(parts, this.count++, [], variables) as Variable;
    variables.add(variable);
    return variable;
  }

  loop(size: Term | number): Variable {
    return this.variable("loop", i64, typeof size === "number" ? this.integer(size) : size);
  }

  lane(count: number): Variable {
    return this.variable("lane", i64, this.integer(count));
  }

  accumulator(type: Type): Variable {
    return this.variable("accumulator", type, this.integer(0));
  }

  sum(given: Polynomial): Term {
    const polynomial = given.wrapped();
    if (polynomial.isConstant) return this.integer(polynomial.constantPart);
    const { monomials } = polynomial;
    if (monomials.length === 1 && monomials[0].coefficient === 1n && monomials[0].atoms.length === 1)
      return monomials[0].atoms[0];
    let hash = 0;
    for (let i = 0; i < monomials.length; i++)
      hash = hashOf(mixHash(hash, Number(monomials[i].coefficient)), monomials[i].atoms);
    const alike = this.withHash(hash);
    for (let i = 0; i < alike.length; i++)
      if (alike[i].kind === "sum" && polynomialOf(alike[i]).equals(polynomial)) return alike[i];
    const term = this.added(alike, { kind: "sum", type: i64, atoms: polynomial.atoms });
    term.polynomial = polynomial;
    return term;
  }

  load(source: Readable, indices: readonly Term[], type: Type): Term {
    const alike = this.withHash(hashOf(this.idOf(source), indices));
    for (const term of alike)
      if (term.kind === "load" && term.source === source && sameItems(term.indices, indices)) return term;
    return this.added(alike, { kind: "load", type: termType(type), source, indices });
  }

  sample(
    def: AnyOpDef,
    properties: Properties,
    operandTypes: readonly Type[],
    resultTypes: readonly Type[],
  ): Operation {
    return this.samples.get(withIds(withIds(withIds([def.id], properties), operandTypes), resultTypes), () => {
      const placeholders = operandTypes.map((type) => new Value(type, undefined, 0));
      // A sample is in no program, so a rewrite that is being checked must not hear of it.
      const observer = setObserver(undefined);
      const sample = new Operation(def, unknownLocation, placeholders, resultTypes, properties);
      setObserver(observer);
      return sample;
    });
  }

  protected applyAsIs(sample: Operation, operands: readonly Term[], result: number): Term {
    const alike = this.withHash(hashOf(sample.def.id, operands));
    for (let i = 0; i < alike.length; i++) {
      const term = alike[i];
      if (
        term.kind === "apply" &&
        term.sample === sample &&
        term.result === result &&
        sameItems(term.operands, operands)
      )
        return term;
    }
    return this.added(alike, { kind: "apply", type: sample.resultAt(result).type, sample, result, operands });
  }

  protected reducedAsIs(given: Reduction, result: number): Term {
    const bound = [...given.loops, ...given.accumulators];
    const reduction = this.reductions.get(withIds(withIds([], bound), termsOfReduction(given)), () => given);
    return this.binders.get([this.idOf(reduction), result], () =>
      this.make({ kind: "reduced", type: reduction.inits[result].type, reduction, result }, bound),
    );
  }

  across(combining: CombiningKind, lane: Variable, operand: Term): Term {
    return this.binders.get([this.idOf(combining), lane.id, operand.id], () =>
      this.make({ kind: "across", type: operand.type, combining, lane, operand }, [lane]),
    );
  }
}
