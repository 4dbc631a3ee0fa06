import { elementTypeFor, unsigned } from "../../../builder/element-types.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import * as func from "../../../dialects/func/ops.ts";
import {
  type AnyOpDef,
  Block,
  Builder,
  boolLike,
  Cloner,
  DenseElementsAttr,
  greatestCommonDivisor,
  haveCompatibleShapes,
  index,
  indexType,
  type Operation,
  product,
  Region,
  type Rule,
  range,
  rowMajorStrides,
  rule,
  ruleForAny,
  TensorType,
  type Type,
  type Value,
  type VectorType,
  withElementOf,
} from "../../../dialects/kit.ts";
import type { Mixed } from "../../../dialects/shared/mixed.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { generate, laneCount, shapeOf } from "../../../dialects/vector/shapes.ts";
import { Interpreter } from "../../../interpreter/interpreter.ts";
import { elementsOfData } from "../../../interpreter/tensors.ts";
import { fromTensor, toTensor } from "../../calling/entry-points.ts";
import { add, binary, extract, mul } from "../../single-ops.ts";
import { computed, lanesOf, reshaped, vectorRule } from "./lanes.ts";

// Vector ops that only move lanes about.

/** For each result, which lane of the operands, laid end to end, each of its lanes is. The op's own meaning tells. */
export function laneOrigins(op: Operation): number[][] {
  const numbered = ({ type }: Value): Type => withElementOf(type, indexType);
  const block = new Block(op.operands.map(numbered));
  const b = new Builder(block);
  b.create(func.Return, { values: b.clone(op, new Cloner(numbered).map(op.operands, block.arguments)).results });
  let count = 0n;
  const numbers = op.operands.map(({ type }) => generate(type, () => count++));
  const results = new Interpreter().call(new Region(block), numbers);
  for (const copy of block.ops.reverse()) copy.erase();
  // Any lane will do for one that is poison.
  return results.map((data, i) => {
    const { elements } = elementsOfData(data);
    return range(laneCount(op.results[i].type)).map((lane) =>
      typeof elements[lane] === "bigint" ? Number(elements[lane]) : 0,
    );
  });
}

export const REARRANGEMENTS: readonly AnyOpDef[] = [
  vector.Shuffle,
  vector.Transpose,
  vector.Interleave,
  vector.Deinterleave,
  vector.ExtractStridedSlice,
  vector.InsertStridedSlice,
  vector.ScalableExtract,
  vector.ScalableInsert,
];

/** shuffle(a, b) -> generic { concat(a, b)[table[i]] }, and so for each op whose lanes have fixed origins */
const lowerRearrangement = ruleForAny("lower-vector-rearrangement", REARRANGEMENTS, {
  match: laneOrigins,
  build(tables, b, op) {
    const lanes = tensor.concat(
      b,
      op.operands.map((operand) => lanesOf(b, operand)),
      0,
    );
    return tables.map((origins, i) => {
      const value = DenseElementsAttr.get(TensorType.get(shapeOf(op.results[i].type), indexType), origins.map(BigInt));
      const table = b.create(arith.Constant, { value });
      const gathered = computed(b, op.results[i].type, [lanes, table], (at, [source, origins]) =>
        source.at([origins.at(at)]),
      );
      return fromTensor(b, gathered, op.results[i].type);
    });
  },
});

/** broadcast(v) -> generic { v[i], or v[0] along a dimension of size 1 } */
const lowerBroadcast = vectorRule("lower-vector-broadcast", vector.Broadcast, (b, { source, vector: { type } }) =>
  computed(b, type, [toTensor(b, source)], (at, [lanes]) => lanes.atBroadcast(at)),
);

/** shape_cast -> reshape */
const lowerShapeCast = vectorRule("lower-vector-shape-cast", vector.ShapeCast, (b, { source, result }) =>
  reshaped(b, toTensor(b, source), result.type.shape),
);

/** The lane at which the part at `position` begins. Out of bounds the part is poison, so any will do. */
export function startOf(b: Builder, { shape }: VectorType, position: readonly Mixed[]): Mixed {
  const strides = rowMajorStrides(shape);
  return position.reduce<Mixed>(
    (start, at, dim) => add(b, start, mul(b, binary(b, arith.MinUI, at, shape[dim] - 1).as(index), strides[dim])),
    0,
  );
}

