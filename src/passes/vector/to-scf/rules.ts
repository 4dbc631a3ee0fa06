import { type Operation, type Rule, rankedMemRef, ruleForAny } from "../../../dialects/kit.ts";
import { isMasked } from "../../../dialects/vector/maskable.ts";
import { BROADCAST, baseDimsOf, maskedDims } from "../../../dialects/vector/transfer-map.ts";
import { canUnroll, isIdentityOrder } from "../building.ts";
import { withLaneLimit } from "../limit.ts";
import { reorderTransfer } from "../transfer-permutations.ts";
import { type Read, TRANSFERS, transferOf, vectorTypeOf, type Write } from "../transfers.ts";
import { elementLoopRules, scalableTransposeRule } from "./elements.ts";
import { allocationScopeOf, readInLoops, writeInLoops } from "./loops.ts";
import { printElements } from "./print.ts";
import { readUnrolled, writeUnrolled } from "./unrolled.ts";

export interface ToScfOptions {
  /** Transfers of more dimensions are taken apart. 1 unless set. */
  readonly targetRank?: number;
  /** Write out one transfer for each row, with no loop and no buffer. */
  readonly fullUnroll?: boolean;
  /** Also take apart transfers on tensors. */
  readonly lowerTensors?: boolean;
  /** Also make loops of the transposed writes of scalable vectors. */
  readonly lowerScalable?: boolean;
}

/** The order of the vector's dimensions in which its rows are those of its mask. */
function maskOrder({ permutation_map }: Read | Write): number[] {
  const sorted = maskedDims(permutation_map);
  let next = 0;
  return baseDimsOf(permutation_map).map((dim, i) => (dim === BROADCAST ? i : sorted[next++]));
}

/** Lower transfers of many dimensions, strided ones and the printing of vectors to `scf`. */
export function toScfRules({
  targetRank = 1,
  fullUnroll,
  lowerTensors = false,
  lowerScalable,
}: ToScfOptions = {}): Rule[] {
  function tooLarge(op: Operation): Read | Write | undefined {
    const transfer = transferOf(op);
    const { base } = transfer;
    const type = vectorTypeOf(transfer);
    const isWanted = type.rank > targetRank && (lowerTensors || base.is(rankedMemRef));
    return isWanted && canUnroll(type) && base.type.element === type.element && !isMasked(op) ? transfer : undefined;
  }

  /** transfer(m, mask) -> a transpose, and a transfer whose dimensions are in the order of the mask's */
  const followMask = ruleForAny("vector-transfer-in-mask-order", TRANSFERS, {
    match(op) {
      const transfer = tooLarge(op);
      return transfer?.mask && !isIdentityOrder(maskOrder(transfer)) && transfer;
    },
    rewrite: (transfer, b) => reorderTransfer(maskOrder(transfer), b, transfer),
  });

  const unrolled = ruleForAny("vector-unroll-transfer", TRANSFERS, {
    match: tooLarge,
    build: (transfer, b) =>
      "vector" in transfer ? readUnrolled(b, transfer, targetRank) : writeUnrolled(b, transfer, targetRank),
  });

  const inLoops = ruleForAny("vector-transfer-to-loops", TRANSFERS, {
    match(op) {
      const transfer = tooLarge(op);
      const scope = transfer && allocationScopeOf(op);
      return transfer && scope && { transfer, scope };
    },
    build: ({ transfer, scope }, b) =>
      "vector" in transfer ? readInLoops(b, transfer, targetRank, scope) : writeInLoops(b, transfer, targetRank, scope),
  });

  return [
    followMask,
    ...(fullUnroll ? withLaneLimit([unrolled]) : [inLoops]),
    ...(lowerScalable ? [scalableTransposeRule(lowerTensors)] : []),
    ...(targetRank === 1 ? elementLoopRules : []),
    printElements,
  ];
}
