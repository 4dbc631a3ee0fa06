// Factorizations and solvers, on batches of matrices in the last two dimensions. Each takes one row or column at a time.
import { widened } from "../../../builder/element-types.ts";
import { repeat } from "../../../builder/loops.ts";
import { buildNest, type Indices } from "../../../builder/nest.ts";
import type { Shape } from "../../../builder/program.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { Operand, ScalarExpr } from "../../../builder/scalar.ts";
import { overwrite } from "../../../builder/views.ts";
import * as hlo from "../../../dialects/stablehlo/ops.ts";
import { convertElement } from "../elements/conversions.ts";
import { add, conj, divide, multiply, select, subtract } from "../elements/formulas.ts";
import { type Lowering, lowering } from "../scope.ts";
import { type Element, HloTensor } from "../tensor.ts";
import { convertTensor } from "./reductions.ts";

type Entry = (batch: Indices, row: ScalarExpr, column: ScalarExpr) => Element;

/** A batch of matrices, in float32 at least. */
export class Matrices {
  readonly tensor: HloTensor;
  readonly batch: Indices;
  readonly rows: ScalarExpr;
  readonly columns: ScalarExpr;

  constructor(given: HloTensor) {
    if (given.rank < 2 || given.types[0].kind !== "float") refuse("it needs matrices of floats");
    this.tensor = convertTensor(given, given.types.map(widened));
    this.batch = given.shape.slice(0, -2);
    [this.rows, this.columns] = given.shape.slice(-2);
  }

  at(batch: Indices, row: Operand, column: Operand): Element {
    return this.tensor.at([...batch, ...this.tensor.program.ints([row, column])]);
  }

  number(value: number): Element {
    const { program, types } = this.tensor;
    return convertElement([program.number(value, types[0])], types);
  }

  private split(i: Indices): Parameters<Entry> {
    return [i.slice(0, -2), i[i.length - 2], i[i.length - 1]];
  }

  /** Other matrices of the same batch. */
  compute(rows: Operand, columns: Operand, entry: Entry): Matrices {
    return new Matrices(
      HloTensor.compute(this.tensor.program, [...this.batch, rows, columns], (i) => entry(...this.split(i))),
    );
  }

  map(entry: Entry): Matrices {
    return this.compute(this.rows, this.columns, entry);
  }

  /** As `compute`, where each entry is a sum over k below `count`. */
  sum(
    rows: Operand,
    columns: Operand,
    count: Operand,
    term: (k: ScalarExpr, ...at: Parameters<Entry>) => Element,
  ): Matrices {
    const nest = { shape: [...this.batch, rows, columns], extents: [count], inits: this.number(0) };
    const parts = buildNest(this.tensor.program, {
      ...nest,
      step: (i, [k], sofar) => add(sofar, term(k, ...this.split(i))),
    });
    return new Matrices(HloTensor.of(parts));
  }

  transposed(): Matrices {
    return this.compute(this.columns, this.rows, (batch, i, j) => this.at(batch, j, i));
  }

  conjugated(): Matrices {
    return this.tensor.isComplex ? this.map((batch, i, j) => conj(this.at(batch, i, j))) : this;
  }

  /** These, with `block` written at a row and a column. */
  with(row: Operand, column: Operand, block: Matrices): Matrices {
    const offsets: Shape = [...this.batch.map(() => 0), row, column];
    const { parts } = block.tensor;
    return new Matrices(this.tensor.eachPart((whole, k) => overwrite(whole, parts[k], offsets)));
  }

  /** These, after `step` has had them for each k below `count`. */
  iterated(count: Operand, step: (k: ScalarExpr, current: Matrices) => Matrices): Matrices {
    const { program, parts } = this.tensor;
    return new Matrices(
      HloTensor.of(
        repeat(program, count, parts, (k, current) => step(k, new Matrices(HloTensor.of(current))).tensor.parts),
      ),
    );
  }

  requireRows(rows: ScalarExpr): void {
    this.tensor.program.requireEqual(this.rows, rows, "the sizes of its matrices disagree");
  }
}

/** L with L L* = a, or its adjoint. Only that triangle of `a` is read. */
export function cholesky(given: Matrices, isLower: boolean): Matrices {
  const a = isLower ? given : given.transposed();
  const { rows } = a;
  a.requireRows(a.columns);
  const factor = a
    .map(() => a.number(0))
    .iterated(rows, (j, l) => {
      const known = a.sum(rows, 1, j, (k, batch, i) => multiply(l.at(batch, i, k), conj(l.at(batch, j, k))));
      const rest = (batch: Indices, i: ScalarExpr): Element => subtract(a.at(batch, i, j), known.at(batch, i, 0));
      const column = a.compute(rows, 1, (batch, i) => {
        const root = rest(batch, j)[0].sqrt();
        const below = rest(batch, i).map((part) => part.div(root));
        return select(i.lt(j), a.number(0), select(i.eq(j), convertElement([root], a.tensor.types), below));
      });
      return l.with(0, j, column);
    });
  return isLower ? factor : factor.transposed();
}

