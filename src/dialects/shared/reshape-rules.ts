import { indexValue, MulI } from "../arith/ops.ts";
import {
  type AnyOpDef,
  type Builder,
  index,
  type Operation,
  product,
  type RankedType,
  type Rule,
  ruleForAny,
  sameItems,
  type Value,
} from "../kit.ts";
import { joinMixed, type Mixed, splitMixed } from "./mixed.ts";
import {
  collapsedShape,
  composeReassociations,
  type Expansion,
  grouped,
  mergeCollapseThenExpand,
  mergeExpandThenCollapse,
  outputShapeOf,
  pairOf,
  type Reassociation,
  type Regrouping,
} from "./reshapes.ts";

type Reshape<View> = AnyOpDef & { match(op: Operation | undefined): View | undefined };

/** One dialect's `expand_shape` and `collapse_shape`. */
export interface ReshapeFamily<T extends RankedType> {
  readonly ExpandShape: Reshape<Expansion<T>>;
  readonly CollapseShape: Reshape<Regrouping<T>>;
  /** Whether the elements lie in row-major order, which merging relies on. */
  isContiguous(type: T): boolean;
  expandShape(b: Builder, src: Value<T>, groups: Reassociation, sizes: readonly Mixed[], result: T): Value<T>;
  collapseShape(b: Builder, src: Value<T>, groups: Reassociation, result: T): Value<T>;
  castTo(b: Builder, value: Value<T>, type: T): Value<T>;
}

const givenSizes = (view: Expansion<RankedType>): Mixed[] => joinMixed(view.static_output_shape, view.output_shape);

function multiplySizes(b: Builder, sizes: readonly Mixed[]): Mixed {
  const known = product(sizes.filter((size) => typeof size === "number"));
  const { dynamics } = splitMixed(sizes);
  if (dynamics.length === 0) return known;
  const factors: Mixed[] = known === 1 ? dynamics : [...dynamics, known];
  return factors.reduce((lhs, rhs) => b.create(MulI, { lhs: indexValue(b, lhs), rhs: indexValue(b, rhs) }).as(index));
}

/** Whether one reshape by `groups` leads between the two types. */
function connects(groups: Reassociation, a: RankedType, b: RankedType): boolean {
  const [low, high] = a.rank < b.rank ? [a, b] : [b, a];
  return sameItems(collapsedShape(high.shape, groups), low.shape) && (low.rank > 0 || high.elementCount === 1);
}

/** The rules that make one reshape of two. */
export function reshapeMergeRules<T extends RankedType>(family: ReshapeFamily<T>): Rule[] {
  const { ExpandShape, CollapseShape } = family;
  const { dialect } = ExpandShape;

  /** `sizesOf` is asked only if the merged reshape is an expansion. */
  const merge = <First extends Regrouping<T>, Second extends Regrouping<T>>(
    name: string,
    [firstDef, secondDef]: [Reshape<First>, Reshape<Second>],
    groupsOf: (first: First, second: Second) => Reassociation | undefined,
    sizesOf: (first: First, second: Second, b: Builder) => readonly Mixed[] = () => [],
  ): Rule =>
    ruleForAny(name, [secondDef], {
      match(op) {
        const second = secondDef.match(op);
        const first = firstDef.match(second?.src.definingOp);
        if (!first || !second || ![first.src, second.src, second.result].every(({ type }) => family.isContiguous(type)))
          return undefined;
        const groups = groupsOf(first, second);
        return groups && connects(groups, first.src.type, second.result.type) && { first, second, groups };
      },
      build({ first, second, groups }, b) {
        const [{ src }, { type }] = [first, second.result];
        if (src.type.rank === type.rank) return family.castTo(b, src, type);
        return src.type.rank > type.rank
          ? family.collapseShape(b, src, groups, type)
          : family.expandShape(b, src, groups, sizesOf(first, second, b), type);
      },
    });

  return [
    /** expand(expand(x)) -> expand(x) */
    merge(
      `merge-${dialect}-expansions`,
      [ExpandShape, ExpandShape],
      (first, second) => composeReassociations(second.reassociation, first.reassociation),
      (_, second) => givenSizes(second),
    ),
    /** collapse(collapse(x)) -> collapse(x) */
    merge(`merge-${dialect}-collapses`, [CollapseShape, CollapseShape], (first, second) =>
      composeReassociations(first.reassociation, second.reassociation),
    ),
    /** expand(collapse(x)) -> expand(x) or collapse(x) */
    merge(
      `expand-of-${dialect}-collapse`,
      [CollapseShape, ExpandShape],
      (first, second) => mergeCollapseThenExpand(pairOf(first, second)),
      (_, second) => givenSizes(second),
    ),
    /** collapse(expand(x)) -> expand(x), collapse(x) or cast(x) */
    merge(
      `collapse-of-${dialect}-expand`,
      [ExpandShape, CollapseShape],
      (first, second) =>
        first.src.type === second.result.type ? undefined : mergeExpandThenCollapse(pairOf(first, second)),
      (first, { reassociation }, b) =>
        grouped(outputShapeOf(first), reassociation).map((sizes) => multiplySizes(b, sizes)),
    ),
  ];
}
