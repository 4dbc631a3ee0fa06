import { BOOL, type Formula } from "./formulas.ts";

// Wide products and quotients are often out of a solver's reach bit by bit, and easy in the arithmetic of integers.
// Here each bit vector becomes the integer that it is with a sign, or without one, as suits the operations.

/** Nothing for a formula that is no bit vector. */
const widthOf = ({ sort }: Formula): number | undefined => Number(/^\(_ BitVec (\d+)\)$/.exec(sort)?.[1]) || undefined;

const literal = (value: bigint): string => (value < 0n ? `(- ${-value})` : String(value));
const power = (exponent: number | bigint): bigint => 1n << BigInt(exponent);
const valueOfLiteral = (formula: Formula | undefined): string | undefined =>
  formula && /^\(_ bv(\d+) /.exec(formula.operator)?.[1];

const lowestOf = (width: number, isSigned: boolean): bigint => (isSigned ? -power(width - 1) : 0n);
const inRange = (width: number, low: bigint, value: string): string =>
  `(and (<= ${literal(low)} ${value}) (< ${value} ${low + power(width)}))`;

/** The common case comes first, in a form that the solver can use without thinking of remainders. */
function wrap(width: number, low: bigint, value: string): string {
  return `(let ((whole ${value})) (ite ${inRange(width, low, "whole")} whole (- (mod (+ whole ${-low}) ${power(width)}) ${-low})))`;
}

/** Declares `formula` under `name`. What has no simple form may be any integer in its range, so "never" still means never. */
export function defineOverIntegers(
  formula: Formula,
  name: string,
  operands: readonly string[],
  isSigned: boolean,
): string {
  const width = widthOf(formula);
  const sort = formula.sort === BOOL ? BOOL : "Int";
  const body = formula.kind === "builtin" ? overIntegers(formula, operands, isSigned) : undefined;
  if (body) return `(define-fun ${name} () ${sort} ${body})`;
  return `(declare-const ${name} ${sort})${width ? ` (assert ${inRange(width, lowestOf(width, isSigned), name)})` : ""}`;
}

/** `formula` over integers, given the names of its operands. Nothing if it has no simple form there. */
function overIntegers(formula: Formula, [a, b, c]: readonly string[], isSigned: boolean): string | undefined {
  const { operator, operands } = formula;
  const width = widthOf(formula) ?? 1;
  const from = (operands[0] && widthOf(operands[0])) ?? 1;
  const wrapped = (value: string): string => wrap(width, lowestOf(width, isSigned), value);
  const unsigned = (value: string): string =>
    isSigned ? `(ite (< ${value} 0) (+ ${value} ${power(from)}) ${value})` : value;
  const signed = (value: string): string =>
    isSigned ? value : `(ite (< ${value} ${power(from - 1)}) ${value} (- ${value} ${power(from)}))`;
  const own = valueOfLiteral(formula);
  if (own) return literal(isSigned ? BigInt.asIntN(width, BigInt(own)) : BigInt(own));
  if (operator.startsWith("(_ sign_extend")) return isSigned ? a : wrapped(signed(a));
  if (operator.startsWith("(_ zero_extend")) return unsigned(a);
  if (operator === `(_ extract ${width - 1} 0)`) return wrapped(a);
  const amount = Number(valueOfLiteral(operands[1]) ?? Infinity);
  const truncated = `(ite (< ${signed(a)} 0) (- (div (- ${signed(a)}) ${signed(b)})) (div ${signed(a)} ${signed(b)}))`;
  switch (operator) {
    case "true":
    case "false":
    case "not":
    case "and":
    case "or":
    case "ite":
    case "=":
      return a ? `(${[operator, a, b, c].filter(Boolean).join(" ")})` : operator;
    case "bvslt":
      return `(< ${signed(a)} ${signed(b)})`;
    case "bvult":
      return `(< ${unsigned(a)} ${unsigned(b)})`;
    case "bvadd":
      return wrapped(`(+ ${a} ${b})`);
    case "bvsub":
      return wrapped(`(- ${a} ${b})`);
    case "bvmul":
      return wrapped(`(* ${a} ${b})`);
    case "bvsdiv":
      return wrapped(truncated);
    case "bvsrem":
      return wrapped(`(- ${a} (* ${b} ${truncated}))`);
    case "bvudiv":
      return wrapped(`(div ${unsigned(a)} ${unsigned(b)})`);
    case "bvurem":
      return wrapped(`(mod ${unsigned(a)} ${unsigned(b)})`);
    case "bvshl":
      return amount < width ? wrapped(`(* ${a} ${power(amount)})`) : undefined;
    case "bvashr":
      return amount < width ? wrapped(`(div ${signed(a)} ${power(amount)})`) : undefined;
    case "bvlshr":
      return amount < width ? wrapped(`(div ${unsigned(a)} ${power(amount)})`) : undefined;
    default:
      return undefined;
  }
}
