import type { Operation } from "../../ir/operation.ts";
import { attributesOf, isNumbers, isOptional, isSplat } from "./attributes.ts";
import { isLeaf } from "./draft.ts";
import { signatureOf } from "./functions.ts";
import { sizesOf } from "./shapes.ts";

/** Counts that a reduction lowers, the weightiest first. Every step lowers them in that order, so the search ends. */
export type Size = readonly [structure: number, leaves: number, values: number, attributes: number, elements: number];

export function sizeOf(module: Operation): Size {
  let [structure, leaves, values, attributes, elements] = [0, 0, 0, 0, 0];
  module.walk((op) => {
    const blocks = op.regions.flatMap((region) => region.blocks);
    const signature = signatureOf(op);
    if (isLeaf(op)) leaves++;
    else structure += 1 + blocks.length + op.successors.length;
    values += op.uses.length + op.results.length + (signature ? signature.inputs.length + signature.results.length : 0);
    for (const block of blocks) values += block.arguments.length;
    for (const site of attributesOf(op)) {
      if (isOptional(site)) attributes++;
      if (isNumbers(site.value) && !isSplat(site.value)) attributes++;
    }
    for (const size of sizesOf(op)) elements += Math.log2(size);
  });
  return [structure, leaves, values, attributes, elements];
}

export function isSmaller(a: Size, b: Size): boolean {
  const first = a.findIndex((count, i) => count !== b[i]);
  return first >= 0 && a[first] < b[first];
}
