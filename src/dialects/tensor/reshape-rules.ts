import * as arith from "../arith/ops.ts";
import {
  type Builder,
  compatibleShapes,
  DYNAMIC,
  index,
  type Operation,
  producer,
  product,
  type Rule,
  rankedTensor,
  rule,
  ruleForAny,
  sameItems,
  TensorType,
} from "../kit.ts";
import { joinMixed, type Mixed, madeStatic, splitMixed } from "../shared/mixed.ts";
import {
  collapsedShape,
  composeReassociations,
  grouped,
  mergeCollapseThenExpand,
  mergeExpandThenCollapse,
  type Reassociation,
} from "../shared/reshapes.ts";
import {
  CollapseShape,
  castTo,
  ExpandShape,
  expandShape,
  FromElements,
  moreStaticSource,
  outputShapeOf,
  pairOf,
  type Regrouping,
  Reshape,
  Splat,
} from "./ops.ts";
import type { Ranked } from "./types.ts";

/** reshape(reshape(t, a), b) -> reshape(t, b) */
export const mergeReshapes: Rule = rule("merge-tensor-reshapes", Reshape, {
  match({ source, result: { type } }) {
    const original = producer(source, Reshape)?.source;
    const counts = [original?.type, type].map((each) => (each instanceof TensorType ? each.elementCount : DYNAMIC));
    return compatibleShapes([counts[0]], [counts[1]]) && original;
  },
  rewrite: (source, _, { op }) => Reshape.update(op, { source }),
});

/** expand(expand(t)) -> expand(t) */
const mergeExpansions = rule("merge-tensor-expansions", ExpandShape, {
  match: ({ src }) => producer(src, ExpandShape),
  build: (first, b, view) =>
    expandShape(
      b,
      first.src,
      composeReassociations(view.reassociation, first.reassociation),
      joinMixed(view.static_output_shape, view.output_shape),
      view.result.type,
    ),
});

/** collapse(collapse(t)) -> collapse(t) */
const mergeCollapses = rule("merge-tensor-collapses", CollapseShape, {
  match: ({ src }) => producer(src, CollapseShape),
  build: (first, b, { reassociation, result }) =>
    b.create(CollapseShape, {
      src: first.src,
      reassociation: composeReassociations(first.reassociation, reassociation),
      result: result.type,
    }),
});

/** Whether `groups` leads between the two tensors' types. */
function connects(groups: Reassociation, a: Ranked, b: Ranked): boolean {
  const [high, low] = a.type.rank > b.type.rank ? [a.type, b.type] : [b.type, a.type];
  return sameItems(collapsedShape(high.shape, groups), low.shape);
}

/** The one reshape from `src` to the result of `last`. `sizes` is asked only for an expansion. */
function regroup(b: Builder, src: Ranked, groups: Reassociation, last: Regrouping, sizes: () => Mixed[]): Ranked {
  const result = last.result.type;
  if (src.type.rank === result.rank) return castTo(b, src, result);
  return src.type.rank > result.rank
    ? b.create(CollapseShape, { src, reassociation: groups, result })
    : expandShape(b, src, groups, sizes(), result);
}

/** expand(collapse(t)) -> expand(t) or collapse(t) */
const expandOfCollapse = rule("expand-of-tensor-collapse", ExpandShape, {
  match(view) {
    const first = producer(view.src, CollapseShape);
    const groups = first && mergeCollapseThenExpand(pairOf(first, view));
    return groups && { src: first.src, groups };
  },
  build: ({ src, groups }, b, view) =>
    regroup(b, src, groups, view, () => joinMixed(view.static_output_shape, view.output_shape)),
});

/** collapse(expand(t)) -> expand(t), collapse(t) or cast(t) */
const collapseOfExpand = rule("collapse-of-tensor-expand", CollapseShape, {
  match(view) {
    const first = producer(view.src, ExpandShape);
    const groups = first && first.src.type !== view.result.type && mergeExpandThenCollapse(pairOf(first, view));
    return groups && connects(groups, first.src, view.result) && { first, groups };
  },
  build: ({ first, groups }, b, view) =>
    regroup(b, first.src, groups, view, () =>
      grouped(outputShapeOf(first), view.reassociation).map((sizes) => multiplySizes(b, sizes)),
    ),
});

function multiplySizes(b: Builder, sizes: readonly Mixed[]): Mixed {
  const known = product(sizes.filter((size) => typeof size === "number"));
  const dynamic = sizes.filter((size) => typeof size !== "number");
  if (dynamic.length === 0) return known;
  return (known === 1 ? dynamic : [...dynamic, known]).reduce((lhs, rhs) =>
    b.create(arith.MulI, { lhs: arith.indexValue(b, lhs), rhs: arith.indexValue(b, rhs) }).as(index),
  );
}

/** expand(cast(t) : tensor<?>) [c2, c3] -> cast(expand(t) [2, 3]) */
const staticExpansion = rule("static-tensor-expansion", ExpandShape, {
  match(view) {
    const known = moreStaticSource(view.src)?.type.shape;
    if (!known) return undefined;
    const given = outputShapeOf(view);
    const sizes = grouped(given, view.reassociation).flatMap((group, i) =>
      known[i] === DYNAMIC ? group : group.map((size) => madeStatic(size, "size")),
    );
    const shape = splitMixed(sizes).statics;
    const collapsed = collapsedShape(shape, view.reassociation);
    const isNews = sizes.length === given.length && !sameItems(shape, view.result.type.shape);
    return isNews && compatibleShapes(collapsed, known) && { sizes, collapsed };
  },
  build({ sizes, collapsed }, b, { src, reassociation, result }) {
    const expanded = expandShape(b, castTo(b, src, src.type.withShape(collapsed)), reassociation, sizes);
    return castTo(b, expanded, result.type);
  },
});

/** collapse(cast(t)) -> cast(collapse(t)) */
const collapseOfCast = rule("collapse-of-tensor-cast", CollapseShape, {
  match: ({ src }) => moreStaticSource(src),
  rewrite(src, b, { op, reassociation, result }) {
    const type = result.type.withShape(collapsedShape(src.type.shape, reassociation));
    if (type === result.type) CollapseShape.update(op, { src });
    else op.replaceWith([castTo(b, b.create(CollapseShape, { src, reassociation, result: type }), result.type)]);
  },
});

const keepsStaticCount = (op: Operation): boolean => {
  const [from, to] = [op.operand(0), op.result].map((value) => value.as(rankedTensor).type);
  return to.isStatic && from.elementCount === to.elementCount;
};

/** expand(splat(x)) -> splat(x), and the same for collapse */
const regroupSplat = ruleForAny("regroup-splat", [ExpandShape, CollapseShape], {
  match: (op) => keepsStaticCount(op) && producer(op.operand(0), Splat)?.input,
  build: (input, b, op) => b.create(Splat, { input, aggregate: op.result.type }),
});

/** expand(from_elements(xs)) -> from_elements(xs), and the same for collapse */
const regroupElements = ruleForAny("regroup-from-elements", [ExpandShape, CollapseShape], {
  match: (op) => keepsStaticCount(op) && producer(op.operand(0), FromElements)?.elements,
  build: (elements, b, op) => b.create(FromElements, { elements, result: op.result.type }),
});

export const reshapeRules: readonly Rule[] = [
  mergeReshapes,
  mergeExpansions,
  mergeCollapses,
  expandOfCollapse,
  collapseOfExpand,
  staticExpansion,
  regroupSplat,
  regroupElements,
  collapseOfCast,
];
