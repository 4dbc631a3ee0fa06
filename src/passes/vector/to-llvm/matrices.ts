import { anyVector, type Rule, rule, VectorType } from "../../../dialects/kit.ts";
import * as llvm from "../../../dialects/llvm/ops.ts";
import { isMasked } from "../../../dialects/vector/maskable.ts";
import { Contraction, combine, iterationSpace, shapeCast, Transpose } from "../../../dialects/vector/ops.ts";
import { asMatrixProduct, withLoopAt } from "../contraction/loops.ts";
import { isPlainSum } from "../contraction/unrolling.ts";
import { flattened, swappedMatrix } from "../transposes.ts";

// LLVM's matrix intrinsics hold a matrix column by column, so to them a flattened vector is its own transpose.

/** contract(a, b, acc) -> acc + matrix.multiply(b, a), since the transpose of a * b is that of b times that of a */
export const matrixProductRule: Rule = rule("vector-contract-to-matrix-intrinsic", Contraction, {
  match(op) {
    const isPlain = isPlainSum(op) && !isMasked(op.op) && !iterationSpace(op).isScalable;
    const product = isPlain && llvm.isCompatible(op.lhs.type.element) ? asMatrixProduct(op) : undefined;
    return product?.resultLoops.length === 2 && product;
  },
  build({ rows, columns, depth }, b, { acc }) {
    const { type } = acc.as(anyVector);
    const [rowCount, columnCount] = type.shape;
    const left = withLoopAt(b, rows, depth, "last");
    const right = withLoopAt(b, columns, depth, "first");
    const product = b.create(llvm.MatrixMultiply, {
      rhs: flattened(b, left),
      lhs: flattened(b, right),
      lhs_rows: columnCount,
      lhs_columns: left.type.shape[1],
      rhs_columns: rowCount,
      res: VectorType.get([type.elementCount], type.element),
    });
    return combine(b, "add", acc, shapeCast(b, product, type));
  },
});

/** transpose(v) -> matrix.transpose(v), for two dimensions */
export const matrixTransposeRule: Rule = rule("vector-transpose-to-matrix-intrinsic", Transpose, {
  match: (op) => op.vector.type.rank === 2 && llvm.isCompatible(op.vector.type.element) && swappedMatrix(op),
  build({ rows, columns }, b, { vector, result }) {
    const moved = b.create(llvm.MatrixTranspose, { matrix: flattened(b, vector), rows: columns, columns: rows });
    return shapeCast(b, moved, result.type);
  },
});
