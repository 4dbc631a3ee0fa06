import { built, type Site } from "../../builder/lowering.ts";
import { type Combine, reduce } from "../../builder/ops/reduction.ts";
import type { ScalarExpr } from "../../builder/scalar.ts";
import type { TensorExpr } from "../../builder/tensor.ts";
import { pad } from "../../builder/views.ts";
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
import {
  add,
  all,
  binary,
  compare,
  ensure,
  extract,
  indexValues,
  max,
  min,
  select,
  sub,
  truth,
} from "../single-ops.ts";
import { cannotCompile } from "../unsupported.ts";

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
  convert: (type) => [plainType(type)],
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
function shapeRule(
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

/** The shapes at one rank, with ones in front of the shorter. */
function aligned({ program, tensor }: Site, shapes: readonly Value[]): TensorExpr[] {
  const lists = shapes.map(tensor);
  const rank = lists.reduce((most, { shape }) => most.max(shape[0]), program.int(0));
  return lists.map((list) => pad(list, [rank.sub(list.shape[0])], [0], program.int(1)));
}

type Extents = readonly ScalarExpr[];

/** A shape with the extent that `combine` gives at each position from the end. */
function combined(b: Builder, shapes: readonly Value[], combine: (extents: Extents) => ScalarExpr): Ranked {
  return built(b, shape.extentTensorType(), (site) => {
    const lists = aligned(site, shapes);
    return lists[0].map((_, i) => combine(lists.map((list) => list.at(i))));
  });
}

const broadcastOf = (extents: Extents): ScalarExpr =>
  extents.reduce((found, extent) => found.eq(1).select(extent, found));

function holdsThroughout(b: Builder, shapes: readonly Value[], test: (extents: Extents) => ScalarExpr[]): Value {
  if (shapes.length < 2) return truth(b, true);
  return built(b, i1, (site) => {
    const { program } = site;
    const step: Combine = (sofar, extents) => [program.all([...sofar, ...test(extents)])];
    return reduce(aligned(site, shapes), [0], [program.all([])], step)[0];
  });
}

function extentAt(b: Builder, extents: Value, dim: Value): Value {
  const padded = tensor.pad(b, extents.as(rankedTensor), { low: [0], high: [1] }, arith.indexValue(b, 1));
  return extract(b, padded, [binary(b, arith.MinUI, dim, rankOf(b, extents)).as(index)]);
}

function shapeOf(b: Builder, shaped: Value): Ranked {
  if (shaped.type instanceof VectorType) return listOf(b, indexValues(b, shaped.type.shape));
  if (shaped.is(rankedMemRef)) return listOf(b, indexValues(b, memref.sizesOf(b, shaped)));
  if (shaped.is(rankedTensor)) return listOf(b, indexValues(b, tensor.sizesOf(b, shaped)));
  const source = shaped.is(anyTensor)
    ? shaped
    : cannotCompile(required(b.anchor, "op"), `the rank of '${shaped.type}' is not known`);
  const body = b.region([indexType], (inner, [dim]) => {
    inner.create(tensor.Yield, { value: inner.create(tensor.Dim, { source, index: dim.as(index) }) });
  });
  const dynamicExtents = [b.create(tensor.Rank, { tensor: source })];
  return b.create(tensor.Generate, { dynamicExtents, body, result: shape.extentTensorType() });
}

const ARITHMETIC = new Map<AnyOpDef, AnyOpDef>([
  [shape.Add, arith.AddI],
  [shape.Mul, arith.MulI],
  [shape.Max, arith.MaxSI],
  [shape.Min, arith.MinSI],
]);

export const shapeRules: readonly Rule[] = [
  /** const_shape, const_size, const_witness -> arith.constant */
  shapeRule("lower-shape-constant", [shape.ConstShape, shape.ConstSize, shape.ConstWitness], (b, _, { result }) =>
    b.create(arith.Constant, { value: required(constantAttribute(result), "constant") }),
  ),
  /** a conversion, or one of operands that must be equal -> the first operand */
  shapeRule(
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
  shapeRule("lower-shape-arithmetic", [...ARITHMETIC.keys()], (b, operands, { def }) => {
    const op = required(ARITHMETIC.get(def), "arithmetic");
    return operands[0].type === indexType
      ? binary(b, op, operands[0], operands[1])
      : combined(b, operands, ([lhs, rhs]) => lhs.apply(op, rhs));
  }),
  /** div(a, b) -> floordiv(a, b == 0 ? 1 : b) */
  shapeRule("lower-shape-div", [shape.Div], (b, [lhs, rhs]) =>
    binary(b, arith.FloorDivSI, lhs, select(b, compare(b, "eq", rhs, 0), 1, rhs)),
  ),
  /** shape_of(t) -> [dim(t, 0), dim(t, 1), ...] */
  shapeRule("lower-shape-of", [shape.ShapeOf], (b, [shaped]) => shapeOf(b, shaped)),
  /** dim(t, i) -> shape_of(t)[i] */
  shapeRule("lower-shape-dim", [shape.Dim], (b, [shaped, dim]) => extentAt(b, shapeOf(b, shaped), dim)),
  /** get_extent(s, i) -> s[i] */
  shapeRule("lower-get-extent", [shape.GetExtent], (b, [extents, dim]) => extentAt(b, extents, dim)),
  /** rank(s) -> dim(s, 0) */
  shapeRule("lower-shape-rank", [shape.Rank], (b, [extents]) => arith.indexValue(b, rankOf(b, extents))),
  /** num_elements(s) -> the product of s */
  shapeRule("lower-num-elements", [shape.NumElements], (b, [extents]) =>
    built(
      b,
      indexType,
      ({ program, tensor }) =>
        reduce([tensor(extents)], [0], [program.int(1)], ([total], [extent]) => [total.mul(extent)])[0],
    ),
  ),
  /** from_extents(a, b) -> [a, b] */
  shapeRule("lower-from-extents", [shape.FromExtents], listOf),
  /** value_as_shape(t) -> index_cast(t) */
  shapeRule("lower-value-as-shape", [shape.ValueAsShape], (b, [list]) =>
    built(b, list.as(rankedTensor).type.withElement(indexType), (site) => site.tensor(list)),
  ),
  /** shape.concat -> tensor.concat */
  shapeRule("lower-shape-concat", [shape.Concat], (b, shapes) =>
    tensor.concat(
      b,
      shapes.map((each) => each.as(rankedTensor)),
      0,
    ),
  ),
  /** split_at(s, i) -> s[:i], s[i:] */
  shapeRule("lower-split-at", [shape.SplitAt], (b, [extents, given]) => {
    const [rank, at] = [rankOf(b, extents), given.as(index)];
    const head = min(b, max(b, select(b, compare(b, "slt", at, 0), add(b, at, rank), at).as(index), 0), rank);
    const part = (start: Mixed, size: Mixed): Ranked =>
      tensor.extractSlice(b, extents.as(rankedTensor), { offsets: [start], sizes: [size], strides: [1] });
    return [part(0, head), part(head, sub(b, rank, head))];
  }),
  /** broadcast(shapes) -> at each position from the end, the extent that is not 1 */
  shapeRule("lower-shape-broadcast", [shape.Broadcast], (b, shapes) =>
    shapes.length > 0 ? combined(b, shapes, broadcastOf) : listOf(b, []),
  ),
  /** is_broadcastable(shapes) -> each extent is 1 or the broadcast one */
  shapeRule("lower-is-broadcastable", [shape.IsBroadcastable, shape.CstrBroadcastable], (b, shapes) =>
    holdsThroughout(b, shapes, (extents) => extents.map((extent) => extent.eq(1).or(extent.eq(broadcastOf(extents))))),
  ),
  /** shape_eq(shapes) -> equal ranks and equal extents */
  shapeRule("lower-shape-eq", [shape.ShapeEq, shape.CstrEq], (b, shapes) =>
    all(
      b,
      ...shapes.map((each) => compare(b, "eq", rankOf(b, each), rankOf(b, shapes[0]))),
      holdsThroughout(b, shapes, (extents) => extents.map((extent) => extent.eq(extents[0]))),
    ),
  ),
  /** assuming_all(a, b) -> a and b */
  shapeRule("lower-assuming-all", [shape.AssumingAll], (b, witnesses) => all(b, ...witnesses)),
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
