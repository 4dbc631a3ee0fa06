import { repeat } from "../../../builder/loops.ts";
import { buildNest, type Indices } from "../../../builder/nest.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import { spellShape } from "../../../builder/shapes.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { moveAxis, requireShape } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import type { Node, Operators } from "../node.ts";

function requireSameDepth(a: TensorExpr, b: TensorExpr, left: ScalarExpr, right: ScalarExpr): void {
  a.program.requireEqual(
    left,
    right,
    `the shapes ${spellShape(a.shape)} and ${spellShape(b.shape)} cannot be multiplied`,
  );
}

/** NumPy's matmul. Narrow floats are summed in float32, and the result stays in that type. */
export function matmul(a: TensorExpr, b: TensorExpr): TensorExpr {
  const { program: g } = a;
  if (a.rank === 0 || b.rank === 0) refuse("it cannot multiply a scalar");
  const [rows, columns] = [a.shape.slice(-2, -1), b.rank > 1 ? b.shape.slice(-1) : []];
  const depth = a.shape[a.rank - 1];
  requireSameDepth(a, b, depth, b.shape[Math.max(b.rank - 2, 0)]);
  const batch = g.broadcasts.common([a.shape.slice(0, -2), b.shape.slice(0, -2)]);
  const columnAt = batch.length + rows.length;
  return g.sum([...batch, ...rows, ...columns], [depth], (i, [k]) => {
    const right = b.atBroadcast([...i.slice(0, batch.length), k, ...i.slice(columnAt)]);
    return a
      .atBroadcast([...i.slice(0, columnAt), k])
      .widened()
      .mul(right.widened());
  });
}

/** The product of `a`, of any rank, and the matrix `b`, each transposed as the node says. */
export function transposedProduct(node: Node, a: TensorExpr, b: TensorExpr): TensorExpr {
  const swapped = (name: string, items: Indices): Indices =>
    node.flag(name) ? [...items.slice(0, -2), ...items.slice(-2).reverse()] : items;
  if (a.rank === 0) refuse("it cannot multiply a scalar");
  const left = swapped("transA", a.shape);
  const [depth, columns] = swapped("transB", b.sizes(2));
  requireSameDepth(a, b, left[a.rank - 1], depth);
  return a.program.sum([...left.slice(0, -1), columns], [depth], (i, [k]) =>
    a
      .at(swapped("transA", i.with(-1, k)))
      .widened()
      .mul(b.at(swapped("transB", [k, i[a.rank - 1]])).widened()),
  );
}

function gemm(node: Node, g: TensorProgram): TensorExpr {
  const [a, b] = node.inputs(2);
  const c = node.optional(2);
  const product = transposedProduct(node, a, b);
  if (c) g.broadcasts.requireInto(c.shape, product.shape);
  const [alpha, beta] = [node.float("alpha", 1), node.float("beta", 1)];
  if (a.type.kind !== "float" && ![alpha, beta].every(Number.isInteger))
    refuse("integers cannot be scaled by a fraction");
  return product.map((sum, i) =>
    (c && beta !== 0 ? sum.mul(alpha).add(c.atBroadcast(i).widened().mul(beta)) : sum.mul(alpha)).to(a.type),
  );
}

/** One label for each dimension. Those of an ellipsis count back from its end, so that they line up. */
function labelsOf(subscripts: string, ellipsisRank: number): string[] {
  if (!/^[a-z]*(\.\.\.)?[a-z]*$/i.test(subscripts)) refuse(`'${subscripts}' is not a list of subscripts`);
  const [before, after] = subscripts.split("...");
  const hidden = after === undefined ? [] : range(Math.max(ellipsisRank, 0)).map((i) => `.${ellipsisRank - i}`);
  return [...before, ...hidden, ...(after ?? "")];
}

interface Labelled {
  readonly tensor: TensorExpr;
  readonly labels: readonly string[];
}

/** The product of `operands`, summed over every label that is not in `kept`. */
function contract(g: TensorProgram, operands: readonly Labelled[], kept: readonly string[]): Labelled {
  const sizes = new Map<string, ScalarExpr>();
  for (const { tensor, labels } of operands)
    for (const [dim, size] of tensor.sizes(labels.length).entries())
      sizes.set(labels[dim], g.broadcasts.common([[size], [sizes.get(labels[dim]) ?? size]])[0]);
  const summed = [...sizes.keys()].filter((label) => !kept.includes(label));
  const sizeOf = (label: string): ScalarExpr => sizes.get(label) ?? refuse(`no input has the subscript '${label}'`);
  const order = [...kept, ...summed];
  const tensor = g.sum(kept.map(sizeOf), summed.map(sizeOf), (i, r) =>
    operands
      .map(({ tensor, labels }) =>
        tensor.atBroadcast(labels.map((label) => [...i, ...r][order.indexOf(label)])).widened(),
      )
      .reduce((a, b) => a.mul(b)),
  );
  return { tensor, labels: kept };
}

