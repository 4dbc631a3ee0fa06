import { AffineMap, invertPermutation, isPermutation, type Operation } from "../../dialects/kit.ts";
import { Generic, remapLoops, type Structured } from "../../dialects/linalg/ops.ts";
import type { Plan } from "./plan.ts";

/** Makes a generic whose loop `i` is the old loop `order[i]`. */
export function planInterchange(nest: Structured, order: readonly number[]): Plan<Operation> {
  const { op, iteratorTypes } = nest;
  if (order.length !== iteratorTypes.length)
    return `the number of interchange indices (${order.length}) does not match the number of loops (${iteratorTypes.length})`;
  if (!isPermutation(order)) return "the interchange is no permutation";
  const oldLoops = AffineMap.projection(order.length, invertPermutation(order));
  return (b) => {
    const reordered = remapLoops(b, nest, oldLoops, { iteratorTypes: order.map((loop) => iteratorTypes[loop]) });
    const old = Generic.match(op);
    if (old) Generic.update(reordered, { doc: old.doc, library_call: old.library_call });
    if (old) reordered.setAttributes(reordered.properties, op.attributes);
    op.replaceWith(reordered.results);
    return reordered;
  };
}
