import {
  type Builder,
  DYNAMIC,
  type IndexType,
  type Operation,
  producer,
  type Rule,
  rule,
  ruleForAny,
  sameItems,
  type TensorType,
  typesOf,
  type Value,
} from "../kit.ts";
import { joinMixed, type Mixed, sameMixed, splitMixed } from "../shared/mixed.ts";
import { destinationOf } from "../shared/result-shapes.ts";
import { hasUnitStrides, hasZeroOffsets, leadingSlice, sliceOf } from "../shared/slices.ts";
import * as tensor from "../tensor/ops.ts";
import { hasFullTiles, hasPartialTiles, layoutProblem, outerOrder, packedDims, packedShape } from "./pack-layout.ts";
import { Pack, type Relayout, tilesOf, Unpack } from "./pack-ops.ts";

type Ranked = Value<TensorType>;

const relayoutOf = (op: Operation): Relayout => Pack.match(op) ?? Unpack.view(op);

/** From a source and a dest to the unpacked and the packed one, or back. */
function bySide<T>({ op }: Relayout, pair: readonly T[]): readonly T[] {
  return op.def === Pack ? pair : pair.toReversed();
}

function haveOneLayout(pack: Relayout, unpack: Relayout): boolean {
  const { rank } = pack.source.type;
  const tiles = tilesOf(unpack);
  return (
    sameItems(pack.inner_dims_pos, unpack.inner_dims_pos) &&
    sameItems(outerOrder(pack, rank), outerOrder(unpack, rank)) &&
    tilesOf(pack).every((tile, i) => sameMixed(tile, tiles[i]))
  );
}

/** pack(unpack(x)) -> x, without padding */
const packOfUnpack = rule("pack-of-unpack", Pack, {
  match(pack) {
    const unpack = producer(pack.source, Unpack);
    return unpack?.source.type === pack.dest.type && !pack.padding_value && haveOneLayout(pack, unpack) && unpack;
  },
  build: ({ source }) => source,
});

/** Whether `dest`, of the type of `model`, is known to have its size along `dim`. */
function isAsLong(dest: Ranked, model: Ranked, dim: number): boolean {
  if (dest === model || model.type.shape[dim] !== DYNAMIC) return true;
  const sizes = producer(dest, tensor.Empty)?.dynamicSizes;
  const query = sizes && producer(joinMixed(dest.type.shape, sizes)[dim] as Value, tensor.Dim);
  return query?.source === model && sameMixed(query.index, dim);
}

/** unpack(pack(x)) -> x, without padding, unless the unpacking may drop a part of the last tiles */
const unpackOfPack = rule("unpack-of-pack", Unpack, {
  match(unpack) {
    const pack = producer(unpack.source, Pack);
    if (pack?.source.type !== unpack.dest.type || pack.padding_value || !haveOneLayout(pack, unpack)) return undefined;
    return pack.inner_dims_pos.every((dim) => isAsLong(unpack.dest, pack.source, dim)) && pack;
  },
  build: ({ source }) => source,
});

/** pack(x, padding) -> pack(x), where all tiles are full */
const needlessPadding = rule("pack-needless-padding", Pack, {
  match: (op) => op.padding_value && hasFullTiles(op, op.source.type.shape),
  rewrite: (_, __, { op }) => Pack.update(op, { padding_value: undefined }),
});

/** unpack(x, op(init)) -> unpack(x, init) */
const unpackOverResult = rule("unpack-over-result", Unpack, {
  match: ({ dest }) => destinationOf(dest),
  rewrite: (init, _, { op }) => op.setOperand(1, init),
});

/** extract_slice(unpack(x, t)) -> unpack(x, extract_slice(t)), where the slice drops only part of the last tiles */
const sliceOfUnpack = rule("slice-of-unpack", Unpack, {
  match(op) {
    const extraction = op.result.hasOneUse ? tensor.ExtractSlice.match(op.result.users[0]) : undefined;
    if (!extraction) return undefined;
    const [slice, { type }] = [sliceOf(extraction), extraction.result];
    if (type.rank !== op.dest.type.rank || !type.isStatic || !hasZeroOffsets(slice) || !hasUnitStrides(slice))
      return undefined;
    return op.source.type.isStatic && sameItems(packedShape(op, type.shape), op.source.type.shape) && extraction;
  },
  rewrite(extraction, b, op) {
    const dest = tensor.extractSlice(b, op.dest, leadingSlice(extraction.result.type.shape));
    extraction.op.replaceWith([rebuild(b, op, [op.source, dest], tilesOf(op))]);
    op.op.erase();
  },
});

