import * as arith from "../arith/ops.ts";
import { integerLike, isEffectFree, producer, type Rule, rankedTensor, rule } from "../kit.ts";
import { Cast, Extract, Generate } from "./ops.ts";

/** extract(cast(t), i) -> extract(t, i) */
const extractFromCast = rule("extract-from-tensor-cast", Extract, {
  match({ tensor }) {
    const original = producer(tensor, Cast)?.source;
    return original?.is(rankedTensor) && original;
  },
  build: (tensor, b, { indices }) => b.create(Extract, { tensor, indices }),
});

/** extract(index_cast(t), i) -> index_cast(extract(t, i)) */
const extractFromIndexCast = rule("extract-from-index-cast", Extract, {
  match({ tensor }) {
    const original = producer(tensor, arith.IndexCast)?.in;
    return original?.is(rankedTensor) && original;
  },
  build: (tensor, b, { indices, result }) =>
    b.create(arith.IndexCast, { in: b.create(Extract, { tensor, indices }).as(integerLike), out: result.type }),
});

/** extract(generate { f }, i) -> f(i), if f does not touch memory, which may have changed since */
const extractFromGenerate = rule("extract-from-generate", Extract, {
  match({ tensor }) {
    const generate = producer(tensor, Generate);
    return generate && isEffectFree(generate.op) && generate.body.body;
  },
  build: (body, b, { indices }) => b.cloneBody(body, indices)[0],
});

export const elementRules: readonly Rule[] = [extractFromCast, extractFromIndexCast, extractFromGenerate];
