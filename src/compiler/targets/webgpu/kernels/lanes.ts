// Kernels in which the threads of a workgroup share the steps of sums.
import type { Algebra } from "../../../../terms/algebra.ts";
import { dependsOn, staticSize, type Term, type Variable } from "../../../../terms/term.ts";
import { type Nest, substituted } from "../../../dispatch/nest.ts";
import { ALL_THREADS, countOf, type Kernel, type Lanes, type Part, THREADS } from "./kernel.ts";
import { addressesOf, operandsOf, runsAlong } from "./roles.ts";
import { type Sum, stridesOf, sumTogether, widened, withSumsInBlocks } from "./sums.ts";

/** Takes `sums`, which are the same for all threads, and gives what to put for each. */
function sumForAll(kernel: Kernel, sums: readonly Sum[]): [Term, Term][] {
  const results: [Term, Term][] = [];
  for (const sum of sums) results.push([sum.term, sumTogether(kernel, sum, [results], ALL_THREADS)[0]]);
  return results;
}

/** A workgroup takes the `sums` of one row, and then goes along the row, as softmax and layer norm do. */
export function rowsPart(algebra: Algebra, nest: Nest, sums: readonly Sum[]): Part {
  const rows = nest.loops.filter((loop) => sums.some(({ term }) => term.variables.has(loop)));
  const columns = nest.loops.filter((loop) => !rows.includes(loop));
  return {
    kind: "rows",
    plan: `rows, a workgroup a row and its ${sums.length} sum${sums.length > 1 ? "s" : ""}`,
    threads: THREADS,
    loops: nest.loops,
    groups: countOf(algebra, rows),
    write(kernel, group): void {
      kernel.bindAll(rows, group);
      const rest = withSumsInBlocks(algebra, substituted(algebra, nest, sumForAll(kernel, sums)));
      kernel.loop("thread", kernel.count(columns), THREADS, (column) => {
        kernel.bindAll(columns, column);
        kernel.store(rest);
      });
    },
  };
}

const powerAtMost = (count: number): number => 2 ** Math.floor(Math.log2(Math.max(count, 1)));
const powerAtLeast = (count: number): number => 2 ** Math.ceil(Math.log2(count));

/** How many threads share a sum of unknown length, and the most that share any but a very long one. */
const USUAL_LANES = 32;
const LONG_SUM = 2048;
/** Threads that read neighbouring columns, each four. Fewer leave more workgroups for a narrow matrix. */
const SIDE_BY_SIDE = { narrow: 8, wide: 32, wideFrom: 2048 };

/** Neighbouring threads go the way that memory does: along the steps, or along the columns. */
function lanesFor(steps: number | undefined, columns: number, areColumnsClose: boolean): Lanes {
  const { narrow, wide, wideFrom } = SIDE_BY_SIDE;
  const useful = steps === undefined ? USUAL_LANES : powerAtMost(steps / 2);
  const usual = areColumnsClose
    ? THREADS / (columns < wideFrom ? narrow : wide)
    : (steps ?? 0) < LONG_SUM
      ? USUAL_LANES
      : THREADS;
  const count = Math.max(Math.min(useful, usual), THREADS / Math.min(powerAtLeast(columns), THREADS));
  return areColumnsClose ? { first: THREADS / count, end: THREADS } : { first: 1, end: count };
}

/** The columns that one thread takes of each product, so that it reads the other side once for them. */
const COLUMNS_IN_REGISTERS = 4;

/**
 * A workgroup takes a few `columns` of one row, and a few threads share the steps of each: a product of a matrix and a
 * vector, or any other reduction. Those of `sums` that the columns do not move are taken first, by all threads.
 */
export function columnsPart(
  algebra: Algebra,
  nest: Nest,
  sums: readonly Sum[],
  columns: readonly Variable[],
  kind: "matvec" | "reduce",
): Part {
  const rows = nest.loops.filter((loop) => !columns.includes(loop));
  const own = sums.filter(({ term }) => dependsOn(term, columns));
  const areColumnsClose = runsAlong(addressesOf(operandsOf(own)), columns.at(-1));
  const width = kind === "matvec" || areColumnsClose ? powerAtMost(COLUMNS_IN_REGISTERS / own.length) : 1;
  const { loops, steps } = widened(algebra, columns, width);
  const count = countOf(algebra, loops);
  const trips = staticSize(countOf(algebra, stridesOf(algebra, own[0]).loops));
  const lanes = lanesFor(trips, staticSize(count) ?? Infinity, areColumnsClose);
  const laneCount = lanes.end / lanes.first;
  const side = THREADS / laneCount;
  const blocks = algebra.ceilDiv(count, side);
  return {
    kind,
    plan: `${kind}, in workgroups of ${side * steps.length} columns, whose steps ${laneCount} threads share`,
    threads: THREADS,
    loops: nest.loops,
    groups: algebra.mul(countOf(algebra, rows), blocks),
    write(kernel, group): void {
      kernel.bindAll(rows, `${group} / ${kernel.low(blocks)}`);
      const shared = sumForAll(
        kernel,
        sums.filter((sum) => !own.includes(sum)),
      );
      const position = areColumnsClose ? `thread % ${side}u` : `thread / ${laneCount}u`;
      const { replacements, isInside } = kernel.at(loops, `${group} % ${kernel.low(blocks)} * ${side}u + ${position}`);
      const places = steps.map((step) => [
        ...shared,
        ...replacements,
        ...step.map(([column, index]) => [column, algebra.substitute(index, replacements)] as const),
      ]);
      for (const sum of own)
        for (const [i, result] of sumTogether(kernel, sum, places, lanes).entries()) places[i].push([sum.term, result]);
      kernel.block(`if (${isInside}) & ((thread & ${lanes.end - lanes.first}u) == 0u)`, () => {
        for (const place of places) kernel.store(withSumsInBlocks(algebra, substituted(algebra, nest, place)));
      });
    },
  };
}
