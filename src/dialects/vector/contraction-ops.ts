import {
  AffineMap,
  ArrayAttr,
  type Attribute,
  anyType,
  arrayOf,
  attributeKind,
  DictionaryAttr,
  defaulted,
  defineOp,
  elementOf,
  enumAttribute,
  FloatType,
  forEachIndex,
  IntegerType,
  i1,
  normalizer,
  type OpParser,
  optional,
  poison,
  range,
  required,
  type Scalar,
  ShapedData,
  ShapedType,
  StringAttr,
  type Type,
  VectorType,
  type Verdict,
  type ViewOf,
} from "../kit.ts";
import { fusedLanes } from "./arithmetic-ops.ts";
import { combiner, combiningKind, combiningOp } from "./combining.ts";
import { enabledLanes, maskTypeOf } from "./maskable.ts";
import { permuted } from "./shape-ops.ts";
import {
  checkSameElements,
  type Dim,
  dimsOf,
  generate,
  lanesOf,
  shapeOf,
  vectorType,
  vectorWithDims,
} from "./shapes.ts";

const ITERATOR_TYPES = ["parallel", "reduction"] as const;
export const iteratorType = enumAttribute("vector.iterator_type", ITERATOR_TYPES, "Iterator type");
const kind = defaulted(combiningKind, "add");

const affineMaps = attributeKind<ArrayAttr, readonly AffineMap[]>(ArrayAttr, "array attribute", {
  test: ({ items }) => items.every((item) => item instanceof AffineMap),
  read: ({ items }) => items.filter((item) => item instanceof AffineMap),
  write: ArrayAttr.get,
});

type ContractionView = ViewOf<typeof Contraction>;

/** The loop that each dimension of lhs, rhs and acc runs along. */
export const loopsOfOperands = ({ indexing_maps }: ContractionView): (readonly number[])[] =>
  indexing_maps.map((map) => required(map.projectedDims, "projected permutation"));

/** The extent of each loop, from the first of lhs and rhs that has it. */
function loopDims(op: ContractionView): (Dim | undefined)[] {
  const [lhs, rhs] = loopsOfOperands(op);
  const [loops, dims] = [
    [...lhs, ...rhs],
    [...dimsOf(op.lhs.type), ...dimsOf(op.rhs.type)],
  ];
  return op.iterator_types.map((_, loop) => dims[loops.indexOf(loop)]);
}

function checkMaps({ op, indexing_maps: maps, iterator_types: { length: loops } }: ContractionView): Verdict {
  if (maps.length !== 3) return "expected an indexing map for each vector operand";
  for (const [i, map] of maps.entries()) {
    const rank = shapeOf(op.operand(i).type).length;
    const fault =
      (map.symbolCount > 0 && "have no symbols") ||
      (map.dimCount !== loops && `have ${loops} number of inputs`) ||
      (map.results.length !== rank && `have ${rank} number of outputs`) ||
      (!map.projectedDims && "be a projected permutation of its inputs");
    if (fault) return `expected indexing map ${i} to ${fault}`;
  }
  return undefined;
}

function checkLoops(op: ContractionView): Verdict {
  const [lhs, rhs, acc] = loopsOfOperands(op);
  const shared = lhs.filter((loop) => rhs.includes(loop));
  const contracted = shared.filter((loop) => op.iterator_types[loop] === "reduction");
  const disagrees = (loop: number): boolean =>
    op.lhs.type.shape[lhs.indexOf(loop)] !== op.rhs.type.shape[rhs.indexOf(loop)];
  if (contracted.length === 0) return "expected at least one contracting dimension pair";
  if (contracted.some(disagrees)) return "invalid contracting dimension map";
  if (shared.some(disagrees)) return "invalid batch dimension map";
  const isScalar = [...lhs, ...rhs].every((loop) => contracted.includes(loop));
  const { type } = op.result;
  if ([type, op.acc.type].some((each) => each instanceof VectorType === isScalar))
    return "invalid accumulator/result vector shape";
  const dims = loopDims(op);
  if (dims.includes(undefined)) return "expected all dimensions to be either a LHS or a RHS dimension";
  if (!(type instanceof VectorType)) return undefined;
  const expected = type.withShape(acc.map((loop) => dims[loop]?.size ?? 1));
  return (
    (type !== expected || op.acc.type !== expected) &&
    `invalid accumulator/result vector shape, expected: '${expected}'`
  );
}

