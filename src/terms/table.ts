import {
  type AnyOpDef,
  IntegerAttr,
  i64,
  indexType,
  type NumberAttr,
  Operation,
  type Properties,
  type Type,
  unknownLocation,
  Value,
} from "../dialects/kit.ts";
import type { CombiningKind } from "../dialects/vector/ops.ts";
import { ListPool } from "../ir/interned.ts";
import { setObserver } from "../ir/observer.ts";
import { Polynomial } from "./polynomial.ts";
import { childrenOf, type Reduction, type Source, type Term, termsOfReduction, type Variable } from "./term.ts";

const NO_VARIABLES: ReadonlySet<Variable> = new Set();
/** The first number of a term's key. */
const [CONSTANT, OUTER, SUM, LOAD, APPLY, REDUCED, ACROSS] = [0, 1, 2, 3, 4, 5, 6];

/** Adds the count and the ids of `items` to `key`. */
function withIds(key: number[], items: readonly ({ readonly id: number } | undefined)[]): number[] {
  key.push(items.length);
  for (let i = 0; i < items.length; i++) key.push(items[i]?.id ?? -1);
  return key;
}

function keyOfSum({ monomials }: Polynomial): number[] {
  const key = [SUM];
  for (const { coefficient, atoms } of monomials) {
    const number = Number(coefficient);
    key.push(number, Number.isSafeInteger(number) ? 0 : Number(coefficient - BigInt(number)));
    withIds(key, atoms);
  }
  return key;
}

/** The type that terms use for values of `type`. */
export const termType = (type: Type): Type => (type === indexType ? i64 : type);

type Parts<T extends Term> = T extends unknown ? Omit<T, "id" | "variables" | "isData" | "depth"> : never;

type AnyParts = { [Name in Term extends infer Each ? (Each extends Term ? keyof Each : never) : never]?: unknown };

/** Every kind of term gets every field, since V8 reads objects of one shape much faster than those of eight. */
function uniform(parts: AnyParts, id: number, variables: ReadonlySet<Variable>, isData: boolean, depth: number): Term {
  const { kind, type, value, role, size, polynomial, source, indices, sample, result, operands } = parts;
  const { reduction, combining, lane, operand } = parts;
  // biome-ignore format: a field a line would hide how plain this is
  return {
    kind, type, id, variables, isData, depth,
    value, role, size, polynomial, source, indices, sample, result, operands, reduction, combining, lane, operand,
  } as Term;
}

function freeVariables(children: readonly Term[], bound: readonly Variable[]): ReadonlySet<Variable> {
  let union = NO_VARIABLES;
  for (const { variables } of children) {
    if (union.size === 0) union = variables;
    else for (const variable of variables) if (!union.has(variable)) union = new Set(union).add(variable);
  }
  return bound.length === 0 ? union : new Set([...union].filter((variable) => !bound.includes(variable)));
}

/** Makes terms exactly as asked, and each distinct one once. `Algebra` simplifies on top of it. */
export class TermTable {
  private readonly terms = new ListPool<Term>();
  private readonly samples = new ListPool<Operation>();
  private readonly reductions = new ListPool<Reduction>();
  private readonly objectIds = new Map<object | string, number>();
  private readonly integers = new Map<number | bigint, Term>();
  private count = 0;

  private idOf(thing: object | string): number {
    const id = this.objectIds.get(thing) ?? this.objectIds.size;
    this.objectIds.set(thing, id);
    return id;
  }

  private make(parts: Parts<Term>, bound: readonly Variable[] = []): Term {
    const children = childrenOf(parts as Term);
    let [isData, depth] = [parts.kind === "load", 0];
    for (const child of children) {
      isData ||= child.isData;
      depth = Math.max(depth, child.depth + 1);
    }
    return uniform(parts, this.count++, freeVariables(children, bound), isData, depth);
  }

  constant(given: NumberAttr): Term {
    const value = given.type === indexType ? IntegerAttr.get(i64, given.value) : given;
    return this.terms.get([CONSTANT, value.id], () => this.make({ kind: "constant", type: value.type, value }));
  }

  integer(value: number | bigint): Term {
    const known = this.integers.get(value) ?? this.constant(IntegerAttr.get(i64, value));
    this.integers.set(value, known);
    return known;
  }

  outer(value: Value): Term {
    return this.terms.get([OUTER, this.idOf(value)], () =>
      this.make({ kind: "outer", type: termType(value.type), value }),
    );
  }

  private variable(role: Variable["role"], type: Type, size: Term): Variable {
    const variables = new Set<Variable>();
    const parts = { kind: "variable", type, role, size };
    const variable = uniform(parts, this.count++, variables, role === "accumulator", 0) as Variable;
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

  /** Coefficients wrap to 64 bits, as the machine's arithmetic does. */
  sum(given: Polynomial): Term {
    const wraps = given.monomials.some(({ coefficient }) => BigInt.asIntN(64, coefficient) !== coefficient);
    const polynomial = wraps
      ? new Polynomial(
          given.monomials.map(({ coefficient, atoms }) => ({ coefficient: BigInt.asIntN(64, coefficient), atoms })),
        )
      : given;
    if (polynomial.isConstant) return this.integer(polynomial.constantPart);
    const { coefficient, atoms } = polynomial.monomials[0];
    if (polynomial.monomials.length === 1 && coefficient === 1n && atoms.length === 1) return atoms[0];
    return this.terms.get(keyOfSum(polynomial), () => this.make({ kind: "sum", type: i64, polynomial }));
  }

  load(source: Source, indices: readonly Term[], type: Type): Term {
    return this.terms.get(withIds([LOAD, this.idOf(source)], indices), () =>
      this.make({ kind: "load", type: termType(type), source, indices }),
    );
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
    return this.terms.get(withIds([APPLY, this.idOf(sample), result], operands), () =>
      this.make({ kind: "apply", type: sample.resultAt(result).type, sample, result, operands }),
    );
  }

  protected reducedAsIs(given: Reduction, result: number): Term {
    const bound = [...given.loops, ...given.accumulators];
    const reduction = this.reductions.get(withIds(withIds([], bound), termsOfReduction(given)), () => given);
    return this.terms.get([REDUCED, this.idOf(reduction), result], () =>
      this.make({ kind: "reduced", type: reduction.inits[result].type, reduction, result }, bound),
    );
  }

  across(combining: CombiningKind, lane: Variable, operand: Term): Term {
    return this.terms.get([ACROSS, this.idOf(combining), lane.id, operand.id], () =>
      this.make({ kind: "across", type: operand.type, combining, lane, operand }, [lane]),
    );
  }
}
