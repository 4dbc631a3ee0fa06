import * as arith from "../../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  anyTensor,
  type Builder,
  constantAttribute,
  i1,
  index,
  indexType,
  type Operation,
  producer,
  type Rule,
  rankedMemRef,
  rankedTensor,
  required,
  rule,
  ruleForAny,
  TensorType,
  type Type,
  typesOf,
  type Value,
  VectorType,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import * as shape from "../../dialects/shape/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import { inlineBody } from "../../dialects/shared/region-edits.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import { type Retyping, viewedAs } from "../retyping/retype.ts";
import { cannotCompile } from "../unsupported.ts";
import {
  add,
  all,
  binary,
  compare,
  ensure,
  extract,
  generate,
  indexValues,
  mapEach,
  max,
  min,
  reduceAll,
  select,
  some,
  sub,
  toIndex,
  truth,
} from "./build.ts";

// A shape becomes a tensor of indices, a size an index, and a witness a boolean. An error is poison, so it may become any
// value, but it must not stop the program: only `shape.assuming` does that.

const PLAIN_TYPES = new Map<Type, Type>([
  [shape.shapeType, shape.extentTensorType()],
  [shape.sizeType, indexType],
  [shape.witnessType, i1],
]);

const plainType = (type: Type): Type => PLAIN_TYPES.get(type) ?? type;

export const plainShapes: Retyping = {
  name: "shapes-to-tensors",
  ends: "shape",
  typesFor: (type) => [plainType(type)],
};

/** `shape.with_shape` adds nothing to its value. */
function withoutShape(value: Value): Value {
  let bare = value;
  for (let op = producer(bare, shape.With); op; op = producer(bare, shape.With)) bare = op.operand;
  return bare;
}

const plain = (b: Builder, value: Value): Value => viewedAs(b, [value], [plainType(value.type)])[0];

function fitted(b: Builder, value: Value, type: Type): Value {
  const wanted = plainType(type);
  return viewedAs(b, [wanted instanceof TensorType ? tensor.castTo(b, value.as(anyTensor), wanted) : value], [type])[0];
}

/** A rule that is written on the plain types. */
function lowering(
  name: string,
  roots: readonly AnyOpDef[],
  build: (b: Builder, operands: Value[], op: Operation) => Value | readonly Value[],
): Rule {
  return ruleForAny(name, roots, {
    match(op) {
      const operands = op.operands.map(withoutShape);
      return !typesOf(operands).includes(shape.valueShapeType) && operands;
    },
    build: (operands, b, op) =>
      [
        build(
          b,
          operands.map((operand) => plain(b, operand)),
          op,
        ),
      ]
        .flat()
        .map((result, i) => fitted(b, result, op.results[i].type)),
  });
}

const rankOf = (b: Builder, extents: Value): Mixed => tensor.dimOf(b, extents.as(rankedTensor), 0);
const listOf = (b: Builder, extents: readonly Value[]): Ranked =>
  b.create(tensor.FromElements, { elements: extents, result: shape.extentTensorType(extents.length) });

function withOnes(b: Builder, extents: Value, low: Mixed, high: Mixed): Ranked {
  return tensor.pad(b, extents.as(rankedTensor), { low: [low], high: [high] }, arith.indexValue(b, 1));
}

/** The shapes at one rank, with ones in front of the shorter. */
function aligned(b: Builder, shapes: readonly Value[]): Ranked[] {
  const rank = shapes.reduce<Mixed>((most, each) => max(b, most, rankOf(b, each)), 0);
  return shapes.map((each) => withOnes(b, each, sub(b, rank, rankOf(b, each)), 0));
}

const broadcastOf = (b: Builder, extents: readonly Value[]): Value =>
  extents.reduce((found, extent) => select(b, compare(b, "eq", found, 1), extent, found));

