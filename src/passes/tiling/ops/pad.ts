import * as arith from "../../../dialects/arith/ops.ts";
import {
  anyInteger,
  type Builder,
  Cloner,
  type IntegerType,
  type Operation,
  rankedTensor,
  required,
  type Value,
  type ViewOf,
} from "../../../dialects/kit.ts";
import { buildIf } from "../../../dialects/scf/ops.ts";
import { constantOfMixed, type Mixed, splitMixed } from "../../../dialects/shared/mixed.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import { greater, lesser, minus, plus, reindex } from "../arithmetic.ts";
import { type Box, boxOf, partOf, type Span, spansOf } from "../boxes.ts";
import type { Tile, Tileable } from "../tileable.ts";

type Pad = ViewOf<typeof tensor.Pad>;

/** A span of the result: the span of the source that lies in it, and the padding at each end. */
interface PaddedSpan extends Span {
  readonly low: Mixed;
  readonly high: Mixed;
}

const isZero = (amount: Mixed): boolean => constantOfMixed(amount) === 0;

/** The part of the source, and the padding before it, in a span of the result. */
function sourceIn(b: Builder, { offset, size }: Span, padding: Mixed, extent: Mixed): Span & { low: Mixed } {
  const isPadded = !isZero(padding);
  const low = isPadded ? greater(b, 0, minus(b, padding, offset)) : 0;
  const start = lesser(b, isPadded ? greater(b, minus(b, offset, padding), 0) : offset, extent);
  const length = lesser(b, minus(b, extent, start), minus(b, size, low));
  return { low, offset: start, size: isPadded ? greater(b, length, 0) : length };
}

/** The pad's region, for a box of its result. */
function regionFor(b: Builder, { region }: Pad, { offsets }: Box): Pad["region"] {
  const copy = new Cloner().cloneRegion(region);
  const inner = b.atStart(copy.body);
  for (const position of copy.body.arguments)
    if (position.isUsed) reindex(inner, position, (local) => plus(inner, local, offsets[position.index]));
  return copy;
}

function padOfSlice(b: Builder, pad: Pad, box: Box, spans: readonly PaddedSpan[]): Operation {
  const source = partOf(b, pad.source, boxOf(spans)).as(rankedTensor);
  const padding = { low: spans.map(({ low }) => low), high: spans.map(({ high }) => high) };
  const { op } = b.createOp(tensor.Pad, {
    source,
    ...tensor.paddingFields(padding),
    nofold: pad.nofold,
    region: regionFor(b, pad, box),
    result: source.type.withShape(tensor.paddedShape(source.type.shape, padding)),
  });
  op.setAttributes(op.properties, pad.op.attributes);
  return op;
}

/** A tile that holds none of the source is generated, and any other is a pad of a slice. */
function tileOf(b: Builder, pad: Pad, box: Box): Tile {
  const { low, high } = tensor.paddingOf(pad);
  let isAlwaysPadding = false;
  let isPadding: Value<IntegerType> | undefined;
  const spans = spansOf(box).map((span, dim): PaddedSpan => {
    if (isZero(low[dim]) && isZero(high[dim])) return { ...span, low: low[dim], high: high[dim] };
    const part = sourceIn(b, span, low[dim], tensor.sizeOf(b, pad.source, dim));
    isAlwaysPadding ||= isZero(part.size);
    if (!isAlwaysPadding) {
      const [lhs, rhs] = [part.size, 0].map((each) => arith.indexValue(b, each));
      const isEmpty = b.create(arith.CmpI, { predicate: "eq", lhs, rhs });
      isPadding = (isPadding ? b.create(arith.OrI, { lhs: isEmpty, rhs: isPadding }) : isEmpty).as(anyInteger);
    }
    return { ...part, high: isZero(high[dim]) ? 0 : minus(b, minus(b, span.size, part.size), part.low) };
  });
  const { statics, dynamics } = splitMixed(box.sizes);
  const type = pad.result.type.withShape(statics);
  let op: Operation | undefined;
  const generated = (at: Builder): Value[] => {
    op = at.createOp(tensor.Generate, { dynamicExtents: dynamics, body: regionFor(at, pad, box), result: type }).op;
    return [op.result];
  };
  const padded = (at: Builder): Value[] => {
    op = padOfSlice(at, pad, box, spans);
    return [tensor.castTo(at, op.result.as(rankedTensor), type)];
  };
  const values = isAlwaysPadding ? generated(b) : isPadding ? buildIf(b, isPadding, generated, padded) : padded(b);
  return { op: required(op, "tile"), values };
}

export function tileablePad(op: Operation): Tileable | undefined {
  const pad = tensor.Pad.match(op);
  if (!pad) return undefined;
  return {
    op,
    shape: pad.result.type.shape,
    allowsEmptyTiles: true,
    extents: (b) => [...required(op.ask("resultShapes"), "result shape")(b)[0]],
    tile: (b, box) => tileOf(b, pad, box),
    resultBox: (_, __, box) => box,
    iterationsFor: (_, wanted) => () => wanted,
  };
}
