import { FLOAT64 } from "../../builder/element-types.ts";
import { lowering } from "../../builder/lowering.ts";
import type { Indices } from "../../builder/nest.ts";
import {
  DenseElementsAttr,
  DYNAMIC,
  FloatType,
  f64,
  type OpDef,
  type Operation,
  type Rule,
  rankedTensor,
  required,
  type Slots,
  TensorType,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";

/** Each transform is `result[at] = Σ rows[i, y] * columns[j, x] * source[place]`, over `y` and `x`. */
interface Transform {
  readonly matrix: "G" | "BT" | "AT";
  /** Gives `i`, `j` and then `place`, from `at`, `y` and `x`, and the rows and columns of the image that a tile covers. */
  indices(loops: Indices, tile: readonly number[]): Indices;
}

function transform<S extends Slots>(def: OpDef<S>, { matrix, indices }: Transform): Rule {
  const isInverse = matrix === "AT";
  const matricesOf = (op: Operation): ReturnType<typeof linalg.winogradMatrices> | undefined => {
    const { shape, element } = op.operand(isInverse ? 0 : 1).as(rankedTensor).type;
    const isKnown = element instanceof FloatType && !shape.slice(0, 2).includes(DYNAMIC);
    return isKnown ? linalg.winogradMatrices(op, shape) : undefined;
  };
  return lowering(
    def,
    ({ op }, { program, tensor }) => {
      const [source, output] = op.operands.map(tensor);
      const axes = required(matricesOf(op), "matrices");
      const tile = axes.map(({ AT }) => AT.length);
      const [rows, columns] = axes.map(({ [matrix]: entries }) => {
        const type = TensorType.get([entries.length, entries[0].length], f64);
        return program.constant(DenseElementsAttr.get(type, entries.flat()), FLOAT64);
      });
      const sums = program.sum(output.shape, [rows.shape[1], columns.shape[1]], (at, [y, x]) => {
        const [i, j, ...place] = indices([...at, y, x], tile);
        return rows
          .at([i, y])
          .mul(columns.at([j, x]))
          .mul(source.at(place).to(FLOAT64));
      });
      return isInverse ? sums.map((sum, at) => sum.add(output.at(at).to(FLOAT64))) : sums;
    },
    ({ op }) => matricesOf(op) !== undefined,
  );
}

export const winogradRules: readonly Rule[] = [
  /** filter_transform(f) -> G f Gᵀ */
  transform(linalg.WinogradFilterTransform, {
    matrix: "G",
    indices: ([i, j, c, f, y, x]) => [i, j, f, y, x, c],
  }),
  /** input_transform(t) -> Bᵀ tile B, for each tile */
  transform(linalg.WinogradInputTransform, {
    matrix: "BT",
    indices: ([i, j, h, w, n, c, y, x], [rows, columns]) => [i, j, n, h.mul(rows).add(y), w.mul(columns).add(x), c],
  }),
  /** output_transform(t, out) -> out + Aᵀ tile A, for each tile */
  transform(linalg.WinogradOutputTransform, {
    matrix: "AT",
    indices: ([n, h, w, f, y, x], [rows, columns]) => [
      h.rem(rows),
      w.rem(columns),
      y,
      x,
      h.div(rows),
      w.div(columns),
      n,
      f,
    ],
  }),
];
