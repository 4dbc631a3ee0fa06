import { refuse } from "../../builder/refusal.ts";
import { TensorExpr } from "../../builder/tensor.ts";
import { commonKind, type GraphValue, PackedSequence, type SequenceKind } from "./sequence.ts";

/** The values that a loop or a branch carries, as plain tensors. It learns the ranks of sequences as they pass. */
export class Carried {
  /** For each value, its kind if it is a sequence. */
  private kinds: readonly (SequenceKind | undefined)[] | undefined;

  pack(values: readonly GraphValue[]): TensorExpr[] {
    const packed = values.map((value) => (value instanceof TensorExpr ? value : value.packed()));
    const kinds = packed.map((value) => (value instanceof TensorExpr ? undefined : value));
    const earlier = this.kinds ?? kinds;
    if (kinds.length !== earlier.length) refuse(`its graphs give ${earlier.length} and ${kinds.length} values`);
    this.kinds = kinds.map((kind, i) => {
      const other = earlier[i];
      if (!kind !== !other) refuse(`its value ${i} is now a tensor, and now a sequence or an optional`);
      return kind && other && commonKind(kind, other);
    });
    return packed.flatMap((value) => (value instanceof TensorExpr ? value : [value.elements, value.table]));
  }

  /** The values again, followed by the tensors that are left over. */
  unpack(tensors: readonly TensorExpr[]): GraphValue[] {
    let next = 0;
    const values = (this.kinds ?? []).map((kind) =>
      kind ? new PackedSequence(tensors[next++], tensors[next++], kind.rank, kind.isOptional) : tensors[next++],
    );
    return [...values, ...tensors.slice(next)];
  }
}
