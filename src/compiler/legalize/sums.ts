import * as arith from "../../dialects/arith/ops.ts";
import { FloatType, type Operation, producer, type Value } from "../../dialects/kit.ts";
import * as scf from "../../dialects/scf/ops.ts";

// A reduction may be summed in any order, so it has no one rounding to match. Rounded at each step, a long sum of
// 16-bit floats would stop growing, and scheduling could not see that it is a sum.

/** If `total` is the result of loops that only add to it: the running totals inside them, and any product they add. */
function partsOf(total: Value): Value[] | undefined {
  const loop = producer(total, scf.For);
  if (!loop) return undefined;
  const { body } = loop.region;
  const [accumulator, next] = [body.arguments[total.index + 1], body.terminator.operand(total.index)];
  if (!accumulator.hasOneUse || !next.hasOneUse) return undefined;
  const terms = producer(next, arith.AddF)?.op.operands;
  if (terms?.includes(accumulator))
    return [next, ...terms.filter((term) => term.hasOneUse && producer(term, arith.MulF))];
  const inner = producer(next, scf.For)?.initArgs[next.index] === accumulator ? partsOf(next) : undefined;
  return inner && [next, ...inner];
}

const isDispatch = (op: Operation): boolean => op.def === scf.Parallel;

/** The `f16` and `bf16` sums of a function's dispatches. Their parts stay in f32, and only their totals are rounded. */
export function findHalfSums(fn: Operation): { totals: Set<Value>; parts: Set<Value> } {
  const [totals, parts] = [new Set<Value>(), new Set<Value>()];
  fn.walk((op) => {
    for (const result of op.results) {
      const isHalf = result.type instanceof FloatType && result.type.width === 16;
      const found = isHalf && !parts.has(result) && op.findParent(isDispatch) ? partsOf(result) : undefined;
      if (found) totals.add(result);
      for (const part of found ?? []) parts.add(part);
    }
  });
  return { totals, parts };
}