function rebuild(b: Builder, old: Relayout, [source, dest]: readonly Ranked[], tiles: readonly Mixed[]): Ranked {
  const { statics, dynamics } = splitMixed<Value<IndexType>>(tiles);
  const fields = {
    source,
    dest,
    outer_dims_perm: old.op.attribute("outer_dims_perm") && old.outer_dims_perm,
    inner_dims_pos: old.inner_dims_pos,
    static_inner_tiles: statics,
    inner_tiles: dynamics,
    discardable: old.op.attributes,
  };
  const pack = Pack.match(old.op);
  return pack ? b.create(Pack, { ...fields, padding_value: pack.padding_value }) : b.create(Unpack, fields);
}

/** A source and a dest, each to be cast to a type, and the tiles that go with those types. */
interface Retyping {
  readonly operands: readonly Ranked[];
  readonly types: readonly TensorType[];
  readonly tiles: readonly Mixed[];
}

/** Nothing if the op would then be invalid: sizes that do not fit are a fault only if it runs. */
function planRetyping(op: Relayout, operands: readonly Ranked[], types: readonly TensorType[]): Retyping | undefined {
  const [unpacked, packed] = bySide(op, types);
  const static_inner_tiles = packed.shape.slice(unpacked.rank);
  const layout = { outer_dims_perm: op.outer_dims_perm, inner_dims_pos: op.inner_dims_pos, static_inner_tiles };
  const lacksPadding =
    op.op.def === Pack && !Pack.view(op.op).padding_value && hasPartialTiles(layout, unpacked.shape, packed.shape);
  if (lacksPadding || layoutProblem(layout, unpacked, packed)) return undefined;
  return {
    operands,
    types,
    tiles: tilesOf(op).map((tile, i) => (static_inner_tiles[i] === DYNAMIC ? tile : static_inner_tiles[i])),
  };
}

function buildRetyped({ operands, types, tiles }: Retyping, b: Builder, op: Operation): Value {
  const view = relayoutOf(op);
  const cast = operands.map((operand, i) => tensor.castTo(b, operand, types[i]));
  return tensor.castTo(b, rebuild(b, view, cast, tiles), view.dest.type);
}

/** pack(x : 4x?, t : ?x?x8) -> pack(x, cast(t) : 4x?x8), for the dimensions that are not tiled */
const shareUntiledSizes = ruleForAny("pack-share-untiled-sizes", [Pack, Unpack], {
  match(op) {
    const view = relayoutOf(op);
    const operands = [view.source, view.dest];
    const [unpacked, packed] = bySide(view, operands).map(({ type }) => [...type.shape]);
    for (const [dim, [outer, inner]] of packedDims(view, unpacked.length).entries())
      if (inner === undefined)
        unpacked[dim] = packed[outer] = unpacked[dim] === DYNAMIC ? packed[outer] : unpacked[dim];
    const types = bySide(view, [unpacked, packed]).map((shape, i) => operands[i].type.withShape(shape));
    return !sameItems(types, typesOf(operands)) && planRetyping(view, operands, types);
  },
  build: buildRetyped,
});

/** pack(cast(x), cast(t)) -> cast(pack(x, t)), where the casts forget sizes */
const absorbCasts = ruleForAny("pack-absorb-operand-cast", [Pack, Unpack], {
  match(op) {
    const view = relayoutOf(op);
    const given = [view.source, view.dest];
    const operands = given.map((operand) => tensor.moreStaticSource(operand) ?? operand);
    return !sameItems(operands, given) && planRetyping(view, operands, typesOf(operands));
  },
  build: buildRetyped,
});

export const packRules: readonly Rule[] = [
  absorbCasts,
  packOfUnpack,
  needlessPadding,
  unpackOfPack,
  unpackOverResult,
  sliceOfUnpack,
  shareUntiledSizes,
];
