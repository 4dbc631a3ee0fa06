import { ArrayAttr, DictionaryAttr } from "../../ir/attributes.ts";
import { Allocation, type Data, forEachIndex, MemRefData, poison, type Storage } from "../../ir/data.ts";
import { range } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { elementOf, MemRefType, UnrankedMemRefType } from "../../ir/types.ts";
import type { Value } from "../../ir/value.ts";
import { findReachable } from "./functions.ts";

/** Two arguments, by their positions. */
export type Pair = readonly [first: number, second: number];

/** Ops whose meaning holds only for buffers that are apart. So do structured ops. */
const ASSUMES_APART =
  /^(memref\.(copy|distinct_objects|dma_start)|affine\.(parallel|dma_start)|scf\.(parallel|forall)|linalg\.softmax|tm_tensor\..*|bufferization\.materialize_in_destination)$/;

const assumesApart = (op: Operation): boolean => ASSUMES_APART.test(op.name) || op.ask("structured") !== undefined;
const isBuffer = ({ type }: Value): boolean => type instanceof MemRefType || type instanceof UnrankedMemRefType;

/** The arguments of `fn` that `buffer` may be a view of. */
function ownersOf(buffer: Value, fn: Operation, seen = new Set<Value>()): number[] {
  if (!isBuffer(buffer) || seen.has(buffer)) return [];
  seen.add(buffer);
  if (buffer.block === fn.regions[0].entry && !buffer.definingOp) return [buffer.index];
  const source = buffer.definingOp ?? buffer.block?.parentOp;
  const inputs = source === fn ? fn.regions[0].body.arguments : (source?.operands ?? []);
  const captured = source?.regions.flatMap(({ captures }) => captures) ?? [];
  return [...inputs, ...captured].flatMap((input) => ownersOf(input, fn, seen));
}

/** The buffer arguments that a caller may let overlap: those of one element type that nothing in `fn` says are apart. */
export function overlappablePairs(fn: Operation, changed: Operation): Pair[] {
  const args = fn.regions[0].body.arguments;
  const isApartInCallee = findReachable(fn, (op) => assumesApart(op) && !op.findParent((parent) => parent === fn));
  const apart: number[][] = [];
  const alone = new Set(range(args.length).filter((at) => hasNoAliasAttribute(fn, at)));
  fn.walk((op) => {
    if (op.name === "bufferization.to_tensor") for (const owner of ownersOf(op.operand(0), fn)) alone.add(owner);
    if (!assumesApart(op) && !(isApartInCallee && op.ask("call"))) return;
    const used = [...op.operands, ...op.regions.flatMap(({ captures }) => captures)];
    apart.push(used.flatMap((value) => ownersOf(value, fn)));
  });
  const buffers = range(args.length).filter(
    (at) => isBuffer(args[at]) && !alone.has(at) && args[at].type === changed.regions[0].body.arguments[at]?.type,
  );
  const mayOverlap = ([a, b]: Pair): boolean =>
    a < b &&
    elementOf(args[a].type) === elementOf(args[b].type) &&
    !apart.some((group) => group.includes(a) && group.includes(b));
  return buffers.flatMap((a) => buffers.map((b): Pair => [a, b])).filter(mayOverlap);
}

function hasNoAliasAttribute(fn: Operation, position: number): boolean {
  const all = fn.attribute("arg_attrs");
  const own = all instanceof ArrayAttr ? all.items[position] : undefined;
  return own instanceof DictionaryAttr && own.get("llvm.noalias") !== undefined;
}

/** A part of other storage, which begins where a buffer's own would. */
export class Window implements Storage {
  constructor(
    readonly whole: Storage,
    readonly start: number,
    readonly size: number,
  ) {}

  get isFreed(): boolean {
    return this.whole.isFreed;
  }

  set isFreed(isFreed: boolean) {
    this.whole.isFreed = isFreed;
  }

  read(position: number): Data {
    return this.whole.read(this.start + position);
  }

  write(position: number, element: Data): void {
    this.whole.write(this.start + position, element);
  }
}

/** `args`, with the buffers that `starts` names moved into one allocation. Where they meet, the earlier one's element stays. */
export function overlapped(args: readonly Data[], starts: ReadonlyMap<number, number>): Data[] {
  const lowest = Math.min(...starts.values());
  const whole = new Allocation([]);
  const moved = [...args];
  for (const [at, start] of [...starts].sort(([a], [b]) => b - a)) {
    const buffer = args[at] as MemRefData;
    const window = new Window(whole, start - lowest, buffer.storage.size);
    while (whole.size < window.start + window.size) whole.elements.push(poison);
    const view = new MemRefData(window, buffer.offset, buffer.shape, buffer.strides);
    forEachIndex(buffer.shape, (indices) => view.store(indices, buffer.load(indices)));
    moved[at] = view;
  }
  return moved;
}

/** Which earlier argument the one at `position` shares memory with, and how many elements further on it begins. */
export function overlapOf(args: readonly Data[], position: number): { other: number; distance: number } | undefined {
  const windows = args.map((arg) =>
    arg instanceof MemRefData && arg.storage instanceof Window ? arg.storage : undefined,
  );
  const other = windows.findIndex(Boolean);
  const own = windows[position];
  return own && other < position ? { other, distance: own.start - (windows[other]?.start ?? 0) } : undefined;
}
