import {
  compatibleShapes,
  DYNAMIC,
  type Operation,
  producer,
  type Rule,
  rankedTensor,
  rule,
  ruleForAny,
  sameItems,
  TensorType,
} from "../kit.ts";
import { madeStatic, splitMixed } from "../shared/mixed.ts";
import { reshapeMergeRules } from "../shared/reshape-rules.ts";
import { collapsedShape, grouped } from "../shared/reshapes.ts";
import {
  CollapseShape,
  castTo,
  collapseShape,
  ExpandShape,
  expandShape,
  FromElements,
  moreStaticSource,
  outputShapeOf,
  Reshape,
  Splat,
} from "./ops.ts";

/** reshape(reshape(t, a), b) -> reshape(t, b) */
export const mergeReshapes: Rule = rule("merge-tensor-reshapes", Reshape, {
  match({ source, result: { type } }) {
    const original = producer(source, Reshape)?.source;
    const counts = [original?.type, type].map((each) => (each instanceof TensorType ? each.elementCount : DYNAMIC));
    return compatibleShapes([counts[0]], [counts[1]]) && original;
  },
  rewrite: (source, _, { op }) => Reshape.update(op, { source }),
});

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
  ...reshapeMergeRules<TensorType>({
    ExpandShape,
    CollapseShape,
    expandShape,
    collapseShape,
    castTo,
    isContiguous: () => true,
  }),
  staticExpansion,
  regroupSplat,
  regroupElements,
  collapseOfCast,
];
