import type { Operation } from "../../../dialects/kit.ts";
import { always, type Bufferizable } from "../model.ts";
import { isDialectSelected, type Options } from "../options.ts";
import { argumentsOf, isTensor, touchesTensors } from "../tensors.ts";
import { arithModels } from "./arith.ts";
import { bufferizationModels } from "./bufferization.ts";
import { branch, controlModels } from "./control.ts";
import { funcModels } from "./func.ts";
import { linalgModels, structured } from "./linalg.ts";
import { loopModels } from "./loops.ts";
import { tensorCreationModels } from "./tensor-creation.ts";
import { tensorElementModels } from "./tensor-elements.ts";
import { tensorViewModels } from "./tensor-views.ts";
import { vectorModels } from "./vector.ts";

const MODELS = new Map([
  ...arithModels,
  ...bufferizationModels,
  ...controlModels,
  ...funcModels,
  ...linalgModels,
  ...loopModels,
  ...tensorCreationModels,
  ...tensorElementModels,
  ...tensorViewModels,
  ...vectorModels,
]);

/** What must be assumed of an op that stays on tensors. */
export const UNKNOWN: Bufferizable = {
  reads: always,
  writes: always,
  aliases: ({ owner }) => [...owner.results, ...argumentsOf(owner)].filter(isTensor),
  isPartial: always,
  isReadOnly: always,
};

/** How an op bufferizes, if it does. */
export type Describe = (op: Operation) => Bufferizable | undefined;

export function describer(options: Options): Describe {
  return (op) => {
    if (!isDialectSelected(op.def.dialect, options) || (op.regions.length === 0 && !touchesTensors(op)))
      return undefined;
    if (op.def.spec.successorOperands) return branch(op);
    return (
      MODELS.get(op.name)?.(op) ?? op.ask("bufferization") ?? (op.def.dialect === "linalg" ? structured(op) : undefined)
    );
  };
}
