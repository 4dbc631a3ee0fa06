import { ToTensor } from "../../../dialects/bufferization/ops.ts";
import { constantInt, rankedTensor, typesOf, type ViewOf } from "../../../dialects/kit.ts";
import { withResultTypes } from "../../../dialects/shared/region-edits.ts";
import { Gather, Mask, Scatter, TransferRead, TransferWrite, Yield } from "../../../dialects/vector/ops.ts";
import type { Replacement } from "../model.ts";
import { type Model, model } from "../model.ts";
import { isTensor } from "../tensors.ts";
import { yielding } from "./control.ts";
import { reading, updating } from "./shared.ts";

function overwritesAll({
  op,
  valueToStore,
  base,
  indices,
  mask,
  permutation_map,
}: ViewOf<typeof TransferWrite>): boolean {
  const { shape, isStatic } = base.as(rankedTensor).type;
  const dims = permutation_map.projectedDims ?? [];
  if (mask || op.parentOp?.def === Mask || !isStatic || indices.some((index) => constantInt(index) !== 0n))
    return false;
  return shape.every((size, dim) => size <= (valueToStore.type.shape[dims.indexOf(dim)] ?? 1));
}

const mask = model(Mask, ({ op, maskRegion: { body } }) => ({
  rewrite(b, site): Replacement {
    const yielded = body.terminator.operands;
    const buffers = yielded.map((value) => isTensor(value) && site.buffer(value));
    if (!buffers.some(Boolean)) return undefined;
    const kept = yielded.filter((value) => !isTensor(value));
    body.terminator.setOperands(kept);
    for (const inner of body.ops) if (inner.def === ToTensor) inner.erase();
    const { results } = withResultTypes(b, op, typesOf(kept));
    return yielded.map((value, i) => buffers[i] || results[kept.indexOf(value)]);
  },
}));

export const vectorModels: readonly Model[] = [
  model(TransferRead, ({ op }) => reading(op)),
  model(Gather, ({ op }) => reading(op)),
  model(TransferWrite, (view) => ({ ...updating(view.op, 1), reads: () => !overwritesAll(view) })),
  model(Scatter, ({ op }) => updating(op, 0)),
  mask,
  [Yield.name, yielding],
];
