import * as arith from "../../dialects/arith/ops.ts";
import { constantFloat, f32, i32, producer, type Rule, rule, type Value } from "../../dialects/kit.ts";
import { Real } from "../../dialects/math/formula.ts";
import * as math from "../../dialects/math/ops.ts";

// Quantizing ends in a clamp and a conversion. In general those take a dozen instructions, to care for NaN, the signs of
// zeros and overflow. Together they need not: an integer has one zero, and NaN converts to poison.

const MAX_MAGNITUDE = 2 ** 22;
/** A whole number of at most that magnitude, added to this, lies in the last bits of the sum. */
const SHIFTER = 3 * MAX_MAGNITUDE;

interface Clamp {
  readonly source: Value;
  readonly low: number;
  readonly high: number;
}

function clampOf(value: Value): Clamp | undefined {
  const min = producer(value, arith.MinimumF) ?? producer(producer(value, arith.MaximumF)?.lhs, arith.MinimumF);
  const max = producer(value, arith.MaximumF) ?? producer(min?.lhs, arith.MaximumF);
  const [low, high] = [max, min].map((bound) => constantFloat(bound?.rhs) ?? Number.NaN);
  const isNarrow = -MAX_MAGNITUDE <= low && low <= high && high <= MAX_MAGNITUDE;
  return min && max && isNarrow ? { source: (min.result === value ? max : min).lhs, low, high } : undefined;
}

/** fptosi(clamp(x, low, high)) -> the last bits of trunc(x held between the bounds) + 1.5 * 2^23 */
export const convertClamped: Rule = rule("convert-clamped", arith.FPToSI, {
  match: ({ in: clamped, out }) => clamped.type === f32 && out.type === i32 && clampOf(clamped),
  build({ source, low, high }, b) {
    const x = new Real(b, source);
    const floor = x.of(low);
    // NaN fails the test, and so gives the lower bound.
    const whole = floor.unless(x.is("ogt", floor), x).atMost(high).unary(math.Trunc);
    return whole.add(SHIFTER).bits().sub(x.of(SHIFTER).bits()).value;
  },
});
