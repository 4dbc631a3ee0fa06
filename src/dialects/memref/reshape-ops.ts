import { indexValue } from "../arith/constant.ts";
import {
  type Builder,
  compatibleShapes,
  DYNAMIC,
  defineOp,
  i64ArrayAttr,
  index,
  MemRefData,
  type MemRefType,
  producer,
  UndefinedBehavior,
  type Value,
  type Verdict,
  variadic,
} from "../kit.ts";
import { joinMixed, type Mixed, mixedList, splitMixed } from "../shared/mixed.ts";
import {
  cancelsOut,
  checkReshape,
  collapsedShape,
  outputShapeOf,
  pairOf,
  type Reassociation,
  type Regrouping,
  type ReshapeWording,
  reassociationAttr,
  verifyReassociation,
} from "../shared/reshapes.ts";
import { hasStaticShapes } from "../shared/speculation.ts";
import { canonicalType, hasIdentityLayout, layoutOf, multiplyStatic, stridedMemRef, stridedType } from "./layout.ts";

function expandedStrides(strides: readonly number[], groups: Reassociation, shape: readonly number[]): number[] {
  const expanded = shape.map(() => 1);
  for (const [i, group] of groups.entries())
    group.reduceRight((stride, dim) => {
      expanded[dim] = stride;
      return multiplyStatic(stride, shape[dim]);
    }, strides[i]);
  return expanded;
}

function innermostStrides(strides: readonly number[], groups: Reassociation, shape: readonly number[]): number[] {
  return groups.map((group) => {
    const innermost = group.findLast((dim) => shape[dim] !== 1) ?? group[0];
    // A dynamic size could be 1, and then its stride would mean nothing.
    return shape[innermost] === DYNAMIC && innermost !== group[0] ? DYNAMIC : strides[innermost];
  });
}

/** Nothing if a group is known not to be contiguous. */
function collapsedStrides(
  strides: readonly number[],
  groups: Reassociation,
  shape: readonly number[],
): number[] | undefined {
  const collapsed = innermostStrides(strides, groups, shape);
  const contiguous = expandedStrides(collapsed, groups, shape);
  const fits = (dim: number): boolean => shape[dim] === 1 || compatibleShapes([strides[dim]], [contiguous[dim]]);
  return groups.flat().every(fits) ? collapsed : undefined;
}

export function expandedType(source: MemRefType, groups: Reassociation, shape: readonly number[]): MemRefType {
  if (hasIdentityLayout(source)) return source.withLayout(undefined).withShape(shape);
  const { offset, strides } = layoutOf(source);
  return stridedType(source, shape, { offset, strides: expandedStrides(strides, groups, shape) });
}

/** Nothing if a group is known not to be contiguous. */
export function collapsedType(source: MemRefType, groups: Reassociation): MemRefType | undefined {
  const shape = collapsedShape(source.shape, groups);
  if (hasIdentityLayout(source)) return source.withLayout(undefined).withShape(shape);
  const layout = layoutOf(source);
  const strides = collapsedStrides(layout.strides, groups, source.shape);
  return strides && stridedType(source, shape, { offset: layout.offset, strides });
}

const WORDING: ReshapeWording = {
  groupCount: (groups, rank) => `invalid number of reassociation groups: found ${groups}, expected ${rank}`,
  notContiguous: () => "reassociation indices must be contiguous",
  expandedRank: (named, rank) =>
    named > rank
      ? `reassociation index ${rank} is out of bounds`
      : `expanded rank (${rank}) inconsistent with number of reassociation indices (${named})`,
  size: (dim, actual, expected) =>
    actual === DYNAMIC || expected === DYNAMIC
      ? `collapsed dim (${dim}) must be dynamic if and only if reassociation group is dynamic`
      : `collapsed dim size (${actual}) must equal reassociation group size (${expected})`,
};

function verifyGroups(groups: Reassociation, expanded: MemRefType, collapsed: MemRefType): Verdict {
  return (
    verifyReassociation(groups, expanded.shape, collapsed.shape, WORDING) ||
    (groups.some((group) => group.length === 0) && "reassociation groups must not be empty") ||
    (collapsed.rank === 0 &&
      expanded.elementCount !== 1 &&
      "rank 0 memrefs can only be extended/collapsed with/from ones")
  );
}

function verifyResultType(role: string, expected: MemRefType, actual: MemRefType): Verdict {
  return (
    canonicalType(expected) !== canonicalType(actual) &&
    `expected ${role} type to be '${expected}' but found '${actual}'`
  );
}

/** The buffer that `outer` gives back, if it changes nothing or undoes `inverse`. */
function restoredBuffer(
  outer: Regrouping<MemRefType>,
  inverse: Regrouping<MemRefType> | undefined,
): Value<MemRefType> | false {
  if (outer.src.type === outer.result.type) return outer.src;
  return !!inverse && cancelsOut(pairOf(inverse, outer)) && inverse.src;
}

