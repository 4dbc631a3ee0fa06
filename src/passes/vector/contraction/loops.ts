import { AffineMap, type Builder, range, type Value, type ViewOf } from "../../../dialects/kit.ts";
import { Contraction, loopsOfOperands, type Vector } from "../../../dialects/vector/ops.ts";
import { transposed } from "../building.ts";

export type Contract = ViewOf<typeof Contraction>;

/** An operand of a contraction, and the loop that each of its dimensions runs along. */
export interface Indexed<V extends Value = Value> {
  readonly value: V;
  readonly loops: readonly number[];
}

export interface Operands {
  readonly lhs: Indexed<Vector>;
  readonly rhs: Indexed<Vector>;
  readonly acc: Indexed;
}

export function operandsOf(op: Contract): Operands {
  const [lhs, rhs, acc] = loopsOfOperands(op);
  return { lhs: { value: op.lhs, loops: lhs }, rhs: { value: op.rhs, loops: rhs }, acc: { value: op.acc, loops: acc } };
}

/** The loops of `op` that one of `operands` still runs along. */
export function loopsUsedBy(op: Contract, { lhs, rhs, acc }: Operands): number[] {
  return range(op.iterator_types.length).filter((loop) => [lhs, rhs, acc].some(({ loops }) => loops.includes(loop)));
}

/** A contraction like `op` on other operands, without the loops that none of them runs along. */
export function contractLike(b: Builder, op: Contract, operands: Operands): Contract {
  const { lhs, rhs, acc } = operands;
  const kept = loopsUsedBy(op, operands);
  const mapOf = ({ loops }: Indexed): AffineMap =>
    AffineMap.projection(
      kept.length,
      loops.map((loop) => kept.indexOf(loop)),
    );
  return b.createOp(Contraction, {
    lhs: lhs.value,
    rhs: rhs.value,
    acc: acc.value,
    indexing_maps: [lhs, rhs, acc].map(mapOf),
    iterator_types: kept.map((loop) => op.iterator_types[loop]),
    kind: op.kind,
  });
}

/** The reduction loops that both factors run along. */
export function contractedLoops(op: Contract, { lhs, rhs }: Operands): number[] {
  return lhs.loops.filter((loop) => op.iterator_types[loop] === "reduction" && rhs.loops.includes(loop));
}

/** A product of two matrices, or of a matrix and a vector, in any layout. */
export interface MatrixProduct {
  /** The factor that gives the result its first dimension. */
  readonly rows: Indexed<Vector>;
  /** The factor that gives it the second, if it has one. */
  readonly columns: Indexed<Vector>;
  /** The loop that is summed over. */
  readonly depth: number;
  readonly resultLoops: readonly number[];
}

export function asMatrixProduct(op: Contract): MatrixProduct | undefined {
  const operands = operandsOf(op);
  const { lhs, rhs, acc } = operands;
  const [depth, ...deeper] = contractedLoops(op, operands);
  const rank = acc.loops.length;
  if (deeper.length > 0 || rank < 1 || rank > 2 || op.iterator_types.length !== rank + 1) return undefined;
  const [rows, columns] = lhs.loops.includes(acc.loops[0]) ? [lhs, rhs] : [rhs, lhs];
  const isPlain = rows.loops.length === 2 && columns.loops.length === rank && !columns.loops.includes(acc.loops[0]);
  // MLIR knows a product of matrices only with its loops in the order of the factors, and the sum last.
  const isInOrder = rank === 1 || (lhs.loops.includes(0) && depth === 2);
  return isPlain && isInOrder && !acc.loops.includes(depth)
    ? { rows, columns, depth, resultLoops: acc.loops }
    : undefined;
}

/** The factor with `loop` as its first or its last dimension. */
export function withLoopAt(b: Builder, { value, loops }: Indexed<Vector>, loop: number, end: "first" | "last"): Vector {
  const dim = loops.indexOf(loop);
  const others = range(loops.length).filter((each) => each !== dim);
  return transposed(b, value, end === "first" ? [dim, ...others] : [...others, dim]);
}
