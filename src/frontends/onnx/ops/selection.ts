import { BOOL, INT64 } from "../../../builder/element-types.ts";
import { repeat, repeatOver } from "../../../builder/loops.ts";
import { selected, takeAlong } from "../../../builder/ops/gather.ts";
import { scan } from "../../../builder/ops/scan.ts";
import { argsort, ascending, descending, positionsOf, topPositions } from "../../../builder/ops/sort.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { grouped, moveAxis, narrow, requireShape, take } from "../../../builder/views.ts";
import type { Node, Operators } from "../node.ts";

function topK(node: Node, g: TensorProgram): TensorExpr[] {
  const x = node.input();
  const axis = x.axis(node.int("axis", -1));
  const k = g.int(node.has("k") ? node.int("k") : node.input(1).item());
  const indices = topPositions([x], axis, k, node.flag("largest", true) ? descending : ascending);
  return [takeAlong(x, axis, indices), indices];
}

const orderOf = (list: TensorExpr): TensorExpr => argsort([list], 0);

/** The input and its axis. Without one, the input is taken as a list. */
function alongOptionalAxis(node: Node): [TensorExpr, number] {
  const x = node.input();
  return node.has("axis") ? [x, x.axis(node.int("axis"))] : [grouped(x), 0];
}

function unique(node: Node, g: TensorProgram): TensorExpr[] {
  const [x, axis] = alongOptionalAxis(node);
  const rows = grouped(moveAxis(x, axis, 0), 1);
  const [count, width] = rows.shape;
  // Stable sorts from the last column to the first put the rows in lexicographic order.
  const [order] = repeat(g, width, [g.compute([count], ([i]) => i)], (k, [sofar]): [TensorExpr] => [
    selected(sofar, 0, orderOf(selected(take(rows, 1, width.sub(1).sub(k)), 0, sofar))),
  ]);
  const sorted = selected(rows, 0, order);
  const differs = g.reduce([count], [width], g.number(0, BOOL), (found, [i], [k]) =>
    found.or(sorted.at([i, k]).ne(sorted.at([i.sub(1).max(0), k]))),
  );
  const starts = positionsOf(differs.map((flag, [i]) => flag.or(i.eq(0))));
  const lastGroup = starts.shape[0].sub(1);
  const counts = starts.map((start, [i]) =>
    i
      .eq(lastGroup)
      .select(count, starts.at([i.add(1).min(lastGroup)]))
      .sub(start),
  );
  const groups = selected(scan(differs.to(INT64), { axis: 0, combine: (a, b) => a.add(b) }), 0, orderOf(order));
  const firsts = selected(order, 0, starts);
  if (node.flag("sorted", true)) return [selected(x, axis, firsts), firsts, groups, counts];
  const byAppearance = orderOf(firsts);
  const appearances = selected(firsts, 0, byAppearance);
  return [
    selected(x, axis, appearances),
    appearances,
    selected(orderOf(byAppearance), 0, groups),
    selected(counts, 0, byAppearance),
  ];
}

/** The least and greatest coordinate of a box, along each of the two axes. */
type Box = readonly (readonly [ScalarExpr, ScalarExpr])[];

function intersectionOverUnion(a: Box, b: Box): ScalarExpr {
  const areaOf = (box: Box): ScalarExpr => box.map(([low, high]) => high.sub(low).max(0)).reduce((x, y) => x.mul(y));
  const shared = areaOf(a.map(([low, high], axis) => [low.max(b[axis][0]), high.min(b[axis][1])]));
  return shared.div(areaOf(a).add(areaOf(b)).sub(shared));
}

function nonMaxSuppression(node: Node, g: TensorProgram): TensorExpr {
  const [boxes, scores] = node.inputs(2);
  const [batch, classes, count] = scores.sizes(3);
  requireShape(boxes, [batch, count, 4]);
  const [most, overlapLimit, scoreLimit] = [2, 3, 4].map((position) => node.optional(position)?.item());
  const perClass = g.int(most ?? 0).clamp(0, count);
  const boxAt = (b: ScalarExpr, index: ScalarExpr): Box =>
    [0, 1].map((axis) => {
      const [p, q] = [axis, axis + 2].map((k) => boxes.at([b, index, k]));
      return node.flag("center_point_box") ? [p.sub(q.div(2)), p.add(q.div(2))] : [p.min(q), p.max(q)];
    });
  const order = argsort([scores], 2, descending);
  // Each candidate is written at the end, which moves on only if it is kept; so there is one row to spare.
  const start: [TensorExpr, ScalarExpr] = [g.empty([batch.mul(classes).mul(perClass).add(1), 3], INT64), g.int(0)];
  const [rows, total] = repeatOver(g, [batch, classes], start, ([b, c], [before, first]) =>
    repeat(g, count, [before, first], (rank, [chosen, end]): typeof start => {
      const candidate = order.at([b, c, rank]);
      const isEligible = end
        .sub(first)
        .lt(perClass)
        .and(scoreLimit ? scores.at([b, c, candidate]).gt(scoreLimit) : 1);
      const written = [b, c, candidate].reduce((table, value, column) => table.with([end, column], value), chosen);
      const isCovered = g.reduce([], [isEligible.select(end.sub(first), 0)], g.number(0, BOOL), (found, _, [k]) =>
        found.or(
          intersectionOverUnion(boxAt(b, candidate), boxAt(b, written.at([first.add(k), 2]))).gt(overlapLimit ?? 0),
        ),
      );
      return [written, end.add(g.int(isEligible.and(isCovered.item().not())))];
    }),
  );
  return narrow(rows, 0, 0, total);
}

export const SELECTIONS: Operators = {
  TopK: topK,
  Unique: unique,
  NonMaxSuppression: nonMaxSuppression,
  Compress: (node) => selected(...alongOptionalAxis(node), positionsOf(node.input(1))),
  NonZero: (node, g) => {
    const x = node.input();
    const positions = positionsOf(grouped(x));
    return g.compute([x.rank, positions.shape[0]], ([dim, i]) =>
      g.pick([...g.delinearize(positions.at([i]), x.shape), g.int(0)], dim),
    );
  },
};
