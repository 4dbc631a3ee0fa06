import {
  allDefined,
  anyVector,
  type Builder,
  forEachIndex,
  producer,
  product,
  type Rule,
  rule,
  sameItems,
  type Value,
  VectorType,
  type ViewOf,
} from "../kit.ts";
import {
  Broadcast,
  broadcast,
  broadcastIndices,
  Extract,
  extract,
  FromElements,
  Insert,
  isBroadcastable,
  isExactInsertion,
  isShapeCastable,
  MAX_LISTED_ELEMENTS,
  POISON_INDEX,
  positionOf,
  shapeCast,
  ToElements,
} from "./ops.ts";
import { splatScalar } from "./producers.ts";
import { laneCount, linearIndex, shapeOf } from "./shapes.ts";

/** insert(x, insert(y, v, p), p) -> insert(x, v, p) */
const overwrittenInsert = rule("vector-insert-overwrites", Insert, {
  match(op) {
    const inner = producer(op.dest, Insert);
    return inner && isExactInsertion(op) && sameItems(positionOf(inner), positionOf(op)) && inner.dest;
  },
  rewrite: (dest, _, { op }) => Insert.update(op, { dest }),
});

/** insert(x, v, 0) -> broadcast(x), where x replaces all of v */
const insertWhole = rule("vector-insert-to-broadcast", Insert, {
  match: ({ valueToStore: { type }, dest }) =>
    type instanceof VectorType && isShapeCastable(type, dest.type) && isBroadcastable(type, dest.type),
  build: (_, b, { valueToStore, dest }) => broadcast(b, valueToStore, dest.type),
});

/** insert(splat(x), splat(x), p) -> splat(x) */
const insertSplat = rule("vector-insert-splat", Insert, {
  match({ valueToStore, dest }) {
    const scalar = splatScalar(valueToStore);
    return scalar === splatScalar(dest) && scalar;
  },
  build: (scalar, b, { dest }) => broadcast(b, scalar, dest.type),
});

type Insertion = ViewOf<typeof Insert>;

const offsetOf = ({ dest, static_position }: Insertion): number => linearIndex(dest.type.shape, static_position);

/** The last insertions of the chain that ends at `last`, in order, if between them they set every element. */
function coveringInsertions(last: Insertion): Insertion[] | undefined {
  const chain: Insertion[] = [];
  for (let link: Insertion | undefined = last; link; link = producer(link.dest, Insert)) {
    const isPlain = link.dynamic_position.length === 0 && !link.static_position.includes(POISON_INDEX);
    if (!isPlain || !isExactInsertion(link) || (link !== last && !link.result.hasOneUse)) return undefined;
    chain.push(link);
  }
  const total = last.dest.type.elementCount;
  if (total > MAX_LISTED_ELEMENTS) return undefined;
  const covered = new Set<number>();
  for (const [i, link] of chain.entries()) {
    const [start, count] = [offsetOf(link), laneCount(link.valueToStore.type)];
    for (let lane = 0; lane < count; lane++) covered.add(start + lane);
    if (covered.size === total) return chain.slice(0, i + 1).reverse();
  }
  return undefined;
}

const scalarsOf = (b: Builder, value: Value): readonly Value[] =>
  value.is(anyVector) ? b.create(ToElements, { source: value }) : [value];

/** insert(x, insert(y, v, 0), 1) -> from_elements(y, x), where nothing of v is left */
const insertAll = rule("vector-inserts-to-from-elements", Insert, {
  match: (op) =>
    !op.dest.type.isScalable &&
    !op.result.users.some((user) => Insert.match(user)?.dest === op.result) &&
    coveringInsertions(op),
  build(chain, b, { dest }) {
    const elements: Value[] = [];
    for (const link of chain) {
      const start = offsetOf(link);
      for (const [i, scalar] of scalarsOf(b, link.valueToStore).entries()) elements[start + i] = scalar;
    }
    return b.create(FromElements, { elements, dest: dest.type });
  },
});

/** to_elements(from_elements(xs)) -> xs */
const toOfFrom = rule("vector-to-elements-of-from-elements", ToElements, {
  match: ({ source }) => producer(source, FromElements),
  build: ({ elements }) => elements,
});

/** to_elements(splat(x)) -> x, x, ... */
const toOfSplat = rule("vector-to-elements-of-splat", ToElements, {
  match: ({ source }) => splatScalar(source),
  build: (scalar, _, { elements }) => elements.map(() => scalar),
});

/** to_elements(broadcast(x)) -> to_elements(x), each as often as it is repeated */
const toOfBroadcast = rule("vector-to-elements-of-broadcast", ToElements, {
  match: ({ source }) => producer(source, Broadcast)?.source,
  build(input, b, { source }) {
    const [scalars, shape] = [scalarsOf(b, input), shapeOf(input.type)];
    const elements: Value[] = [];
    forEachIndex(source.type.shape, (at) => elements.push(scalars[linearIndex(shape, broadcastIndices(shape, at))]));
    return elements;
  },
});

/** from_elements(to_elements(v)) -> v */
const fromOfTo = rule("vector-from-elements-of-to-elements", FromElements, {
  match({ elements, dest }) {
    const all = producer(elements[0], ToElements);
    return all?.source.type === dest.type && sameItems(all.elements, elements) && all.source;
  },
  build: (source) => source,
});

/** from_elements(x, x, x) -> broadcast(x) */
const fromEqual = rule("vector-from-elements-to-broadcast", FromElements, {
  match: ({ elements }) => elements.every((each) => each === elements[0]) && elements[0],
  build: (scalar, b, { dest }) => broadcast(b, scalar, dest.type),
});

/** from_elements(v[p, 0], v[p, 1], ...) -> shape_cast(v[p]) */
const fromRun = rule("vector-from-elements-to-shape-cast", FromElements, {
  match({ elements }) {
    const extracts = allDefined(elements.map((each) => producer(each, Extract)));
    if (!extracts) return undefined;
    const { source, static_position: first } = extracts[0];
    const { shape, rank, isScalable } = source.type;
    const start = linearIndex(shape, first);
    const isNext = ({ source: from, static_position: at }: ViewOf<typeof Extract>, i: number): boolean =>
      from === source && at.length === rank && at.every((index) => index >= 0) && linearIndex(shape, at) === start + i;
    if (isScalable || !extracts.every(isNext)) return undefined;
    let count = rank;
    while (count > 0 && first[count - 1] === 0 && product(shape.slice(count)) < elements.length) count--;
    return product(shape.slice(count)) === elements.length && { source, position: first.slice(0, count) };
  },
  build: ({ source, position }, b, { dest }) =>
    shapeCast(b, position.length === 0 ? source : extract(b, source, position).as(anyVector), dest.type),
});

export const elementRules: readonly Rule[] = [
  overwrittenInsert,
  insertWhole,
  insertSplat,
  insertAll,
  toOfFrom,
  toOfSplat,
  toOfBroadcast,
  fromOfTo,
  fromEqual,
  fromRun,
];