/** extract v[i] -> a slice of its lanes */
const lowerExtract = vectorRule("lower-vector-extract", vector.Extract, (b, view) => {
  const shape = shapeOf(view.result.type);
  const slice = {
    offsets: [startOf(b, view.source.type, vector.positionOf(view))],
    sizes: [product(shape)],
    strides: [1],
  };
  return reshaped(b, tensor.extractSlice(b, lanesOf(b, view.source), slice), shape);
});

/** insert x, v[i] -> its lanes, with a slice replaced */
const lowerInsert = vectorRule("lower-vector-insert", vector.Insert, (b, view) => {
  const [part, { type }] = [lanesOf(b, view.valueToStore), view.dest];
  const slice = { offsets: [startOf(b, type, vector.positionOf(view))], sizes: part.type.shape, strides: [1] };
  return reshaped(b, tensor.insertSlice(b, part, lanesOf(b, view.dest), slice), type.shape);
});

/** vector.from_elements -> tensor.from_elements */
const lowerFromElements = vectorRule(
  "lower-vector-from-elements",
  vector.FromElements,
  (b, { elements, dest: { type } }) =>
    b.create(tensor.FromElements, { elements, result: TensorType.get(type.shape, type.element) }),
);

/** to_elements(v) -> v[0], v[1], ... */
const lowerToElements = vectorRule("lower-vector-to-elements", vector.ToElements, (b, { source, elements }) => {
  const lanes = lanesOf(b, source);
  return elements.map((_, i) => extract(b, lanes, [i]));
});

const UINT64 = unsigned(64);

/** bitcast(v) -> each lane put together from the pieces that both widths divide into, lowest first */
const lowerBitCast = vectorRule("lower-vector-bitcast", vector.BitCast, (b, { source, result: { type } }) => {
  const lanes = lanesOf(b, source);
  const [from, to] = [source.type, type].map(({ element }) => arith.widthOf({ type: element }));
  const width = Number(greatestCommonDivisor(BigInt(from), BigInt(to)));
  return computed(b, type, [lanes], (at, [words], { program }) => {
    const pieces = range(to / width).map((k) => {
      const bit = program
        .linearize(at, type.shape)
        .mul(to)
        .add(k * width);
      const word = words
        .at([bit.div(from)])
        .reinterpreted(unsigned(from))
        .to(UINT64);
      const piece = word.apply(arith.ShRUI, bit.rem(from).to(UINT64)).and((1n << BigInt(width)) - 1n);
      return piece.apply(arith.ShLI, k * width);
    });
    const bits = pieces.reduce((x, y) => x.or(y));
    return bits.to(unsigned(to)).reinterpreted(elementTypeFor(type));
  });
});

/** step -> generic { i } */
const lowerStep = vectorRule("lower-vector-step", vector.Step, (b, { result }) =>
  computed(b, result.type, [], ([i]) => i),
);

/** vscale -> 1 */
const lowerScale = vectorRule("lower-vector-scale", vector.VectorScale, (b) => arith.indexValue(b, 1));

/** The sizes of the corner in which a mask is on, if `op` makes one. */
export const cornerOf = (op: Operation | undefined): readonly Mixed[] | undefined =>
  vector.ConstantMask.match(op)?.mask_dim_sizes ?? vector.CreateMask.match(op)?.operands;

/** create_mask(m, n), constant_mask [m, n] -> generic { i < m and j < n } */
const lowerCornerMask = ruleForAny("lower-corner-mask", [vector.CreateMask, vector.ConstantMask], {
  match: (op) => cornerOf(op),
  build(sizes, b, { result: { type } }) {
    const mask = computed(b, type, [], (at, _, { program, scalar }) =>
      program.all(sizes.map((size, dim) => scalar(size).gt(at[dim] ?? 0))),
    );
    return fromTensor(b, mask, type);
  },
});

/** mask(m, p) { yield v } -> select(m, v, p) */
const lowerEmptyMask = rule("lower-empty-vector-mask", vector.Mask, {
  match: ({ maskRegion: { body }, mask, passthru }) =>
    body.first === body.last && haveCompatibleShapes(mask.type, (passthru ?? mask).type) && body.terminator.operands,
  build: (values, b, { mask, passthru }) =>
    passthru
      ? [b.create(arith.Select, { condition: mask.as(boolLike), true_value: values[0], false_value: passthru })]
      : values,
});

export const vectorMoveRules: readonly Rule[] = [
  lowerRearrangement,
  lowerBroadcast,
  lowerShapeCast,
  lowerExtract,
  lowerInsert,
  lowerFromElements,
  lowerToElements,
  lowerBitCast,
  lowerStep,
  lowerScale,
  lowerCornerMask,
  lowerEmptyMask,
];
