import { f32, i32, range } from "../../../../dialects/kit.ts";
import type { Algebra } from "../../../../terms/algebra.ts";
import { allLoadsIn, dependsOn, findTerms, staticSize, type Term, type Variable } from "../../../../terms/term.ts";
import { type Nest, substituted } from "../../../dispatch/nest.ts";
import { fromWord, toWord } from "../wgsl/operations.ts";
import { countOf, type Kernel, type Part, type Replacements } from "./kernel.ts";
import { addressesOf, type Roles, runsAlong } from "./roles.ts";
import { type Sum, Totals, withSumsInBlocks } from "./sums.ts";

/** A thread holds this many rows, and as many columns, in registers. */
const REGISTERS = 4;
/** The steps of each operand that workgroup memory holds at a time. */
const DEPTH = 16;
/** With three operands of 64 rows, the tiles take 12 of the 16 KiB. */
const MAX_OPERANDS = 3;

/** The rows or the columns of a product. */
interface Side {
  readonly loops: readonly Variable[];
  readonly threads: number;
  /** How many a workgroup takes, and how many workgroups that makes. */
  readonly length: number;
  readonly tiles: Term;
}

/** A side whose length is not known is usually a batch of tokens, and may be short. */
function sideOf(algebra: Algebra, loops: readonly Variable[]): Side {
  const count = countOf(algebra, loops);
  const threads = (staticSize(count) ?? 0) > 8 * REGISTERS ? 16 : 8;
  return { loops, threads, length: threads * REGISTERS, tiles: algebra.ceilDiv(count, threads * REGISTERS) };
}

/** The largest parts of a product's element that vary along only one side, or neither. Each is computed once for a tile. */
function operandsIn({ element, loops }: Sum, { rows, columns }: Roles): Term[] {
  const isOperand = (term: Term): term is Term =>
    term.isData &&
    dependsOn(term, loops) &&
    !(dependsOn(term, rows) && dependsOn(term, columns)) &&
    (term.type === f32 || term.type === i32);
  return findTerms([element], isOperand);
}

export function canTile(roles: Roles): boolean {
  const isFit = (sum: Sum): boolean => !sum.element.reduces && operandsIn(sum, roles).length <= MAX_OPERANDS;
  return roles.rows.length > 0 && roles.products.every(isFit);
}

/** One side as a thread sees it. */
interface Span extends Side {
  /** Where the workgroup's tile begins, and the thread's first place in that. */
  readonly start: string;
  readonly offset: string;
}

/** An operand's tile in workgroup memory, a row for each step. A spare word in each keeps threads off the same bank. */
class Tile {
  private readonly stride: number;
  readonly end: number;
  /** The places that this thread fills. */
  private readonly shares: { readonly place: string; readonly step: string; readonly replacements: Replacements }[];

  constructor(
    private readonly kernel: Kernel,
    readonly operand: Term,
    private readonly sum: Sum,
    readonly span: Span,
    private readonly start: number,
    threads: number,
  ) {
    const { length, loops } = span;
    const isAlongSide = runsAlong(addressesOf(allLoadsIn([operand])), loops.at(-1));
    this.stride = length + 1;
    this.end = start + DEPTH * this.stride;
    const placed = (place: string): { place: string; replacements: Replacements } => ({
      place,
      replacements: kernel.at(loops, `${span.start} + ${place}`).replacements,
    });
    // Neighbouring threads load neighbouring elements.
    const fixed = isAlongSide ? placed(`thread % ${length}u`) : undefined;
    this.shares = range((length * DEPTH) / threads).map((i) =>
      fixed
        ? { ...fixed, step: `thread / ${length}u + ${(i * threads) / length}u` }
        : { ...placed(`thread / ${DEPTH}u + ${(i * threads) / DEPTH}u`), step: `thread % ${DEPTH}u` },
    );
  }

  private word(step: string, place: string): string {
    return this.kernel.scratch(`${this.start}u + (${step}) * ${this.stride}u + ${place}`, this.end);
  }

  fill(firstStep: string): void {
    const { kernel, operand } = this;
    const steps = new Map<string, Replacements>();
    for (const { place, step, replacements } of this.shares) {
      const atStep = steps.get(step) ?? kernel.at(this.sum.loops, `${firstStep} + ${step}`).replacements;
      steps.set(step, atStep);
      const value = kernel.value(kernel.algebra.substitute(operand, [...replacements, ...atStep]));
      kernel.line(`${this.word(step, place)} = ${toWord(value, operand.type)};`);
    }
  }

