import {
  allDefined,
  Builder,
  isPermutation,
  type Operation,
  range,
  rankedTensor,
  type Value,
  type ViewOf,
} from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import { outerOrder } from "../../../dialects/linalg/pack-layout.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import { permuted } from "../../../dialects/vector/ops.ts";
import type { Plan } from "../plan.ts";
import { emptyPacked, type Layout, layoutWith } from "./layouts.ts";

/** New orders for the dimensions of a packed tensor. One that is left out, or empty, stays. */
export interface PackOrders {
  readonly outer?: readonly number[];
  readonly inner?: readonly number[];
}

export interface TransposedPack {
  readonly op: Operation;
  readonly pack: Operation;
  readonly unpacks: readonly Operation[];
}

function reordered(layout: Layout, outer: readonly number[], inner: readonly number[]): Layout {
  const outerDims = permuted(outerOrder(layout, outer.length), outer);
  const isPlain = layout.outer_dims_perm.length === 0 && outerDims.every((dim, i) => dim === i);
  return layoutWith(
    isPlain ? [] : outerDims,
    permuted(layout.inner_dims_pos, inner),
    permuted(linalg.tilesOf(layout), inner),
  );
}

/** The users of `result`, if each unpacks it from `tileCount` tiles. */
function unpacksOf(result: Value, tileCount: number): ViewOf<typeof linalg.Unpack>[] | undefined {
  const unpacks = result.uses.map(({ owner, index }) => (index === 0 ? linalg.Unpack.match(owner) : undefined));
  return unpacks.every((unpack) => unpack?.inner_dims_pos.length === tileCount) ? allDefined(unpacks) : undefined;
}

/** Reorders the dimensions of a packed operand of `nest`: in the pack, in the indexing map, and in the result's unpacks. */
export function planPackTranspose(
  nest: linalg.Structured,
  pack: ViewOf<typeof linalg.Pack>,
  orders: PackOrders,
): Plan<TransposedPack> {
  const use = pack.result.firstUse;
  if (!pack.result.hasOneUse || use?.owner !== nest.op) return "not a single use by the LinalgOp target";
  const { rank } = pack.source.type;
  const tileCount = pack.inner_dims_pos.length;
  const outer = orders.outer?.length ? orders.outer : range(rank);
  const inner = orders.inner?.length ? orders.inner : range(tileCount);
  if (outer.length !== rank || !isPermutation(outer)) return "invalid outer_perm";
  if (inner.length !== tileCount || !isPermutation(inner)) return "invalid inner_perm";
  const result = nest.op.results[use.index - nest.inputs.length];
  const unpacks = result ? unpacksOf(result, tileCount) : [];
  if (!unpacks) return "the result is used other than by an unpack";
  const order = [...outer, ...inner.map((dim) => rank + dim)];
  const map = nest.indexingMaps[use.index];
  const indexingMaps = nest.indexingMaps.with(use.index, map.withResults(permuted(map.results, order)));

  return (b) => {
    const { source, padding_value } = pack;
    const at = Builder.before(pack.op);
    const layout = reordered(pack, outer, inner);
    const type = pack.result.type.withShape(permuted(pack.result.type.shape, order));
    const dest = tensor.castTo(at, emptyPacked(at, source, layout), type);
    const repacked = at.createOp(linalg.Pack, { source, dest, padding_value, ...layout });
    const operands = linalg.operandsOf(nest).with(use.index, repacked.result);
    const inputs = operands.slice(0, nest.inputs.length);
    const op = linalg.generalize(b, { ...nest, inputs, inits: operands.slice(inputs.length), indexingMaps });
    const transposed = unpacks.map((old) => {
      const fields = {
        source: op.resultAt(result.index).as(rankedTensor),
        dest: old.dest,
        ...reordered(old, outer, inner),
      };
      const unpack = Builder.before(old.op).createOp(linalg.Unpack, fields).op;
      old.op.replaceWith(unpack.results);
      return unpack;
    });
    for (const other of nest.op.results) if (other !== result) other.replaceUsesWith(op.resultAt(other.index));
    nest.op.erase();
    pack.op.erase();
    return { op, pack: repacked.op, unpacks: transposed };
  };
}