function holdsThroughout(
  b: Builder,
  shapes: readonly Value[],
  test: (b: Builder, extents: readonly Value[]) => Value[],
): Value {
  if (shapes.length < 2) return truth(b, true);
  return reduceAll(b, aligned(b, shapes), truth(b, true), (inner, args) =>
    all(inner, ...args.slice(-1), ...test(inner, args.slice(0, -1))),
  );
}

function extentAt(b: Builder, extents: Value, dim: Value): Value {
  return extract(b, withOnes(b, extents, 0, 1), [binary(b, arith.MinUI, dim, rankOf(b, extents)).as(index)]);
}

function shapeOf(b: Builder, shaped: Value): Ranked {
  if (shaped.type instanceof VectorType) return listOf(b, indexValues(b, shaped.type.shape));
  if (shaped.is(rankedMemRef)) return listOf(b, indexValues(b, memref.sizesOf(b, shaped)));
  if (shaped.is(rankedTensor)) return listOf(b, indexValues(b, tensor.sizesOf(b, shaped)));
  const source = shaped.is(anyTensor)
    ? shaped
    : cannotCompile(required(b.anchor, "op"), `the rank of '${shaped.type}' is not known`);
  return generate(b, [b.create(tensor.Rank, { tensor: source })], indexType, (inner, [dim]) =>
    inner.create(tensor.Dim, { source, index: dim }),
  );
}

const ARITHMETIC = new Map<AnyOpDef, AnyOpDef>([
  [shape.Add, arith.AddI],
  [shape.Mul, arith.MulI],
  [shape.Max, arith.MaxSI],
  [shape.Min, arith.MinSI],
]);