  /** The operand in each of this thread's rows or columns. */
  read(step: string): Term[] {
    const { kernel, span } = this;
    const { type } = this.operand;
    return range(REGISTERS).map((i) =>
      kernel.named(type, fromWord(this.word(step, `${span.offset} + ${i * span.threads}u`), type)),
    );
  }
}

/** One of a thread's results. */
interface Cell {
  readonly y: number;
  readonly x: number;
  readonly replacements: (readonly [Term, Term])[];
  readonly conditions: readonly string[];
}

/** Adds the result of `sum` to what each of `cells` replaces. */
function multiply(
  kernel: Kernel,
  sum: Sum,
  roles: Roles,
  [down, across]: readonly Span[],
  cells: readonly Cell[],
): void {
  const { algebra } = kernel;
  const tiles: Tile[] = [];
  for (const operand of operandsIn(sum, roles)) {
    const span = dependsOn(operand, across.loops) ? across : down;
    tiles.push(new Tile(kernel, operand, sum, span, tiles.at(-1)?.end ?? 0, down.threads * across.threads));
  }
  const steps = countOf(algebra, sum.loops);
  const totals = new Totals(kernel, sum.combining, cells.length, algebra.ceilDiv(steps, DEPTH));
  const count = kernel.count(sum.loops);
  kernel.loop("0u", count, DEPTH, (first) => {
    for (const tile of tiles) tile.fill(first);
    kernel.barrier();
    const depth =
      (staticSize(steps) ?? 1) % DEPTH === 0 ? `${DEPTH}u` : kernel.let(`min(${DEPTH}u, ${count} - ${first})`);
    kernel.loop("0u", depth, 1, (step) => {
      const values = tiles.map((tile) => tile.read(step));
      const elements = cells.map(({ x, y, replacements }) => {
        const operands = tiles.map(({ operand, span }, i) => [operand, values[i][span === across ? x : y]] as const);
        return algebra.substitute(sum.element, [...operands, ...replacements]);
      });
      if (dependsOn(elements[0], sum.loops)) kernel.bindAll(sum.loops, `${first} + ${step}`);
      for (const [i, element] of elements.entries()) totals.add(i, element);
    });
    kernel.barrier();
    totals.endTrip(`${first} / ${DEPTH}u`);
  });
  totals.finish();
  for (const [i, { replacements }] of cells.entries())
    replacements.push([sum.term, totals.result(i, algebra.substitute(sum.term.reduction.inits[0], replacements))]);
}

/** A product or a convolution, tiled through workgroup memory and registers. */
export function tilesPart(algebra: Algebra, nest: Nest, roles: Roles): Part {
  const { batch, rows, columns, products } = roles;
  // Neighbouring threads store neighbouring elements.
  const [down, across] = (runsAlong([nest.address], rows.at(-1)) ? [columns, rows] : [rows, columns]).map((loops) =>
    sideOf(algebra, loops),
  );
  return {
    kind: "matmul",
    plan: `matmul, in tiles of ${down.length} x ${across.length} x ${DEPTH}, and ${REGISTERS} x ${REGISTERS} a thread`,
    threads: down.threads * across.threads,
    loops: nest.loops,
    groups: algebra.mul(countOf(algebra, batch), down.tiles, across.tiles),
    write(kernel, group): void {
      const strip = kernel.let(`${group} / ${kernel.low(across.tiles)}`);
      kernel.bindAll(batch, `${strip} / ${kernel.low(down.tiles)}`);
      const spanOf = (side: Side, tile: string, offset: string): Span => ({
        ...side,
        start: kernel.let(`${tile} % ${kernel.low(side.tiles)} * ${side.length}u`),
        offset: kernel.let(offset),
      });
      const spans = [
        spanOf(down, strip, `thread / ${across.threads}u`),
        spanOf(across, group, `thread % ${across.threads}u`),
      ];
      const [ys, xs] = spans.map(({ loops, start, offset, threads }) =>
        range(REGISTERS).map((i) => kernel.at(loops, `${start} + ${offset} + ${i * threads}u`)),
      );
      const cells = ys.flatMap((row, y) =>
        xs.map((column, x) => ({
          y,
          x,
          replacements: [...row.replacements, ...column.replacements],
          conditions: [row.isInside, column.isInside],
        })),
      );
      for (const sum of products) multiply(kernel, sum, roles, spans, cells);
      for (const { replacements, conditions } of cells)
        kernel.block(`if (${conditions.join(") & (")})`, () =>
          kernel.store(withSumsInBlocks(algebra, substituted(algebra, nest, replacements))),
        );
    },
  };
}
