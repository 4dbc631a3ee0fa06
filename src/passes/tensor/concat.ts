import { foldedApply } from "../../dialects/affine/ops.ts";
import { type Rule, rule } from "../../dialects/kit.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import { leadingSlice } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";

/** concat(s, t) -> insert_slice(t, insert_slice(s, empty)) */
export const decomposeConcat: Rule = rule("decompose-concat", tensor.Concat, {
  match: () => true,
  build(_, b, { inputs, dim, result: { type } }) {
    const starts: Mixed[] = [0];
    const slices = inputs.map((input, i) => {
      const slice = leadingSlice(tensor.sizesOf(b, input));
      const size = slice.sizes[dim];
      starts.push(i === 0 ? size : foldedApply(b, (start, length) => start.add(length), [starts[i], size]));
      return { ...slice, offsets: slice.offsets.with(dim, starts[i]) };
    });
    const sizes = slices[0].sizes.with(dim, starts[inputs.length]);
    const joined = inputs.reduce(
      (whole, input, i) => tensor.insertSlice(b, input, whole, slices[i]),
      tensor.empty(b, sizes, type.element, type.encoding),
    );
    return tensor.castTo(b, joined, type);
  },
});
