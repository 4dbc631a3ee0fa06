import * as arith from "../../../dialects/arith/ops.ts";
import { elementBytes, i1, range, type Type, type Value } from "../../../dialects/kit.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { type Apply, isApply, type Load, sizesOf, type Term, type Variable } from "../../../terms/term.ts";
import { type Store, substituted } from "../../dispatch/nest.ts";
import type { MicroKernel } from "../../target.ts";
import { type Blocking, needsBlocks, reduceInBlocks, TILE_BLOCKING } from "../plans/blocked-sums.ts";
import type { Combining } from "../plans/combining.ts";
import { apartFromScale } from "../plans/factoring.ts";
import { summedInHalves } from "../plans/nibbles.ts";
import { wordByWord, wordStepsOf } from "../plans/words.ts";
import type { Kernel } from "./kernel.ts";
import type { Library, Routine } from "./library.ts";
import type { Parameters } from "./parameters.ts";
import { RowWriter } from "./rows.ts";
import type { Prefetch } from "./vector-emitter.ts";

// The inner loops of contractions. Each is a routine, which every contraction of the same form shares.

const CACHE_LINE_BYTES = 64;

/** The sums of one unit of a contraction: for each row and column, an element over all steps. */
export interface UnitSums {
  readonly microKernel: MicroKernel;
  readonly combining: Combining;
  readonly steps: readonly Variable[];
  /** Within the unit's block of rows, and within one panel. */
  readonly row: Variable;
  readonly column: Variable;
  /** The scratch that gets the sums: panel after panel, and in each, row after row. */
  readonly sums: Value;
}

/** Each load asks the cache for what is that far on. */
type ReadsAhead = readonly (readonly [Load, number])[];

const distancesIn = (parameters: Parameters, ahead: ReadsAhead): Map<Load, number> =>
  new Map(ahead.map(([load, distance]) => [parameters.term(load) as Load, distance]));

/** `UnitSums` as a routine sees them, and how it adds them up. */
interface Sums extends UnitSums {
  readonly blocking: Blocking | undefined;
}

function sumsFor(algebra: Algebra, parameters: Parameters, unit: UnitSums, needsSizes = false): Sums {
  const blocking = needsBlocks(algebra, unit.combining, { loops: unit.steps }, TILE_BLOCKING)
    ? TILE_BLOCKING
    : undefined;
  return {
    ...unit,
    blocking,
    // No address depends on how many steps the outermost loop takes, so products that differ in that share a routine.
    steps: unit.steps.map((loop, i) => parameters.loop(loop, i === 0 && !blocking && !needsSizes)),
    row: parameters.loop(unit.row, true),
    column: parameters.loop(unit.column),
    sums: parameters.buffer(unit.sums),
  };
}

const settingsOf = ({ combining, blocking, microKernel }: Sums): unknown[] => [
  microKernel.heights,
  combining.kind,
  blocking?.plainSteps,
];

/** The place of one sum, in the panel that begins `rowsBefore` rows into the scratch. */
function placeOf(algebra: Algebra, { sums, row, column }: Sums, rowsBefore: Term | number): Omit<Store, "value"> {
  return {
    buffer: sums,
    address: algebra.add(algebra.mul(algebra.add(rowsBefore, row), column.size), column),
    guards: [],
  };
}

/** What all rows subtract, such as a zero point's share, is summed once, and the rows start from it. */
function summed(algebra: Algebra, { combining, steps, blocking, row }: Sums, given: readonly Term[]): Term[] {
  const sumOf = (elements: readonly Term[], inits = elements.map(() => combining.identity)): Term[] =>
    reduceInBlocks(algebra, combining, { loops: steps, elements, inits }, blocking);
  const isShared = (term: Term): term is Apply =>
    combining.kind === "add" &&
    isApply(term, "arith.subi") &&
    term.variables.has(row) &&
    !term.operands[1].variables.has(row);
  if (!given.every(isShared)) return sumOf(given);
  const [own, shared] = [0, 1].map((side) => given.map(({ operands }) => operands[side]));
  return sumOf(
    own,
    sumOf(shared).map((sum) => algebra.op(arith.SubI, [combining.identity, sum])),
  );
}

