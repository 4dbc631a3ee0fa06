import type { Operation } from "../../../dialects/kit.ts";
import { Softmax } from "../../../dialects/linalg/ops.ts";
import {
  isAllParallel,
  isBuffer,
  isOnTensors,
  operandsOf,
  overwritesInit,
  readsOperand,
} from "../../../dialects/linalg/structured.ts";
import type { Replacement } from "../model.ts";
import { type Bufferizable, type Model, model } from "../model.ts";
import { refuseIf } from "../tensors.ts";
import { updating } from "./shared.ts";

/** Any structured op. An init is read too where the op leaves some of its elements as they are. */
export function structured(op: Operation): Bufferizable | undefined {
  const nest = op.ask("structured");
  if (!nest) return undefined;
  if (!isOnTensors(nest)) return { repeats: true };
  const first = nest.inputs.length;
  const update = updating(op, first);
  return {
    ...update,
    repeats: true,
    reads: ({ index }) => (index < first ? readsOperand(nest, index) : !overwritesInit(nest, index - first)),
    isInStep: (read, write) =>
      isAllParallel(nest) && [read, write].every(({ index }) => nest.indexingMaps[index].isIdentity),
    rewrite(b, site): Replacement {
      refuseIf(op, operandsOf(nest).some(isBuffer) && "does not have pure tensor semantics");
      return update.rewrite?.(b, site);
    },
  };
}

export const linalgModels: readonly Model[] = [
  model(Softmax, ({ op }) => ({ ...updating(op, 1), reads: ({ index }) => index === 0 })),
];