export const shapeRules: readonly Rule[] = [
  /** const_shape, const_size, const_witness -> arith.constant */
  lowering("lower-shape-constant", [shape.ConstShape, shape.ConstSize, shape.ConstWitness], (b, _, { result }) =>
    b.create(arith.Constant, { value: required(constantAttribute(result), "constant") }),
  ),
  /** a conversion, or one of operands that must be equal -> the first operand */
  lowering(
    "lower-shape-identity",
    [
      shape.Any,
      shape.Meet,
      shape.DebugPrint,
      shape.FromExtentTensor,
      shape.ToExtentTensor,
      shape.IndexToSize,
      shape.SizeToIndex,
      shape.CstrRequire,
      shape.ValueOf,
    ],
    (_, [first]) => first,
  ),
  /** add, mul, max, min -> the same on indices, extent by extent for shapes */
  lowering("lower-shape-arithmetic", [...ARITHMETIC.keys()], (b, operands, { def }) => {
    const [lhs, rhs] = operands[0].type === indexType ? operands : aligned(b, operands);
    return binary(b, required(ARITHMETIC.get(def), "arithmetic"), lhs, rhs);
  }),
  /** div(a, b) -> floordiv(a, b == 0 ? 1 : b) */
  lowering("lower-shape-div", [shape.Div], (b, [lhs, rhs]) =>
    binary(b, arith.FloorDivSI, lhs, select(b, compare(b, "eq", rhs, 0), 1, rhs)),
  ),
  /** shape_of(t) -> [dim(t, 0), dim(t, 1), ...] */
  lowering("lower-shape-of", [shape.ShapeOf], (b, [shaped]) => shapeOf(b, shaped)),
  /** dim(t, i) -> shape_of(t)[i] */
  lowering("lower-shape-dim", [shape.Dim], (b, [shaped, dim]) => extentAt(b, shapeOf(b, shaped), dim)),
  /** get_extent(s, i) -> s[i] */
  lowering("lower-get-extent", [shape.GetExtent], (b, [extents, dim]) => extentAt(b, extents, dim)),
  /** rank(s) -> dim(s, 0) */
  lowering("lower-shape-rank", [shape.Rank], (b, [extents]) => arith.indexValue(b, rankOf(b, extents))),
  /** num_elements(s) -> the product of s */
  lowering("lower-num-elements", [shape.NumElements], (b, [extents]) =>
    reduceAll(b, [extents.as(rankedTensor)], arith.indexValue(b, 1), (inner, [extent, total]) =>
      binary(inner, arith.MulI, total, extent),
    ),
  ),
  /** from_extents(a, b) -> [a, b] */
  lowering("lower-from-extents", [shape.FromExtents], listOf),
  /** value_as_shape(t) -> index_cast(t) */
  lowering("lower-value-as-shape", [shape.ValueAsShape], (b, [list]) =>
    mapEach(b, [list.as(rankedTensor)], [indexType], (inner, [extent]) => toIndex(inner, extent)),
  ),
  /** shape.concat -> tensor.concat */
  lowering("lower-shape-concat", [shape.Concat], (b, shapes) =>
    tensor.concat(
      b,
      shapes.map((each) => each.as(rankedTensor)),
      0,
    ),
  ),
  /** split_at(s, i) -> s[:i], s[i:] */
  lowering("lower-split-at", [shape.SplitAt], (b, [extents, given]) => {
    const [rank, at] = [rankOf(b, extents), given.as(index)];
    const head = min(b, max(b, select(b, compare(b, "slt", at, 0), add(b, at, rank), at).as(index), 0), rank);
    const part = (start: Mixed, size: Mixed): Ranked =>
      tensor.extractSlice(b, extents.as(rankedTensor), { offsets: [start], sizes: [size], strides: [1] });
    return [part(0, head), part(head, sub(b, rank, head))];
  }),
  /** broadcast(shapes) -> at each position from the end, the extent that is not 1 */
  lowering("lower-shape-broadcast", [shape.Broadcast], (b, shapes) =>
    shapes.length > 0 ? mapEach(b, aligned(b, shapes), [indexType], broadcastOf) : listOf(b, []),
  ),
  /** is_broadcastable(shapes) -> each extent is 1 or the broadcast one */
  lowering("lower-is-broadcastable", [shape.IsBroadcastable, shape.CstrBroadcastable], (b, shapes) =>
    holdsThroughout(b, shapes, (inner, extents) =>
      extents.map((extent) =>
        some(inner, compare(inner, "eq", extent, 1), compare(inner, "eq", extent, broadcastOf(inner, extents))),
      ),
    ),
  ),
  /** shape_eq(shapes) -> equal ranks and equal extents */
  lowering("lower-shape-eq", [shape.ShapeEq, shape.CstrEq], (b, shapes) =>
    all(
      b,
      ...shapes.map((each) => compare(b, "eq", rankOf(b, each), rankOf(b, shapes[0]))),
      holdsThroughout(b, shapes, (inner, extents) => extents.map((extent) => compare(inner, "eq", extent, extents[0]))),
    ),
  ),
  /** assuming_all(a, b) -> a and b */
  lowering("lower-assuming-all", [shape.AssumingAll], (b, witnesses) => all(b, ...witnesses)),
  /** assuming(w) { body } -> assert(w), body */
  rule("lower-assuming", shape.Assuming, {
    match: () => true,
    build(_, b, { witness, doRegion }) {
      ensure(b, plain(b, witness), "a constraint on shapes does not hold");
      return inlineBody(doRegion.body, b);
    },
  }),
  /** reduce(s) { body } -> for i: body(i, s[i]) */
  rule("lower-shape-reduce", shape.Reduce, {
    match: () => true,
    build(_, b, { shape: given, initVals, region: { body } }) {
      const extents = plain(b, given);
      return scf.buildFor(b, { upper: rankOf(b, extents) }, initVals, (inner, i, carried) =>
        inlineBody(body, inner, [i, fitted(inner, extract(inner, extents, [i]), body.arguments[1].type), ...carried]),
      );
    },
  }),
];

/** with_shape -> nothing, once its users look through it */
export const dropWithShape: Rule = rule("drop-with-shape", shape.With, {
  match: ({ result }) => result.users.every(({ def }) => def === shape.With),
  rewrite(_, __, { op, operand, result }) {
    for (const use of result.uses) use.set(operand);
    op.erase();
  },
});
