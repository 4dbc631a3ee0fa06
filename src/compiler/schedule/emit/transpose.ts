import { type Builder, range, type Value, type VectorType } from "../../../dialects/kit.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import type { Load, Term, Variable } from "../../../terms/term.ts";
import type { Kernel } from "./kernel.ts";
import type { Library, Routine } from "./library.ts";
import type { Place } from "./vector-emitter.ts";

type Vector = Value<VectorType>;

/** Machines interleave within each four lanes, and move whole fours, in one instruction each. */
const QUAD = 4;

/** The columns of the square whose rows these are. */
function transposed(b: Builder, rows: readonly Vector[]): readonly Vector[] {
  const lanes = rows.length;
  const shuffle = (v1: Vector, v2: Vector, pick: (lane: number) => number): Vector =>
    b.create(vector.Shuffle, { v1, v2, mask: range(lanes).map(pick) });
  const interleaved = (given: readonly Vector[]): Vector[] =>
    range(lanes).map((i) => {
      const first = i - (i % QUAD) + ((i % QUAD) >> 1);
      const pick = (lane: number): number =>
        (lane % 2) * lanes + lane - (lane % QUAD) + 2 * (i % 2) + ((lane % QUAD) >> 1);
      return shuffle(given[first], given[first + 2], pick);
    });
  let square = interleaved(interleaved(rows));
  for (let size = QUAD; size < lanes; size *= 2)
    square = square.map((_, i, given) =>
      shuffle(given[i & ~size], given[i | size], (lane) => (lane & size ? lanes : 0) + (lane & ~size) + (i & size)),
    );
  return square;
}

/** A copy that reads along one loop and writes along another. Each takes at least a vector's worth of steps. */
export interface Transposition {
  readonly from: Load;
  readonly to: Place;
  readonly reads: Variable;
  readonly writes: Variable;
  /** How many elements further on the next copy will read, if the cache should be asked for those. */
  readonly ahead?: number;
}

/** Goes through registers in squares, where a gather would move each element alone. The last squares may overlap. */
export function transposeRoutine(library: Library, { from, to, reads, writes, ahead }: Transposition): Routine {
  const { algebra } = library;
  const { lanes } = library.target;
  const parameters = library.newParameters();
  const loops = [writes, reads].map((loop) => parameters.loop(loop, true));
  const source = parameters.term(from);
  const buffer = parameters.buffer(to.buffer);
  const address = parameters.term(to.address);
  const emit = (code: Kernel): void => {
    if (ahead) code.readAhead(source as Load, ahead);
    code.forEach(
      loops.map(({ size }) => algebra.loop(algebra.ceilDiv(size, lanes))),
      (squares) => {
        const corner = loops.map(({ size }, i) =>
          algebra.min(algebra.mul(squares[i], lanes), algebra.sub(size, lanes)),
        );
        const at = (term: Term, offsets: readonly (Term | number)[]): Term =>
          algebra.substitute(
            term,
            loops.map((loop, i) => [loop, algebra.add(corner[i], offsets[i])]),
          );
        const rows = range(lanes).map((row) => code.vector(at(source, [row, code.lane])));
        for (const [column, value] of transposed(code.builder, rows).entries())
          code.storeVector(value, { buffer, address: at(address, [0, column]) });
      },
    );
  };
  return { name: "transpose", parameters, settings: [ahead], emit };
}