export function iterationSpace(op: ContractionView): VectorType {
  return vectorType(
    loopDims(op).map((dim) => required(dim, "loop extent")),
    i1,
  );
}

/** Converts an operand's elements to the accumulator's type. Integers are signed. */
function promotion(from: Type, to: Type): (lane: Scalar) => Scalar {
  if (from === to) return (lane) => lane;
  const fit = normalizer(to);
  return (lane) => {
    if (lane === poison || to instanceof FloatType) return fit(lane === poison ? lane : Number(lane));
    if (typeof lane === "bigint") return fit(lane);
    return Number.isFinite(lane) ? fit(BigInt(Math.trunc(lane))) : poison;
  };
}

/** The custom form spells iterator types as strings. */
function parseIteratorTypes(p: OpParser, given: Attribute | undefined): ArrayAttr {
  if (!(given instanceof ArrayAttr)) return p.failOp('expected "iterator_types" array attribute', p.opStart);
  const convert = (item: Attribute): Attribute => {
    const name = item instanceof StringAttr ? item.value : String(item);
    const type = ITERATOR_TYPES.find((each) => each === name);
    return (type && iteratorType.write(type)) ?? p.failOp(`unexpected iterator_type (${name})`, p.opStart);
  };
  return ArrayAttr.get(given.items.map(convert));
}

export const Contraction = defineOp("vector.contract", {
  summary: "Multiplies two vectors over a space of loops and combines the products into the accumulator",
  operands: { lhs: vectorWithDims, rhs: vectorWithDims, acc: anyType },
  attributes: {
    indexing_maps: affineMaps,
    iterator_types: arrayOf(iteratorType, "Iterator type should be an enum."),
    kind,
  },
  results: { result: anyType },
  traits: ["pure"],
  parse(p) {
    const start = p.offset;
    const traits = p.attribute();
    if (!(traits instanceof DictionaryAttr)) return p.failOp("invalid kind of attribute specified", start);
    const refs = p.separated(() => p.operand());
    const others = p.attrDict();
    const types = p.colonTypes();
    p.expect("into");
    const result = p.type();
    const [lhs, rhs, acc] = p.resolveAll(refs, [...types.slice(0, 2), result]);
    const iterators = parseIteratorTypes(p, traits.get("iterator_types"));
    const discardable = DictionaryAttr.get([...traits.entries, ...others.entries, ["iterator_types", iterators]]);
    return { lhs, rhs, acc, result, discardable };
  },
  print(p, { op, lhs, rhs, result, iterator_types }) {
    const iterators = ArrayAttr.get(iterator_types.map((type) => StringAttr.get(type)));
    p.optionalDictionary(DictionaryAttr.get(op.namedProperties).with("iterator_types", iterators).entries);
    p.print` ${op.operands}`;
    p.optionalDictionary(op.attributes.entries);
    p.print` : ${lhs.type}, ${rhs.type} into ${result.type}`;
  },
  inferResults: ({ acc }) => [acc.type],
  verify(op): Verdict {
    const { element } = op.lhs.type;
    return (
      checkSameElements(op.lhs, op.rhs, "lhs and rhs") ||
      checkSameElements(op.acc, op.result, "third operand acc and result") ||
      (element instanceof IntegerType && element.signedness !== "signless" && "only supports signless integer types") ||
      checkMaps(op) ||
      checkLoops(op) ||
      (!combiningOp(op.kind, op.result.type) && "unsupported contraction type")
    );
  },
  maskType: (op): VectorType => iterationSpace(op),
  evaluate({ lhs, rhs, acc }, op, machine): ShapedData | Scalar {
    const { type } = op.result;
    const multiply = combiner("mul", type, machine);
    const combine = combiner(op.kind, type, machine);
    const promote = promotion(op.lhs.type.element, elementOf(type));
    const [isOn, start, loops] = [enabledLanes(op.op, machine), lanesOf(acc), loopsOfOperands(op)];
    const totals = Array.from(start.elements);
    forEachIndex(iterationSpace(op).shape, (at, i) => {
      if (!isOn(i)) return;
      const [left, right, target] = loops.map((order) => permuted(at, order));
      const position = start.positionOf(target);
      totals[position] = combine(totals[position], multiply(promote(lhs.at(left)), promote(rhs.at(right))));
    });
    return generate(type, (i) => totals[i]);
  },
});

