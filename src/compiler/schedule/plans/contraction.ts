import { i1, product, required } from "../../../dialects/kit.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import {
  allLoadsIn,
  findTerms,
  integerOf,
  isLoad,
  quotientsIn,
  staticSize,
  type Term,
  type Variable,
} from "../../../terms/term.ts";
import { type Decisions, defineDecision } from "../../decisions.ts";
import type { MicroKernel, Target } from "../../target.ts";
import { isPacked } from "../buffers.ts";
import { needsBlocks, TILE_BLOCKING } from "./blocked-sums.ts";
import { combiningOf } from "./combining.ts";
import { hasScales } from "./factoring.ts";
import { vectorsForStep } from "./general.ts";
import type { Contraction, ContractionPlan, Strategy } from "./plan.ts";
import { productOf, stepsOf } from "./roles.ts";
import { isContiguous, isContiguousAlong, isStrided } from "./vectors.ts";
import { wordStepsOf } from "./words.ts";

const STREAM_WEIGHTS = defineDecision("stream-weights", {
  summary: "Gives a product of one row, or of a few, a routine that reads several panels of weights side by side",
  otherwise: "It uses the register tiles of any other product",
});
const TRANSPOSE_PANEL = defineDecision("transpose-panel", {
  summary: "Transposes an operand of a product in registers, a square at a time",
  otherwise: "Its elements are gathered one by one",
});
const FACTOR_SCALES = defineDecision("factor-scales", {
  summary: "Multiplies a group's sum by its scale, in a product of one row",
  otherwise: "Each weight is scaled",
});

/** A block of rows should stay in the second-level cache while the panels pass over it. */
const BLOCK_ELEMENTS = 1 << 17;
const MIN_BLOCK_ROWS = 64;
const MAX_BLOCK_ROWS = 128;
/** A panel that has to be computed is worth more rows. */
const COMPUTED_BLOCK_ROWS = 256;

/**
 * With few rows, a panel of weights is used too briefly to hide its wait for memory. Without an instruction to ask
 * ahead, the kernel takes a few steps of several panels in turn, and the processor fetches for each meanwhile.
 */
export const FEW_ROWS = { least: 4, most: 36, panels: 8, steps: 16 };
/** Smaller weights may well stay in the cache. */
const MIN_INTERLEAVED_WEIGHTS = 1 << 16;

/** The parts of `terms` that make up the right-hand operand. */
export function rightOperands(terms: readonly Term[], columns: Variable, rows: Variable | undefined): Term[] {
  const isOfColumns = (term: Term): term is Term =>
    term.variables.has(columns) && !(rows && term.variables.has(rows)) && term.type !== i1;
  return findTerms(terms, isOfColumns);
}

export const isPackedLoad = (term: Term): boolean => isLoad(term) && isPacked(term.source);

/** Whether `terms` depend on `columns` only through packed constants, which have whole panels. */
export function readsWholePanels(terms: readonly Term[], columns: Variable): boolean {
  return allLoadsIn(terms).every((load) => !load.variables.has(columns) || isPacked(load.source));
}

/** Where rows are many, those that are left over hardly count, so they get less code. */
function forManyRows({ vectors, heights, variants = {} }: MicroKernel): MicroKernel {
  const fewer = (all: readonly number[]): number[] => all.filter((height) => height >= FEW_ROWS.least || height === 1);
  const entries = Object.entries(variants).map(([name, all]) => [name, fewer(all)]);
  return { vectors, heights: fewer(heights), variants: Object.fromEntries(entries) };
}

/** Plans the register tiles of one contraction, whose weights have been packed. */
export class ContractionPlanner {
  private readonly microKernel: MicroKernel;
  private readonly element: Term;
  private readonly loops: readonly Variable[];

  constructor(
    private readonly algebra: Algebra,
    private readonly target: Target,
    private readonly decisions: Decisions,
    private readonly contraction: Contraction,
  ) {
    const { type, reduction } = productOf(contraction.nest);
    this.microKernel = target.microKernelFor(type);
    this.element = required(combiningOf(algebra, reduction), "combining step").element;
    this.loops = reduction.loops;
  }

  /** Whether the rows may be few. Those that are the positions of a window are taken not to be, unless that is known. */
  mayHaveFewRows(): boolean {
    const { rows } = this.contraction;
    return (
      !rows ||
      staticSize(rows.size) !== undefined ||
      !quotientsIn([this.element]).some(({ variables }) => variables.has(rows))
    );
  }

  private takes(routine: string, when: Term): boolean {
    return integerOf(when) !== 0n && this.decisions.take(STREAM_WEIGHTS, this.contraction.nest.location, routine);
  }

