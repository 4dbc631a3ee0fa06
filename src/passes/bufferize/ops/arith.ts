import { Constant, IndexCast, Select } from "../../../dialects/arith/ops.ts";
import { MemRefType, rankedTensor } from "../../../dialects/kit.ts";
import type { BufferType } from "../../../dialects/memref/ops.ts";
import { castTo, GetGlobal } from "../../../dialects/memref/ops.ts";
import { bufferFor } from "../buffer-types.ts";
import type { Replacement } from "../model.ts";
import { always, type Model, model } from "../model.ts";
import { isTensor, refuseIf } from "../tensors.ts";
import { viewOfFirst } from "./shared.ts";

const constant = model(Constant, ({ op, value, result }) => ({
  isReadOnly: always,
  rewrite(b, site): Replacement {
    const type = site.types.of(result.as(rankedTensor)) as MemRefType;
    return [b.create(GetGlobal, { name: site.globalsFor(op).nameOf(value, type, op), result: type })];
  },
}));

const select = model(Select, ({ op, condition, true_value, false_value, result }) => ({
  aliases: ({ index }) => (index > 0 ? [result] : []),
  rewrite(b, site): Replacement {
    refuseIf(op, isTensor(condition) && "only i1 condition values are supported");
    const [chosen, other] = [true_value, false_value].map((each) =>
      castTo(b, site.buffer(each), site.types.of(result)),
    );
    return [b.create(Select, { condition, true_value: chosen, false_value: other, result: chosen.type })];
  },
}));

const indexCast = model(IndexCast, ({ op }) => ({
  aliases: viewOfFirst,
  bufferType(result, types): BufferType {
    refuseIf(op, !result.is(rankedTensor) && "cannot be bufferized on an unranked tensor");
    const source = types.of(op.operand(0));
    return bufferFor(result.type, source.memorySpace, source instanceof MemRefType ? source.layout : undefined);
  },
  rewrite: (b, site) => [b.create(IndexCast, { in: site.buffer(op.operand(0)), out: site.types.of(op.result) })],
}));

export const arithModels: readonly Model[] = [constant, select, indexCast];
