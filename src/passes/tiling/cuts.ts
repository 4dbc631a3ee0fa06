// From what a user asks for to the cuts of an op's loops.
import { foldedApply } from "../../dialects/affine/ops.ts";
import * as arith from "../../dialects/arith/ops.ts";
import {
  type ArrayAttr,
  type Builder,
  DYNAMIC,
  dominates,
  index,
  isPermutation,
  type Operation,
  opError,
  Refusal,
  range,
} from "../../dialects/kit.ts";
import { constantOfMixed, type Mixed } from "../../dialects/shared/mixed.ts";
import { VectorScale } from "../../dialects/vector/ops.ts";
import type { Cut } from "./loops.ts";
import type { Tileable } from "./tileable.ts";

export interface TileOptions {
  /** The size of a tile along each loop of the op. A loop with 0, or past the end of the list, is not cut. */
  readonly sizes?: readonly Mixed[];
  /** Which of `sizes` are multiplied by `vector.vscale`. */
  readonly scalable?: readonly boolean[];
  /** Instead of `sizes`, the number of tiles along each loop. It implies `forall`. */
  readonly threads?: readonly Mixed[];
  /** The op's loops in the order in which the new ones are nested, outermost first. */
  readonly interchange?: readonly number[];
  /** Makes one `scf.forall`, and not an `scf.for` for each loop. */
  readonly forall?: boolean;
  /** The `mapping` of that `scf.forall`. */
  readonly mapping?: ArrayAttr;
}

export const refusal = (op: Operation, message: string): Refusal => new Refusal(opError(op, message));

export const isForall = ({ forall, threads }: TileOptions): boolean => forall === true || threads !== undefined;

const amountsIn = ({ threads, sizes }: TileOptions): readonly Mixed[] => threads ?? sizes ?? [];

function checkAmounts({ op, shape }: Tileable, amounts: readonly Mixed[]): void {
  if (amounts.slice(shape.length).some((amount) => constantOfMixed(amount) !== 0))
    throw refusal(op, `has ${shape.length} loops, but ${amounts.length} are to be tiled`);
  for (const amount of amounts) {
    if (typeof amount !== "number" && !dominates(amount, op))
      throw refusal(op, "cannot be tiled by a value that is not defined before it");
    if (typeof amount === "number" ? !Number.isSafeInteger(amount) || amount < 0 : (constantOfMixed(amount) ?? 0) < 0)
      throw refusal(op, `cannot be tiled by ${constantOfMixed(amount) ?? amount}`);
  }
}

/** Whether one tile is known to hold all of a loop. */
export function staysWhole({ shape }: Tileable, loop: number, { threads, sizes = [] }: TileOptions): boolean {
  if (threads) return constantOfMixed(threads[loop]) === 1;
  return shape[loop] > 0 && (constantOfMixed(sizes[loop]) ?? -1) >= shape[loop];
}

/** The size of a full tile along a loop, if it is static. */
function staticSize(
  { shape }: Tileable,
  loop: number,
  { threads, sizes = [], scalable }: TileOptions,
): number | undefined {
  if (!threads) return scalable?.[loop] ? undefined : constantOfMixed(sizes[loop]);
  const count = constantOfMixed(threads[loop]);
  return count === undefined || shape[loop] === DYNAMIC ? undefined : Math.ceil(shape[loop] / count);
}

/** The loops that `options` cut, outermost first. Refuses what would not give the op's result. */
export function loopsToCut(tileable: Tileable, options: TileOptions): number[] {
  const { op, shape } = tileable;
  const amounts = amountsIn(options);
  checkAmounts(tileable, amounts);
  const order = range(shape.length).map((position) => options.interchange?.[position] ?? position);
  if (!isPermutation(order))
    throw refusal(op, "invalid interchange vector, not a permutation of the entire iteration space");
  const loops = order.filter((loop) => constantOfMixed(amounts[loop] ?? 0) !== 0);
  for (const loop of loops) {
    const size = staticSize(tileable, loop, options);
    const grid = { multiple: size ?? 1, bound: size ?? Infinity };
    const obstacle = !staysWhole(tileable, loop, options) && tileable.obstacle?.(loop, grid);
    if (obstacle) throw refusal(op, `cannot be tiled along loop #${loop}: ${obstacle}`);
  }
  const mapped = options.mapping?.items.length;
  if (mapped && mapped !== loops.length)
    throw refusal(op, `is tiled along ${loops.length} loops, but ${mapped} are mapped`);
  return loops;
}

function scaled(b: Builder, size: Mixed): Mixed {
  const lhs = arith.indexValue(b, size);
  return b.create(arith.MulI, { lhs, rhs: b.create(VectorScale, {}) }).as(index);
}

export function cutsOf(b: Builder, loops: readonly number[], extents: readonly Mixed[], options: TileOptions): Cut[] {
  const amounts = amountsIn(options);
  return loops.map((loop): Cut => {
    const extent = extents[loop];
    const amount = amounts[loop];
    if (!options.threads) return { loop, extent, size: options.scalable?.[loop] ? scaled(b, amount) : amount };
    const size = foldedApply(b, (total, count) => total.ceilDiv(count), [extent, amount]);
    return { loop, extent, size, threads: amount };
  });
}