/** Makes each of `stores` for `height` rows from `start`, and for every column of the panel, all in registers at once. */
function storeTile(
  code: Kernel,
  sums: Sums,
  stores: readonly Store[],
  start: Term,
  height: number,
  prefetch?: Prefetch,
): void {
  const { algebra } = code;
  const positions = new RowWriter(code).positions(algebra.integer(0), sums.microKernel);
  const at = (store: Store, row: number, position: Term): Store =>
    substituted(algebra, store, [
      [sums.row, algebra.add(start, row)],
      [sums.column, position],
    ]);
  const given = stores.map(({ value }) => value);
  const values = code.target.byteDots === "nibble-pairs" ? summedInHalves(algebra, given) : given;
  const tile = range(height).flatMap((row) =>
    stores.flatMap((store, i) => positions.map((position) => at({ ...store, value: values[i] }, row, position))),
  );
  code.storeAll(tile, prefetch);
}

/** Calls `emit` for each height, with the first row that is left for it and the number of such tiles. */
function forEachHeight(
  algebra: Algebra,
  rowCount: Term,
  heights: readonly number[],
  emit: (height: number, start: Term, count: Term) => void,
): void {
  let done = algebra.integer(0);
  for (const height of heights) {
    const count = algebra.div(algebra.sub(rowCount, done), height);
    emit(height, done, count);
    done = algebra.add(done, algebra.mul(count, height));
  }
}

/** The parts of a routine that has code for each list of tile heights. */
function byHeights(
  { heights, variants = {} }: MicroKernel,
  emit: (code: Kernel, heights: readonly number[]) => void,
): Pick<Routine, "emit" | "variants"> {
  const others = Object.entries(variants).map(
    ([name, own]) => [name, (code: Kernel): void => emit(code, own)] as const,
  );
  return { emit: (code) => emit(code, heights), variants: new Map(others) };
}

/** The packed weights that a panel is, or is computed from: where their next panel begins, and where they end. */
export interface Weights {
  readonly buffer: Load["source"];
  readonly type: Type;
  /** How many elements they have for each step. */
  readonly stepSize: number;
  readonly next: Term;
  readonly end: Term;
}

/**
 * The first tile to run over a panel of weights would wait for memory, while the others leave the bus idle. So tile
 * `tile` of `tiles` reads its share of the next panel, a little at each step.
 */
function nextPanelAhead(
  { algebra, target }: Kernel,
  { steps }: Sums,
  { buffer, type, stepSize, next, end }: Weights,
  tile: Term,
  tiles: Term,
): Prefetch {
  // Where it takes a real load, the loop has no instruction to spare for a stride.
  const advance = target.hasPrefetch
    ? algebra.min(algebra.ceilDiv(stepSize, tiles), CACHE_LINE_BYTES / elementBytes(type))
    : 1;
  const share = algebra.mul(...sizesOf(steps), advance);
  const start = algebra.min(algebra.add(next, algebra.mul(tile, share)), algebra.sub(end, share));
  return {
    buffer,
    address: algebra.add(start, algebra.mul(algebra.linearize(steps, sizesOf(steps)), advance)),
  };
}

/** Register tiles over one panel. */
export function matmulRoutine(
  library: Library,
  unit: UnitSums,
  element: Term,
  streamed: Weights | undefined,
  ahead: ReadsAhead,
): Routine {
  const { algebra } = library;
  const parameters = library.newParameters();
  const sums = sumsFor(algebra, parameters, unit);
  const own = parameters.term(element);
  const weights = streamed &&
    !sums.blocking && {
      ...streamed,
      buffer: parameters.buffer(streamed.buffer),
      next: parameters.number(streamed.next),
      end: parameters.number(streamed.end),
    };
  const distances = distancesIn(parameters, ahead);
  const emit = (code: Kernel, heights: readonly number[]): void => {
    for (const [load, distance] of distances) code.readAhead(load, distance);
    const store = { ...placeOf(algebra, sums, 0), value: summed(algebra, sums, [own])[0] };
    forEachHeight(algebra, sums.row.size, heights, (height, start, count) =>
      code.repeat(count, (tile) => {
        const prefetch =
          weights && height === heights[0] ? nextPanelAhead(code, sums, weights, tile, count) : undefined;
        storeTile(code, sums, [store], algebra.add(start, algebra.mul(tile, height)), height, prefetch);
      }),
    );
  };
  return {
    name: "matmul",
    parameters,
    settings: [...settingsOf(sums), streamed?.stepSize, ...distances.values()],
    ...byHeights(unit.microKernel, emit),
  };
}

