import * as arith from "../../../dialects/arith/ops.ts";
import {
  AffineConstant,
  AffineDim,
  AffineMap,
  i1,
  index,
  producer,
  type Value,
  type ViewOf,
} from "../../../dialects/kit.ts";
import { Index } from "../../../dialects/linalg/ops.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { isVector, type Lanes } from "./lanes.ts";
import { read } from "./transfers.ts";

type Extraction = ViewOf<typeof tensor.Extract>;
/** What a value of the scalar body has become. */
type Widened = (scalar: Value) => Value;

/** Whether an index grows by one from each lane of the last loop to the next, and with no other loop. */
function isConsecutive(value: Value, lanes: Lanes, widened: Widened): boolean {
  const sum = producer(value, arith.AddI);
  if (!sum) return producer(value, Index)?.dim === lanes.loops.length - 1;
  const varying = sum.op.operands.filter((term) => isVector(widened(term)));
  return varying.length === 1 && isConsecutive(varying[0], lanes, widened);
}

function readRow(lanes: Lanes, { tensor: source, result }: Extraction, indices: readonly Value[]): Value {
  const { b, loops } = lanes;
  const last = loops.length - 1;
  const starts = indices.map((each) =>
    isVector(each)
      ? vector.extract(
          b,
          each,
          each.type.shape.map(() => 0),
        )
      : each,
  );
  const moves = loops.map((loop) => (loop === last ? AffineDim.get(indices.length - 1) : AffineConstant.get(0)));
  return read(b, source, lanes.typeOf(result.type), {
    indices: starts.map((start) => start.as(index)),
    map: AffineMap.get(indices.length, 0, moves),
    inBounds: loops.map(() => true),
    mask: lanes.mask([last]),
  });
}

function gather(lanes: Lanes, { tensor: base, result }: Extraction, indices: readonly Value[]): Value {
  const { b } = lanes;
  const zero = arith.indexValue(b, 0);

  let distance = lanes.spread(indices[0] ?? zero);
  for (let dim = 1; dim < indices.length; dim++) {
    const rows = vector.combine(b, "mul", distance, lanes.spread(tensor.dimOf(b, base, dim)));
    distance = lanes.spread(vector.combine(b, "add", lanes.spread(indices[dim]), rows));
  }
  return b.create(vector.Gather, {
    base,
    offsets: indices.map(() => zero),
    indices: distance,
    mask: lanes.mask() ?? arith.constant(b, lanes.typeOf(i1), 1),
    pass_thru: arith.constant(b, lanes.typeOf(result.type), 0),
  });
}

/** A `tensor.extract` in every lane: one element if all read the same, a row if they read one, and else a gather. */
export function widenExtraction(lanes: Lanes, extraction: Extraction, widened: Widened): Value {
  const indices = extraction.indices.map(widened);
  const firstVarying = indices.findIndex(isVector);
  // Without an iteration, the indices may be out of bounds.
  const emptyLoops = lanes.loops.filter((loop) => lanes.mayBeEmpty(loop));
  if (firstVarying < 0 && emptyLoops.length === 0)
    return lanes.b.create(tensor.Extract, {
      tensor: extraction.tensor,
      indices: indices.map((each) => each.as(index)),
    });
  const isRow =
    firstVarying >= 0 &&
    firstVarying === indices.length - 1 &&
    isConsecutive(extraction.indices[firstVarying], lanes, widened) &&
    emptyLoops.every((loop) => loop === lanes.loops.length - 1);
  return isRow ? readRow(lanes, extraction, indices) : gather(lanes, extraction, indices);
}
