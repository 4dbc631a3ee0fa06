// Tiles that may hold nothing, which a fixed number of threads leaves when there is too little work.
import * as arith from "../../dialects/arith/ops.ts";
import { anyInteger, type Builder, DYNAMIC, rankedTensor, required, type Value } from "../../dialects/kit.ts";
import { buildIf } from "../../dialects/scf/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { lesser } from "./arithmetic.ts";
import { mayBeEmpty } from "./indices.ts";
import type { Tile } from "./tileable.ts";

/** A `tensor.empty` of the type of `model`, whose dynamic sizes are those of `sizes`. */
export function emptyLike(b: Builder, model: Value, sizes: readonly Mixed[]): Value {
  const { type } = model.as(rankedTensor);
  const dynamicSizes = sizes.filter((_, dim) => type.shape[dim] === DYNAMIC).map((size) => arith.indexValue(b, size));
  return b.create(tensor.Empty, { dynamicSizes, result: type });
}

/** Builds a tile. If one of `sizes` may be empty, that is under an `scf.if`, which gives the values of `otherwise` then. */
export function unlessEmpty(
  b: Builder,
  sizes: readonly Mixed[],
  build: (b: Builder) => Tile,
  otherwise: (b: Builder, tile: Tile) => readonly Value[],
): Tile {
  const doubtful = sizes.filter(mayBeEmpty);
  if (doubtful.length === 0) return build(b);
  const least = doubtful.reduce((x, y) => lesser(b, x, y));
  const [lhs, rhs] = [least, 0].map((each) => arith.indexValue(b, each));
  let tile: Tile | undefined;
  const values = buildIf(
    b,
    b.create(arith.CmpI, { predicate: "sgt", lhs, rhs }).as(anyInteger),
    (inner) => {
      tile = build(inner);
      return tile.values;
    },
    (inner) => otherwise(inner, required(tile, "tile")),
  );
  return { op: required(tile, "tile").op, values };
}