export interface Triangular {
  readonly isLeft: boolean;
  readonly isLower: boolean;
  readonly hasUnitDiagonal: boolean;
  readonly transposition: "NO_TRANSPOSE" | "TRANSPOSE" | "ADJOINT" | "TRANSPOSE_INVALID";
}

/** x with op(a) x = b or x op(a) = b, by substitution. The second is the first, transposed. */
export function solveTriangular(
  given: Matrices,
  b: Matrices,
  { isLeft, isLower, hasUnitDiagonal, transposition }: Triangular,
): Matrices {
  const isFlipped = (transposition !== "NO_TRANSPOSE") === isLeft;
  const turned = isFlipped ? given.transposed() : given;
  const a = transposition === "ADJOINT" ? turned.conjugated() : turned;
  const sides = isLeft ? b : b.transposed();
  const { rows, columns } = sides;
  a.requireRows(a.columns);
  a.requireRows(rows);
  const goesDown = isLower !== isFlipped;
  const solution = sides.iterated(rows, (step, x) => {
    const row = goesDown ? step : rows.sub(1).sub(step);
    const solved = (k: ScalarExpr): ScalarExpr => (goesDown ? k : row.add(1).add(k));
    const known = x.sum(1, columns, step, (k, batch, _, j) =>
      multiply(a.at(batch, row, solved(k)), x.at(batch, solved(k), j)),
    );
    const unknown = x.compute(1, columns, (batch, _, j) => {
      const rest = subtract(sides.at(batch, row, j), known.at(batch, 0, j));
      return hasUnitDiagonal ? rest : divide(rest, a.at(batch, row, row));
    });
    return x.with(row, 0, unknown);
  });
  return isLeft ? solution : solution.transposed();
}

/** `x` after I - tau v v* from the left, where v is 1 at row `k`, 0 above that, and column `k` of `vectors` below. */
export function reflected(x: Matrices, vectors: Matrices, k: ScalarExpr, tau: (batch: Indices) => Element): Matrices {
  const v = (batch: Indices, i: ScalarExpr): Element =>
    select(i.gt(k), vectors.at(batch, i, k), select(i.eq(k), x.number(1), x.number(0)));
  const projections = x.sum(1, x.columns, x.rows, (i, batch, _, j) => multiply(conj(v(batch, i)), x.at(batch, i, j)));
  return x.map((batch, i, j) =>
    subtract(x.at(batch, i, j), multiply(multiply(tau(batch), v(batch, i)), projections.at(batch, 0, j))),
  );
}

/** The first columns of the product of Householder's reflections. */
export function householderProduct(vectors: Matrices, factors: HloTensor): Matrices {
  const taus = convertTensor(factors, vectors.tensor.types);
  if (taus.rank !== vectors.batch.length + 1) refuse("it needs a list of factors for each matrix");
  const count = taus.shape[taus.rank - 1];
  const identity = vectors.map((_, i, j) => select(i.eq(j), vectors.number(1), vectors.number(0)));
  return identity.iterated(count, (step, q) => {
    const k = count.sub(1).sub(step);
    return reflected(q, vectors, k, (batch) => taus.at([...batch, k]));
  });
}

/** As in XLA, a matrix that is not positive definite gives NaN throughout. Any failure reaches the last entry. */
function allOrNothing(factor: Matrices): Matrices {
  const last = factor.rows.sub(1);
  return factor.map((batch, i, j) =>
    select(factor.at(batch, last, last)[0].gt(0), factor.at(batch, i, j), factor.number(NaN)),
  );
}

export const LINEAR_ALGEBRA: readonly Lowering[] = [
  lowering(hlo.Cholesky, ({ a, lower = false, result }, scope) =>
    convertTensor(allOrNothing(cholesky(new Matrices(scope.tensor(a)), lower)).tensor, scope.typesOf(result)),
  ),
  lowering(hlo.TriangularSolve, ({ a, b, left_side, lower, unit_diagonal, transpose_a, result }, scope) => {
    const shape = { isLeft: left_side, isLower: lower, hasUnitDiagonal: unit_diagonal, transposition: transpose_a };
    return convertTensor(
      solveTriangular(new Matrices(scope.tensor(a)), new Matrices(scope.tensor(b)), shape).tensor,
      scope.typesOf(result),
    );
  }),
];