  private forOneRow(): ContractionPlan["strategies"] {
    const { algebra, target, element, loops } = this;
    const { nest, rows, columns } = this.contraction;
    const when = algebra.compare("eq", rows?.size ?? 1, 1);
    if (!readsWholePanels([element], columns) || !this.takes("matvec", when)) return [];
    const { vectors } = this.microKernel;
    const panelCount = Math.ceil((staticSize(columns.size) ?? Infinity) / (vectors * target.lanes));
    const { reduction } = productOf(nest);
    // The steps of a word take the registers that more panels would.
    const readsWords = wordStepsOf([element], stepsOf(reduction).at(-1)) > 1;
    const wanted = readsWords ? 1 : vectorsForStep(reduction.steps[0], columns) / vectors;
    const factorsScales =
      hasScales(element, loops[loops.length - 1]) &&
      combiningOf(algebra, reduction)?.kind === "add" &&
      this.decisions.take(FACTOR_SCALES, nest.location, "widening a weight is most of the work");
    // Unless it is asked ahead, the processor fetches a few long streams half again as fast as many short ones.
    const isSpread = !target.hasPrefetch;
    return [{ routine: "matvec", when, panels: Math.min(Math.ceil(wanted), panelCount), isSpread, factorsScales }];
  }

  private forFewRows(): ContractionPlan["strategies"] {
    const { algebra, element, loops } = this;
    const { nest, rows, columns } = this.contraction;
    const { least, most, panels, steps } = FEW_ROWS;
    const sizes = [columns, ...loops].map(({ size }) => staticSize(size) ?? Number.NaN);
    const combining = required(combiningOf(algebra, productOf(nest).reduction), "combining step");
    const gains =
      !this.target.hasPrefetch &&
      sizes[loops.length] % steps === 0 &&
      product(sizes) >= MIN_INTERLEAVED_WEIGHTS &&
      this.computedOperands.length === 0 &&
      readsWholePanels([element], columns) &&
      // Its stretches of steps are blocks already, of which there must not be too many.
      !needsBlocks(algebra, combining, { loops }, { ...TILE_BLOCKING, plainSteps: TILE_BLOCKING.plainSteps * steps });
    if (!rows || !gains) return [];
    const when = algebra.and(algebra.compare("sge", rows.size, least), algebra.compare("sle", rows.size, most));
    return this.takes("fewrows", when) ? [{ routine: "fewrows", when, panels, steps }] : [];
  }

  private get computedOperands(): Term[] {
    const { rows, columns } = this.contraction;
    return rightOperands([this.element], columns, rows).filter((term) => !isPackedLoad(term));
  }

  /** As with the values of attention, in a step of decoding whose heads share them. */
  private forOneTile(): ContractionPlan["strategies"] {
    const { algebra, microKernel, computedOperands } = this;
    const { rows, columns } = this.contraction;
    const hasWholePanels = (staticSize(columns.size) ?? Number.NaN) % (microKernel.vectors * this.target.lanes) === 0;
    const liesInPanels = (term: Term): boolean => isLoad(term) && isContiguous(term.indices[0], columns);
    if (!rows || !hasWholePanels || computedOperands.length === 0 || !computedOperands.every(liesInPanels)) return [];
    const when = algebra.compare("sle", rows.size, microKernel.heights[0]);
    return this.takes("matmul in place", when) ? [{ routine: "matmul", isInPlace: true, when, panels: 1 }] : [];
  }

  private transposedOperands(): Term[] {
    const { nest, columns } = this.contraction;
    const step = stepsOf(productOf(nest).reduction).at(-1);
    if (!step || (staticSize(step.size) ?? 0) < this.target.lanes) return [];
    return this.computedOperands.filter(
      (term) =>
        isLoad(term) &&
        isContiguous(term.indices[0], step) &&
        isStrided(term.indices[0], columns) &&
        this.decisions.take(TRANSPOSE_PANEL, nest.location, "it lies along the sum"),
    );
  }

  private blockRows(): number {
    if (this.computedOperands.length > 0) return COMPUTED_BLOCK_ROWS;
    const depth = product(this.loops.map(({ size }) => staticSize(size) ?? 1));
    const fitting = Math.floor(BLOCK_ELEMENTS / depth / MIN_BLOCK_ROWS) * MIN_BLOCK_ROWS;
    return Math.min(Math.max(fitting, MIN_BLOCK_ROWS), MAX_BLOCK_ROWS);
  }

  plan(): ContractionPlan {
    const { algebra, target, contraction } = this;
    const { nest, rows } = contraction;
    const forAnyRows: Strategy & { when: Term } = { routine: "matmul", panels: 1, when: algebra.and() };
    const candidates = [
      ...(this.mayHaveFewRows() ? [...this.forOneRow(), ...this.forFewRows(), ...this.forOneTile()] : []),
      forAnyRows,
    ];
    const strategies = candidates.slice(0, candidates.findIndex(({ when }) => integerOf(when)) + 1);
    const storesAlong = rows && isContiguousAlong(algebra, nest.address, rows, target.lanes) ? "rows" : "columns";
    const microKernel = this.mayHaveFewRows() ? this.microKernel : forManyRows(this.microKernel);
    return {
      ...contraction,
      kind: "contraction",
      microKernel,
      blockRows: this.blockRows(),
      strategies,
      storesAlong,
      transposed: this.transposedOperands(),
    };
  }
}
