import { Select } from "../arith/compare-ops.ts";
import { constant } from "../arith/constant.ts";
import { AndI, complemented } from "../arith/integer-ops.ts";
import {
  Builder,
  bool,
  constantAttribute,
  constantBool,
  i1,
  Region,
  type Rule,
  rule,
  typesOf,
  type Value,
  type ViewOf,
} from "../kit.ts";
import { lazyBool, usesInside } from "../shared/conditions.ts";
import { dropResults, inlineBody } from "../shared/region-edits.ts";
import { If } from "./branch-ops.ts";
import { isWellDefined } from "./well-defined.ts";

type IfView = ViewOf<typeof If>;

export const yieldedBy = (region: Region): Value[] => region.entry?.terminator.operands ?? [];
export const onlyYields = ({ entry }: Region): boolean => entry?.first === entry?.last;

/** if (!c) A else B -> if (c) B else A */
const swapNegated = rule("swap-negated-if", If, {
  match: ({ condition, elseRegion }) => !elseRegion.isEmpty && complemented(condition),
  rewrite(condition, _, { op, thenRegion, elseRegion }) {
    const [whenTrue, whenFalse] = [thenRegion.body, elseRegion.body];
    op.setOperand(0, condition);
    thenRegion.insert(whenFalse);
    elseRegion.insert(whenTrue);
  },
});

/** The regions of `next` that run when the condition of `previous` is true, and when it is false. */
function regionsUnder(previous: IfView, next: IfView): Region[] | undefined {
  if (previous.condition === next.condition) return [next.thenRegion, next.elseRegion];
  const isOpposite =
    complemented(next.condition) === previous.condition || complemented(previous.condition) === next.condition;
  return isOpposite ? [next.elseRegion, next.thenRegion] : undefined;
}

/** Appends `second` to `first`, so that it yields what both did. */
function concatenate(first: Region, second: Region): void {
  if (first.isEmpty) first.takeBlocks(second);
  if (second.isEmpty) return;
  const { terminator } = first.body;
  terminator.setOperands([...terminator.operands, ...inlineBody(second.body, Builder.before(terminator))]);
}

/** if (c) A else B; if (c) C else D -> if (c) { A; C } else { B; D } */
const mergeAdjacent = rule("merge-adjacent-ifs", If, {
  match(next) {
    const previous = If.match(next.op.previous);
    const regions = previous && regionsUnder(previous, next);
    return regions && { previous, regions };
  },
  build({ previous, regions }, b, { op }) {
    const { condition, thenRegion, elseRegion } = previous;
    for (const [side, region] of [thenRegion, elseRegion].entries()) {
      for (const [i, value] of yieldedBy(region).entries())
        previous.results[i].replaceUsesWith(value, ({ owner }) => regions[side].contains(owner.block));
      concatenate(region, regions[side]);
    }
    // Taking the whole run now keeps the merged body from being moved once for each of them.
    for (
      let next = If.match(op.next);
      next?.results.length === 0 && op.resultCount + previous.results.length === 0;
      next = If.match(op.next)
    ) {
      const following = regionsUnder(previous, next);
      if (!following) break;
      concatenate(thenRegion, following[0]);
      concatenate(elseRegion, following[1]);
      next.op.erase();
    }
    const types = typesOf([...previous.results, ...op.results]);
    const merged = b.create(If, { condition, thenRegion, elseRegion, results: types });
    previous.op.replaceWith(merged.slice(0, previous.results.length));
    return merged.slice(previous.results.length);
  },
});

