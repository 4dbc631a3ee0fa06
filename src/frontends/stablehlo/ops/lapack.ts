// The calls that JAX writes for `jnp.linalg` on a CPU, and XLA's own for the same jobs.
import { INT32 } from "../../../builder/element-types.ts";
import { repeat } from "../../../builder/loops.ts";
import type { Indices } from "../../../builder/nest.ts";
import { argExtreme } from "../../../builder/ops/reduction.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { overwrite } from "../../../builder/views.ts";
import * as math from "../../../dialects/math/ops.ts";
import { convertElement } from "../elements/conversions.ts";
import { conj, divide, multiply, select, subtract } from "../elements/formulas.ts";
import type { Scope } from "../scope.ts";
import { type Element, HloTensor } from "../tensor.ts";
import { type Call, inputOf, neededSetting, resultOf, type Target } from "./call.ts";
import { cholesky, householderProduct, Matrices, reflected, solveTriangular } from "./linear-algebra.ts";
import { convertTensor } from "./reductions.ts";

const matricesOf = (call: Call, scope: Scope, i: number): Matrices => new Matrices(scope.tensor(inputOf(call, i)));
const letterOf = (call: Call, name: string): string => String.fromCharCode(neededSetting(call, name));
const isZero = (element: Element): ScalarExpr => element.map((part) => part.eq(0)).reduce((a, b) => a.and(b));

/** LAPACK's `info`: one more than the first position on the diagonal that fails, or 0. */
function firstFailure(x: Matrices, fails: (element: Element) => ScalarExpr): HloTensor {
  const { program } = x.tensor;
  const info = program.reduce(x.batch, [x.rows.min(x.columns)], program.number(0, INT32), (sofar, batch, [k]) =>
    sofar
      .eq(0)
      .and(fails(x.at(batch, k, k)))
      .select(k.add(1).to(INT32), sofar),
  );
  return HloTensor.of([info]);
}

const potrf: Target = (call, scope) => {
  const a = matricesOf(call, scope, 0);
  const isLower = letterOf(call, "uplo") === "L";
  const factor = cholesky(a, isLower);
  const both = a.map((batch, i, j) => select(isLower ? i.ge(j) : i.le(j), factor.at(batch, i, j), a.at(batch, i, j)));
  return [both.tensor, firstFailure(factor, ([root]) => root.gt(0).not())];
};

const TRANSPOSITIONS = { N: "NO_TRANSPOSE", T: "TRANSPOSE", C: "ADJOINT" } as const;

const trsm: Target = (call, scope) => {
  const b = matricesOf(call, scope, 1);
  // A third operand is a factor, or else the shape of a dynamic result.
  const third = call.inputs[2] && scope.tensor(call.inputs[2]);
  const alpha = third?.rank === 0 && third.item;
  const sides = alpha ? b.map((batch, i, j) => multiply(alpha, b.at(batch, i, j))) : b;
  return solveTriangular(matricesOf(call, scope, 0), sides, {
    isLeft: letterOf(call, "side") === "L",
    isLower: letterOf(call, "uplo") === "L",
    hasUnitDiagonal: letterOf(call, "diag") === "U",
    transposition: TRANSPOSITIONS[letterOf(call, "trans_x") as keyof typeof TRANSPOSITIONS] ?? "NO_TRANSPOSE",
  }).tensor;
};

type Step = (k: ScalarExpr, current: Matrices) => [next: Matrices, note: (batch: Indices) => Element];

/** `a` after a step for each position on its diagonal, and a list of what each step noted. */
function factorize(a: Matrices, noteLike: Element, step: Step): [Matrices, HloTensor] {
  const { program, parts } = a.tensor;
  const count = a.rows.min(a.columns);
  const notes = noteLike.map(({ type }) => program.empty([...a.batch, count], type));
  const last = repeat(program, count, [...parts, ...notes], (k, state): TensorExpr[] => {
    const [next, note] = step(k, new Matrices(HloTensor.of(state.slice(0, parts.length))));
    const noted = HloTensor.compute(program, [...a.batch, 1], (i) => note(i.slice(0, -1))).parts;
    return [
      ...next.tensor.parts,
      ...noted.map((part, i) => overwrite(state[parts.length + i], part, [...a.batch.map(() => 0), k])),
    ];
  });
  return [new Matrices(HloTensor.of(last.slice(0, parts.length))), HloTensor.of(last.slice(parts.length))];
}

