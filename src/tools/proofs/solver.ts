import type { Formula } from "./formulas.ts";
import { defineOverIntegers } from "./over-integers.ts";

export interface Solver {
  /** Runs a script of SMT-LIB, and gives what it prints. Nothing if it takes longer than `milliseconds`. */
  run(script: string, milliseconds: number): string | undefined;
  /** How long all scripts have taken so far. */
  readonly milliseconds: number;
}

/** What takes a solver long, and is often the same on both sides. */
const COSTLY = /^(fp\.(add|sub|mul|div|fma|sqrt) |bv(mul|[su]div|[su]rem)$)/;

const SIGNED_PRODUCT = /^fp\.(mul|div) /;

/** A float product or quotient, by what IEEE 754 says of its sign and of NaN. Only its `magnitude` is left open. */
function signedProduct(magnitude: string, [a, b]: readonly string[], isCommutative: boolean): string {
  const size = isCommutative ? `(ite (fp.lt x y) (${magnitude} x y) (${magnitude} y x))` : `(${magnitude} x y)`;
  const signed = `(let ((size (fp.abs ${size}))) (ite (xor (fp.isNegative ${a}) (fp.isNegative ${b})) (fp.neg size) size))`;
  return `(let ((x (fp.abs ${a})) (y (fp.abs ${b}))) (ite (fp.isNaN x) x (ite (fp.isNaN y) y ${signed})))`;
}

/** The question whether a formula can hold. Formulas that differ only in their variables have the same text. */
export interface Query {
  readonly text: string;
  readonly variables: readonly Formula[];
}

/** `root` and its parts, each after its own operands. They can lie too deep for recursion. */
function partsOf(root: Formula): Set<Formula> {
  const done = new Set<Formula>();
  for (const pending = [root]; pending.length > 0; ) {
    const top = pending[pending.length - 1];
    const missing = top.operands.find((operand) => !done.has(operand));
    if (missing) pending.push(missing);
    else done.add(pending.splice(-1)[0]);
  }
  return done;
}

/** With `isRough`, costly operations become functions of which nothing is known. What cannot hold even then cannot hold. */
export function queryOf(root: Formula, isRough = false): Query {
  const names = new Map<Formula, string>();
  const functions = new Map<string, string>();
  const variables: Formula[] = [];
  const lines: string[] = [];
  const functionFor = ({ operator, operands, sort }: Formula): string => {
    const signature = `(${operands.map((operand) => operand.sort).join(" ")}) ${sort}`;
    const known = functions.get(operator + signature);
    const name = known ?? `f${functions.size}`;
    if (!known) lines.push(`(declare-fun ${name} ${signature})`);
    functions.set(operator + signature, name);
    return name;
  };
  for (const part of partsOf(root)) {
    const { kind, sort, operator, operands } = part;
    const name = kind === "variable" ? `v${variables.push(part) - 1}` : `t${names.size}`;
    names.set(part, name);
    if (kind === "variable") lines.push(`(declare-const ${name} ${sort})`);
    else {
      const isOpaque = kind === "function" || (isRough && COSTLY.test(operator));
      const head = isOpaque ? functionFor(part) : operator;
      const given = operands.map((operand) => `${names.get(operand)}`);
      const plain = given.length > 0 ? `(${head} ${given.join(" ")})` : head;
      const body =
        isOpaque && SIGNED_PRODUCT.test(operator) ? signedProduct(head, given, operator.startsWith("fp.mul")) : plain;
      lines.push(`(define-fun ${name} () ${sort} ${body})`);
    }
  }
  return { text: `${lines.join("\n")}\n(assert ${names.get(root)})\n(check-sat)\n`, variables };
}

export function integerQueryOf(root: Formula, isSigned: boolean): Query {
  const nameOf = ({ id }: Formula): string => `t${id}`;
  const lines = Array.from(partsOf(root), (part) =>
    defineOverIntegers(part, nameOf(part), part.operands.map(nameOf), isSigned),
  );
  return { text: `${lines.join("\n")}\n(assert ${nameOf(root)})\n(check-sat)\n`, variables: [] };
}

/** "never", or values of the variables for which the formula holds, or why there is no answer. */
export type Answer =
  "never" | ReadonlyMap<Formula, bigint> | { readonly failure: "time" | "refusal"; readonly output?: string };

export function ask(solver: Solver, { text, variables }: Query, milliseconds: number): Answer {
  const wanted = variables.length > 0 ? `(get-value (${variables.map((_, i) => `v${i}`).join(" ")}))` : "";
  const output = milliseconds > 0 ? solver.run(text + wanted, milliseconds) : undefined;
  if (output === undefined) return { failure: "time" };
  const [status] = output.split("\n");
  if (status === "unsat") return "never";
  if (status !== "sat") return { failure: "refusal", output: status };
  const values = output.matchAll(/\(v(\d+)\s+(true|false|#[xb][0-9a-f]+)\)/g);
  const read = (value: string): bigint => BigInt(value[0] === "#" ? `0${value.slice(1)}` : value === "true");
  return new Map(Array.from(values, ([, index, value]) => [variables[Number(index)], read(value)]));
}

/** The share of the time that is left which a query may take, if there is another way to ask. */
const FIRST_SHARE = 1 / 8;
const INTEGER_SHARE = 1 / 4;
/** Writing the queries takes time too. */
const MAX_WRITTEN = 200_000_000;

/** Asks about many formulas within one limit, and about those that differ only in their variables once. */
export class Inquiry {
  private readonly impossible = new Set<string>();
  private readonly limit: number;
  private written = 0;

  constructor(
    private readonly solver: Solver,
    seconds: number,
  ) {
    this.limit = solver.milliseconds + seconds * 1000;
  }

  private answerOf(formula: Formula, exact: Query): Answer {
    const rough = queryOf(formula, true);
    const attempt = (query: Query, share: number): Answer =>
      ask(this.solver, query, (this.limit - this.solver.milliseconds) * share);
    if (rough.text === exact.text) return attempt(exact, 1);
    if (attempt(rough, FIRST_SHARE) === "never") return "never";
    const isSigned =
      /bvs(div|rem)/.test(exact.text) || (/sign_extend/.test(exact.text) && !/bvu(div|rem)/.test(exact.text));
    const isOfIntegers = !exact.text.includes("FloatingPoint");
    return isOfIntegers && attempt(integerQueryOf(formula, isSigned), INTEGER_SHARE) === "never"
      ? "never"
      : attempt(exact, 1);
  }

  about(formula: Formula): Answer {
    const exact = queryOf(formula);
    this.written += exact.text.length;
    if (this.written > MAX_WRITTEN) return { failure: "time" };
    if (this.impossible.has(exact.text)) return "never";
    const answer = this.answerOf(formula, exact);
    if (answer === "never") this.impossible.add(exact.text);
    return answer;
  }
}