/** Register tiles over a few steps of each panel in turn. `element` is that of panel `member` of the unit. */
export function fewRowsRoutine(
  library: Library,
  unit: UnitSums,
  element: Term,
  member: Variable,
  stretchSteps: number,
): Routine {
  const { algebra } = library;
  const parameters = library.newParameters();
  const inner = unit.steps[unit.steps.length - 1];
  const { stretch, step, position } = algebra.inStretches(algebra.div(inner.size, stretchSteps), stretchSteps);
  const sums = sumsFor(algebra, parameters, { ...unit, steps: [...unit.steps.slice(0, -1), stretch, step] });
  const ownMember = parameters.loop(member, true);
  const own = parameters.term(algebra.substitute(element, [[inner, position]]));
  const emit = (code: Kernel, heights: readonly number[]): void => {
    const { combining, row, steps } = sums;
    const place = placeOf(algebra, sums, algebra.mul(ownMember, row.size));
    const inits = [algebra.load(place.buffer, [place.address], own.type)];
    const [value] = reduceInBlocks(algebra, combining, { loops: steps.slice(-1), elements: [own], inits }, undefined);
    const cleared = { ...place, value: combining.identity };
    code.forEach([ownMember], () => code.repeat(row.size, (at) => storeTile(code, sums, [cleared], at, 1)));
    // The sums' addresses depend on the member, so their loads stay inside these loops too.
    code.forEach(steps.slice(0, -1), () =>
      forEachHeight(algebra, row.size, heights, (height, start, count) =>
        code.branch(algebra.compare("sgt", count, 0), () =>
          code.forEach([ownMember], () =>
            code.repeat(count, (tile) =>
              storeTile(code, sums, [{ ...place, value }], algebra.add(start, algebra.mul(tile, height)), height),
            ),
          ),
        ),
      ),
    );
  };
  return { name: "fewrows", parameters, settings: settingsOf(sums), ...byHeights(unit.microKernel, emit) };
}

/** The sums of `elements`, with each scale applied to the sum along the innermost loop. */
function summedThenScaled(algebra: Algebra, sums: Sums, elements: readonly Term[]): Term[] {
  const inner = sums.steps[sums.steps.length - 1];
  const parts = elements.map((element) => apartFromScale(algebra, element, inner));
  const groups = summed(
    algebra,
    { ...sums, steps: [inner] },
    parts.map(({ unscaled }) => unscaled),
  );
  const scaled = groups.map((group, i) => algebra.op(arith.MulF, [group, parts[i].scale]));
  return summed(algebra, { ...sums, steps: sums.steps.slice(0, -1) }, scaled);
}

/** Whether any of `stores` has left a value that is infinite or NaN. */
function leftNonFinite(code: Kernel, sums: Sums, stores: readonly Store[]): Term {
  const { algebra } = code;
  const writer = new RowWriter(code);
  const zeroOrNaN = stores.flatMap(({ buffer, address, value }) =>
    writer.positions(algebra.integer(0), sums.microKernel).map((position) => {
      const at = algebra.substitute(address, [
        [sums.row, algebra.integer(0)],
        [sums.column, position],
      ]);
      const sum = algebra.load(buffer, [at], value.type);
      return algebra.op(arith.SubF, [sum, sum]);
    }),
  );
  const total = algebra.across(
    "add",
    code.lane,
    zeroOrNaN.reduce((a, b) => algebra.op(arith.AddF, [a, b])),
  );
  return algebra.op(arith.CmpF, [total, total], i1, { predicate: "uno" });
}

/** One row times several panels at once. Each of `elements` is that of one panel. */
export function matvecRoutine(
  library: Library,
  unit: UnitSums,
  elements: readonly Term[],
  factorsScales: boolean,
  ahead: ReadsAhead,
): Routine {
  const { algebra } = library;
  const parameters = library.newParameters();
  const sums = sumsFor(algebra, parameters, unit, wordStepsOf(elements, unit.steps[0]) > 1);
  const own = elements.map((element) => parameters.term(element));
  const distances = distancesIn(parameters, ahead);
  const emit = (code: Kernel): void => {
    const storesOf = (values: readonly Term[]): Store[] =>
      values.map((value, member) => ({ ...placeOf(algebra, sums, member), value }));
    const storeRow = (stores: readonly Store[]): void => storeTile(code, sums, stores, algebra.integer(0), 1);
    for (const [load, distance] of distances) code.readAhead(load, distance);
    const quick = storesOf(wordByWord(algebra, (factorsScales ? summedThenScaled : summed)(algebra, sums, own)));
    storeRow(quick);
    if (factorsScales)
      code.branch(leftNonFinite(code, sums, quick), () => storeRow(storesOf(summed(algebra, sums, own))));
  };
  return { name: "matvec", parameters, settings: [...settingsOf(sums), factorsScales, ...distances.values()], emit };
}
