import { type Addressing, gather, scatter } from "../../../builder/ops/gather.ts";
import { meanOf } from "../../../builder/ops/mean.ts";
import { refuse, refuseDynamic } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { requireShape } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import type { Node, Operator, Operators } from "../node.ts";

function byElements(node: Node): Addressing {
  const [data, indices] = node.inputs(2);
  const axis = data.axis(node.int("axis", 0));
  return { shape: indices.sizes(data.rank), placeOf: (i) => i.with(axis, indices.at(i).wrapped(data.shape[axis])) };
}

function bySlices(node: Node): Addressing {
  const [data, indices] = node.inputs(2);
  const axis = data.axis(node.int("axis", 0));
  return {
    shape: data.shape.toSpliced(axis, 1, ...indices.shape),
    placeOf: (i) =>
      i.toSpliced(axis, indices.rank, indices.at(i.slice(axis, axis + indices.rank)).wrapped(data.shape[axis])),
  };
}

function byTuples(node: Node): Addressing {
  const [data, indices] = node.inputs(2);
  const [batchRank, outerRank] = [node.int("batch_dims", 0), indices.rank - 1];
  const length = indices.shape.at(-1)?.known ?? refuseDynamic("the last size of its indices must be static");
  if (batchRank + length > data.rank) refuse(`it has ${batchRank + length} indices for rank ${data.rank}`);
  return {
    shape: [...indices.shape.slice(0, -1), ...data.shape.slice(batchRank + length)],
    placeOf: (i) => [
      ...i.slice(0, batchRank),
      ...range(length).map((k) => indices.at([...i.slice(0, outerRank), k]).wrapped(data.shape[batchRank + k])),
      ...i.slice(outerRank),
    ],
  };
}

type Combine = (old: ScalarExpr, update: ScalarExpr) => ScalarExpr;

const COMBINERS: Readonly<Record<string, Combine>> = {
  none: (old, update) => old.like(update),
  add: (old, update) => (old.type.kind === "bool" ? old.or(update) : old.add(update)),
  mul: (old, update) => old.mul(update),
  max: (old, update) => old.max(update),
  min: (old, update) => old.min(update),
};

function scattered(
  data: TensorExpr,
  updates: TensorExpr,
  placeOf: Addressing["placeOf"],
  combine = COMBINERS.none,
): TensorExpr {
  return scatter([data], [updates], placeOf, { combine: ([old], [update]) => [combine(old, update)] })[0];
}

/** `data` with each element replaced by the mean of itself and of the updates that go there. */
function averaged(data: TensorExpr, updates: TensorExpr, placeOf: Addressing["placeOf"]): TensorExpr {
  const sum = (part: (element: ScalarExpr) => ScalarExpr): TensorExpr =>
    scattered(data.map(part), updates.map(part), placeOf, COMBINERS.add);
  const counts = sum(() => data.program.int(1));
  return meanOf({ type: data.type, sum, countAt: (i) => counts.at(i) }, "down").to(data.type);
}

const gathering =
  (addressing: (node: Node) => Addressing): Operator =>
  (node): TensorExpr =>
    gather(node.input(), addressing(node));

const scattering =
  (addressing: (node: Node) => Addressing): Operator =>
  (node): TensorExpr => {
    const [{ shape, placeOf }, updates] = [addressing(node), node.input(2)];
    requireShape(updates, shape);
    if (node.string("reduction", "none") === "mean") return averaged(node.input(), updates, placeOf);
    return scattered(node.input(), updates, placeOf, node.entry("reduction", COMBINERS));
  };

export const GATHERS: Operators = {
  Gather: gathering(bySlices),
  GatherElements: gathering(byElements),
  GatherND: gathering(byTuples),
  Scatter: scattering(byElements),
  ScatterElements: scattering(byElements),
  ScatterND: scattering(byTuples),
  TensorScatter: (node, g) => {
    const [[cache, update], starts] = [node.inputs(2), node.optional(2)];
    const [axis, isCircular] = [
      cache.axis(node.int("axis", -2)),
      node.choice("mode", ["linear", "circular"]) === "circular",
    ];
    requireShape(update, cache.shape.with(axis, update.sizes(cache.rank)[axis]));
    return scattered(cache, update, (i) => {
      const position = i[axis].add(g.int(starts?.at([i[0]]) ?? 0));
      return i.with(axis, isCircular ? position.mod(cache.shape[axis]) : position);
    });
  },
};
