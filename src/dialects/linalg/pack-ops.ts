import {
  absentMeans,
  anyType,
  asScalar,
  constantNumber,
  type DenseElementsAttr,
  DYNAMIC,
  defineOp,
  type IndexType,
  i64ArrayAttr,
  index,
  type Operation,
  optional,
  plainError,
  rankedTensor,
  ShapedData,
  sameItems,
  type TensorType,
  UndefinedBehavior,
  type Value,
  type Verdict,
  variadic,
} from "../kit.ts";
import { requireOneElementType } from "../shared/element-types.ts";
import { joinMixed, type Mixed, mixedList } from "../shared/mixed.ts";
import type { ShapeBuilder } from "../shared/result-shapes.ts";
import { resizedSplat, sameTypeAs } from "../tensor/types.ts";
import {
  hasFullTiles,
  hasPartialTiles,
  layoutProblem,
  type PackLayout,
  packedDims,
  packedShape,
} from "./pack-layout.ts";
import { sizesOf } from "./sizes.ts";

/** The view of a pack or an unpack. */
export interface Relayout extends PackLayout {
  readonly op: Operation;
  readonly source: Value<TensorType>;
  readonly dest: Value<TensorType>;
  readonly inner_tiles: readonly Value<IndexType>[];
}

export const tilesOf = (op: Pick<Relayout, "static_inner_tiles" | "inner_tiles">): Mixed[] =>
  joinMixed(op.static_inner_tiles, op.inner_tiles);

const LAYOUT_FORMAT = `(\`outer_dims_perm\` \`=\` $outer_dims_perm^)? \`inner_dims_pos\` \`=\` $inner_dims_pos
  \`inner_tiles\` \`=\` custom<Mixed>($inner_tiles, $static_inner_tiles)
  \`into\` $dest attr-dict \`:\` type($source) \`->\` type($dest)`;

const relayout = {
  attributes: {
    outer_dims_perm: absentMeans(i64ArrayAttr, []),
    inner_dims_pos: i64ArrayAttr,
    static_inner_tiles: i64ArrayAttr,
  },
  results: { result: rankedTensor },
  traits: ["noMemoryEffect"],
  derivedTypes: { result: sameTypeAs("dest", "result type matches type of dest") },
  directives: { Mixed: mixedList },
  destinations: ({ dest }: Relayout): Value[] => [dest],
  resultShapes:
    ({ dest }: Relayout): ShapeBuilder =>
    (b): Mixed[][] => [sizesOf(b, dest)],
} as const;

function verifyLayout(view: Relayout, unpacked: TensorType, packed: TensorType): Verdict {
  const dynamicCount = view.static_inner_tiles.filter((tile) => tile === DYNAMIC).length;
  if (dynamicCount !== view.inner_tiles.length) return `expected ${dynamicCount} dynamic tile sizes`;
  const problem = layoutProblem(view, unpacked, packed);
  return problem && plainError(view.op, problem);
}

/** Whether no size or tile could make its behaviour undefined. */
const hasStaticLayout = (op: Relayout, unpacked: TensorType, packed: TensorType): boolean =>
  op.inner_tiles.length === 0 && unpacked.isStatic && packed.isStatic;

/** The layout with the tiles that the op runs with. Sizes that do not fit it are undefined behaviour. */
function runningLayout(
  op: Relayout,
  dynamicTiles: readonly bigint[],
  unpacked: ShapedData,
  packed: ShapedData,
): PackLayout {
  requireOneElementType(op.source, op.dest);
  const { outer_dims_perm, inner_dims_pos } = op;
  const tiles = joinMixed(op.static_inner_tiles, dynamicTiles).map(Number);
  const layout = { outer_dims_perm, inner_dims_pos, static_inner_tiles: tiles };
  if (tiles.some((tile) => tile <= 0) || !sameItems(packedShape(layout, unpacked.shape), packed.shape))
    throw new UndefinedBehavior(
      `shape [${unpacked.shape.join(", ")}] in tiles of [${tiles.join(", ")}] is not [${packed.shape.join(", ")}]`,
    );
  return layout;
}

/** A splat source in the shape of the result. */
function reshapedSplat({ source, dest: { type } }: Relayout): DenseElementsAttr | undefined {
  return type.element === source.type.element ? resizedSplat(source, type) : undefined;
}

export const Pack = defineOp("linalg.pack", {
  summary: "Cuts some dimensions into tiles, which become the innermost dimensions",
  ...relayout,
  operands: {
    source: rankedTensor,
    dest: rankedTensor,
    padding_value: optional(anyType),
    inner_tiles: variadic(index),
  },
  format: `$source (\`padding_value\` \`(\` $padding_value^ \`:\` type($padding_value) \`)\`)? ${LAYOUT_FORMAT}`,
  resultNames: "pack",
  verify(view) {
    const { source, dest, padding_value: padding } = view;
    const wrongLayout = verifyLayout(view, source.type, dest.type);
    if (wrongLayout) return wrongLayout;
    if (padding)
      return (
        padding.type !== source.type.element &&
        `expected padding_value has '${source.type.element}' but got: '${padding.type}'`
      );
    return (
      hasPartialTiles(view, source.type.shape, dest.type.shape) &&
      "invalid tile factor or output size provided. Only full tiles are supported when padding_value is not set"
    );
  },
  speculatable: (op) => hasStaticLayout(op, op.source.type, op.dest.type),
  fold(op) {
    const { source, padding_value: padding } = op;
    const padsAlike =
      !padding || constantNumber(padding) === constantNumber(source) || hasFullTiles(op, source.type.shape);
    return padsAlike && reshapedSplat(op);
  },
  evaluate({ source, dest, padding_value: padding, inner_tiles }, op) {
    const layout = runningLayout(op, inner_tiles, source, dest);
    if (padding === undefined && !hasFullTiles(layout, source.shape))
      throw new UndefinedBehavior(
        `shape [${source.shape.join(", ")}] has partial tiles, but there is no padding value`,
      );
    const dims = packedDims(layout, source.shape.length);
    return ShapedData.generate(dest.shape, (at) => {
      const indices = dims.map(([outer, inner]) =>
        inner === undefined ? at[outer] : at[outer] * dest.shape[inner] + at[inner],
      );
      const isPadding = padding !== undefined && indices.some((position, dim) => position >= source.shape[dim]);
      return isPadding ? asScalar(padding) : source.at(indices);
    });
  },
});

export const Unpack = defineOp("linalg.unpack", {
  summary: "Puts the tiles of a packed tensor back together, and drops the padding",
  ...relayout,
  operands: { source: rankedTensor, dest: rankedTensor, inner_tiles: variadic(index) },
  format: `$source ${LAYOUT_FORMAT}`,
  resultNames: "unpack",
  verify: (op) => verifyLayout(op, op.dest.type, op.source.type),
  speculatable: (op) => hasStaticLayout(op, op.dest.type, op.source.type),
  fold: reshapedSplat,
  evaluate({ source, dest, inner_tiles }, op) {
    const dims = packedDims(runningLayout(op, inner_tiles, dest, source), dest.shape.length);
    const at = source.shape.map(() => 0);
    return ShapedData.generate(dest.shape, (indices) => {
      for (const [dim, [outer, inner]] of dims.entries()) {
        const tile = inner === undefined ? 1 : source.shape[inner];
        at[outer] = Math.floor(indices[dim] / tile);
        if (inner !== undefined) at[inner] = indices[dim] % tile;
      }
      return source.at(at);
    });
  },
});