/** Of two vectors, or of a vector and a scalar. */
const outerType = (lhs: VectorType, rhs: Type): VectorType =>
  vectorType([...dimsOf(lhs).slice(0, 1), ...dimsOf(rhs).slice(0, 1)], lhs.element);

function checkOuterShapes(lhs: VectorType, rhs: Type, result: VectorType): Verdict {
  if (lhs.rank !== 1) return "expected 1-d vector for operand #1";
  if (rhs instanceof ShapedType && !(rhs instanceof VectorType)) return "expected vector or scalar for operand #2";
  const factors = rhs instanceof VectorType ? [lhs, rhs] : [lhs];
  if (factors.some(({ rank }) => rank !== 1)) return "expected 1-d vector for operand #2";
  if (result.rank !== factors.length) return `expected ${factors.length}-d vector result`;
  const wrong = range(factors.length).find((dim) => factors[dim].shape[0] !== result.shape[dim]);
  if (wrong !== undefined) return `expected #${wrong + 1} operand dim to match result dim #${wrong + 1}`;
  return (
    lhs.isScalable &&
    factors.some(({ isScalable }) => !isScalable) &&
    "expected either both or only #2 operand dim to be scalable"
  );
}

export const OuterProduct = defineOp("vector.outerproduct", {
  summary: "Each element of a vector times each of another, or a scalar, combined with the accumulator if there is one",
  operands: { lhs: vectorWithDims, rhs: anyType, acc: optional(vectorWithDims) },
  attributes: { kind },
  results: { result: vectorWithDims },
  traits: ["pure"],
  parse(p) {
    const refs = p.operands();
    const discardable = p.attrDict();
    const left = p.colonType();
    p.expect(",");
    const right = p.type();
    if (refs.length < 2) p.failOp("expected at least 2 operands", p.opStart);
    if (!(left instanceof VectorType)) return p.failOp("expected vector type for operand #1", p.opStart);
    const result = outerType(left, right);
    const [lhs, rhs, acc] = p.resolveAll(refs, [left, right, result].slice(0, refs.length));
    return { lhs, rhs, acc, result, discardable };
  },
  print(p, { op, lhs, rhs, acc }) {
    p.print` ${op.operands}`;
    if (acc) p.optionalDictionary(op.allAttributes);
    p.print` : ${lhs.type}, ${rhs.type}`;
  },
  inferResults: ({ lhs, rhs }) => [outerType(lhs.type, rhs.type)],
  verify: ({ lhs, rhs, acc, result, kind }) =>
    checkSameElements(lhs, result, "lhs operand and result") ||
    checkSameElements(rhs, result, "rhs operand and result") ||
    checkOuterShapes(lhs.type, rhs.type, result.type) ||
    (acc !== undefined && acc.type !== result.type && "expected operand #3 of same type as result type") ||
    (!combiningOp(kind, result.type) && "unsupported outerproduct type"),
  maskType: ({ result }) => maskTypeOf(result.type),
  evaluate({ lhs, rhs, acc }, { op, kind, result: { type } }, machine) {
    const multiply = combiner("mul", type, machine);
    const combine = combiner(kind, type, machine);
    const isOn = enabledLanes(op, machine);
    const fuse = kind === "add" && type.element instanceof FloatType ? fusedLanes(type.element, machine) : undefined;
    const { elements } = lanesOf(rhs);
    return ShapedData.generate(type.shape, ([row, column = 0], i) => {
      const a = lhs.elements[row];
      const b = elements[column];
      const c = acc?.elements[i];
      if (!isOn(i)) return c ?? poison;
      if (c === undefined) return multiply(a, b);
      return fuse ? fuse([a, b, c])[0] : combine(multiply(a, b), c);
    });
  },
});