function einsum(node: Node, g: TensorProgram): TensorExpr {
  const [left, right] = node.string("equation").replace(/\s/g, "").split("->");
  const [inputs, subscripts] = [node.inputs(), left.split(",")];
  if (subscripts.length !== inputs.length) refuse(`its equation has ${subscripts.length} inputs, not ${inputs.length}`);
  const hiddenRanks = inputs.map(({ rank }, i) => rank - subscripts[i].replace("...", "").length);
  const operands: Labelled[] = inputs.map((tensor, i) => ({ tensor, labels: labelsOf(subscripts[i], hiddenRanks[i]) }));
  const letters = [...left.replace(/[.,]/g, "")];
  const once = letters.filter((letter) => letters.indexOf(letter) === letters.lastIndexOf(letter));
  const result = labelsOf(right ?? `...${once.sort().join("")}`, Math.max(...hiddenRanks));
  // Two at a time: one nest over all of them would multiply their loops.
  while (operands.length > 2) {
    const pair = operands.splice(0, 2);
    const needed = new Set([...result, ...operands.flatMap(({ labels }) => labels)]);
    const kept = new Set(pair.flatMap(({ labels }) => labels).filter((label) => needed.has(label)));
    operands.unshift(contract(g, pair, [...kept]));
  }
  return contract(g, operands, result).tensor.to(inputs[0].type);
}

/** Gaussian elimination with partial pivoting, on every matrix of the batch at once. */
function determinant(node: Node, g: TensorProgram): TensorExpr {
  const x = node.input();
  const [batch, size] = [x.shape.slice(0, -2), x.shape[x.axis(-2)]];
  requireShape(x, [...batch, size, size]);
  const wide = x.map((element) => element.widened());
  const [, result] = repeat(
    g,
    size,
    [wide, g.filled(batch, g.number(1, wide.type))],
    (k, [matrix, sofar]): [TensorExpr, TensorExpr] => {
      const [, pivots] = buildNest(g, {
        shape: batch,
        extents: [size],
        inits: [g.number(0, wide.type), k],
        step: (i, [row], [largest, best]) => {
          const magnitude = matrix.at([...i, row, k]).abs();
          const wins = row.ge(k).and(magnitude.gt(largest));
          return [wins.select(magnitude, largest), wins.select(row, best)];
        },
      });
      const eliminated = g.compute(x.shape, (i) => {
        const [outer, [row, column]] = [i.slice(0, -2), i.slice(-2)];
        const pivotRow = pivots.at(outer);
        const at = (from: ScalarExpr, along: ScalarExpr): ScalarExpr => matrix.at([...outer, from, along]);
        const [swapped, pivot] = [row.eq(pivotRow).select(k, row), at(pivotRow, k)];
        return at(swapped, column).sub(pivot.eq(0).select(0, at(swapped, k).div(pivot)).mul(at(pivotRow, column)));
      });
      const next = sofar.map((value, i) => {
        const factor = value.mul(matrix.at([...i, pivots.at(i), k]));
        return pivots.at(i).eq(k).select(factor, factor.neg());
      });
      return [eliminated, next];
    },
  );
  return result.to(x.type);
}

/** Each row times each of the matrices that it selects. */
function groupedMatMul(node: Node, g: TensorProgram): TensorExpr {
  const [x, given, selections] = node.inputs(3);
  const weights = node.flag("transB") ? moveAxis(given, 2, 1) : given;
  const [rows, depth] = x.sizes(2);
  const [, otherDepth, columns] = weights.sizes(3);
  requireSameDepth(x, given, depth, otherDepth);
  requireShape(selections, [rows, selections.sizes(2)[1]]);
  const bias = node.optional(3);
  const sums = g.sum([...selections.shape, columns], [depth], ([m, s, n], [k]) =>
    x
      .at([m, k])
      .widened()
      .mul(weights.at([selections.at([m, s]), k, n]).widened()),
  );
  return sums.map((sum, [m, s, n]) => (bias ? sum.add(bias.at([selections.at([m, s]), n]).widened()) : sum).to(x.type));
}

export const PRODUCTS: Operators = {
  GroupedMatMul: groupedMatMul,
  MatMul: (node) => matmul(node.input(0), node.input(1)).to(node.input().type),
  Gemm: gemm,
  Einsum: einsum,
  Det: determinant,
};
