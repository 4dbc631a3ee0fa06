// A buffer of vectors, such as `convert-vector-to-scf` makes, becomes one of numbers with the vectors' dimensions last.
import * as arith from "../../../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  index,
  MemRefType,
  rankedMemRef,
  type Type,
  type Value,
  VectorType,
} from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as ub from "../../../dialects/ub/ops.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { minorIdentity } from "../../../dialects/vector/transfer-map.ts";
import type { Retyping } from "../../retyping/retype.ts";
import { cannotCompile } from "../../unsupported.ts";
import { onlyPassesBuffers } from "../buffers/descriptors.ts";
import { transferWhole } from "./registers/transfers.ts";

const vectorsIn = (type: Type): VectorType | undefined =>
  type instanceof MemRefType && !type.layout && type.element instanceof VectorType ? type.element : undefined;

const UNCHANGED: readonly AnyOpDef[] = [
  memref.Alloc,
  memref.Alloca,
  memref.Dealloc,
  memref.Dim,
  memref.Copy,
  memref.Cast,
  ub.Poison,
];

export const buffersOfNumbers: Retyping = {
  name: "spread-buffers-of-vectors",
  convert(type): Type[] {
    const lanes = vectorsIn(type);
    const { shape, memorySpace } = type as MemRefType;
    return [lanes ? MemRefType.get([...shape, ...lanes.shape], lanes.element, undefined, memorySpace) : type];
  },
  rebuild(b, op, operands, types): readonly Value[] | undefined {
    const global = memref.Global.match(op);
    const type = [...op.operands, ...op.results, ...(global ? [global] : [])]
      .map((each) => vectorsIn(each.type))
      .find(Boolean);
    if (!type || onlyPassesBuffers(op) || UNCHANGED.includes(op.def)) return undefined;
    if (op.def === vector.TypeCast && operands[0].type === types[0]) return operands;
    if (op.def !== memref.Load && op.def !== memref.Store) cannotCompile(op, "its buffer holds vectors");
    const stored = op.def === memref.Store ? (operands[0] as vector.Vector) : undefined;
    const [base, ...given] = operands.slice(stored ? 1 : 0);
    const indices = [...given.map((each) => each.as(index)), ...type.shape.map(() => arith.indexValue(b, 0))];
    return transferWhole(b, {
      base: base.as(rankedMemRef),
      indices,
      map: minorIdentity(indices.length, type.rank),
      type,
      stored,
    });
  },
};
