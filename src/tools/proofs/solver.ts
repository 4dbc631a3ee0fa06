import type { Formula } from "./formulas.ts";

export interface Solver {
  /** Runs a script of SMT-LIB, and gives what it prints. Nothing if it takes longer than `milliseconds`. */
  run(script: string, milliseconds: number): string | undefined;
  /** How long all scripts have taken so far. */
  readonly milliseconds: number;
}

/** What takes a solver long, and is often the same on both sides. */
const COSTLY = /^(fp\.(add|sub|mul|div|fma|sqrt) |bv(mul|[su]div|[su]rem)$)/;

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
      const head = kind === "function" || (isRough && COSTLY.test(operator)) ? functionFor(part) : operator;
      const body = operands.length > 0 ? `(${head} ${operands.map((operand) => names.get(operand)).join(" ")})` : head;
      lines.push(`(define-fun ${name} () ${sort} ${body})`);
    }
  }
  return { text: `${lines.join("\n")}\n(assert ${names.get(root)})\n(check-sat)\n`, variables };
}

/** "never", or values of the variables for which the formula holds, or why there is no answer. */
export type Answer =
  "never" | ReadonlyMap<Formula, bigint> | { readonly failure: "time" | "refusal"; readonly output?: string };

const isFailure = (answer: Answer): boolean => answer !== "never" && "failure" in answer;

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
const INTEGER_SHARE = 1 / 2;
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

  private answerOf(exact: Query, rough: Query): Answer {
    const attempt = (query: Query, share: number): Answer =>
      ask(this.solver, query, (this.limit - this.solver.milliseconds) * share);
    if (rough.text === exact.text) return attempt(exact, 1);
    if (attempt(rough, FIRST_SHARE) === "never") return "never";
    if (/FloatingPoint|declare-fun/.test(exact.text)) return attempt(exact, 1);
    // Wide products and quotients are often out of reach bit by bit, and easy as integers.
    const text = exact.text.replace("(check-sat)", "(check-sat-using (then simplify (using-params smt :bv.solver 2)))");
    const early = attempt(exact, FIRST_SHARE);
    if (!isFailure(early)) return early;
    const overIntegers = attempt({ ...exact, text }, INTEGER_SHARE);
    return isFailure(overIntegers) ? attempt(exact, 1) : overIntegers;
  }

  about(formula: Formula): Answer {
    const exact = queryOf(formula);
    this.written += exact.text.length;
    if (this.written > MAX_WRITTEN) return { failure: "time" };
    if (this.impossible.has(exact.text)) return "never";
    const answer = this.answerOf(exact, queryOf(formula, true));
    if (answer === "never") this.impossible.add(exact.text);
    return answer;
  }
}
