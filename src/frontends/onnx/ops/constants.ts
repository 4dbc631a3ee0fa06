import { type ElementType, FLOAT32, INT64 } from "../../../builder/element-types.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { DenseElementsAttr, TensorType } from "../../../dialects/kit.ts";
import type { Node, Operators } from "../node.ts";
import { ADVICE } from "../specialize.ts";

export function constantOf(
  g: TensorProgram,
  values: readonly (number | bigint)[],
  type: ElementType,
  isList: boolean,
): TensorExpr {
  return g.constant(DenseElementsAttr.get(TensorType.get(isList ? [values.length] : [], type.mlir), values), type);
}

/** The sizes that an input lists. If their number is dynamic, the declared rank of the result gives it. */
export function listedShape(node: Node, position: number): ScalarExpr[] {
  const list = node.input(position);
  const rank = node.trustsHints ? node.declaredShape?.length : undefined;
  if (list.count.known === undefined && rank !== undefined)
    list.program.requireEqual(
      list.count,
      rank,
      `the shape must have ${rank} sizes, as the result declares${ADVICE.shapes}`,
    );
  return list.program.ints(list.list());
}

export const CONSTANTS: Operators = {
  Constant: (node, g) => {
    if (node.has("value")) return node.tensor("value");
    if (node.has("sparse_value")) return node.tensor("sparse_value");
    if (node.has("value_int")) return constantOf(g, [node.bigints("value_int")[0] ?? 0n], INT64, false);
    if (node.has("value_ints")) return constantOf(g, node.bigints("value_ints"), INT64, true);
    if (node.has("value_float")) return constantOf(g, [node.float("value_float")], FLOAT32, false);
    if (node.has("value_floats")) return constantOf(g, node.floats("value_floats"), FLOAT32, true);
    return refuse("only constants of numbers are supported");
  },
  ConstantOfShape: (node, g) =>
    g.filled(listedShape(node, 0), node.has("value") ? node.tensor("value").item() : g.number(0, FLOAT32)),
  Shape: (node, g) => g.listed(node.input().shape.slice(node.int("start", 0), node.int("end", Infinity)), INT64),
  Size: (node, g) => g.single(node.input().count),
  Range: (node, g) => {
    const { type } = node.input();
    const [start, limit, delta] = node
      .inputs(3)
      .map((input) => input.item())
      .map((x) => (x.isFloat ? x.widened() : g.int(x)));
    g.require(delta.ne(0), "its step is 0");
    const count = g.int(delta.is(1) && !delta.isFloat ? limit.sub(start) : limit.sub(start).ceilDiv(delta)).max(0);
    return g.compute([count], ([i]) => start.add(i.to(start.type).mul(delta)).to(type));
  },
  EyeLike: (node, g) => {
    const [x, offset] = [node.input(), node.int("k", 0)];
    return g.compute(x.sizes(2), ([row, column]) => column.eq(row.add(offset)).to(node.elementType("dtype", x.type)));
  },
  OneHot: (node, g) => {
    const [indices, depthInput, values] = node.inputs(3);
    const [axis, depth] = [indices.axis(node.int("axis", -1), indices.rank + 1), g.int(depthInput.item())];
    return g.compute(indices.shape.toSpliced(axis, 0, depth), (i) =>
      indices
        .at(i.toSpliced(axis, 1))
        .wrapped(depth)
        .eq(i[axis])
        .select(values.at([1]), values.at([0])),
    );
  },
};