/** Gaussian elimination with partial pivoting. */
const getrf: Target = (call, scope) => {
  const { program } = scope;
  const [lu, pivots] = factorize(matricesOf(call, scope, 0), [program.number(0, INT32)], (k, a) => {
    const sizes = program.compute([...a.batch, a.rows.sub(k)], (i) =>
      a
        .at(i.slice(0, -1), i[a.batch.length].add(k), k)
        .map((part) => part.abs())
        .reduce((x, y) => x.add(y)),
    );
    const offsets = argExtreme(sizes, a.batch.length, -1, (size, largest) => size.gt(largest));
    const pivotOf = (batch: Indices): ScalarExpr => offsets.at(batch).add(k).clamp(0, a.rows.sub(1));
    const swapped = a.map((batch, i, j) =>
      a.at(batch, i.eq(k).select(pivotOf(batch), i.eq(pivotOf(batch)).select(k, i)), j),
    );
    const factors = a.compute(a.rows, 1, (batch, i) => {
      const [entry, pivot] = [i, k].map((row) => swapped.at(batch, row, k));
      return select(isZero(pivot), entry, divide(entry, pivot));
    });
    const next = a.map((batch, i, j) => {
      const entry = swapped.at(batch, i, j);
      const factor = factors.at(batch, i, 0);
      const eliminated = select(j.eq(k), factor, subtract(entry, multiply(factor, swapped.at(batch, k, j))));
      return select(i.gt(k).and(j.ge(k)), eliminated, entry);
    });
    return [next, (batch): Element => [pivotOf(batch).add(1).to(INT32)]];
  });
  return [lu.tensor, pivots, firstFailure(lu, isZero)];
};

/** R above the diagonal, and Householder's vectors below it, with their factors in a list. */
const geqrf: Target = (call, scope) => {
  const given = matricesOf(call, scope, 0);
  const { types } = given.tensor;
  const [packed, taus] = factorize(given, given.number(0), (k, a) => {
    const below = a.sum(1, 1, a.rows.sub(k).sub(1), (r, batch) => {
      const entry = a.at(batch, k.add(1).add(r), k);
      return multiply(conj(entry), entry);
    });
    const isDone = (batch: Indices): ScalarExpr => isZero([below.at(batch, 0, 0)[0], ...a.at(batch, k, k).slice(1)]);
    const beta = (batch: Indices): Element => {
      const alpha = a.at(batch, k, k);
      const length = alpha.reduce((sum, part) => sum.add(part.square()), below.at(batch, 0, 0)[0]).sqrt();
      return select(isDone(batch), alpha, convertElement([length.math(math.CopySign, alpha[0]).neg()], types));
    };
    const tau = (batch: Indices): Element =>
      select(isDone(batch), a.number(0), divide(subtract(beta(batch), a.at(batch, k, k)), beta(batch)));
    const column = a.compute(a.rows, 1, (batch, i) => {
      const entry = a.at(batch, i, k);
      const scaled = select(isDone(batch), entry, divide(entry, subtract(a.at(batch, k, k), beta(batch))));
      return select(i.gt(k), scaled, select(i.eq(k), beta(batch), entry));
    });
    const vectors = a.with(0, k, column);
    const rest = reflected(a, vectors, k, (batch) => conj(tau(batch)));
    return [a.map((batch, i, j) => select(j.gt(k), rest.at(batch, i, j), vectors.at(batch, i, j))), tau];
  });
  return [packed.tensor, taus].map((each, i) => convertTensor(each, scope.typesOf(resultOf(call, i))));
};

const orgqr: Target = (call, scope) =>
  convertTensor(
    householderProduct(matricesOf(call, scope, 0), scope.tensor(inputOf(call, 1))).tensor,
    scope.typesOf(resultOf(call, 0)),
  );

const ROUTINES = { potrf, trsm, getrf, geqrf, orgqr, ungqr: orgqr };

export const LAPACK_CALLS: Readonly<Record<string, Target>> = {
  ...Object.fromEntries(
    Object.entries(ROUTINES).flatMap(([name, target]) =>
      [..."sdcz"].map((type) => [`lapack_${type}${name}_ffi`, target]),
    ),
  ),
  Qr: geqrf,
  ProductOfElementaryHouseholderReflectors: orgqr,
};
