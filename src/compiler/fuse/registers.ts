// The ops on a machine's vectors stay as they are, but for transfers on tensors, which become flat and checked.
import { type Operation, rankedTensor, type Value, VectorType } from "../../dialects/kit.ts";
import * as vector from "../../dialects/vector/ops.ts";
import { minorIdentity } from "../../dialects/vector/transfer-map.ts";
import { transferWhole } from "../lowering/vectors/registers/transfers.ts";
import type { Fusion } from "./fusion.ts";

const isRegister = ({ type }: Value): boolean => type instanceof VectorType;

export const usesRegisters = (op: Operation): boolean => op.results.some(isRegister) || op.operands.some(isRegister);

export const transferOf = (op: Operation): vector.Transfer | undefined =>
  vector.TransferRead.match(op) ?? vector.TransferWrite.match(op);

/** `op` is in bounds, and runs along the last dimension of a tensor. */
export function rebuildTransfer(fusion: Fusion, op: Operation, { base, indices }: vector.Transfer): void {
  const { algebra, tensors, emitter } = fusion;
  const written = vector.TransferWrite.match(op)?.valueToStore;
  const type = (written ?? op.result).type as VectorType;
  const lazy = fusion.tensorOf(base);
  const first = indices.map(fusion.termOf);
  for (const lane of [0, type.elementCount - 1])
    fusion.checkedAccess(lazy, first.with(-1, algebra.add(first[first.length - 1], lane)), op);
  const place = {
    base: tensors.store(lazy),
    indices: [emitter.index(algebra.linearize(first, tensors.sizesOf(lazy)))],
  };
  const stored = written && (fusion.rebuilt(written) as vector.Vector);
  const [result] = transferWhole(emitter.builder, { ...place, map: minorIdentity(1, 1), type, stored });
  if (stored) fusion.define(op.result, tensors.holding(result.as(rankedTensor), lazy.sizes, op.location));
  else fusion.adopt(op.result, result, op);
}
