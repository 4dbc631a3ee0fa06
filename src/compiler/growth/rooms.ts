import * as arith from "../../dialects/arith/ops.ts";
import {
  Builder,
  bool,
  DYNAMIC,
  i32,
  index,
  type MemRefType,
  type Operation,
  rankedTensor,
  type Use,
  type Value,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import type { Slice } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import { GrowthWord, Permit } from "../../runtime/growth.ts";
import {
  add,
  all,
  binary,
  compare,
  ensure,
  ensureSizes,
  type Index,
  indexValues,
  select,
  toIndex,
} from "../single-ops.ts";
import type { Append } from "./appends.ts";

// A tensor that may grow is the leading part of a larger one, its room. Rooms are what functions pass and return, and
// a table holds the lengths of the parts.

export const GROWTH_TABLE = "tessera.growth";

/** A new room is longer than its tensor by this share, so that the copies add up to a few times the last length. */
const SPARE_SHARE = 4;
/** A longer tensor gets no spare rows, which could take it past the limit on sizes. */
const MAX_SPARED_LENGTH = 2 ** 24;

/** The words of the table that describe one tensor. */
export class TableRow {
  constructor(
    private readonly type: MemRefType,
    private readonly startAt: (b: Builder) => Mixed,
  ) {}

  private place(b: Builder, word: number): { memref: Value<MemRefType>; indices: Index[] } {
    const table = b.create(memref.GetGlobal, { name: GROWTH_TABLE, result: this.type });
    return { memref: table, indices: [add(b, this.startAt(b), word)] };
  }

  read(b: Builder, word: number): Index {
    return toIndex(b, b.create(memref.Load, this.place(b, word)));
  }

  write(b: Builder, word: number, value: Index): void {
    b.create(memref.Store, { value: b.create(arith.IndexCast, { in: value, out: i32 }), ...this.place(b, word) });
  }

  permits(b: Builder, permit: number): Value {
    return compare(b, "sge", this.read(b, GrowthWord.permit), permit);
  }
}

const sliceAt = (sizes: readonly Mixed[], axis: number, offset: Mixed = 0): Slice => ({
  offsets: sizes.map((_, dim) => (dim === axis ? offset : 0)),
  sizes,
  strides: sizes.map(() => 1),
});

function leadingPart(b: Builder, room: Ranked, axis: number, length: Mixed): Ranked {
  const sizes = tensor.sizesOf(b, room);
  // This check proves those of the slice.
  ensure(b, compare(b, "sle", length, sizes[axis]), "a tensor is longer than its room");
  return tensor.extractSlice(b, room, sliceAt(sizes.with(axis, length), axis));
}

/** Has `uses` of `room` see only the tensor in it, whose length is the table's `word`. Gives that tensor. */
export function narrowUses(
  b: Builder,
  room: Ranked,
  uses: readonly Use[],
  { row, axis, word }: { row: TableRow; axis: number; word: number },
): Ranked {
  // A branch, so that the length is a plain number to the prover of facts about sizes.
  const [length] = scf.buildIf(
    b,
    row.permits(b, Permit.leaveRoom).as(bool),
    (inner) => [row.read(inner, word)],
    (inner) => [arith.indexValue(inner, tensor.sizeOf(inner, room, axis))],
  );
  const part = leadingPart(b, room, axis, length.as(index));
  for (const use of uses) use.set(part);
  return part;
}

function capacityFor(b: Builder, row: TableRow, length: Index): Index {
  const maySpare = all(b, row.permits(b, Permit.leaveRoom), compare(b, "slt", length, MAX_SPARED_LENGTH));
  return add(b, length, select(b, maySpare, binary(b, arith.DivUI, length, SPARE_SHARE), 0).as(index));
}

/** A room for `length` rows that begins with `head`. It is that of `past` if that is allowed, and the rows fit. */
function roomFor(
  b: Builder,
  row: TableRow,
  axis: number,
  length: Index,
  of: Record<"room" | "past" | "head", Ranked>,
): Ranked {
  const { room, past, head } = of;
  const headSizes = tensor.sizesOf(b, head);
  const capacity = tensor.sizeOf(b, room, axis);
  const isWholePast = tensor.sizesOf(b, past).map((size, dim) => compare(b, "eq", size, headSizes[dim]));
  const fits = all(b, row.permits(b, Permit.append), compare(b, "sle", length, capacity), ...isWholePast);
  const sizes = headSizes.with(axis, select(b, fits, capacity, capacityFor(b, row, length)).as(index));
  const reused = b.create(tessera.Reuse, {
    source: room,
    condition: fits.as(bool),
    dynamicSizes: indexValues(
      b,
      sizes.filter((_, dim) => room.type.shape[dim] === DYNAMIC),
    ),
    result: room.type,
  });
  ensure(b, compare(b, "sle", length, sizes[axis]), "a tensor is longer than its room");
  const copied = sliceAt(headSizes.with(axis, select(b, fits, 0, headSizes[axis]).as(index)), axis);
  return tensor.insertSlice(b, tensor.extractSlice(b, head, copied), reused, copied);
}

/** Makes the argument and the result of `append` rooms, and writes the new rows in place where the table permits it. */
export function appendInRoom(fn: Operation, { concat, axis, input, output }: Append, row: TableRow): void {
  const { body } = fn.regions[0];
  const room = body.arguments[input].as(rankedTensor);
  const start = new Builder(body, body.first, concat.location);
  const past = narrowUses(start, room, room.uses, { row, axis, word: GrowthWord.inputLength });

  const b = Builder.before(concat);
  const [head, ...rest] = tensor.Concat.view(concat).inputs;
  const headSizes = tensor.sizesOf(b, head);
  let length = arith.indexValue(b, headSizes[axis]);
  const pieces = rest.map((piece) => {
    const sizes = tensor.sizesOf(b, piece);
    ensureSizes(b, sizes, headSizes.with(axis, sizes[axis]), `the sizes of the operands of '${concat.name}'`);
    const slice = sliceAt(sizes, axis, length);
    length = add(b, length, sizes[axis]);
    return { piece, slice };
  });
  const grown = pieces.reduce(
    (whole, { piece, slice }) => tensor.insertSlice(b, piece, whole, slice),
    roomFor(b, row, axis, length, { room, past, head }),
  );
  row.write(b, GrowthWord.outputLength, length);
  const returned = body.terminator.operand(output).as(rankedTensor);
  body.terminator.setOperand(output, tensor.castTo(b, grown, returned.type));
  concat.replaceWith([tensor.castTo(b, leadingPart(b, grown, axis, length), concat.result.as(rankedTensor).type)]);
}
