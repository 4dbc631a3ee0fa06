import * as arith from "../../dialects/arith/ops.ts";
import {
  type Builder,
  DenseElementsAttr,
  i32,
  i64,
  type Operation,
  type Rewriter,
  rankedTensor,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import { functionsOf, isExported } from "../functions.ts";
import { compare, ensure } from "../single-ops.ts";

const widened = (b: Builder, narrow: Ranked): Ranked =>
  b.create(arith.ExtSI, { in: narrow, out: narrow.type.withElement(i64) }).as(rankedTensor);

function demoteInput(b: Builder, input: Ranked): void {
  const uses = new Set(input.uses);
  const [narrow] = linalg.elementwise(b, [input], [i32], (inner, [value]) => {
    const low = inner.create(arith.TruncI, { in: value, out: i32 });
    const msg = `input ${input.index} holds a value that does not fit in i32, which --iree-input-demote-i64-to-i32 requires`;
    ensure(inner, compare(inner, "eq", value, inner.create(arith.ExtSI, { in: low, out: i64 })), msg);
    return low;
  });
  input.replaceUsesWith(widened(b, narrow), (use) => uses.has(use));
}

/** The `i32` form of an `i64` constant, if every value fits. */
function narrowed(op: Operation): DenseElementsAttr | undefined {
  const dense = arith.Constant.match(op)?.value;
  if (
    !(dense instanceof DenseElementsAttr) ||
    dense.isSplat ||
    dense.type.element !== i64 ||
    !op.result.is(rankedTensor)
  )
    return undefined;
  const wide = new BigInt64Array(new Uint8Array(dense.bytes).buffer);
  const fits = wide.every((element) => arith.fitsSigned(32, element));
  return fits
    ? DenseElementsAttr.fromBytes(dense.type.withElement(i32), new Uint8Array(Int32Array.from(wide, Number).buffer))
    : undefined;
}

/**
 * Keeps `i64` inputs and constants as `i32`, by value: inputs are range-checked, and a constant that does not fit stays
 * wide. They are widened again where they are read, so arithmetic cannot overflow where it did not before.
 */
export function demoteIntegers(module: Operation, rewriter: Rewriter): void {
  for (const fn of functionsOf(module).filter(isExported))
    for (const input of fn.regions[0].body.arguments)
      if (input.is(rankedTensor) && input.type.element === i64)
        rewriter.apply("demote-input", fn, (b) => demoteInput(b.located(input.location).atStart(input.owner), input));
  module.walk((op) => {
    const value = narrowed(op);
    if (value)
      rewriter.apply("demote-constant", op, (b) =>
        op.replaceWith([widened(b, b.create(arith.Constant, { value }).as(rankedTensor))]),
      );
  });
}
