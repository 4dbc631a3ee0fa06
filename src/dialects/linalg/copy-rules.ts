import {
  compatibleShapes,
  invertPermutation,
  producer,
  type Rule,
  range,
  rankedTensor,
  rule,
  ruleForAny,
  type Value,
} from "../kit.ts";
import * as tensor from "../tensor/ops.ts";
import { Broadcast, Transpose } from "./axis-ops.ts";
import { Copy } from "./elementwise-ops.ts";
import { Generic } from "./generic.ts";
import { sizesOf } from "./sizes.ts";
import { isTensor, operandsOf, rankOf, type Structured } from "./structured.ts";

// Ops that only move elements.

/** The operand that each init becomes a copy of, if that is all that the op does. */
function copiedOperands(nest: Structured | undefined): Value[] | undefined {
  if (!nest || nest.body.first !== nest.body.last) return undefined;
  const { body, indexingMaps } = nest;
  if (!indexingMaps.every((map) => map === indexingMaps[0] && map.isPermutation)) return undefined;
  const yielded = body.terminator.operands;
  const operands = operandsOf(nest);
  return yielded.every((value) => value.block === body) ? yielded.map(({ index }) => operands[index]) : undefined;
}

function canStandFor(source: Value, init: Value): boolean {
  if (!isTensor(init) || !isTensor(source)) return source === init;
  return source.type.encoding === init.type.encoding && compatibleShapes(source.type.shape, init.type.shape);
}

/** generic(x) { yield x } -> x */
export const eraseIdentity = ruleForAny("linalg-erase-identity", [Generic, Broadcast], {
  match(op) {
    const nest = op.ask("structured");
    const sources = copiedOperands(nest);
    return sources?.every((source, i) => nest && canStandFor(source, nest.inits[i])) && sources;
  },
  build: (sources, b, op) =>
    op.results.map((result, i) => tensor.castTo(b, sources[i].as(rankedTensor), result.as(rankedTensor).type)),
});

/** copy(x, x) -> x */
const selfCopy = rule("linalg-self-copy", Copy, {
  match: ({ inputs, outputs }) => inputs[0] === outputs[0],
  build: (_, __, { outputs }) => outputs.filter(isTensor),
});

/** transpose(transpose(x, p), q) -> transpose(x, p ∘ q) */
const mergeTransposes = rule("linalg-merge-transposes", Transpose, {
  match: ({ input }) => producer(input, Transpose),
  build: (inner, b, { init, permutation }) =>
    b.create(Transpose, { input: inner.input, init, permutation: permutation.map((axis) => inner.permutation[axis]) }),
});

const keptAxes = (init: Value, added: readonly number[]): number[] =>
  range(rankOf(init)).filter((axis) => !added.includes(axis));

/** transpose(broadcast(x)) -> broadcast(transpose(x)) */
const transposeBeforeBroadcast = rule("linalg-transpose-before-broadcast", Transpose, {
  match: ({ input }) => input.hasOneUse && producer(input, Broadcast),
  build({ input, init: wide, dimensions }, b, { init, permutation }) {
    const kept = keptAxes(wide, dimensions);
    const narrow = permutation.filter((axis) => kept.includes(axis)).map((axis) => kept.indexOf(axis));
    const sizes = sizesOf(b, input);
    const empty = tensor.empty(
      b,
      narrow.map((axis) => sizes[axis]),
      input.type.element,
    );
    const [transposed] = b.create(Transpose, { input, init: empty, permutation: narrow });
    const moved = invertPermutation(permutation);
    return b.create(Broadcast, {
      input: transposed.as(rankedTensor),
      init,
      dimensions: dimensions.map((axis) => moved[axis]),
    });
  },
});

/** broadcast(broadcast(x)) -> broadcast(x) */
const mergeBroadcasts = rule("linalg-merge-broadcasts", Broadcast, {
  match: ({ input }) => producer(input, Broadcast),
  build(inner, b, { init, dimensions }) {
    const kept = keptAxes(init, dimensions);
    const all = [...dimensions, ...inner.dimensions.map((axis) => kept[axis])].sort((x, y) => x - y);
    return b.create(Broadcast, { input: inner.input, init, dimensions: all });
  },
});

export const copyRules: readonly Rule[] = [
  eraseIdentity,
  selfCopy,
  mergeTransposes,
  transposeBeforeBroadcast,
  mergeBroadcasts,
];
