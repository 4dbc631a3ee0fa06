import { producer, type Rule, rule, sameItems } from "../kit.ts";
import { aggregate, ExtractValue, originOfMember } from "./aggregate-ops.ts";
import { scalarConstant } from "./arithmetic-ops.ts";
import { GEP, type GepIndex, gepIndices, mixedIndices } from "./memory-ops.ts";

/** A constant index has this many bits in the op itself. */
const INLINE_INDEX_BITS = 29;

function inlined(index: GepIndex): GepIndex {
  const value = typeof index === "number" ? undefined : scalarConstant(index);
  return value !== undefined && BigInt.asIntN(INLINE_INDEX_BITS, value) === value ? Number(value) : index;
}

/** getelementptr p[constant c] -> getelementptr p[c] */
const inlineIndices = rule("inline-constant-gep-indices", GEP, {
  match({ rawConstantIndices, dynamicIndices }) {
    const indices = mixedIndices(rawConstantIndices, dynamicIndices);
    return !sameItems(indices, indices.map(inlined)) && indices.map(inlined);
  },
  rewrite: (indices, _, { op }) => GEP.update(op, gepIndices(indices)),
});

/** extractvalue(insertvalue(x, s[i]))[j] -> extractvalue s[j], where i and j are apart */
const skipInsertions = rule("extract-past-insertvalue", ExtractValue, {
  match({ container, position }) {
    const origin = originOfMember(container, position);
    return "container" in origin && origin.container !== container && origin.container.as(aggregate);
  },
  rewrite: (container, _, { op }) => ExtractValue.update(op, { container }),
});

/** extractvalue(extractvalue s[i])[j] -> extractvalue s[i, j] */
const joinExtractions = rule("join-extractvalues", ExtractValue, {
  match: ({ container }) => producer(container, ExtractValue),
  rewrite: (inner, _, { op, position }) =>
    ExtractValue.update(op, { container: inner.container, position: [...inner.position, ...position] }),
});

export const rules: readonly Rule[] = [inlineIndices, joinExtractions, skipInsertions];
