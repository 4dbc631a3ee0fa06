// The shape dialect on tensors of extents and indices, which hold no errors, as ops of tensor, scf and arith.
import * as arith from "../../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  anyTensor,
  type Builder,
  bool,
  constantAttribute,
  DialectType,
  dataOfAttribute,
  definePass,
  type IndexType,
  i1,
  index,
  indexType,
  type Operation,
  type Rule,
  rankedTensor,
  required,
  ruleForAny,
  type ShapedData,
  type Value,
} from "../../dialects/kit.ts";
import { Bool, Int } from "../../dialects/math/formula.ts";
import * as scf from "../../dialects/scf/ops.ts";
import * as shape from "../../dialects/shape/ops.ts";
import { inlineBody } from "../../dialects/shared/region-edits.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { applyConversion } from "../../rewrite/conversion/index.ts";

type Index = Value<IndexType>;

const rankOf = (b: Builder, extents: Value): Index => tensor.dimOf(b, extents.as(anyTensor), 0);

const extentAt = (b: Builder, extents: Value, at: Value): Int =>
  new Int(b, b.create(tensor.Extract, { tensor: extents.as(rankedTensor), indices: [at.as(index)] }));

const listOf = (b: Builder, elements: readonly Value[]): Value =>
  b.create(tensor.FromElements, { elements, result: shape.extentTensorType(elements.length) });

function generated(b: Builder, rank: Value, extent: (b: Builder, at: Index) => Value): Value {
  const body = b.region([indexType], (inner, [at]) => {
    inner.create(tensor.Yield, { value: extent(inner, at.as(index)) });
  });
  return b.create(tensor.Generate, { dynamicExtents: [rank.as(index)], body, result: shape.extentTensorType() });
}

/** Whether `test` holds at each position below `rank`. */
function holdsBelow(b: Builder, rank: Value, test: (b: Builder, at: Index) => Bool): Value {
  const step = (inner: Builder, at: Index, [sofar]: readonly Value[]): Value[] => [
    new Bool(inner, sofar).and(test(inner, at)).value,
  ];
  return scf.buildFor(b, { upper: rank.as(index) }, [arith.constant(b, i1, 1)], step)[0];
}

/** Shapes that are lined up at their ends, with ones in front of the shorter. */
function aligned(b: Builder, shapes: readonly Value[]): { rank: Value; extentsAt(b: Builder, at: Index): Int[] } {
  const ranks = shapes.map((each) => new Int(b, rankOf(b, each)));
  const rank = ranks.reduce((most, own) => own.binary(arith.MaxUI, most));
  const starts = ranks.map((own) => rank.sub(own));
  const extentOf = (inner: Builder, at: Index, i: number): Value =>
    scf.buildIf(
      inner,
      new Int(inner, at).is("ult", starts[i]).value.as(bool),
      (front) => [arith.indexValue(front, 1)],
      (own) => [extentAt(own, shapes[i], new Int(own, at).sub(starts[i]).value).value],
    )[0];
  return { rank: rank.value, extentsAt: (inner, at) => shapes.map((_, i) => new Int(inner, extentOf(inner, at, i))) };
}

const broadcastOf = (extents: readonly Int[]): Int =>
  extents.reduce((found, extent) => extent.unless(extent.is("eq", 1), found));

function areBroadcastable(b: Builder, shapes: readonly Value[]): Value {
  if (shapes.length < 2) return arith.constant(b, i1, 1);
  const { rank, extentsAt } = aligned(b, shapes);
  return holdsBelow(b, rank, (inner, at) => {
    const extents = extentsAt(inner, at);
    const whole = broadcastOf(extents);
    return extents.map((each) => each.is("eq", 1).or(each.is("eq", whole))).reduce((all, fits) => all.and(fits));
  });
}

function areEqual(b: Builder, [first, ...others]: readonly Value[]): Value {
  if (others.length === 0) return arith.constant(b, i1, 1);
  const rank = new Int(b, rankOf(b, first));
  const equalsFirst = (other: Value): Value =>
    scf.buildIf(
      b,
      rank.is("eq", rank.with(rankOf(b, other))).value.as(bool),
      (same) => [holdsBelow(same, rank.value, (at, i) => extentAt(at, first, i).is("eq", extentAt(at, other, i)))],
      (unlike) => [arith.constant(unlike, i1, 0)],
    )[0];
  return others.map((other) => new Bool(b, equalsFirst(other))).reduce((all, each) => all.and(each)).value;
}

function shapeOf(b: Builder, shaped: Value): Value {
  if (shaped.is(rankedTensor))
    return listOf(
      b,
      tensor.sizesOf(b, shaped).map((size) => arith.indexValue(b, size)),
    );
  const source = shaped.as(anyTensor);
  const rank = b.create(tensor.Rank, { tensor: source });
  return generated(b, rank, (inner, at) => inner.create(tensor.Dim, { source, index: at }));
}

