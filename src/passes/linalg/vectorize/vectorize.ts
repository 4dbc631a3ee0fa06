import { elementOf, isNumberType, type Operation, type Value } from "../../../dialects/kit.ts";
import { Pack, seesOwnWrites, Unpack } from "../../../dialects/linalg/ops.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import type { Plan } from "../plan.ts";
import { planConvolution } from "./convolution.ts";
import type { VectorizeOptions } from "./options.ts";
import { planStructured } from "./structured.ts";
import { planInsertion, planPack, planPad, planUnpack } from "./tensor-ops.ts";

const TENSOR_OPS: ReadonlySet<unknown> = new Set([tensor.Pad, tensor.InsertSlice, Pack, Unpack]);

export const isVectorizableKind = ({ def }: Operation): boolean =>
  TENSOR_OPS.has(def) || def.spec.structured !== undefined;

function planResults(op: Operation, options: VectorizeOptions): Plan<readonly Value[]> {
  const nest = op.ask("structured");
  if (nest && seesOwnWrites(nest)) return "one iteration may read what another writes";
  if (nest) return planConvolution(nest, options) ?? planStructured(nest, options);
  if (!isVectorizableKind(op)) return `'${op.name}' has no form on vectors`;
  const element = elementOf(op.result.type);
  if (!isNumberType(element) || elementOf(op.operand(0).type) !== element) return `a vector cannot hold '${element}'`;
  if (op.def === tensor.Pad) return planPad(tensor.Pad.view(op), options);
  if (op.def === tensor.InsertSlice) return planInsertion(tensor.InsertSlice.view(op), options);
  return op.def === Pack ? planPack(Pack.view(op), options) : planUnpack(Unpack.view(op), options);
}

/** Replaces a structured op, pad, pack, unpack or inserted slice by transfers and ops on vectors. */
export function planVectorize(op: Operation, options: VectorizeOptions = {}): Plan {
  const plan = planResults(op, options);
  return typeof plan === "string" ? plan : (b): void => op.replaceWith(plan(b));
}
