import * as cf from "../../dialects/cf/ops.ts";
import { constantInt, type Operation } from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { isReductionLoop, isScalarArithmetic } from "../../terms/lifter.ts";
import { MAX_BODY_OPS } from "../lowering/irregular.ts";
import { checkedSizes, checkedTrips } from "./checks.ts";
import type { Fusion } from "./fusion.ts";
import { loopsAmong } from "./lazy-tensor.ts";

const hasOneIndex = (op: Operation): boolean => (memref.Load.match(op) ?? memref.Store.match(op))?.indices.length === 1;

function isLiftable(op: Operation): boolean {
  if (op.def === memref.Load) return hasOneIndex(op);
  return (
    op.has("terminator") ||
    isReductionLoop(op) ||
    isScalarArithmetic(op) ||
    [cf.Assert, tensor.Extract, tensor.Dim].some((def) => def === op.def)
  );
}

/** Whether `op` is a parallel loop from 0 that only computes a value and stores it. */
export function isStoringLoop(op: Operation): boolean {
  const loop = scf.Parallel.match(op);
  const store = loop?.region.body.terminator.previous;
  if (!loop || op.results.length > 0 || store?.def !== memref.Store || !hasOneIndex(store)) return false;
  const others: Operation[] = [];
  loop.region.walk((inner) => inner !== store && others.push(inner));
  return (
    loop.lowerBound.every((bound) => constantInt(bound) === 0n) &&
    loop.step.every((step) => constantInt(step) === 1n) &&
    others.length <= MAX_BODY_OPS &&
    others.every(isLiftable)
  );
}

/** Makes such a loop a dispatch. */
export function dispatchStoringLoop(fusion: Fusion, op: Operation): void {
  const { upperBound, region } = scf.Parallel.view(op);
  const store = memref.Store.view(region.body.terminator.previous as Operation);
  const sizes = checkedSizes(
    fusion,
    upperBound.map((bound) => checkedTrips(fusion, bound, op)),
    op,
  );
  const indices = fusion.tensors.indicesFor(sizes);
  const loops = loopsAmong(indices);
  const { value: stored, guards } = fusion.inBody(() =>
    fusion.inLoops(loops, () => fusion.liftBody(region.body, indices, store.op)),
  );
  const [value, address] = stored;
  fusion.tensors.dispatchStore({ buffer: fusion.rebuilt(store.memref), address, value, guards }, loops, op.location);
}
