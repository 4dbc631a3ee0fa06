import { constant } from "../arith/ops.ts";
import {
  anyVector,
  constantInt,
  DYNAMIC,
  producer,
  type Rule,
  rule,
  ruleForAny,
  VectorType,
  type ViewOf,
} from "../kit.ts";
import { constantOfMixed, type Mixed } from "../shared/mixed.ts";
import * as origins from "./extract-origins.ts";
import {
  broadcast,
  CreateMask,
  Extract,
  FromElements,
  Insert,
  isBroadcastable,
  isExactExtraction,
  isShapeCastable,
  isValidIndex,
  POISON_INDEX,
  positioned,
  positionOf,
  ShapeCast,
  shapeCast,
  type Vector,
} from "./ops.ts";
import { broadcastSource, uniformMask } from "./producers.ts";
import { linearIndex } from "./shapes.ts";

/** v[%c] -> v[c]. A constant that is out of bounds stays an operand, as the verifier would refuse it. */
const staticPosition = ruleForAny("vector-static-position", [Extract, Insert], {
  match(op) {
    const [extract, insert] = [Extract.match(op), Insert.match(op)];
    const [view, vector] = [extract ?? insert, extract?.source ?? insert?.dest];
    if (!view || !vector || view.dynamic_position.length === 0) return undefined;
    const position = positionOf(view).map((index, dim) => {
      const known = constantOfMixed(index);
      return known !== undefined && isValidIndex(known, vector.type.shape[dim]) ? known : index;
    });
    const updated = positioned(position);
    return updated.dynamic_position.length < view.dynamic_position.length && updated;
  },
  rewrite: (updated, _, op) => op.def.update(op, updated),
});

type Tracer<Index> = (vector: Vector, position: readonly Index[]) => origins.Origin | undefined;

/** An extraction of poison, or of the whole vector. */
const isLeftToFold = ({ source, static_position, result }: ViewOf<typeof Extract>): boolean =>
  static_position.includes(POISON_INDEX) || source.type === result.type;

/** A rule that extracts from where `trace` says that the part came from. */
function retarget(name: string, trace: Tracer<Mixed>): Rule {
  return rule(name, Extract, {
    match: (op) => isExactExtraction(op) && !isLeftToFold(op) && trace(op.source, positionOf(op)),
    rewrite({ source, position }, _, { op, result }) {
      if (source.type === result.type) op.replaceWith([source]);
      else Extract.update(op, { source: source.as(anyVector), ...positioned(position) });
    },
  });
}

const whenStatic =
  (trace: Tracer<number>): Tracer<Mixed> =>
  (vector, position): origins.Origin | undefined =>
    position.every((index) => typeof index === "number") ? trace(vector, position) : undefined;

const retargetings = [
  /** v[p][q] -> v[p, q] */
  retarget("vector-extract-of-extract", whenStatic(origins.throughExtract)),
  /** insert(x, v, p)[p, q] -> x[q], insert(x, v, p)[r] -> v[r] and transpose(v)[p] -> v[p'] */
  retarget("vector-extract-of-insert-or-transpose", whenStatic(origins.throughInsertsAndTransposes)),
  /** broadcast(x)[p, q] -> x[q] */
  retarget("vector-extract-of-broadcast", origins.throughBroadcast),
  /** shuffle(a, b, mask)[i] -> (a ++ b)[mask[i]] */
  retarget("vector-extract-of-shuffle", whenStatic(origins.throughShuffle)),
  /** shape_cast(v)[p] -> v[p'] */
  retarget("vector-extract-of-shape-cast", whenStatic(origins.throughShapeCast)),
  /** extract_strided_slice(v, o)[p] -> v[o + p] */
  retarget("vector-extract-of-strided-slice", whenStatic(origins.throughStridedSlice)),
  /** insert_strided_slice(x, v, o)[p] -> x[p - o] */
  retarget("vector-extract-of-strided-insert", whenStatic(origins.throughStridedInserts)),
  /** from_elements(xs)[p] -> xs[p] */
  retarget("vector-extract-of-from-elements", whenStatic(origins.throughFromElements)),
];

/** broadcast(x)[p] -> broadcast(x) */
const smallerBroadcast = rule("vector-extract-to-broadcast", Extract, {
  match({ source, result: { type } }) {
    const input = broadcastSource(source);
    return input && type instanceof VectorType && isBroadcastable(input.type, type) && { input, type };
  },
  build: ({ input, type }, b) => broadcast(b, input, type),
});

/** create_mask(a, b)[i] -> create_mask(b) if i < a, and false if not */
const ofCreateMask = rule("vector-extract-of-create-mask", Extract, {
  match(op) {
    const { source, static_position, result } = op;
    const sizes = producer(source, CreateMask)?.operands;
    if (!sizes || !(result.type instanceof VectorType) || !isExactExtraction(op)) return undefined;
    const { shape, scalable } = source.type;
    const areInside = static_position.map((index, dim) => {
      const size = constantInt(sizes[dim]);
      if (size === undefined) return undefined;
      return index === DYNAMIC ? (size >= shape[dim] && !scalable[dim]) || undefined : index < size;
    });
    if (uniformMask(source) === false || areInside.includes(false)) return {};
    return !areInside.includes(undefined) && { operands: sizes.slice(areInside.length) };
  },
  build: ({ operands }, b, { result }) =>
    operands ? b.create(CreateMask, { operands, result: result.type }) : constant(b, result.type, 0n),
});

/** shape_cast(v)[0] -> shape_cast(v), where that is all of v */
const wholeOfShapeCast = rule("vector-extract-to-shape-cast", Extract, {
  match({ source, result: { type } }) {
    const input = producer(source, ShapeCast)?.source;
    return input && type instanceof VectorType && isShapeCastable(input.type, type) && { input, type };
  },
  build: ({ input, type }, b) => shapeCast(b, input, type),
});

/** from_elements(xs)[p] -> from_elements(some of xs) */
const fewerElements = rule("vector-extract-to-from-elements", Extract, {
  match({ source, dynamic_position, result: { type } }) {
    const list = producer(source, FromElements);
    return list && dynamic_position.length === 0 && type instanceof VectorType && { list, type };
  },
  build({ list, type }, b, { source, static_position }) {
    const start = linearIndex(source.type.shape, static_position);
    return b.create(FromElements, { elements: list.elements.slice(start, start + type.elementCount), dest: type });
  },
});

export const extractRules: readonly Rule[] = [
  staticPosition,
  ...retargetings,
  smallerBroadcast,
  ofCreateMask,
  wholeOfShapeCast,
  fewerElements,
];
