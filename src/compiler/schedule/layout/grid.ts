import { IntegerType, product, sameItems } from "../../../dialects/kit.ts";
import { constantOf } from "../../../dialects/tessera/ops.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { polynomialOf } from "../../../terms/polynomial.ts";
import { childrenOf, isApply, isLoad, staticSize, type Term, type Variable } from "../../../terms/term.ts";

/** A number for each element of a matrix, as the sum of one for its column and one for its step. */
export interface Grid {
  readonly columns: Float64Array;
  readonly steps: Float64Array;
}

/** The values of integer terms at every point of some loops, in row-major order. NaN where one needs more than constants. */
class Tabulator {
  private readonly length: number;
  private readonly tables = new Map<Term, Float64Array>();

  constructor(
    private readonly algebra: Algebra,
    loops: readonly Variable[],
  ) {
    const shape = loops.map(({ size }) => Number(staticSize(size)));
    this.length = product(shape);
    for (const [dim, loop] of loops.entries()) {
      const stride = product(shape.slice(dim + 1));
      const table = new Float64Array(this.length);
      for (let i = 0; i < table.length; i++) table[i] = Math.floor(i / stride) % shape[dim];
      this.tables.set(loop, table);
    }
  }

  private ofSum(term: Term): Float64Array {
    const total = new Float64Array(this.length);
    for (const { coefficient, atoms } of polynomialOf(term).monomials) {
      const part = new Float64Array(this.length).fill(Number(coefficient));
      for (const atom of atoms) {
        const factor = this.of(atom);
        for (let i = 0; i < part.length; i++) part[i] *= factor[i];
      }
      for (let i = 0; i < part.length; i++) total[i] += part[i];
    }
    return total;
  }

  private valueOf(term: Term, operands: readonly number[]): number {
    const { algebra } = this;
    if (!operands.every(Number.isSafeInteger)) return Number.NaN;
    if (isLoad(term)) {
      const constant = constantOf(term.source);
      const isInside =
        constant && !constant.layer && operands[0] >= 0 && operands[0] < constant.value.type.elementCount;
      return isInside ? Number(constant.value.at(operands[0])?.value) : Number.NaN;
    }
    if (!isApply(term)) return Number.NaN;
    const constants = term.operands.map((operand, i) => algebra.like(operand, operands[i]));
    return staticSize(algebra.apply(term.sample, constants, term.result)) ?? Number.NaN;
  }

  private ofOther(term: Term): Float64Array {
    const operands = childrenOf(term).map((child) => this.of(child));
    const table = new Float64Array(this.length);
    if (isApply(term, "arith.divui")) {
      const [dividends, divisors] = operands;
      for (let i = 0; i < table.length; i++)
        table[i] = dividends[i] >= 0 && divisors[i] > 0 ? Math.floor(dividends[i] / divisors[i]) : Number.NaN;
      return table;
    }
    // Shifts take few values, so each is worked out once.
    const known = new Map<number | string, number>();
    for (let i = 0; i < table.length; i++) {
      const key = operands.length === 1 ? operands[0][i] : operands.map((each) => each[i]).join();
      table[i] =
        known.get(key) ??
        this.valueOf(
          term,
          operands.map((each) => each[i]),
        );
      known.set(key, table[i]);
    }
    return table;
  }

  of(term: Term): Float64Array {
    let table = this.tables.get(term);
    if (!table) {
      if (!(term.type instanceof IntegerType)) table = new Float64Array(this.length).fill(Number.NaN);
      else table = term.kind === "sum" || term.kind === "constant" ? this.ofSum(term) : this.ofOther(term);
      this.tables.set(term, table);
    }
    return table;
  }
}

/** `term` at every column and step, if it is a sum of a part for each. */
export function gridOf(algebra: Algebra, term: Term, column: Variable, steps: readonly Variable[]): Grid | undefined {
  const whole = polynomialOf(term);
  const ofColumn = whole.filter(({ atoms }) => atoms.some(({ variables }) => variables.has(column)));
  const grid = {
    columns: new Tabulator(algebra, [column]).of(algebra.sum(ofColumn)),
    steps: new Tabulator(algebra, steps).of(algebra.sum(whole.sub(ofColumn))),
  };
  return grid.columns.includes(Number.NaN) || grid.steps.includes(Number.NaN) ? undefined : grid;
}

/**
 * One grid for `parts`, which share each word of a panel. A word holds `wordSteps` steps of the first part, and then
 * the same of the next. The last word is filled up with the last step.
 */
export function inWords(parts: readonly Grid[], wordSteps: number): Grid | undefined {
  const [{ columns, steps: first }] = parts;
  if (!parts.every((part) => sameItems(part.columns, columns))) return undefined;
  const steps = new Float64Array(Math.ceil(first.length / wordSteps) * wordSteps * parts.length);
  for (let start = 0, at = 0; start < first.length; start += wordSteps)
    for (const part of parts)
      for (let i = start; i < start + wordSteps; i++) steps[at++] = part.steps[Math.min(i, first.length - 1)];
  return { columns, steps };
}
