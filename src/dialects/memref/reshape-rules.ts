import { type MemRefType, type Rule, rule, sameItems } from "../kit.ts";
import { madeStatic, splitMixed } from "../shared/mixed.ts";
import { reshapeMergeRules } from "../shared/reshape-rules.ts";
import { collapsedShape, outputShapeOf } from "../shared/reshapes.ts";
import {
  areCastCompatible,
  CollapseShape,
  castTo,
  collapsedType,
  collapseShape,
  ExpandShape,
  expandedType,
  expandShape,
  hasIdentityLayout,
  sourceOfErasingCast,
} from "./ops.ts";

/** collapse(cast(m)) -> cast(collapse(m)) */
const collapseOfMemRefCast = rule("collapse-of-memref-cast", CollapseShape, {
  match({ src: cast, reassociation, result }) {
    const src = sourceOfErasingCast(cast);
    const type = src && collapsedType(src.type, reassociation);
    return type && areCastCompatible(type, result.type) && { src, type };
  },
  rewrite({ src, type }, b, { op, reassociation, result }) {
    if (type === result.type) CollapseShape.update(op, { src });
    else op.replaceWith([castTo(b, collapseShape(b, src, reassociation, type), result.type)]);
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
  ...reshapeMergeRules<MemRefType>({
    ExpandShape,
    CollapseShape,
    expandShape,
    collapseShape,
    castTo,
    isContiguous: hasIdentityLayout,
  }),
  collapseOfMemRefCast,
  expansionOfMemRefCast,
];
