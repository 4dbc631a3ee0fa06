import { f16, producer, type Rule, rule } from "../../dialects/kit.ts";
import { Int, Real } from "../../dialects/math/formula.ts";
import { decode, encode, roundTo } from "../../dialects/math/narrow-floats.ts";
import * as tessera from "../../dialects/tessera/ops.ts";

// For a target that has no instructions to convert f16.

const rounded = (x: Real): Real => roundTo(x, f16.format, "to_nearest_even");

/** widen_half(narrow_half(x)) -> x, rounded; widen_half(bits) -> its fields, moved */
const expandWidenHalf = rule("expand-widen-half", tessera.WidenHalf, {
  match: () => true,
  build(_, b, { source }) {
    const wide = producer(source, tessera.NarrowHalf)?.source;
    return (wide ? rounded(new Real(b, wide)) : decode(new Int(b, source), f16.format)).value.as(tessera.floats);
  },
});

/** narrow_half(x) -> the fields of x, rounded and moved */
const expandNarrowHalf = rule("expand-narrow-half", tessera.NarrowHalf, {
  match: () => true,
  build: (_, b, { source }) => encode(rounded(new Real(b, source)), f16.format).value.as(tessera.words),
});

/** In order: the first looks for what the second removes. */
export const HALF_EXPANSIONS: readonly Rule[] = [expandWidenHalf, expandNarrowHalf];
