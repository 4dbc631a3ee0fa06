import { composedApply } from "../../../dialects/affine/ops.ts";
import { AffineDim, AffineMap, type AnyOpDef, type Builder, type Operation } from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import type { Mixed } from "../../../dialects/shared/mixed.ts";
import { type Box, boxOf, partOf, type Span, spansOf, whole } from "../boxes.ts";
import type { Tile, Tileable } from "../tileable.ts";
import { copyOnto } from "./copy.ts";

type Spans = readonly Span[];

/** How the loops of a transform reach its two tensors. */
interface Layout {
  /** The operand whose dimensions are the loops. */
  readonly domain: number;
  /** The loops that the transform mixes. */
  readonly mixed: readonly number[];
  source(b: Builder, op: Operation, loops: Spans): Spans;
  output(b: Builder, op: Operation, loops: Spans): Spans;
}

/** The rows and columns of an image that some tiles stand for. Those of an input overlap. */
function pixelsOf(b: Builder, op: Operation, domain: number, tiles: Spans, overlap: boolean): Span[] {
  const axes = linalg.winogradMatrices(op, linalg.shapeOf(op.operand(domain)));
  const outputs = Math.max(...axes.map(({ AT }) => AT.length));
  const inputs = Math.max(...axes.map(({ BT }) => BT.length));
  const scaled = (count: Mixed, factor: number, extra = 0): Mixed =>
    composedApply(b, AffineMap.get(1, 0, [AffineDim.get(0).mul(factor).add(extra)]), [count]);
  const offsets = tiles.map(({ offset }, axis) => scaled(offset, axes[axis].AT.length));
  const sizes = tiles.map(({ size }) => scaled(size, outputs, overlap ? inputs - outputs : 0));
  // An axis that is not transformed has one pixel a tile.
  return tiles.map(({ size }, axis) => ({
    offset: offsets[axis],
    size: axes[axis].BT.length > 1 ? sizes[axis] : size,
  }));
}

const FILTER: Layout = {
  domain: 0,
  mixed: [1, 2],
  source: (_, __, loops) => loops,
  output(b, op, [filters, , , channels]): Spans {
    const [rows, columns] = [0, 1].map((dim) => whole(linalg.sizeOf(b, op.operand(1), dim)));
    return [rows, columns, channels, filters];
  },
};

const INPUT: Layout = {
  domain: 1,
  mixed: [0, 1],
  source: (b, op, [, , h, w, batch, channels]) => [batch, ...pixelsOf(b, op, 1, [h, w], true), channels],
  output: (_, __, loops) => loops,
};

const OUTPUT: Layout = {
  domain: 0,
  mixed: [0, 1],
  source: (_, __, loops) => loops,
  output: (b, op, [, , h, w, batch, filters]) => [batch, ...pixelsOf(b, op, 0, [h, w], false), filters],
};

const LAYOUTS = new Map<AnyOpDef, Layout>([
  [linalg.WinogradFilterTransform, FILTER],
  [linalg.WinogradInputTransform, INPUT],
  [linalg.WinogradOutputTransform, OUTPUT],
]);

export function tileableWinograd(op: Operation): Tileable | undefined {
  const layout = LAYOUTS.get(op.def);
  if (!layout) return undefined;
  const domain = op.operand(layout.domain);
  const outputBox = (b: Builder, box: Box): Box => boxOf(layout.output(b, op, spansOf(box)));
  return {
    op,
    shape: linalg.shapeOf(domain),
    extents: (b) => linalg.sizesOf(b, domain),
    obstacle: (loop) => (layout.mixed.includes(loop) ? "the transform mixes the elements along it" : undefined),
    tile(b, box, [init]): Tile {
      const source = partOf(b, op.operand(0), boxOf(layout.source(b, op, spansOf(box))));
      const output = partOf(b, init, outputBox(b, box));
      return copyOnto(b, op, [source, output], [output]);
    },
    resultBox: (b, _, box) => outputBox(b, box),
  };
}
