import { verifyAgainstRegions } from "../../ir/verify-op.ts";
import {
  type AnyOpDef,
  anyTensor,
  Cloner,
  DYNAMIC,
  haveCompatibleShapes,
  type Operation,
  producer,
  type Rule,
  rule,
  ruleForAny,
  TensorType,
  type Type,
  verifyOwnParts,
} from "../kit.ts";
import { Bitcast, Cast, castTo, InsertSlice, joinShapes, moreStaticSource } from "./ops.ts";

/** bitcast(bitcast(t)) -> bitcast(t) */
const mergeBitcasts = rule("merge-tensor-bitcasts", Bitcast, {
  match({ source, dest }) {
    const original = producer(source, Bitcast)?.source;
    return original && haveCompatibleShapes(original.type, dest.type) && original;
  },
  build: (source, b, { dest }) => b.create(Bitcast, { source, dest: dest.type }),
});

/** Whether a tensor that is both a `first` and a `last` is certain to be a `middle`. */
function impliesShape(first: Type, middle: Type, last: Type): boolean {
  const ends = [first, last].flatMap((type) => (type instanceof TensorType ? [type.shape] : []));
  if (ends.length === 0) return !(middle instanceof TensorType);
  const known = joinShapes(ends[0], ends[ends.length - 1]);
  if (!known) return false;
  return !(middle instanceof TensorType) || middle.shape.every((size, dim) => size === DYNAMIC || size === known[dim]);
}

/** cast(cast(t)) -> cast(t), unless the first cast asserts something of its own */
const mergeCasts = rule("merge-tensor-casts", Cast, {
  match({ source, dest }) {
    const original = producer(source, Cast)?.source;
    return original && impliesShape(original.type, source.type, dest.type) && original;
  },
  build: (source, b, { dest }) => b.create(Cast, { source, dest: dest.type }),
});

/** A copy of a destination-style op, in no block, that takes its operands from before their casts. */
function withoutCasts(op: Operation): Operation {
  const destinations = op.ask("destinations") ?? [];
  const copy = new Cloner((value) =>
    value.definingOp === op ? (moreStaticSource(destinations[value.index]) ?? value).type : value.type,
  ).cloneOp(op);
  for (const use of copy.uses) use.set(moreStaticSource(use.value) ?? use.value);
  return copy;
}

/** Loops would need new region arguments, and a slice's sizes must follow its source's type. */
const absorbsCasts = (def: AnyOpDef): boolean =>
  def.spec.destinations !== undefined && !("loop" in def.spec) && def !== InsertSlice;

/** op(cast(a), outs cast(d)) -> cast(op(a, outs d)) */
const absorbCasts = ruleForAny("absorb-tensor-casts", absorbsCasts, {
  match(op) {
    // The body of an op such as `vector.mask` has no room for the cast of the result.
    if (op.parentOp?.has("modifiesBody")) return false;
    if (!op.operands.some(moreStaticSource)) return false;
    // Sizes that contradict each other are a fault only if the op runs, and must not become one of its type.
    const trial = withoutCasts(op);
    const isValid = !verifyOwnParts(trial) && !verifyAgainstRegions(trial);
    trial.erase();
    return isValid;
  },
  build: (_, b, op) =>
    b.insert(withoutCasts(op)).results.map((result, i) => {
      const { type } = op.resultAt(i);
      return anyTensor.test(type) ? castTo(b, result.as(anyTensor), type) : result;
    }),
});

export const castRules: readonly Rule[] = [absorbCasts, mergeBitcasts, mergeCasts];
