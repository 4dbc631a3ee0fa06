import {
  type Builder,
  elementOf,
  i1,
  Operation,
  range,
  sameItems,
  Value,
  VectorType,
} from "../../../../dialects/kit.ts";
import * as vector from "../../../../dialects/vector/ops.ts";
import { type Piece, type RegisterFile, typeOfPiece } from "./pieces.ts";

/** Builds a piece of a vector. It may decline any piece but a single lane, which is then put together lane by lane. */
export type Source = (piece: Piece) => Value | undefined;

/** A machine's vector of these scalars. */
export function joined(b: Builder, elements: readonly Value[]): Value {
  if (elements.length === 1) return elements[0];
  const type = VectorType.get([elements.length], elements[0].type);
  return elements.every((element) => element === elements[0])
    ? b.create(vector.Broadcast, { source: elements[0], vector: type })
    : b.create(vector.FromElements, { elements, dest: type });
}

/** A lane of a piece. */
export function laneIn(b: Builder, piece: Value, lane: number): Value {
  const op = piece.definingOp;
  if (!(piece.type instanceof VectorType)) return piece;
  if (op?.def === vector.FromElements) return op.operand(lane);
  if (op?.def === vector.Broadcast && !(op.operand(0).type instanceof VectorType)) return op.operand(0);
  return b.create(vector.Extract, {
    source: piece as vector.Vector,
    static_position: [lane],
    result: elementOf(piece.type),
  });
}

/**
 * The lanes of one value. Each piece is built when it is first asked for, where the value was defined. So a broadcast
 * or a transposition costs nothing of itself: it only changes which lanes of its operand are asked for.
 */
export class Lanes {
  private readonly built = new Map<string, Value>();

  constructor(
    private readonly b: Builder,
    private readonly source: Source,
    /** How many other values one request may pass through. */
    readonly depth = 0,
  ) {}

  /** Of a value that is in the `values` of these `pieces` already. */
  static holding(b: Builder, pieces: readonly Piece[], values: readonly Value[]): Lanes {
    const places = pieces.flatMap((piece, i) => piece.map((_, lane) => ({ value: values[i], lane })));
    return new Lanes(b, (piece) => {
      const wanted = piece.map((position) => places[position]);
      const [first, second = first, third] = new Set(wanted.map(({ value }) => value));
      if (piece.length === 1) return laneIn(b, first, wanted[0].lane);
      const type = typeOfPiece(piece, first.type);
      if (third || first.type !== type || second.type !== type) return undefined;
      const mask = wanted.map(({ value, lane }) => (value === first ? lane : piece.length + lane));
      if (sameItems(mask, range(piece.length))) return first;
      // In a mask, a lane is wider than its type says.
      if (elementOf(type) === i1) return undefined;
      return b.create(vector.Shuffle, { v1: first as vector.Vector, v2: second as vector.Vector, mask, vector: type });
    });
  }

  at(piece: Piece): Value {
    const key = piece.join();
    let value = this.built.get(key);
    if (!value) {
      const isUniform = piece.length > 1 && piece.every((lane) => lane === piece[0]);
      value =
        (!isUniform && this.source(piece)) ||
        joined(
          this.b,
          piece.map((lane) => this.at([lane])),
        );
      this.built.set(key, value);
    }
    return value;
  }
}

/** A copy of the elementwise `op` on `operands`, which are pieces of one width. */
function onPieces(op: Operation, operands: readonly Value[], piece: Piece): Operation {
  const types = op.results.map(({ type }) => typeOfPiece(piece, type));
  return new Operation(op.def, op.location, operands, types, op.properties, op.attributes, []);
}

/** Whether the target has an instruction for the elementwise `op` on vectors. */
export function hasInstruction(registers: RegisterFile, op: Operation): boolean {
  const scalars = op.operands.map(({ type }) => new Value(elementOf(type), undefined, 0));
  const sample = onPieces(op, scalars, [0]);
  const answer = registers.computes(sample);
  sample.erase();
  return answer;
}

export const applied = (b: Builder, op: Operation, operands: readonly Value[], piece: Piece): readonly Value[] =>
  b.insert(onPieces(op, operands, piece)).results;
