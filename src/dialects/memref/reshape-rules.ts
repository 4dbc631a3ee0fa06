import { indexValue, MulI } from "../arith/ops.ts";
import {
  type Builder,
  type IndexType,
  index,
  type MemRefType,
  producer,
  product,
  type Rule,
  rule,
  sameItems,
  type Value,
} from "../kit.ts";
import { type Mixed, madeStatic, splitMixed } from "../shared/mixed.ts";
import {
  collapsedShape,
  composeReassociations,
  grouped,
  mergeCollapseThenExpand,
  mergeExpandThenCollapse,
  type Reassociation,
} from "../shared/reshapes.ts";
import {
  areCastCompatible,
  CollapseShape,
  castTo,
  collapsedType,
  ExpandShape,
  expandedType,
  expandShape,
  hasIdentityLayout,
  outputShapeOf,
  type Regrouping,
  reshapePair,
  sourceOfErasingCast,
} from "./ops.ts";

/** The reshape that feeds `outer`, if no buffer on the way has a layout of its own. */
function contiguousChain<Inner extends Regrouping>(inner: Inner | undefined, outer: Regrouping): Inner | undefined {
  return inner && [inner.src, outer.src, outer.result].every(({ type }) => hasIdentityLayout(type)) ? inner : undefined;
}

/** Whether one reshape by `groups` goes from one type to the other. */
function connects(groups: Reassociation, a: MemRefType, b: MemRefType): boolean {
  const [low, high] = a.rank < b.rank ? [a, b] : [b, a];
  return sameItems(collapsedShape(high.shape, groups), low.shape) && (low.rank > 0 || high.elementCount === 1);
}

/** One reshape from `src` to `result`. `sizes` is called only for an expansion. */
function regroup(
  b: Builder,
  src: Value<MemRefType>,
  reassociation: Reassociation,
  result: MemRefType,
  sizes: () => readonly Mixed[],
): Value<MemRefType> {
  if (src.type.rank === result.rank) return castTo(b, src, result);
  return src.type.rank > result.rank
    ? b.create(CollapseShape, { src, reassociation, result })
    : expandShape(b, src, reassociation, sizes(), result);
}

/** collapse(collapse(m)) -> collapse(m) */
const mergeMemRefCollapses = rule("merge-memref-collapses", CollapseShape, {
  match: (outer) => contiguousChain(producer(outer.src, CollapseShape), outer),
  build: ({ src, reassociation: fine }, b, { reassociation, result }) =>
    b.create(CollapseShape, { src, reassociation: composeReassociations(fine, reassociation), result: result.type }),
});

/** expand(expand(m)) -> expand(m) */
const mergeMemRefExpansions = rule("merge-memref-expansions", ExpandShape, {
  match: (outer) => contiguousChain(producer(outer.src, ExpandShape), outer),
  build: ({ src, reassociation: coarse }, b, outer) =>
    expandShape(b, src, composeReassociations(outer.reassociation, coarse), outputShapeOf(outer), outer.result.type),
});

function productOf(b: Builder, sizes: readonly Mixed[]): Mixed {
  const factor = product(sizes.filter((size) => typeof size === "number"));
  const { dynamics } = splitMixed(sizes);
  if (dynamics.length === 0) return factor;
  const multiply = (lhs: Value<IndexType>, rhs: Mixed): Value<IndexType> =>
    b.create(MulI, { lhs, rhs: indexValue(b, rhs) }).as(index);
  const dynamic = dynamics.reduce(multiply);
  return factor === 1 ? dynamic : multiply(dynamic, factor);
}

/** collapse(expand(m)) -> collapse(m), expand(m) or cast(m) */
const collapseOfMemRefExpansion = rule("collapse-of-memref-expansion", CollapseShape, {
  match(outer) {
    const inner = contiguousChain(producer(outer.src, ExpandShape), outer);
    const groups = inner && mergeExpandThenCollapse(reshapePair(inner, outer));
    return groups && connects(groups, inner.src.type, outer.result.type) && { inner, groups };
  },
  build: ({ inner, groups }, b, { reassociation, result }) =>
    regroup(b, inner.src, groups, result.type, () =>
      grouped(outputShapeOf(inner), reassociation).map((sizes) => productOf(b, sizes)),
    ),
});

/** expand(collapse(m)) -> collapse(m) or expand(m) */
const expansionOfMemRefCollapse = rule("expansion-of-memref-collapse", ExpandShape, {
  match(outer) {
    const inner = contiguousChain(producer(outer.src, CollapseShape), outer);
    const groups = inner && mergeCollapseThenExpand(reshapePair(inner, outer));
    return groups && connects(groups, inner.src.type, outer.result.type) && { inner, groups };
  },
  build: ({ inner, groups }, b, outer) => regroup(b, inner.src, groups, outer.result.type, () => outputShapeOf(outer)),
});

/** collapse(cast(m)) -> cast(collapse(m)) */
const collapseOfMemRefCast = rule("collapse-of-memref-cast", CollapseShape, {
  match({ src: cast, reassociation, result }) {
    const src = sourceOfErasingCast(cast);
    const type = src && collapsedType(src.type, reassociation);
    return type && areCastCompatible(type, result.type) && { src, type };
  },
  rewrite({ src, type }, b, { op, reassociation, result }) {
    if (type === result.type) CollapseShape.update(op, { src });
    else op.replaceWith([castTo(b, b.create(CollapseShape, { src, reassociation, result: type }), result.type)]);
  },
});

/** expand(cast(m)) -> cast(expand(m)), if constant sizes account for what the cast forgot */
const expansionOfMemRefCast = rule("expansion-of-memref-cast", ExpandShape, {
  match(view) {
    const src = sourceOfErasingCast(view.src);
    if (!src) return undefined;
    const sizes = outputShapeOf(view).map((size) => madeStatic(size, "size"));
    const type = expandedType(src.type, view.reassociation, splitMixed(sizes).statics);
    const fits = sameItems(collapsedShape(type.shape, view.reassociation), src.type.shape);
    return fits && areCastCompatible(type, view.result.type) && { src, sizes };
  },
  build: ({ src, sizes }, b, { reassociation, result }) =>
    castTo(b, expandShape(b, src, reassociation, sizes), result.type),
});

export const reshapeRules: readonly Rule[] = [
  mergeMemRefCollapses,
  mergeMemRefExpansions,
  collapseOfMemRefExpansion,
  expansionOfMemRefCollapse,
  collapseOfMemRefCast,
  expansionOfMemRefCast,
];
