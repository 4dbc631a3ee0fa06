import { expandMap } from "../../dialects/affine/expand.ts";
import * as arith from "../../dialects/arith/ops.ts";
import {
  AffineDim,
  type AffineExpr,
  AffineMap,
  type AnyOpDef,
  type Builder,
  DenseElementsAttr,
  DYNAMIC,
  FloatType,
  f64,
  type Rule,
  range,
  rankedTensor,
  ruleForAny,
  TensorType,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import { convert } from "../../dialects/linalg/scalar-functions.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import { binary, extract, mapEach } from "./build.ts";

/** Each transform is `result[at] = Σ rows[i, y] * columns[j, x] * source[place]`, over `y` and `x`. */
interface Transform {
  readonly matrix: "G" | "BT" | "AT";
  /** Gives `i`, `j` and then `place`, from `at`, `y` and `x`, and the rows and columns of the image that a tile covers. */
  indices(loops: readonly AffineExpr[], tile: readonly number[]): AffineExpr[];
}

function constantMatrix(b: Builder, rows: readonly (readonly number[])[]): Ranked {
  const value = DenseElementsAttr.get(TensorType.get([rows.length, rows[0].length], f64), rows.flat());
  return b.create(arith.Constant, { value }).as(rankedTensor);
}

function lowering(name: string, def: AnyOpDef, { matrix, indices }: Transform): Rule {
  const isInverse = matrix === "AT";
  return ruleForAny(name, [def], {
    match(op) {
      const { shape, element } = op.operand(isInverse ? 0 : 1).as(rankedTensor).type;
      return element instanceof FloatType && !shape.slice(0, 2).includes(DYNAMIC) && linalg.winogradMatrices(op, shape);
    },
    build(axes, b, op) {
      const [source, output] = op.operands.map((operand) => operand.as(rankedTensor));
      const { rank, element } = output.type;
      const loops = AffineMap.identity(rank + 2);
      const [i, j, ...place] = indices(
        loops.results,
        axes.map(({ AT }) => AT.length),
      );
      const written = AffineMap.projection(rank + 2, range(rank));
      const parts = {
        inputs: axes.map((axis) => constantMatrix(b, axis[matrix])),
        inits: mapEach(b, [output], [f64], (inner, [old]) =>
          isInverse ? convert(inner, old, f64) : arith.constant(inner, f64, 0),
        ),
        indexingMaps: [...[i, j].map((row, axis) => loops.withResults([row, AffineDim.get(rank + axis)])), written],
        iteratorTypes: linalg.iteratorsWriting(written),
      };
      const sums = linalg.generic(b, parts, (inner, [row, column, sum]) => {
        const at = range(rank + 2).map((dim) => inner.create(linalg.Index, { dim }));
        const tap = convert(inner, extract(inner, source, expandMap(inner, loops.withResults(place), at)), f64);
        return binary(inner, arith.AddF, sum, binary(inner, arith.MulF, binary(inner, arith.MulF, row, column), tap));
      });
      return mapEach(b, sums, [element], (inner, [sum]) => convert(inner, sum, element));
    },
  });
}

export const winogradRules: readonly Rule[] = [
  /** filter_transform(f) -> G f Gᵀ */
  lowering("lower-winograd-filter", linalg.WinogradFilterTransform, {
    matrix: "G",
    indices: ([i, j, c, f, y, x]) => [i, j, f, y, x, c],
  }),
  /** input_transform(t) -> Bᵀ tile B, for each tile */
  lowering("lower-winograd-input", linalg.WinogradInputTransform, {
    matrix: "BT",
    indices: ([i, j, h, w, n, c, y, x], [rows, columns]) => [i, j, n, h.mul(rows).add(y), w.mul(columns).add(x), c],
  }),
  /** output_transform(t, out) -> out + Aᵀ tile A, for each tile */
  lowering("lower-winograd-output", linalg.WinogradOutputTransform, {
    matrix: "AT",
    indices: ([n, h, w, f, y, x], [rows, columns]) => [
      h.mod(rows),
      w.mod(columns),
      y,
      x,
      h.floorDiv(rows),
      w.floorDiv(columns),
      n,
      f,
    ],
  }),
];
