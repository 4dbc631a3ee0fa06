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
} from "../../dialects/kit.ts";
import type { CombiningKind } from "../../dialects/vector/ops.ts";
import { Polynomial } from "./polynomial.ts";
import { childrenOf, type Reduction, type Source, type Term, termsOfReduction, type Variable } from "./term.ts";

const NO_VARIABLES: ReadonlySet<Variable> = new Set();
const idsOf = (items: readonly ({ readonly id: number } | undefined)[]): string => items.map((item) => item?.id).join();

/** The type that terms use for values of `type`. */
export const termType = (type: Type): Type => (type === indexType ? i64 : type);

type Parts<T extends Term> = T extends unknown ? Omit<T, "id" | "variables" | "isData" | "depth"> : never;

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
  private readonly terms = new Map<string, Term>();
  private readonly samples = new Map<string, Operation>();
  private readonly reductions = new Map<string, Reduction>();
  private readonly objectIds = new Map<object, number>();
  private readonly integers = new Map<number | bigint, Term>();
  private count = 0;

  private idOf(thing: object): number {
    const id = this.objectIds.get(thing) ?? this.objectIds.size;
    this.objectIds.set(thing, id);
    return id;
  }

  private intern(key: string, parts: Parts<Term>, bound: readonly Variable[] = []): Term {
    const known = this.terms.get(key);
    if (known) return known;
    const children = childrenOf(parts as Term);
    const term = Object.assign(parts, {
      id: this.count++,
      variables: freeVariables(children, bound),
      isData: parts.kind === "load" || children.some(({ isData }) => isData),
      depth: children.reduce((deepest, { depth }) => Math.max(deepest, depth + 1), 0),
    }) as Term;
    this.terms.set(key, term);
    return term;
  }

  constant(given: NumberAttr): Term {
    const value = given.type === indexType ? IntegerAttr.get(i64, given.value) : given;
    return this.intern(`c${value.id}`, { kind: "constant", type: value.type, value });
  }

  integer(value: number | bigint): Term {
    const known = this.integers.get(value) ?? this.constant(IntegerAttr.get(i64, value));
    this.integers.set(value, known);
    return known;
  }

  outer(value: Value): Term {
    return this.intern(`o${this.idOf(value)}`, { kind: "outer", type: termType(value.type), value });
  }

  private variable(role: Variable["role"], type: Type, size: Term): Variable {
    const variables = new Set<Variable>();
    const variable: Variable = {
      kind: "variable",
      id: this.count++,
      type,
      role,
      size,
      variables,
      isData: role === "accumulator",
      depth: 0,
    };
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
    const [{ coefficient, atoms }, ...others] = polynomial.monomials;
    if (others.length === 0 && coefficient === 1n && atoms.length === 1) return atoms[0];
    return this.intern(`s${polynomial.key}`, { kind: "sum", type: i64, polynomial });
  }

  load(source: Source, indices: readonly Term[], type: Type): Term {
    return this.intern(`l${this.idOf(source)} ${idsOf(indices)}`, {
      kind: "load",
      type: termType(type),
      source,
      indices,
    });
  }

  sample(
    def: AnyOpDef,
    properties: Properties,
    operandTypes: readonly Type[],
    resultTypes: readonly Type[],
  ): Operation {
    const key = `${def.name} ${idsOf(properties)} ${idsOf(operandTypes)} ${idsOf(resultTypes)}`;
    let sample = this.samples.get(key);
    if (!sample) {
      const placeholders = operandTypes.map((type) => new Value(type, undefined, 0));
      sample = new Operation(def, unknownLocation, placeholders, resultTypes, properties);
      this.samples.set(key, sample);
    }
    return sample;
  }

  protected applyAsIs(sample: Operation, operands: readonly Term[], result: number): Term {
    const key = `a${this.idOf(sample)} ${result} ${idsOf(operands)}`;
    return this.intern(key, { kind: "apply", type: sample.results[result].type, sample, result, operands });
  }

  protected reducedAsIs(given: Reduction, result: number): Term {
    const bound = [...given.loops, ...given.accumulators];
    const key = `${idsOf(bound)} ${idsOf(termsOfReduction(given))}`;
    const reduction = this.reductions.get(key) ?? given;
    this.reductions.set(key, reduction);
    return this.intern(
      `r${key} ${result}`,
      { kind: "reduced", type: reduction.inits[result].type, reduction, result },
      bound,
    );
  }

  across(combining: CombiningKind, lane: Variable, operand: Term): Term {
    return this.intern(
      `x${combining} ${lane.id} ${operand.id}`,
      { kind: "across", type: operand.type, combining, lane, operand },
      [lane],
    );
  }
}
