import {
  elementOf,
  f32,
  f64,
  i1,
  i32,
  i64,
  type Operation,
  range,
  type Type,
  VectorType,
} from "../../../../dialects/kit.ts";
import type { Target } from "../../../target.ts";

/** Lanes of a vector, by their row-major positions. One alone is held as a scalar, and more as a machine's vector. */
export type Piece = readonly number[];

const FEWEST_LANES = 4;
const ELEMENTS: readonly Type[] = [f32, f64, i32, i64, i1];
const ON_MASKS = /^arith\.(andi|ori|xori|select)$/;

/** How the vectors of a program are cut up to fit a target's registers. */
export class RegisterFile {
  private readonly known = new Map<VectorType, readonly Piece[]>();

  constructor(private readonly target: Target) {}

  holds(element: Type): boolean {
    return ELEMENTS.includes(element) && this.target.hasVectorsOf(element);
  }

  /** Whether the scalar op `sample` has an instruction for vectors. */
  computes(sample: Operation): boolean {
    const types = [...sample.operands, ...sample.results].map(({ type }) => type);
    const takesMasks = sample.operands.some(({ type }) => type === i1);
    const givesMask = types.at(-1) === i1 && !sample.name.startsWith("arith.cmp");
    if ((takesMasks || givesMask) && !ON_MASKS.test(sample.name)) return false;
    return (
      types.every((type) => this.holds(type)) && !sample.attribute("roundingmode") && this.target.vectorizes(sample)
    );
  }

  /** A run of `length` lanes: the widest vectors first, then narrower ones, and what is left as scalars. */
  cut(length: number, element: Type, start = 0): Piece[] {
    const pieces: Piece[] = [];
    let width = this.holds(element) ? this.target.lanes : 1;
    for (let done = 0; done < length; done += width) {
      while (width > length - done) width = width > FEWEST_LANES ? width / 2 : 1;
      pieces.push(range(width).map((lane) => start + done + lane));
    }
    return pieces;
  }

  /** No piece reaches from one row into the next. Dimensions of size 1 make no rows. */
  piecesOf(type: Type): readonly Piece[] {
    if (!(type instanceof VectorType)) return [[0]];
    const length = type.shape.findLast((size) => size > 1) ?? 1;
    const pieces =
      this.known.get(type) ??
      range(type.elementCount / length).flatMap((row) => this.cut(length, type.element, row * length));
    this.known.set(type, pieces);
    return pieces;
  }

  typesFor(type: Type): Type[] {
    return type instanceof VectorType ? this.piecesOf(type).map((piece) => typeOfPiece(piece, type)) : [type];
  }
}

export const typeOfPiece = ({ length }: Piece, whole: Type): Type =>
  length === 1 ? elementOf(whole) : VectorType.get([length], elementOf(whole));
