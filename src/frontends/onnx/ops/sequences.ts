import { BOOL, type ElementType, FLOAT32 } from "../../../builder/element-types.ts";
import { repeat } from "../../../builder/loops.ts";
import { refuse, refuseDynamic } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { concat, grouped, moveAxis, narrow, overwrite, requireShape, reshape, take } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import type { Node, Operators } from "../node.ts";
import { unroundedType } from "../precision.ts";
import { asTensor, type GraphValue, ListedSequence, PackedSequence, Sequence } from "../sequence.ts";
import { runLoop } from "./control.ts";
import { splitInto } from "./slice.ts";

/** A longer sequence of a static length is packed all the same, so that the code stays small. */
const MAX_LISTED_ITEMS = 256;

const appended = (sequence: Sequence, item: TensorExpr): Sequence => sequence.inserted(sequence.length, item);

/** For each of `types`, the sequence of the tensors that `itemsAt` gives for each position. */
function generated(
  g: TensorProgram,
  length: ScalarExpr,
  types: readonly ElementType[],
  itemsAt: (position: ScalarExpr) => readonly TensorExpr[],
): GraphValue[] {
  return runLoop(g, {
    limit: length,
    states: types.map((type) => new ListedSequence(g, type, [])),
    step: (i, sequences) => ({
      states: itemsAt(i).map((item, k) => appended(asSequence(sequences[k]), item)),
      items: [],
    }),
  });
}

const asSequence = (value: GraphValue | undefined): Sequence =>
  value instanceof Sequence ? value : refuse("it needs a sequence");

/** The slices along `axis`, which lie one after another once that axis is the first. */
function unstacked(x: TensorExpr, axis: number, keepsAxis: boolean): Sequence {
  const { program: g } = x;
  const length = x.shape[axis];
  const shape = keepsAxis ? x.shape.with(axis, g.int(1)) : x.shape.toSpliced(axis, 1);
  if (length.known !== undefined && length.known <= MAX_LISTED_ITEMS)
    return new ListedSequence(
      g,
      x.type,
      range(length.known).map((i) => reshape(take(x, axis, i), shape)),
    );
  const table = g.compute([length, 1 + shape.length], ([i, column]) =>
    g.pick([i.mul(g.product(shape)), ...shape], column),
  );
  return new PackedSequence(grouped(moveAxis(x, axis, 0)), grouped(table), shape.length);
}

function splitToSequence(node: Node, g: TensorProgram): GraphValue {
  const x = node.input();
  const axis = x.axis(node.int("axis", 0));
  const whole = x.shape[axis];
  const keepsAxis = node.flag("keepdims", true);
  const split = node.optional(1);
  if (!split) return unstacked(x, axis, keepsAxis);
  if (split.rank > 0) return new ListedSequence(g, x.type, splitInto(x, axis, g.ints(split.list())));
  const size = g.int(split.item());
  // PyTorch exports `unbind` as parts of size 1 without their axis, which ONNX Runtime honours.
  if (size.is(1)) return unstacked(x, axis, keepsAxis);
  if (!keepsAxis && size.known === undefined) refuseDynamic("the rank of its parts depends on their size");
  g.require(size.gt(0), "the size of its parts must be positive");
  const partAt = (i: ScalarExpr): TensorExpr[] => [narrow(x, axis, i.mul(size), size.min(whole.sub(i.mul(size))))];
  return generated(g, whole.ceilDiv(size), [x.type], partAt)[0];
}

function concatFromSequence(node: Node, g: TensorProgram): TensorExpr {
  const sequence = asSequence(node.value(0));
  g.require(sequence.length.gt(0), "its sequence is empty");
  const first = sequence.at(g.int(0));
  const isStack = node.flag("new_axis");
  const axis = first.axis(node.int("axis"), first.rank + Number(isStack));
  const partOf = (item: TensorExpr): TensorExpr =>
    isStack ? reshape(item, item.shape.toSpliced(axis, 0, g.int(1))) : item;
  if (sequence instanceof ListedSequence) return concat(sequence.items.map(partOf), axis);

  const packed = sequence.packed();
  const total = isStack ? packed.length : g.sum([], [packed.length], (_, [i]) => packed.sizeOf(i, axis)).item();
  const shape = partOf(first).shape.with(axis, total);
  return repeat(
    g,
    packed.length,
    [g.empty(shape, first.type), g.int(0)],
    (i, [whole, start]): [TensorExpr, ScalarExpr] => {
      const part = partOf(packed.at(i));
      requireShape(part, shape.with(axis, part.shape[axis]));
      return [
        overwrite(
          whole,
          part,
          shape.map((_, dim) => (dim === axis ? start : 0)),
        ),
        start.add(part.shape[axis]),
      ];
    },
  )[0];
}

function sequenceMap(node: Node, g: TensorProgram): GraphValue[] {
  const { length } = asSequence(node.value(0));
  const inputs = node.values();
  for (const input of inputs)
    if (input instanceof Sequence) g.requireEqual(input.length, length, "its sequences differ in length");
  const body = node.graph("body");
  const types = node.declaredOutputTypes("body").map(unroundedType);
  return generated(g, length, types, (i) =>
    body(inputs.map((input) => (input instanceof Sequence ? input.at(i) : input))).map(asTensor),
  );
}

/** An optional that holds a tensor is a sequence of one. One that holds a sequence is that sequence. */
function optional(node: Node, g: TensorProgram): GraphValue {
  const element = node.value(0);
  if (element instanceof Sequence) return element;
  if (element) return new ListedSequence(g, element.type, [element], true);
  return new ListedSequence(g, unroundedType(node.typeAttribute("type") ?? FLOAT32), [], true);
}

export const SEQUENCES: Operators = {
  SequenceEmpty: (node, g) => new ListedSequence(g, unroundedType(node.elementType("dtype", FLOAT32)), []),
  SequenceConstruct: (node, g) => node.inputs().reduce(appended, new ListedSequence(g, node.input().type, [])),
  SequenceLength: (node, g) => g.single(asSequence(node.value(0)).length),
  SequenceAt: (node) => asSequence(node.value(0)).at(node.input(1).item()),
  SequenceInsert: (node) => {
    const sequence = asSequence(node.value(0));
    return sequence.inserted(node.optional(2)?.item() ?? sequence.length, node.input(1));
  },
  SequenceErase: (node, g) => asSequence(node.value(0)).erased(node.optional(1)?.item() ?? g.int(-1)),
  SequenceMap: sequenceMap,
  SplitToSequence: splitToSequence,
  ConcatFromSequence: concatFromSequence,
  Optional: optional,
  OptionalHasElement: (node, g) => {
    const value = node.value(0);
    return g.single(value instanceof Sequence && value.isOptional ? value.length.gt(0) : g.number(value ? 1 : 0, BOOL));
  },
  OptionalGetElement: (node, g) => {
    const value = node.value(0) ?? refuse("its input is missing");
    return value instanceof Sequence && value.isOptional ? value.at(g.int(0)) : value;
  },
};
