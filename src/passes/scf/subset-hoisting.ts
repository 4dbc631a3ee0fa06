import {
  anyVector,
  Builder,
  Cloner,
  definePass,
  index,
  type Operation,
  type Rewriter,
  required,
  type Use,
  type Value,
} from "../../dialects/kit.ts";
import { type Slice, sameSlice, sliceOf } from "../../dialects/shared/slices.ts";
import { ExtractSlice, InsertSlice } from "../../dialects/tensor/ops.ts";
import { TransferRead, TransferWrite } from "../../dialects/vector/ops.ts";
import type { Linear } from "../analysis/constraints/index.ts";
import { ValueBounds } from "../analysis/value-bounds.ts";
import { isAlwaysEntered } from "../loop-invariant-code-motion.ts";
import { withCarried } from "./carried.ts";
import { transferBox } from "./interference.ts";

/** Each is compared with each other. */
const MAX_SUBSETS = 128;

const isCounted = ({ name }: Operation): boolean => name === "scf.for" || name === "affine.for";

/** An op that takes a part out of a tensor, or puts one in. */
interface Subset {
  readonly op: Operation;
  /** The use of the whole tensor. */
  readonly whole: Use;
  readonly slice: Slice;
  readonly part: Value;
  readonly isInsertion: boolean;
}

function subsetAt(whole: Use): Subset | undefined {
  const { owner: op } = whole;
  const isInsertion = whole.index === 1;
  const sliced = isInsertion ? InsertSlice.match(op) : whole.index === 0 && ExtractSlice.match(op);
  const transfer = isInsertion ? TransferWrite.match(op) : whole.index === 0 && TransferRead.match(op);
  if (!sliced && !transfer) return undefined;
  const part = isInsertion ? op.operand(0) : op.result;
  if (sliced) return { op, whole, slice: sliceOf(sliced), part, isInsertion };
  const box = transfer && op.resultCount > 0 && part.is(anyVector) && transferBox(transfer, part.type);
  if (!box) return undefined;
  const offsets = box.starts.map((start) => start.as(index));
  return { op, whole, slice: { offsets, sizes: box.sizes, strides: offsets.map(() => 1) }, part, isInsertion };
}

/** The subsets along the one chain of updates from the carried value at `position` to what the loop yields for it. */
function subsetsOfCarried(op: Operation, position: number): Subset[] | undefined {
  const loop = isCounted(op) ? op.ask("loop") : undefined;
  const end = loop?.yielded?.[position];
  if (!loop || !end) return undefined;
  const subsets: Subset[] = [];
  for (let value = loop.iterArgs[position]; ; ) {
    const next: (Value | "end")[] = [];
    for (const use of value.uses) {
      const subset = subsetAt(use);
      const inner = use.owner.ask("loop")?.inits.indexOf(use) ?? -1;
      const found = use === end ? [] : subset ? [subset] : inner >= 0 && subsetsOfCarried(use.owner, inner);
      if (!found) return undefined;
      subsets.push(...found);
      if (use === end) next.push("end");
      else if (!subset || subset.isInsertion) next.push(use.owner.resultAt(Math.max(inner, 0)));
    }
    if (next.length !== 1) return undefined;
    if (next[0] === "end") return subsets;
    value = next[0];
  }
}

function lastIndex(bounds: ValueBounds, { offsets, sizes, strides }: Slice, dim: number): Linear {
  return bounds.of(sizes[dim]).minus(1).times(bounds.of(strides[dim])).plus(bounds.of(offsets[dim]));
}

function areDisjoint(a: Slice, b: Slice): boolean {
  const bounds = new ValueBounds();
  const isBelow = (low: Slice, high: Slice, dim: number): boolean => {
    const last = lastIndex(bounds, low, dim);
    return (
      [low, high].every(({ strides }) => bounds.provesAtMost(0, strides[dim])) &&
      bounds.provesLess(last, high.offsets[dim])
    );
  };
  return a.offsets.some((_, dim) => isBelow(a, b, dim) || isBelow(b, a, dim));
}