/** if (a) { if (b) A } -> if (a & b) A, unless b could be poison where a is false */
const mergeNested = rule("merge-nested-ifs", If, {
  match({ thenRegion, elseRegion }) {
    const { first, last } = thenRegion.body;
    const inner = first?.next === last ? If.match(first) : undefined;
    if (!inner || !onlyYields(elseRegion) || !onlyYields(inner.elseRegion)) return undefined;
    const [outerElse, innerElse] = [yieldedBy(elseRegion), yieldedBy(inner.elseRegion)];
    const agree = yieldedBy(thenRegion).every(
      (value, i) => value.definingOp !== inner.op || innerElse[value.index] === outerElse[i],
    );
    return agree && inner;
  },
  build(inner, b, { condition, results, thenRegion, elseRegion }) {
    // Where the outer condition is false, the inner one may be poison, which would spread through an `andi`.
    const both = (
      isWellDefined(inner.condition)
        ? b.create(AndI, { lhs: condition, rhs: inner.condition })
        : b.create(Select, { condition, true_value: inner.condition, false_value: constant(b, i1, 0) })
    ).as(bool);
    const [outerThen, innerThen, outerElse] = [thenRegion, inner.thenRegion, elseRegion].map(yieldedBy);
    const isNested = (value: Value): boolean => value.definingOp === inner.op;
    const selected = outerThen.map((value, i) =>
      isNested(value) ? undefined : b.create(Select, { condition, true_value: value, false_value: outerElse[i] }),
    );
    inner.thenRegion.body.terminator.setOperands(
      outerThen.map((value) => (isNested(value) ? innerThen[value.index] : value)),
    );
    const merged = b.create(If, {
      condition: both,
      results: typesOf(results),
      thenRegion: inner.thenRegion,
      elseRegion: results.length > 0 ? elseRegion : new Region(),
    });
    return merged.map((result, i) => selected[i] ?? result);
  },
});

/** if (c) { use(c) } else { use(c) } -> if (c) { use(true) } else { use(false) } */
const propagateCondition = rule("propagate-if-condition", If, {
  match({ op, condition }) {
    const inside = constantAttribute(condition) ? [] : usesInside(op, condition);
    return inside.length > 0 && inside;
  },
  rewrite(uses, b, { thenRegion }) {
    const [yes, no] = [lazyBool(b, true), lazyBool(b, false)];
    for (const use of uses) use.set(thenRegion.contains(use.owner.block) ? yes() : no());
  },
});

/** r = if (c) yield x else yield y -> r = select(c, x, y), for x and y from outside */
const resultsToSelects = rule("if-result-to-select", If, {
  match({ results, thenRegion, elseRegion }) {
    const [whenTrue, whenFalse] = [thenRegion, elseRegion].map(yieldedBy);
    const hoistable = results.filter(
      ({ index }) => whenTrue[index].block !== thenRegion.entry && whenFalse[index].block !== elseRegion.entry,
    );
    return hoistable.length > 0 && { hoistable, whenTrue, whenFalse };
  },
  rewrite({ hoistable, whenTrue, whenFalse }, b, { op, condition }) {
    for (const result of hoistable) {
      const [true_value, false_value] = [whenTrue[result.index], whenFalse[result.index]];
      result.replaceUsesWith(
        true_value === false_value ? true_value : b.create(Select, { condition, true_value, false_value }),
      );
    }
    const dropped = new Set(hoistable.map(({ index }) => index));
    for (const {
      body: { terminator },
    } of op.regions)
      terminator.def.dropOperands(terminator, ({ index }) => dropped.has(index));
    dropResults(b, op, ({ index }) => dropped.has(index));
  },
});

/** if (c) A else {} -> if (c) A */
const dropEmptyElse = rule("drop-empty-else", If, {
  match: ({ results, elseRegion }) => results.length === 0 && onlyYields(elseRegion) && elseRegion.entry,
  rewrite: (block) => block.erase(),
});

/** if (true) A else B -> A */
const inlineKnownBranch = rule("inline-known-if", If, {
  match({ condition, thenRegion, elseRegion }) {
    const holds = constantBool(condition);
    return holds !== undefined && (holds ? thenRegion : elseRegion);
  },
  build: ({ entry }, b) => (entry ? inlineBody(entry, b) : []),
});

export const ifRules: readonly Rule[] = [
  swapNegated,
  mergeAdjacent,
  mergeNested,
  propagateCondition,
  resultsToSelects,
  dropEmptyElse,
  inlineKnownBranch,
];
