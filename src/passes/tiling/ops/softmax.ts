import type { Operation } from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import { partOf } from "../boxes.ts";
import type { Tile, Tileable } from "../tileable.ts";
import { copyOnto } from "./copy.ts";

export function tileableSoftmax(op: Operation): Tileable | undefined {
  const softmax = linalg.Softmax.match(op);
  if (!softmax) return undefined;
  const { input, dimension } = softmax;
  return {
    op,
    shape: linalg.shapeOf(input),
    allowsEmptyTiles: true,
    extents: (b) => linalg.sizesOf(b, input),
    obstacle: (loop) => (loop === dimension ? "each tile would be scaled to sum to one by itself" : undefined),
    tile(b, box, [output]): Tile {
      const parts = [input, output].map((operand) => partOf(b, operand, box));
      return copyOnto(b, op, parts, parts.slice(1));
    },
    resultBox: (_, __, box) => box,
  };
}
