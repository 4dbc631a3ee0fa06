import type { Algebra } from "../../terms/algebra.ts";
import { polynomialOf } from "../../terms/polynomial.ts";
import {
  dependsOn,
  everywhere,
  findTerms,
  isLoad,
  isReduced,
  type Source,
  type Term,
  type Variable,
} from "../../terms/term.ts";
import { isContraction } from "../fuse/lazy-tensor.ts";
import type { Kernel } from "./kernel.ts";
import { type Nest, substituted } from "./nest.ts";

/** Rows that a unit takes. A contraction packs its other operand once for each block, so it wants many. */
const [CONTRACTION_ROWS, OTHER_ROWS] = [64, 4];

/**
 * Nests that each read, row for row, what the one before wrote, as in softmax and attention. They run as one kernel, a
 * block of rows at a time, and what passes between them never leaves each thread's scratch.
 */
export interface RowGroup {
  readonly units: readonly Variable[];
  /** Over one block of rows. The buffers between them are addressed from the block's start. */
  readonly members: readonly Nest[];
  readonly blockRows: number;
}

const holdsContraction = ({ value, loops }: Nest): boolean =>
  findTerms([value], isReduced).some(({ reduction }) => isContraction(reduction, loops));
const widthOf = ({ loops }: Nest): Term => loops[loops.length - 1].size;

/** Whether `nest` could be in a group. Weights would be streamed again for each block, so their products stay out. */
export function mayJoinGroup(nest: Nest, isConstant: (source: Source) => boolean): boolean {
  const reductions = findTerms([nest.value], isReduced, everywhere);
  if (
    nest.loops.length < 2 ||
    nest.guards.length > 0 ||
    reductions.some(({ reduction }) => reduction.guards.length > 0)
  )
    return false;
  if (!holdsContraction(nest)) return reductions.length > 0;
  const operands = findTerms(
    reductions.flatMap(({ reduction }) => reduction.steps),
    isLoad,
  );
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
  const [batchSize, rowCount] = [algebra.mul(...batchSizesOf(nests[0])), rowsOf(nests[0]).size];
  if (nests.some((nest) => algebra.mul(...batchSizesOf(nest)) !== batchSize || rowsOf(nest).size !== rowCount))
    return undefined;

  const blockRows = nests.some(holdsContraction) ? CONTRACTION_ROWS : OTHER_ROWS;
  const [batch, block] = [algebra.loop(batchSize), algebra.loop(algebra.ceilDiv(rowCount, blockRows))];
  const firstRow = algebra.mul(block, blockRows);
  const row = algebra.loop(algebra.min(blockRows, algebra.sub(rowCount, firstRow)));
  const widths = new Map(nests.slice(0, -1).map((nest) => [nest.buffer, widthOf(nest)]));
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

export function emitRowGroup(
  kernel: Kernel,
  { units, members, blockRows }: RowGroup,
  emitMember: (member: Nest) => void,
): void {
  const { algebra } = kernel;
  for (const member of members.slice(0, -1))
    kernel.keepInScratch(member.buffer, member.value.type, algebra.mul(widthOf(member), blockRows));
  kernel.forEachUnit(units, () => {
    for (const member of members) kernel.unlessEmpty([widthOf(member)], () => emitMember(member));
  });
}
