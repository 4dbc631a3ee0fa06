import * as arith from "../../dialects/arith/ops.ts";
import {
  type Block,
  type Builder,
  Cloner,
  index,
  type Operation,
  type Rule,
  rankedMemRef,
  rankedTensor,
  rule,
  TensorType,
  type Value,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import * as tessera from "../../dialects/tessera/ops.ts";

// The plain meaning of the compiler's own ops, for a dispatch that gets no kernel and for a stage's output as an input.

const rangesOf = (extents: readonly Value[]): scf.Range[] => extents.map((extent) => ({ upper: extent.as(index) }));

/** Copies the ops of `body` with loops for its reductions, and gives what it ends with. */
function plainBody(b: Builder, body: Block, args: readonly Value[], cloner: Cloner): Value[] {
  cloner.map(body.arguments, args);
  const copies = (values: readonly Value[]): Value[] => values.map((value) => cloner.lookup(value));
  for (let op = body.first; op?.next; op = op.next) {
    const reduce = tessera.Reduce.match(op);
    if (!reduce) {
      b.clone(op, cloner);
      continue;
    }
    const results = scf.buildLoopNest(
      b,
      rangesOf(copies(reduce.extents)),
      copies(reduce.inits),
      (inner, counters, carried) => plainBody(inner, reduce.body.body, [...counters, ...carried], cloner),
    );
    cloner.map(op.results, results);
  }
  return copies(body.terminator.operands);
}

/** Builds loops that do what `dispatch` does, and gives their results. */
export function plainLoops(b: Builder, dispatch: Operation): readonly Value[] {
  const { dest, extents, body, result } = tessera.Dispatch.view(dispatch);
  return scf.buildLoopNest(b, rangesOf(extents), result ? [dest] : [], (inner, counters, [carried]) => {
    const [value, address] = plainBody(inner, body.body, counters, new Cloner());
    const indices = [address.as(index)];
    if (carried) return [inner.create(tensor.Insert, { scalar: value, dest: carried.as(rankedTensor), indices })];
    inner.create(memref.Store, { value, memref: dest.as(rankedMemRef), indices });
    return [];
  });
}

const dispatchToLoops = rule("dispatch-to-loops", tessera.Dispatch, {
  match: () => true,
  rewrite: (_, b, { op }) => op.replaceWith(plainLoops(b, op)),
});

/** tessera.constant c -> cast(arith.constant c) */
const plainConstant = rule("plain-constant", tessera.Constant, {
  match: ({ layer, result }) => !layer && result.is(rankedTensor) && result.type,
  build(type, b, { value }) {
    const flat = TensorType.get([value.type.elementCount], type.element);
    const constant = b.create(arith.Constant, { value: value.reshape(type.isStatic ? type : flat) });
    return tensor.castTo(b, constant.as(rankedTensor), type);
  },
});

/** reuse(x, c, sizes) -> if c then x else empty(sizes) */
const reuseToBranch = rule("reuse-to-branch", tessera.Reuse, {
  match: () => true,
  build: (_, b, { source, condition, dynamicSizes, result }) =>
    scf
      .buildIf(
        b,
        condition,
        () => [source],
        (inner) => [inner.create(tensor.Empty, { dynamicSizes, result: result.type })],
      )[0]
      .as(rankedTensor),
});

export const ownOpRules: readonly Rule[] = [dispatchToLoops, plainConstant, reuseToBranch];
