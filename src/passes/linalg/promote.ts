import * as arith from "../../dialects/arith/ops.ts";
import {
  AffineDim,
  type Attribute,
  Builder,
  type Context,
  DYNAMIC,
  elementBytes,
  type IndexType,
  i8,
  index,
  MemRefType,
  type Operation,
  producer,
  product,
  range,
  type Value,
  type ViewOf,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import { acceptsTypes } from "../../dialects/linalg/retype.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { constantOfMixed, type Mixed, splitMixed } from "../../dialects/shared/mixed.ts";
import { leadingSlice, sliceOf, withoutDropped } from "../../dialects/shared/slices.ts";
import { ValueBounds } from "../analysis/value-bounds.ts";
import { buildElement, zeroOf } from "./padding/constants.ts";
import { isHarmlessToExtend } from "./padding/extra-iterations.ts";
import type { Plan } from "./plan.ts";

export interface PromoteOptions {
  /** The positions of the operands. All that are subviews, unless given. */
  readonly operands?: readonly number[];
  /** Whether the op is to work on all of an operand's buffer, with zeros around a partial tile. */
  usesFullTile?(operand: number): boolean;
  /** Allocates the sizes of the subview, instead of their static bounds. */
  readonly keepsSizes?: boolean;
  readonly onStack?: boolean;
  readonly memorySpace?: Attribute;
  readonly alignment?: number;
}

/** An operand that gets a buffer of its own. */
interface Tile {
  readonly operand: number;
  readonly view: Value<MemRefType>;
  readonly sizes: readonly Mixed[];
  /** The buffer's sizes. */
  readonly bounds: readonly Mixed[];
}

function tileOf(operand: number, subview: ViewOf<typeof memref.SubView>, keepsSizes = false): Tile {
  const sizes = withoutDropped(sliceOf(subview).sizes, memref.droppedDimsOf(subview));
  const boundOf = (size: Mixed): Mixed => {
    const bound = keepsSizes ? constantOfMixed(size) : new ValueBounds().constantBounds(size).max;
    return bound === undefined ? size : Math.max(Number(bound), 0);
  };
  return { operand, view: subview.result, sizes, bounds: sizes.map(boundOf) };
}

/** Whether the op gives the same with the whole buffers of `full`. Each loop that grows must do so in all its operands. */
function suitsFullTiles(nest: linalg.Structured, full: readonly Tile[]): boolean {
  const zeros = linalg.operandsOf(nest).map((operand) => zeroOf(linalg.scalarTypeOf(operand)));
  const growsTo = (expr: AffineDim, bound: Mixed): boolean =>
    isHarmlessToExtend(nest, expr.position, zeros) &&
    nest.indexingMaps.every(({ results }, operand) => {
      const tile = full.find((each) => each.operand === operand);
      return results.every((each, dim) => !each.mentions(expr) || (each === expr && tile?.bounds[dim] === bound));
    });
  return full.every(({ operand, sizes, bounds }) =>
    nest.indexingMaps[operand].results.every(
      (expr, dim) =>
        bounds[dim] === (constantOfMixed(sizes[dim]) ?? sizes[dim]) ||
        (expr instanceof AffineDim && growsTo(expr, bounds[dim])),
    ),
  );
}

function allocate(
  b: Builder,
  { view, bounds }: Tile,
  { onStack, memorySpace, alignment }: PromoteOptions,
): Value<MemRefType> {
  const { statics, dynamics } = splitMixed<Value<IndexType>>(bounds);
  const bytes = product(statics.filter((size) => size !== DYNAMIC)) * elementBytes(view.type.element);
  const times = (lhs: Value<IndexType>, rhs: Value<IndexType>): Value<IndexType> =>
    b.create(arith.MulI, { lhs, rhs }).as(index);
  const dynamicSizes = dynamics.length > 0 ? [times(dynamics.reduce(times), arith.indexValue(b, bytes))] : [];
  const type = MemRefType.get([dynamics.length > 0 ? DYNAMIC : bytes], i8, undefined, memorySpace);
  return b.create(onStack ? memref.Alloca : memref.Alloc, {
    dynamicSizes,
    symbolOperands: [],
    alignment,
    memref: type,
  });
}

const fullTypeOf = ({ view: { type } }: Tile, memorySpace?: Attribute): MemRefType =>
  MemRefType.get(
    type.shape.map(() => DYNAMIC),
    type.element,
    undefined,
    memorySpace,
  );

interface LocalTile extends Tile {
  readonly bytes: Value<MemRefType>;
  readonly full: Value<MemRefType>;
  readonly partial: Value<MemRefType>;
}

function buildLocalTile(b: Builder, tile: Tile, options: PromoteOptions): LocalTile {
  const bytes = allocate(b, tile, options);
  const sizes = tile.bounds.map((bound) => arith.indexValue(b, bound));
  const result = fullTypeOf(tile, options.memorySpace);
  const full = b.create(memref.View, { source: bytes, byte_shift: arith.indexValue(b, 0), sizes, result });
  const partial = memref.subview(b, full, leadingSlice(tile.sizes.map((size) => arith.indexValue(b, size))));
  return { ...tile, bytes, full, partial };
}

/** op(subview) -> copy(subview, local); op(local); copy(local, subview). The operands are taken not to overlap. */
export function planPromote(context: Context, nest: linalg.Structured, options: PromoteOptions): Plan<Operation> {
  const { op } = nest;
  const operands = linalg.operandsOf(nest);
  const tiles = range(operands.length).flatMap((i) => {
    const subview = (options.operands?.includes(i) ?? true) && producer(operands[i], memref.SubView);
    return subview ? tileOf(i, subview, options.keepsSizes) : [];
  });
  if (tiles.length === 0) return "no operand to promote is a 'memref.subview'";
  if (linalg.seesOwnWrites(nest)) return "one iteration may read what another writes";
  const odd = tiles.find(({ view }) => elementBytes(view.type.element) === 0);
  if (odd) return `the size of '${odd.view.type.element}' is not known`;
  const types = operands.map(({ type }) => type);
  for (const tile of tiles) types[tile.operand] = fullTypeOf(tile, options.memorySpace);
  if (!acceptsTypes(op, types)) return "the op needs the static sizes of its operands";
  const wanted = tiles.filter(({ operand }) => options.usesFullTile?.(operand));
  const fullOperands = suitsFullTiles(nest, wanted) ? wanted.map(({ operand }) => operand) : [];

  return (b) => {
    const locals = tiles.map((tile) => buildLocalTile(b, tile, options));
    for (const { full } of locals.filter(({ operand }) => fullOperands.includes(operand))) {
      const { element } = full.type;
      b.create(linalg.Fill, { inputs: [buildElement(context, b, zeroOf(element), element)], outputs: [full] });
    }
    const after = Builder.after(op);
    for (const { operand, view, full, partial } of locals) {
      b.create(linalg.Copy, { inputs: [view], outputs: [partial] });
      op.setOperand(operand, fullOperands.includes(operand) ? full : partial);
      if (operand >= nest.inputs.length) after.create(linalg.Copy, { inputs: [partial], outputs: [view] });
    }
    if (!options.onStack) for (const { bytes } of locals) after.create(memref.Dealloc, { memref: bytes });
    return op;
  };
}
