import {
  AllocTensor,
  DeallocTensor,
  MaterializeInDestination,
  ToBuffer,
  ToTensor,
} from "../../../dialects/bufferization/ops.ts";
import type { Verdict } from "../../../dialects/kit.ts";
import { anyMemRef, lookupSymbol, rankedTensor, symbolReferences, type Value } from "../../../dialects/kit.ts";
import { Copy, Dealloc } from "../../../dialects/memref/ops.ts";
import { precedes } from "../analysis/order.ts";
import { bufferFor } from "../buffer-types.ts";
import type { Replacement } from "../model.ts";
import { always, type Model, model } from "../model.ts";
import { refuseIf } from "../tensors.ts";

const allocTensor = model(AllocTensor, ({ op, copy, dynamic_sizes, memory_space, result }) => ({
  reads: always,
  isUndefined: !copy,
  bufferType: (_, types) =>
    memory_space || copy
      ? bufferFor(result.type, memory_space ?? (copy && types.of(copy).memorySpace))
      : types.fresh(result),
  rewrite(b, site): Replacement {
    if (!result.isUsed) return [];
    refuseIf(op, !result.is(rankedTensor) && "cannot allocate an unranked tensor");
    return [copy ? site.copy(b, site.ranked(copy), site.types.of(result)) : site.allocate(b, result, dynamic_sizes)];
  },
}));

/** Whether `value` is an argument of a function that the module calls. The caller may have other uses for its buffer. */
function isLent({ block, definingOp }: Value): boolean {
  const fn = block?.parentOp;
  if (definingOp || !fn?.def.spec.callableBody) return false;
  let isCalled = false;
  fn.parentOp?.walk((user) => {
    isCalled ||= symbolReferences(user).some((symbol) => lookupSymbol(user, symbol) === fn);
  });
  return isCalled;
}

const deallocTensor = model(DeallocTensor, ({ op, tensor }) => ({
  verify(outcome): Verdict {
    const isOver = ({ block, users }: Value): boolean =>
      block === op.block &&
      users.every((user) => user === op || (user.def !== op.def && user.def !== ToBuffer && precedes(user, op)));
    const aliases = outcome.aliasesOf(tensor);
    return (
      (!outcome.isWritable(tensor) || !aliases.every(isOver) || aliases.some(isLent)) &&
      "cannot free a buffer that may still be in use"
    );
  },
  rewrite: (b, site) => b.create(Dealloc, { memref: site.buffer(tensor) }),
}));

const materialize = model(MaterializeInDestination, ({ op, source, dest }) => ({
  reads: ({ index }) => index === 0,
  writes: ({ index }) => index === 1,
  aliases: ({ index }) => (index === 1 ? op.results : []),
  isPinned: always,
  isInStep: always,
  rewrite(b, site): Replacement {
    const target = dest.is(anyMemRef) ? dest : site.buffer(dest);
    b.create(Copy, { source: site.buffer(source), target });
    return [target];
  },
}));

const toTensor = model(ToTensor, ({ buffer, writable }) => ({
  isReadOnly: () => !writable,
  bufferType: () => buffer.type,
}));

const toBuffer = model(ToBuffer, ({ read_only }) => ({ reads: always, writes: () => !read_only }));

export const bufferizationModels: readonly Model[] = [allocTensor, deallocTensor, materialize, toTensor, toBuffer];
