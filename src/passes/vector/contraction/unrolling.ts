import { anyVector, type Builder, elementOf, type Rule, range, type Value } from "../../../dialects/kit.ts";
import { isMasked } from "../../../dialects/vector/maskable.ts";
import {
  Contraction,
  combine,
  extract,
  insert,
  iterationSpace,
  Reduction,
  type Vector,
} from "../../../dialects/vector/ops.ts";
import { dimsOf, vectorType, without } from "../../../dialects/vector/shapes.ts";
import { assemble, blank, maskableRule, masked, subvector } from "../building.ts";
import { type Contract, contractedLoops, contractLike, type Indexed, operandsOf } from "./loops.ts";

/** Whether it adds up products of the accumulator's own type. */
export const isPlainSum = ({ kind, lhs, acc }: Contract): boolean =>
  kind === "add" && lhs.type.element === elementOf(acc.type);

/** The part of `vector` whose index in `dim` is `at`. */
function sliceAt(b: Builder, vector: Vector, dim: number, at: number): Value {
  if (dim === 0) return extract(b, vector, [at]);
  const type = vectorType(without(dimsOf(vector.type), [dim]), vector.type.element);
  return assemble(b, blank(b, type), 1, (row) => sliceAt(b, subvector(b, vector, row), dim - 1, at));
}

/** `vector` with `slice` for the part whose index in `dim` is `at`. */
function withSliceAt(b: Builder, vector: Vector, dim: number, at: number, slice: Value): Vector {
  if (dim === 0) return insert(b, slice, vector, [at]);
  return range(vector.type.shape[0]).reduce((whole, row) => {
    const old = subvector(b, whole, [row]);
    return insert(b, withSliceAt(b, old, dim - 1, at, extract(b, slice.as(anyVector), [row])), whole, [row]);
  }, vector);
}

/** A batch loop if there is one, then a loop of one factor, and a loop of the sum last. */
function loopToUnroll(op: Contract): number {
  const operands = operandsOf(op);
  const { lhs, rhs, acc } = operands;
  const contracted = contractedLoops(op, operands);
  const batches = range(op.iterator_types.length).filter(
    (loop) => lhs.loops.includes(loop) && rhs.loops.includes(loop),
  );
  const free = [...batches, ...lhs.loops, ...rhs.loops].filter((loop) => !contracted.includes(loop));
  // A contraction to a scalar cannot sum along one factor alone, so the result's last loop waits for such sums.
  const oneSided = acc.loops.length === 1 ? free.find((loop) => !acc.loops.includes(loop)) : undefined;
  return oneSided ?? free[0] ?? 0;
}

/** contract over (i, ...) -> one contraction over (...) for each i */
const unrollLoop = maskableRule("vector-unroll-contraction", Contraction, {
  match(op) {
    if (!isPlainSum(op) || op.iterator_types.length === 1) return undefined;
    const loop = loopToUnroll(op);
    const space = iterationSpace(op);
    const operands = [...Object.values(operandsOf(op)), { loops: isMasked(op.op) ? range(space.rank) : [] }];
    const outerLoops = operands.flatMap(({ loops }) => loops.slice(0, loops.indexOf(loop) + 1));
    return !outerLoops.some((each) => space.scalable[each]) && { loop, steps: space.shape[loop] };
  },
  build({ loop, steps }, b, op, mask) {
    const given = operandsOf(op);
    const resultDim = given.acc.loops.indexOf(loop);
    let result = resultDim < 0 ? op.acc : blank(b, op.acc.as(anyVector).type);
    for (const step of range(steps)) {
      const sliced = ({ value, loops }: Indexed): Indexed => ({
        value: loops.includes(loop) ? sliceAt(b, value.as(anyVector), loops.indexOf(loop), step) : value,
        loops: loops.filter((each) => each !== loop),
      });
      const [lhs, rhs] = [given.lhs, given.rhs]
        .map(sliced)
        .map((each) => ({ ...each, value: each.value.as(anyVector) }));
      const acc = resultDim < 0 ? { ...given.acc, value: result } : sliced(given.acc);
      const stepMask = mask && sliceAt(b, mask, loop, step).as(anyVector);
      const part = masked(b, stepMask, (inside) => contractLike(inside, op, { lhs, rhs, acc })).result;
      result = resultDim < 0 ? part : withSliceAt(b, result.as(anyVector), resultDim, step, part);
    }
    return result;
  },
});

/** contract(a, b, acc) over one loop -> reduction(a * b, acc) */
const toReduction = maskableRule("vector-contract-to-reduction", Contraction, {
  match: (op) => isPlainSum(op) && op.iterator_types.length === 1,
  build(_, b, { lhs, rhs, acc }, mask) {
    const vector = combine(b, "mul", lhs, rhs).as(anyVector);
    return masked(b, mask, (inside) => inside.createOp(Reduction, { kind: "add", vector, acc })).result;
  },
});

export const unrollingRules: readonly Rule[] = [unrollLoop, toReduction];
