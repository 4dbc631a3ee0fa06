import { foldChange, isDead, type Operation, producer, type Rewriter, RuleSet } from "../../dialects/kit.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Journal } from "../../rewrite/journal.ts";
import { canonicalRulesFor } from "../canonicalize.ts";
import { carriedAs } from "./carried.ts";
import type { TileOptions } from "./cuts.ts";
import { eraseIfUnused, fusionOf, fusionOfInit } from "./producers.ts";
import { sliceRules } from "./slice-rules.ts";
import { type Tiled, tileInSteps } from "./tile.ts";

export interface FuseOptions extends TileOptions {
  /** Merges each new slice with others, and moves it before casts and reshapes, which brings more producers in reach. */
  readonly cleanup?: boolean;
}

export interface Fused extends Tiled {
  /** The tiles of the producers. */
  readonly producers: readonly Operation[];
}

/** An op is copied for each path to it, and paths can double at each step. After this many, its result is sliced. */
const MAX_COPIES = 32;

/** Folds `op` or applies one rule to it. */
function simplifyOnce(rewriter: Rewriter, op: Operation, rules: RuleSet): Journal | undefined {
  const fold = op.def.is.constant ? undefined : foldChange(rewriter.context, op);
  if (fold) return rewriter.apply(`${op.name}.fold`, op, fold);
  for (const rule of rules.for(op.def)) {
    const change = rule.attempt(op);
    if (change) return rewriter.apply(rule.name, op, change);
  }
  return undefined;
}

/** Rewrites `slices`, and the ops that this makes, until nothing changes. Gives the ops that are left. */
function cleanUp(rewriter: Rewriter, slices: readonly Operation[]): Operation[] {
  const rules = new RuleSet([...canonicalRulesFor(rewriter.context, [tensor.ExtractSlice]), ...sliceRules]);
  const seen = new Set(slices);
  const pending = [...slices];
  for (let op = pending.pop(); op; op = pending.pop()) {
    if (op.isErased || (isDead(op) && rewriter.eraseDead(op))) continue;
    const journal = simplifyOnce(rewriter, op, rules);
    for (const made of journal?.placedOps ?? []) seen.add(made);
    pending.push(...(journal?.touched ?? []).filter((each) => seen.has(each)));
  }
  return [...seen].filter((op) => !op.isErased);
}

/** Brings into `loop` what computes the slices that `consumer` takes, then what computes theirs, and so on. */
function fuseProducers(rewriter: Rewriter, consumer: Operation, loop: Operation, cleanup: boolean): Operation[] {
  const tiles: Operation[] = [];
  const copies = new Map<Operation, number>();
  const queue: Operation[] = [];
  const enqueueSlicesOf = ({ operands }: Operation): void => {
    const slices = operands
      .flatMap((operand) => producer(operand, tensor.ExtractSlice)?.op ?? [])
      .filter((op) => loop.contains(op));
    queue.push(...(cleanup ? cleanUp(rewriter, slices) : slices));
  };
  enqueueSlicesOf(consumer);
  for (const op of queue) {
    const slice = op.isErased ? undefined : tensor.ExtractSlice.match(op);
    if (!slice) continue;
    const carried = carriedAs(slice.source, loop);
    const isInit = carried?.init.owner === loop;
    const original = (isInit ? carried.init.value : slice.source).definingOp;
    if (!original || loop.contains(original) || copies.get(original) === MAX_COPIES) continue;
    const fusion = isInit ? fusionOfInit(carried, slice) : fusionOf(slice.source, slice);
    const tile = fusion && rewriter.applyAndGet("fuse-producer", op, fusion);
    if (!tile) continue;
    copies.set(original, (copies.get(original) ?? 0) + 1);
    tiles.push(tile.op);
    if (isInit) eraseIfUnused(rewriter, op);
    enqueueSlicesOf(tile.op);
  }
  for (const original of copies.keys()) eraseIfUnused(rewriter, original);
  return tiles;
}

/** Tiles `op`, and computes inside the new loops each tile of its operands that their producers can give. */
export function tileAndFuse(rewriter: Rewriter, op: Operation, options: FuseOptions): Fused | undefined {
  const tiled = tileInSteps(rewriter, op, options);
  if (!tiled) return undefined;
  const [loop] = tiled.loops;
  return { ...tiled, producers: loop ? fuseProducers(rewriter, tiled.op, loop, options.cleanup === true) : [] };
}
