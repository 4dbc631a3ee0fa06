import type { Algebra } from "../../../terms/algebra.ts";
import { polynomialOf } from "../../../terms/polynomial.ts";
import { allReductionsIn, dependsOn, isLoad, loadsIn, type Term, type Variable } from "../../../terms/term.ts";
import { type Nest, substituted } from "../../dispatch/nest.ts";
import { isConstant } from "../buffers.ts";
import type { RowGroup } from "./plan.ts";

/** Rows that a unit takes. A contraction packs its other operand once for each block, so it wants many. */
const CONTRACTION_ROWS = 64;
const OTHER_ROWS = 4;

const holdsContraction = ({ kind }: Nest): boolean => kind === "contraction";
export const rowLengthOf = ({ loops }: Nest): Term => loops[loops.length - 1].size;

/** Whether `nest` could be in a group. Weights would be streamed again for each block, so their products stay out. */
export function mayJoinGroup(nest: Nest): boolean {
  const reductions = allReductionsIn([nest.value]);
  if (
    nest.loops.length < 2 ||
    nest.guards.length > 0 ||
    reductions.some(({ reduction }) => reduction.guards.length > 0)
  )
    return false;
  if (!holdsContraction(nest)) return reductions.length > 0;
  const operands = loadsIn(reductions.flatMap(({ reduction }) => reduction.steps));
  // Without a batch of known length there could be too few blocks to share among threads.
  const hasBatch = nest.loops
    .slice(0, -2)
    .some(({ size }) => polynomialOf(size).monomials.every(({ coefficient }) => coefficient > 1n));
  return hasBatch && !operands.some(({ source }) => isConstant(source));
}

/** `nests` as a group, if their loops are batch, rows and columns, and they agree on the first two. */
export function asRowGroup(algebra: Algebra, nests: readonly Nest[]): RowGroup | undefined {
  const batchSizesOf = ({ loops }: Nest): Term[] => loops.slice(0, -2).map(({ size }) => size);
  const rowsOf = ({ loops }: Nest): Variable => loops[loops.length - 2];
  const batchSize = algebra.mul(...batchSizesOf(nests[0]));
  const rowCount = rowsOf(nests[0]).size;
  if (nests.some((nest) => algebra.mul(...batchSizesOf(nest)) !== batchSize || rowsOf(nest).size !== rowCount))
    return undefined;

  const blockRows = nests.some(holdsContraction) ? CONTRACTION_ROWS : OTHER_ROWS;
  const batch = algebra.loop(batchSize);
  const block = algebra.loop(algebra.ceilDiv(rowCount, blockRows));
  const firstRow = algebra.mul(block, blockRows);
  const row = algebra.loop(algebra.min(blockRows, algebra.sub(rowCount, firstRow)));
  const widths = new Map(nests.slice(0, -1).map((nest) => [nest.buffer, rowLengthOf(nest)]));
  const result = nests[nests.length - 1].buffer;

  let staysInRow = true;
  const fromBlockStart = (address: Term, width: Term): Term => {
    const local = algebra.sub(address, algebra.mul(algebra.add(algebra.mul(batch, rowCount), firstRow), width));
    const column = algebra.sub(local, algebra.mul(row, width));
    staysInRow &&=
      !dependsOn(column, [batch, block, row]) &&
      algebra.facts.isNonNegative(column) &&
      algebra.facts.isAtMost(column, width, 1n);
    return local;
  };
  const members = nests.map((nest) => {
    const indices = [...algebra.delinearize(batch, batchSizesOf(nest)), algebra.add(firstRow, row)];
    const blocked = substituted(
      algebra,
      nest,
      indices.map((index, i) => [nest.loops[i], index]),
      (term) => {
        if (!isLoad(term)) return undefined;
        const width = widths.get(term.source);
        staysInRow &&= term.source !== result;
        return width && algebra.load(term.source, [fromBlockStart(term.indices[0], width)], term.type);
      },
    );
    const width = widths.get(nest.buffer);
    return {
      ...blocked,
      address: width ? fromBlockStart(blocked.address, width) : blocked.address,
      loops: [row, ...nest.loops.slice(-1)],
    };
  });
  return staysInRow ? { units: [batch, block], members, blockRows } : undefined;
}
