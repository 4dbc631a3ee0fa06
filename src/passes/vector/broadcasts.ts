import { anyVector, type Rule, rule, type Value } from "../../dialects/kit.ts";
import { Broadcast, broadcast, extract } from "../../dialects/vector/ops.ts";
import { assemble, canUnroll, innerType, poisonOf, zeros } from "./building.ts";
import { withLaneLimit } from "./limit.ts";

/** broadcast(v) -> broadcast(v[0]), for one element and a 1-d result */
const ofOneElement = rule("vector-broadcast-one-element", Broadcast, {
  match: ({ source, vector }) =>
    vector.type.rank === 1 && source.type !== vector.type && source.is(anyVector) && source,
  build: (source, b, { vector }) => broadcast(b, extract(b, source, zeros(source.type.rank)), vector.type),
});

/** broadcast(v) -> [broadcast(v or a row of it) for each row] */
const rowByRow = rule("vector-lower-broadcast", Broadcast, {
  match: ({ source, vector: { type } }) => type.rank > 1 && canUnroll(type) && source.is(anyVector) && source,
  build(source, b, { vector: { type } }) {
    const rowOf = (part: Value): Value => broadcast(b, part, innerType(type));
    if (source.type.rank < type.rank) {
      const row = rowOf(source);
      return assemble(b, poisonOf(b, type), 1, () => row);
    }
    const start = poisonOf(b, type);
    const repeated = source.type.shape[0] === type.shape[0] ? undefined : rowOf(extract(b, source, [0]));
    return assemble(b, start, 1, (at) => repeated ?? rowOf(extract(b, source, at)));
  },
});

/** Lower broadcasts of vectors, until only those of scalars are left. */
export const broadcastRules: readonly Rule[] = withLaneLimit([ofOneElement, rowByRow]);
