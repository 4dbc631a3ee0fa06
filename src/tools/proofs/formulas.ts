/** Thrown where no proof can be attempted. The message completes "not proved, because ...". */
export class Unprovable extends Error {
  override readonly name: string = "Unprovable";
}

export const TOO_MUCH = "the programs compute too much for a solver";

/** An expression of SMT-LIB. Equal ones are one object. */
export interface Formula {
  readonly id: number;
  /** "variable" and "function" stand for what the solver may choose. */
  readonly kind: "builtin" | "variable" | "function";
  readonly sort: string;
  readonly operator: string;
  readonly operands: readonly Formula[];
}

export const BOOL = "Bool";
export const bitsSort = (width: number): string => `(_ BitVec ${width})`;

export const TRUE: Formula = { id: 0, kind: "builtin", sort: BOOL, operator: "true", operands: [] };
export const FALSE: Formula = { id: 1, kind: "builtin", sort: BOOL, operator: "false", operands: [] };

const MAX_FORMULAS = 400_000;
const COMMUTATIVE = /^(=|and|or|bv(add|mul|and|or|xor)|fp\.(eq|add RNE|mul RNE))$/;

const isLiteral = ({ kind, operands }: Formula): boolean => kind === "builtin" && operands.length === 0;

/** Makes formulas, and simplifies enough that two programs that compute alike give the same one. */
export class Formulas {
  private readonly known = new Map<string, Formula>();

  private intern(kind: Formula["kind"], sort: string, operator: string, operands: readonly Formula[]): Formula {
    const key = `${kind} ${sort} ${operator} ${operands.map(({ id }) => id)}`;
    let formula = this.known.get(key);
    if (!formula) {
      if (this.known.size >= MAX_FORMULAS) throw new Unprovable(TOO_MUCH);
      formula = { id: FALSE.id + 1 + this.known.size, kind, sort, operator, operands };
      this.known.set(key, formula);
    }
    return formula;
  }

  apply(sort: string, operator: string, ...operands: Formula[]): Formula {
    if (COMMUTATIVE.test(operator)) operands.sort((a, b) => a.id - b.id);
    return this.intern("builtin", sort, operator, operands);
  }

  variable(sort: string, name: string): Formula {
    return this.intern("variable", sort, name, []);
  }

  /** A function of which only the name is known. */
  opaque(sort: string, name: string, operands: readonly Formula[]): Formula {
    return this.intern("function", sort, name, operands);
  }

  bits(width: number, value: bigint): Formula {
    return this.apply(bitsSort(width), `(_ bv${BigInt.asUintN(width, value)} ${width})`);
  }

  not(a: Formula): Formula {
    if (isLiteral(a)) return a === TRUE ? FALSE : TRUE;
    return a.operator === "not" ? a.operands[0] : this.apply(BOOL, "not", a);
  }

  and(a: Formula, b: Formula): Formula {
    return this.connect("and", FALSE, a, b);
  }

  or(a: Formula, b: Formula): Formula {
    return this.connect("or", TRUE, a, b);
  }

  private connect(operator: string, decisive: Formula, a: Formula, b: Formula): Formula {
    if (a === decisive || b === decisive || a === this.not(b)) return decisive;
    return isLiteral(a) || a === b ? b : isLiteral(b) ? a : this.apply(BOOL, operator, a, b);
  }

  choose(condition: Formula, yes: Formula, no: Formula): Formula {
    if (yes === no || isLiteral(condition)) return condition === FALSE ? no : yes;
    if (yes === TRUE) return this.or(condition, no);
    if (no === FALSE) return this.and(condition, yes);
    if (yes === FALSE) return this.and(this.not(condition), no);
    if (no === TRUE) return this.or(this.not(condition), yes);
    if (condition.operator === "not") return this.choose(this.not(condition), no, yes);
    return this.apply(yes.sort, "ite", condition, yes, no);
  }

  /** Of floats, this tells 0 from -0 and takes all NaNs for one. */
  same(a: Formula, b: Formula): Formula {
    if (a === b) return TRUE;
    if (isLiteral(a)) return isLiteral(b) ? FALSE : this.same(b, a);
    const [condition, yes, no] = a.operands;
    if (a.operator === "ite" && [yes, no, b].every(isLiteral))
      return this.choose(condition, this.same(yes, b), this.same(no, b));
    return this.apply(BOOL, "=", a, b);
  }
}