/** Whether reading back what `insertion` wrote gives the same again, with no lane masked, padded or broadcast. */
function isRoundTrip(extraction: Subset, insertion: Subset): boolean {
  if (extraction.part.type !== insertion.part.type || !sameSlice(extraction.slice, insertion.slice)) return false;
  const read = TransferRead.match(extraction.op);
  const write = TransferWrite.match(insertion.op);
  if (!read || !write) return true;
  return (
    read.permutation_map === write.permutation_map &&
    !read.mask &&
    !write.mask &&
    (read.in_bounds.every(Boolean) || liesWithin(extraction))
  );
}

function liesWithin({ whole, slice: { offsets, sizes, strides } }: Subset): boolean {
  const bounds = new ValueBounds();
  const tensor = whole.value;
  return offsets.every(
    (offset, dim) =>
      [offset, sizes[dim], strides[dim]].every((each) => bounds.provesAtMost(0, each)) &&
      bounds.provesLess(lastIndex(bounds, { offsets, sizes, strides }, dim), bounds.sizeOf(tensor, dim)),
  );
}

/** An extraction and an insertion of one part that nothing else in the loop touches. */
function hoistablePair(loop: Operation, position: number): [Subset, Subset] | undefined {
  const [region] = loop.regions;
  const subsets = subsetsOfCarried(loop, position) ?? [];
  const isInvariant = ({ op, whole, part }: Subset): boolean =>
    op.block === region.body &&
    op.uses.every((use) => use === whole || use.value === part || !region.contains(use.value.block));
  const candidates = subsets.length > MAX_SUBSETS ? [] : subsets.filter(isInvariant);
  for (const extraction of candidates.filter(({ isInsertion }) => !isInsertion)) {
    const insertion = candidates.find((each) => each.isInsertion && isRoundTrip(extraction, each));
    if (!insertion || insertion.op.isBefore(extraction.op)) continue;
    // In a loop that may never run, a part need not lie within the tensor.
    if (!isAlwaysEntered(loop, region) && !liesWithin(extraction)) continue;
    const others = subsets.filter((each) => each !== extraction && each !== insertion);
    if (others.every(({ slice }) => areDisjoint(slice, extraction.slice))) return [extraction, insertion];
  }
  return undefined;
}

/** for t { insert(f(extract(t)), t) } -> insert(for p = extract(t) { f(p) }, t) */
function hoistPair(b: Builder, old: Operation, position: number, [extraction, insertion]: [Subset, Subset]): Operation {
  const init = required(old.ask("loop"), "loop").inits[position].value;
  const { body } = old.regions[0];
  const before = b.clone(extraction.op, new Cloner().map([extraction.whole.value], [init]));
  const loop = withCarried(b, old, [{ init: before.result, yielded: insertion.part }]);
  extraction.op.replaceWith(body.arguments.slice(-1));
  const whole = loop.resultAt(position);
  const { uses } = whole;
  const after = Builder.after(loop).clone(insertion.op);
  after.setOperand(0, loop.resultAt(loop.resultCount - 1));
  after.setOperand(1, whole);
  for (const use of uses) use.set(after.result);
  insertion.op.replaceWith([insertion.whole.value]);
  return loop;
}

/** Moves out of a loop each part of a carried tensor that it only takes out and puts back, which replaces the loop. */
export function hoistSubsetsOf(
  rewriter: Rewriter,
  op: Operation,
  onReplaced?: (old: Operation, by: Operation) => void,
): void {
  let loop = op;
  for (let position = 0; isCounted(loop) && position < loop.resultCount; position++)
    for (let pair = hoistablePair(loop, position); pair; pair = hoistablePair(loop, position)) {
      const [old, found] = [loop, pair];
      const next = rewriter.applyAndGet("hoist-invariant-subset", old, (b) => hoistPair(b, old, position, found));
      if (!next) break;
      onReplaced?.(old, next);
      loop = next;
    }
}

export const subsetHoisting = definePass({
  name: "loop-invariant-subset-hoisting",
  summary: "Carries a part of a tensor through a loop, instead of taking it out and putting it back in each iteration",
  run: (root, rewriter) => root.walkPostOrder((op) => op !== root && hoistSubsetsOf(rewriter, op)),
});
