import { type Builder, f32, forEachIndex, type Rule, range, rule, type Type, type ViewOf } from "../../dialects/kit.ts";
import { extract, insert, permuted, Shuffle, shapeCast, Transpose, type Vector } from "../../dialects/vector/ops.ts";
import { dimsOf, isUnit } from "../../dialects/vector/shapes.ts";
import { assemble, poisonOf, subvector } from "./building.ts";
import { withLaneLimit } from "./limit.ts";

/** transpose(v) -> shape_cast(v), for a matrix of one row or one column */
const ofOneLine = rule("vector-transpose-line-to-shape-cast", Transpose, {
  match: ({ vector: { type }, permutation }) => type.rank === 2 && permutation[0] === 1 && dimsOf(type).some(isUnit),
  build: (_, b, { vector, result }) => shapeCast(b, vector, result.type),
});

/** transpose(v) -> each part of v inserted at its new position. The last dimensions move whole if they stay last. */
const partByPart = rule("vector-lower-transpose", Transpose, {
  match: ({ vector }) => !vector.type.isScalable,
  build(_, b, { vector, permutation, result }) {
    const moved = permutation.slice(0, permutation.findLastIndex((from, to) => from !== to) + 1);
    let built = poisonOf(b, result.type);
    forEachIndex(vector.type.shape.slice(0, moved.length), (at) => {
      built = insert(b, extract(b, vector, at), built, permuted(at, moved));
    });
    return built;
  },
});

export interface Matrix {
  readonly rows: number;
  readonly columns: number;
}

/** The operand's two sizes, if all others are 1 and these two change places. */
export function swappedMatrix({ vector: { type }, permutation }: ViewOf<typeof Transpose>): Matrix | undefined {
  const [second, first, ...others] = permutation.filter((from) => type.shape[from] > 1);
  const isSwap = !type.isScalable && others.length === 0 && first < second;
  return isSwap ? { rows: type.shape[first], columns: type.shape[second] } : undefined;
}

export const flattened = (b: Builder, vector: Vector): Vector =>
  shapeCast(b, vector, vector.type.withShape([vector.type.elementCount]));

/** transpose(v) -> one shuffle of all the elements of v */
const oneShuffle = rule("vector-transpose-to-shuffle", Transpose, {
  match: swappedMatrix,
  build({ rows, columns }, b, { vector, result }) {
    const flat = flattened(b, vector);
    const mask = range(rows * columns).map((i) => (i % rows) * columns + Math.floor(i / rows));
    return shapeCast(b, b.create(Shuffle, { v1: flat, v2: flat, mask }), result.type);
  },
});

/** One round of a network of shuffles: for each new row, the two old rows that it reads and the lanes that it picks. */
type Round = (row: number) => { first: number; second: number; mask: readonly number[] };

/** x86 shuffles work inside blocks of four lanes. A pick from 4 on reads the same block of the second row. */
const inEachBlock = (width: number, picks: readonly number[]): number[] =>
  range(width / 4).flatMap((block) => picks.map((pick) => 4 * block + (pick % 4) + (pick < 4 ? 0 : width)));

const wholeBlocks = (blocks: readonly number[]): number[] =>
  blocks.flatMap((block) => range(4).map((lane) => 4 * block + lane));

/** Pairs each row with the one `distance` away. The first of a pair gets the lanes `low`, and the other `high`. */
const butterfly =
  (distance: number, low: readonly number[], high: readonly number[]): Round =>
  (row): ReturnType<Round> => ({ first: row & ~distance, second: row | distance, mask: row & distance ? high : low });

/** Transposes each block of four rows by four lanes. */
const blockRounds = (width: number): Round[] => [
  butterfly(1, inEachBlock(width, [0, 4, 1, 5]), inEachBlock(width, [2, 6, 3, 7])),
  (row): ReturnType<Round> => {
    const first = (row & ~3) | ((row >> 1) & 1);
    return { first, second: first + 2, mask: inEachBlock(width, row & 1 ? [2, 3, 6, 7] : [0, 1, 4, 5]) };
  },
];

/** A rule that transposes matrices of one size by `rounds` of shuffles of their rows. */
function shuffleNetwork(name: string, size: Matrix, rounds: readonly Round[], element?: Type): Rule {
  return rule(name, Transpose, {
    match(op) {
      const matrix = swappedMatrix(op);
      const { type } = op.vector;
      return (
        matrix?.rows === size.rows && matrix.columns === size.columns && type.element === (element ?? type.element)
      );
    },
    build(_, b, { vector, result }) {
      const matrix = shapeCast(b, flattened(b, vector), vector.type.withShape([size.rows, size.columns]));
      const shuffled = (rows: readonly Vector[], round: Round): Vector[] =>
        rows.map((_, row) => {
          const { first, second, mask } = round(row);
          return b.create(Shuffle, { v1: rows[first], v2: rows[second], mask });
        });
      const given = range(size.rows).map((row) => subvector(b, matrix, [row]));
      const rows = rounds.reduce(shuffled, given);
      const built = assemble(b, poisonOf(b, matrix.type), 1, ([row]) => rows[row]);
      return shapeCast(b, flattened(b, built), result.type);
    },
  });
}

const evenBlocks = wholeBlocks([0, 2, 4, 6]);
const oddBlocks = wholeBlocks([1, 3, 5, 7]);
const shuffle16x16 = shuffleNetwork("vector-transpose-16x16", { rows: 16, columns: 16 }, [
  ...blockRounds(16),
  butterfly(4, evenBlocks, oddBlocks),
  butterfly(8, evenBlocks, oddBlocks),
]);

const lowHalves = wholeBlocks([0, 2]);
const highHalves = wholeBlocks([1, 3]);
const joinHalves: Round = (row) => {
  const first = 2 * (row & 1);
  return { first, second: first + 1, mask: row & 2 ? highHalves : lowHalves };
};

/** Transposes of 4x8 and 8x8 `f32`, in shuffles that are each one instruction of AVX2. */
export const avx2TransposeRules: readonly Rule[] = [
  shuffleNetwork("vector-transpose-4x8", { rows: 4, columns: 8 }, [...blockRounds(8), joinHalves], f32),
  shuffleNetwork(
    "vector-transpose-8x8",
    { rows: 8, columns: 8 },
    [...blockRounds(8), butterfly(4, lowHalves, highHalves)],
    f32,
  ),
];

const STRATEGIES = {
  eltwise: [],
  llvmintr: [],
  shuffle_1d: [oneShuffle],
  shuffle_16x16: [shuffle16x16, oneShuffle],
};

export type TransposeStrategy = keyof typeof STRATEGIES;
export const TRANSPOSE_STRATEGIES = Object.keys(STRATEGIES) as TransposeStrategy[];

/** Lower transposes by `strategy` where it applies, and to extractions and insertions elsewhere. */
export const transposeRules = (strategy: TransposeStrategy): Rule[] =>
  withLaneLimit([ofOneLine, ...STRATEGIES[strategy], partByPart]);
