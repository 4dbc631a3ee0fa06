import {
  AffineDim,
  type Effect,
  everyEffect,
  type Operation,
  sameItems,
  type Value,
  VectorType,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as vector from "../../dialects/vector/ops.ts";
import { Linear } from "../analysis/constraints/index.ts";
import { ValueBounds } from "../analysis/value-bounds.ts";

/** The box of a buffer that an op touches. */
export interface Box {
  readonly starts: readonly Value[];
  readonly sizes: readonly number[];
}

/** The box that a transfer of `type` may touch. */
export function transferBox({ indices, permutation_map }: Transfer, type: VectorType): Box | undefined {
  const sizes = indices.map((_, dim) => type.shape[permutation_map.results.indexOf(AffineDim.get(dim))] ?? 1);
  return type.isScalable ? undefined : { starts: indices, sizes };
}

type Transfer = Pick<ReturnType<typeof vector.TransferRead.view>, "indices" | "permutation_map">;

function boxOf(op: Operation): Box | undefined {
  const scalar = memref.Load.match(op) ?? memref.Store.match(op);
  if (scalar) return { starts: scalar.indices, sizes: scalar.indices.map(() => 1) };
  const transfer = vector.TransferRead.match(op) ?? vector.TransferWrite.match(op);
  const rows = vector.Load.match(op) ?? vector.Store.match(op);
  const access = transfer ?? rows;
  const { type } = op.resultCount > 0 ? op.result : (op.operands.at(0) ?? {});
  if (!access || !(type instanceof VectorType) || type.isScalable || access.base.type.element !== type.element)
    return undefined;
  if (transfer) return transferBox(transfer, type);
  const leading = access.indices.length - type.rank;
  return leading < 0
    ? undefined
    : { starts: access.indices, sizes: access.indices.map((_, i) => type.shape[i - leading] ?? 1) };
}

interface Access extends Effect {
  readonly box: Box | undefined;
}

function isSameAccess({ kind, on, box }: Access, other: Access): boolean {
  const isSameBox =
    box && other.box
      ? sameItems(box.starts, other.box.starts) && sameItems(box.sizes, other.box.sizes)
      : box === other.box;
  return kind === other.kind && on === other.on && isSameBox;
}

/** Each pair of accesses takes a solver's time. */
const MAX_ACCESSES = 64;

/** The distinct accesses. Nothing if some effect is unknown, or there are too many. */
function accessesIn(op: Operation): Access[] | undefined {
  const accesses: Access[] = [];
  const isKnown = everyEffect(op, (effect, owner) => {
    const access = { ...effect, box: boxOf(owner) };
    if (effect.kind !== "allocate" && !accesses.some((other) => isSameAccess(access, other))) accesses.push(access);
    return accesses.length <= MAX_ACCESSES;
  });
  return isKnown ? accesses : undefined;
}

/** The two boxes meet, as far as `bounds` can tell. */
function requireOverlap(bounds: ValueBounds, a: Box, b: Box): void {
  for (const [dim, start] of a.starts.entries()) {
    const gap = bounds.of(start).minus(bounds.of(b.starts[dim]));
    bounds.system.less(gap, b.sizes[dim]).less(Linear.from(-a.sizes[dim]), gap);
  }
}

export interface Question {
  /** Whether two buffers that are not the same value may share memory. */
  mayAlias(a: Value, b: Value): boolean;
  /** Each adds a condition under which the two accesses change places. Left out, they always do. */
  readonly reorderings?: readonly ((bounds: ValueBounds) => void)[];
}

/** Whether `first` and `second` may touch the same memory, with one of them writing, where their order changes. */
export function mayInterfere(first: Operation, second: Operation, question: Question): boolean {
  const { mayAlias, reorderings = [(): void => {}] } = question;
  const isPossible = (boxes?: readonly [Box, Box]): boolean =>
    reorderings.some((reorder) => {
      const bounds = new ValueBounds();
      reorder(bounds);
      if (boxes) requireOverlap(bounds, ...boxes);
      return !bounds.system.isEmpty();
    });
  if (!isPossible()) return false;
  const ours = accessesIn(first);
  const theirs = accessesIn(second);
  if (ours?.length === 0 || theirs?.length === 0) return false;
  if (!ours || !theirs) return true;
  const clash = (a: Access, b: Access): boolean => {
    if (a.kind === "read" && b.kind === "read") return false;
    if (!a.on || !b.on) return true;
    if (a.on !== b.on) return mayAlias(a.on, b.on);
    return !a.box || !b.box || isPossible([a.box, b.box]);
  };
  return ours.some((a) => theirs.some((b) => clash(a, b)));
}

/** For two loops with the same bounds: the iterations differ in one of their `count` induction variables. */
export function differentIterations(first: Operation, second: Operation, count: number): Question["reorderings"] {
  const [ours, theirs] = [first, second].map(({ regions }) => regions[0].body.arguments.slice(0, count));
  const below =
    (a: Value, b: Value) =>
    (bounds: ValueBounds): void =>
      void bounds.system.less(bounds.of(a), bounds.of(b));
  return ours.flatMap((a, i) => [below(a, theirs[i]), below(theirs[i], a)]);
}