const canBeError = ({ type }: Value): boolean => type instanceof DialectType && type !== shape.witnessType;
const isPlain = (op: Operation): boolean => ![...op.operands, ...op.results].some(canBeError);

/** `build` may give tensors whose sizes are more or less static than those of the results. */
function lowering(
  def: AnyOpDef,
  build: (b: Builder, operands: Value[], op: Operation) => Value | readonly Value[],
  applies = (_: Operation): boolean => true,
): Rule {
  return ruleForAny(`${def.name}-to-std`, [def], {
    match: (op) => isPlain(op) && applies(op),
    build: (_, b, op) =>
      [build(b, op.operands, op)].flat().map((value, i) => {
        const result = op.resultAt(i);
        return result.is(anyTensor) ? tensor.castTo(b, value.as(anyTensor), result.type) : value;
      }),
  });
}

const binary = (def: AnyOpDef, twin: AnyOpDef): Rule =>
  lowering(def, (b, [lhs, rhs]) => new Int(b, lhs).binary(twin, new Int(b, rhs)).value);

const constraint = (def: AnyOpDef, holds: typeof areEqual, msg: string): Rule =>
  lowering(def, (b, shapes) => b.create(shape.CstrRequire, { pred: holds(b, shapes).as(bool), msg }));

const takesTensor = (op: Operation): boolean => op.operand(0).is(anyTensor);

const RULES: readonly Rule[] = [
  binary(shape.Add, arith.AddI),
  binary(shape.Mul, arith.MulI),
  lowering(
    shape.Any,
    (_, [first]) => first,
    ({ operandCount }) => operandCount > 0,
  ),
  lowering(shape.ToExtentTensor, (_, [extents]) => extents),
  lowering(shape.ConstShape, (b, _, { result }) => {
    const { elements } = dataOfAttribute(required(constantAttribute(result), "extents")) as ShapedData;
    return listOf(
      b,
      Array.from(elements, (extent) => arith.indexValue(b, extent as bigint)),
    );
  }),
  lowering(shape.ShapeOf, (b, [shaped]) => shapeOf(b, shaped), takesTensor),
  lowering(
    shape.Dim,
    (b, [shaped, at]) => b.create(tensor.Dim, { source: shaped.as(anyTensor), index: at.as(index) }),
    (op) => takesTensor(op) && !(op.operand(0).is(rankedTensor) && op.operand(0).as(rankedTensor).type.rank === 0),
  ),
  lowering(shape.GetExtent, (b, [extents, at]) => extentAt(b, extents, at).value),
  lowering(shape.Rank, (b, [extents]) => rankOf(b, extents)),
  lowering(
    shape.Broadcast,
    (b, shapes) => {
      const { rank, extentsAt } = aligned(b, shapes);
      return generated(b, rank, (inner, at) => broadcastOf(extentsAt(inner, at)).value);
    },
    ({ operandCount }) => operandCount > 0,
  ),
  lowering(shape.IsBroadcastable, areBroadcastable),
  lowering(shape.ShapeEq, areEqual),
  constraint(shape.CstrBroadcastable, areBroadcastable, "required broadcastable shapes"),
  constraint(shape.CstrEq, areEqual, "required equal shapes"),
  lowering(shape.SplitAt, (b, [extents, given]) => {
    const rank = new Int(b, rankOf(b, extents));
    const at = new Int(b, given);
    const head = at.unless(at.is("slt", 0), at.add(rank));
    const part = (start: Int, size: Int): Value =>
      tensor.extractSlice(b, extents.as(rankedTensor), {
        offsets: [start.value.as(index)],
        sizes: [size.value.as(index)],
        strides: [1],
      });
    return [part(at.of(0), head), part(head, rank.sub(head))];
  }),
  lowering(shape.Reduce, (b, [extents, ...inits], { regions: [{ body }] }) =>
    scf.buildFor(b, { upper: rankOf(b, extents) }, inits, (inner, at, carried) =>
      inlineBody(body, inner, [at, extentAt(inner, extents, at).value, ...carried]),
    ),
  ),
];

export const convertShapeToStd = definePass({
  name: "convert-shape-to-std",
  summary: "Replaces shape ops on tensors of extents by ops of tensor, scf and arith",
  anchor: "builtin.module",
  requires: ["arith", "scf", "shape", "tensor"],
  run(root, rewriter) {
    const target = { legal: ["arith", "scf", "tensor", "func", shape.CstrRequire] };
    applyConversion(rewriter, root, { target, rules: RULES });
  },
});