function verifyOutputShape(stated: readonly number[], operandCount: number, { rank, shape }: MemRefType): Verdict {
  if (stated.length !== rank)
    return `expected number of static shape bounds to be equal to the output rank (${rank}) but found ${stated.length} inputs instead`;
  const dynamicCount = stated.filter((size) => size === DYNAMIC).length;
  if (dynamicCount !== operandCount)
    return `mismatch in dynamic dims in output_shape and static_output_shape: static_output_shape has ${dynamicCount} dynamic dims while output_shape has ${operandCount} values`;
  const wrong = shape.findIndex((size, dim) => size !== DYNAMIC && size !== stated[dim]);
  return wrong >= 0 && `invalid output shape provided at pos ${wrong}`;
}

export const ExpandShape = defineOp("memref.expand_shape", {
  summary: "A buffer, seen with some dimensions split into several",
  operands: { src: stridedMemRef, output_shape: variadic(index) },
  attributes: { reassociation: reassociationAttr, static_output_shape: i64ArrayAttr },
  results: { result: stridedMemRef },
  traits: ["pure"],
  format:
    "$src $reassociation `output_shape` custom<Mixed>($output_shape, $static_output_shape) attr-dict `:` type($src) `into` type($result)",
  directives: { Mixed: mixedList },
  resultNames: "expand_shape",
  verify({ src: { type: source }, reassociation, output_shape, static_output_shape, result: { type } }) {
    if (source.rank > type.rank)
      return `has source rank ${source.rank} and result rank ${type.rank}. This is not an expansion (${source.rank} > ${type.rank}).`;
    return (
      verifyGroups(reassociation, type, source) ||
      verifyResultType("expanded", expandedType(source, reassociation, type.shape), type) ||
      verifyOutputShape(static_output_shape, output_shape.length, type)
    );
  },
  speculatable: (view) => hasStaticShapes(view) && view.output_shape.length === 0,
  fold: (view): Value<MemRefType> | false => restoredBuffer(view, producer(view.src, CollapseShape)),
  resultShapes: (view) => (b) => [
    outputShapeOf(view).map((size, dim) => (view.result.type.shape[dim] === DYNAMIC ? indexValue(b, size) : size)),
  ],
  evaluate({ src, output_shape }, { reassociation, static_output_shape }) {
    const shape = joinMixed(static_output_shape, output_shape).map(Number);
    checkReshape(reassociation, shape, src.shape);
    return new MemRefData(src.storage, src.offset, shape, expandedStrides(src.strides, reassociation, shape));
  },
});

export const CollapseShape = defineOp("memref.collapse_shape", {
  summary: "A buffer, seen with runs of contiguous dimensions merged",
  operands: { src: stridedMemRef },
  attributes: { reassociation: reassociationAttr },
  results: { result: stridedMemRef },
  traits: ["pure"],
  format: "$src $reassociation attr-dict `:` type($src) `into` type($result)",
  resultNames: "collapse_shape",
  verify({ src: { type: source }, reassociation, result: { type } }) {
    if (source.rank < type.rank)
      return `has source rank ${source.rank} and result rank ${type.rank}. This is not a collapse (${source.rank} < ${type.rank}).`;
    const problem = verifyGroups(reassociation, source, type);
    if (problem) return problem;
    const expected = collapsedType(source, reassociation);
    return expected
      ? verifyResultType("collapsed", expected, type)
      : "invalid source layout map or collapsing non-contiguous dims";
  },
  speculatable: ({ src }) => hasIdentityLayout(src.type),
  fold: (view): Value<MemRefType> | false => restoredBuffer(view, producer(view.src, ExpandShape)),
  evaluate({ src: { storage, offset, shape, strides } }, { reassociation }) {
    // An empty buffer has no gaps.
    const collapsed = shape.includes(0)
      ? innermostStrides(strides, reassociation, shape)
      : collapsedStrides(strides, reassociation, shape);
    if (!collapsed) throw new UndefinedBehavior("collapses dimensions that are not contiguous");
    return new MemRefData(storage, offset, collapsedShape(shape, reassociation), collapsed);
  },
});

/** A `memref.expand_shape`, by default of the type that follows from `sizes`. */
export function expandShape(
  b: Builder,
  src: Value<MemRefType>,
  reassociation: Reassociation,
  sizes: readonly Mixed[],
  type?: MemRefType,
): Value<MemRefType> {
  const { statics, dynamics } = splitMixed(sizes);
  const result = type ?? expandedType(src.type, reassociation, statics);
  return b.create(ExpandShape, { src, reassociation, output_shape: dynamics, static_output_shape: statics, result });
}

/** A `memref.collapse_shape`, by default of the type that follows from its groups, which must be contiguous. */
export function collapseShape(
  b: Builder,
  src: Value<MemRefType>,
  reassociation: Reassociation,
  type?: MemRefType,
): Value<MemRefType> {
  return b.create(CollapseShape, { src, reassociation, result: type ?? collapsedType(src.type, reassociation) });
}
