import { range, required } from "../../../dialects/kit.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { dependsOn, type Load, loadsIn, sizesOf, staticSize, type Term, type Variable } from "../../../terms/term.ts";
import { type Store, substituted } from "../../dispatch/nest.ts";
import { isPacked } from "../buffers.ts";
import { combiningOf } from "../plans/combining.ts";
import { FEW_ROWS, isPackedLoad, readsWholePanels, rightOperands } from "../plans/contraction.ts";
import { type ContractionPlan, type Strategy, type Tile, tilesFrom } from "../plans/plan.ts";
import { productOf, stepsOf } from "../plans/roles.ts";
import { canVectorize, distanceOver } from "../plans/vectors.ts";
import type { Kernel } from "./kernel.ts";
import type { Library } from "./library.ts";
import { fewRowsRoutine, matmulRoutine, matvecRoutine, type UnitSums, type Weights } from "./micro-kernels.ts";
import { RowWriter } from "./rows.ts";
import { transposeRoutine } from "./transpose.ts";
import { widenRoutine } from "./widen.ts";

/** Steps that take about as long as memory does to answer. */
const STEPS_AHEAD = 64;

/**
 * A unit of a contraction is a block of rows and one or more panels of columns. A routine leaves its sums in scratch,
 * and the kernel then does with them whatever the nest does. Only code outside the routines knows the matrix's edge.
 */
class ContractionWriter {
  private readonly algebra: Algebra;
  private readonly writer: RowWriter;
  private readonly width: number;
  private readonly panelCount: Term;
  /** Count the blocks of rows, and the units of one block. */
  private readonly block: Variable;
  private readonly group: Variable;
  private readonly unit: UnitSums;

  constructor(
    private readonly kernel: Kernel,
    private readonly library: Library,
    private readonly plan: ContractionPlan,
  ) {
    const { algebra, target } = kernel;
    const { nest, rows, columns, microKernel, blockRows, strategies, storesAlong } = plan;
    const { type, reduction } = productOf(nest);
    this.algebra = algebra;
    this.writer = new RowWriter(kernel);
    this.width = microKernel.vectors * target.lanes;
    this.panelCount = algebra.ceilDiv(columns.size, this.width);
    this.block = algebra.loop(algebra.ceilDiv(rows?.size ?? 1, blockRows));
    this.group = algebra.loop(this.byStrategy((strategy) => this.unitsAcross(strategy)));
    const mostRows = { matvec: 1, fewrows: FEW_ROWS.most, matmul: blockRows };
    // A transposition reads whole squares.
    const spareRows = storesAlong === "rows" ? target.lanes : 0;
    const scratchRows = spareRows + Math.max(...strategies.map(({ routine, panels }) => mostRows[routine] * panels));
    this.unit = {
      microKernel,
      combining: required(combiningOf(algebra, reduction), "combining step"),
      steps: reduction.loops,
      row: algebra.loop(algebra.min(blockRows, algebra.sub(rows?.size ?? 1, this.firstRow))),
      column: algebra.loop(this.width),
      sums: kernel.scratch(type, algebra.integer(scratchRows * this.width)),
    };
  }

  private get firstRow(): Term {
    return this.algebra.mul(this.block, this.plan.blockRows);
  }

  /** The value that `valueIn` has for the strategy in use. */
  private byStrategy(valueIn: (strategy: Strategy) => Term): Term {
    const { algebra } = this;
    const { strategies } = this.plan;
    const last = valueIn(strategies[strategies.length - 1]);
    return strategies.reduceRight((other, strategy) => algebra.select(strategy.when, valueIn(strategy), other), last);
  }

  private unitsAcross({ panels }: Strategy): Term {
    return this.algebra.ceilDiv(this.panelCount, panels);
  }

  /** The panel that is number `member` of the unit. It may be past the last one. */
  private panelOf(strategy: Strategy, member: Term | number): Term {
    const { algebra, group } = this;
    return strategy.routine === "matvec" && strategy.isSpread
      ? algebra.add(group, algebra.mul(member, this.unitsAcross(strategy)))
      : algebra.add(algebra.mul(group, strategy.panels), member);
  }

  /** What to put for the nest's rows and columns, to be at the unit's row and at a column of `panel`. */
  private placesIn(panel: Term): [Term, Term][] {
    const { algebra } = this;
    const { rows, columns } = this.plan;
    const column: [Term, Term] = [columns, algebra.add(algebra.mul(panel, this.width), this.unit.column)];
    return rows ? [column, [rows, algebra.add(this.firstRow, this.unit.row)]] : [column];
  }

  /** `term` at a column of `panel`. That goes through a variable, whose range lets the divisions of addresses cancel. */
  private inPanel(term: Term, panel: Term): Term {
    const { algebra } = this;
    const anyPanel = algebra.loop(this.panelCount);
    return algebra.substitute(algebra.substitute(term, this.placesIn(anyPanel)), [[anyPanel, panel]]);
  }

  private tilesFor({ value }: Store, loop: Variable, vectors = this.plan.microKernel.vectors): Tile[] {
    return tilesFrom(canVectorize(this.kernel.target, value, loop) ? vectors : 0);
  }

  private columnCountOf(panel: Term): Term {
    const { algebra, width } = this;
    return algebra.min(width, algebra.sub(this.plan.columns.size, algebra.mul(panel, width)));
  }

  /** Runs `emit` with a function that makes a store in each column of `panel`, which is whole for all but the last. */
  private acrossColumns(panel: Term, emit: (write: (store: Store) => void, isWhole: boolean) => void): void {
    const { algebra, width, writer } = this;
    const { column } = this.unit;
    const zero = algebra.integer(0);
    const count = this.columnCountOf(panel);
    this.kernel.branch(
      algebra.compare("eq", count, width),
      () => emit((store) => writer.writeRange(store, column, zero, column.size, this.tilesFor(store, column)), true),
      () => emit((store) => writer.writeRange(store, column, zero, count, this.tilesFor(store, column, 1)), false),
    );
  }

  /** How far `load` moves in `count` steps of `loop`, if that is known, and the target can ask for what lies there. */
  private distanceOver(load: Term, loop: Variable, count: number): number | undefined {
    return this.kernel.target.hasPrefetch ? distanceOver(this.algebra, load as Load, loop, count) : undefined;
  }

  /** Computes `operand` for the unit's panel into scratch, and gives the load that reads it there. */
  private computePanel(operand: Term): Term {
    const { algebra, kernel, library, group } = this;
    const { column } = this.unit;
    const steps = stepsOf(productOf(this.plan.nest).reduction).filter((loop) => dependsOn(operand, [loop]));
    const loops = [...steps, column];
    const buffer = kernel.scratch(operand.type, algebra.mul(...sizesOf(loops)));
    const store = {
      buffer,
      address: algebra.linearize(loops, sizesOf(loops)),
      value: this.inPanel(operand, group),
      guards: [],
    };
    const zeros = { ...store, value: algebra.like(operand, 0) };
    if (readsWholePanels([operand], this.plan.columns) && loadsIn([operand]).length > 0)
      library.call(kernel, widenRoutine(library, store, steps, column, this.tilesFor(store, column)[0].vectors));
    else
      this.acrossColumns(group, (write, isWhole) => {
        if (isWhole && this.plan.transposed.includes(operand)) {
          const copy = {
            from: store.value as Load,
            to: store,
            reads: steps[steps.length - 1],
            writes: column,
            ahead: this.distanceOver(operand, this.plan.columns, this.width),
          };
          kernel.forEach(steps.slice(0, -1), () => library.call(kernel, transposeRoutine(library, copy)));
        } else
          kernel.forEach(steps, () => {
            if (!isWhole)
              this.writer.writeRange(zeros, column, algebra.integer(0), column.size, this.tilesFor(zeros, column));
            write(store);
          });
      });
    return algebra.load(buffer, [store.address], operand.type);
  }

  /** How far the address of `load` moves over `count` panels, if that is known. */
  private distanceOverPanels(load: Load, count: number): number | undefined {
    const [first, next] = [0, count].map((at) => this.inPanel(load.indices[0], this.algebra.integer(at)));
    return staticSize(this.algebra.sub(next, first));
  }

  /** The packed weights of which the unit reads exactly one panel. */
  private streamedWeights(): Weights | undefined {
    const { algebra, unit, group } = this;
    const { element } = unit.combining;
    const isWholePanel = ({ source, indices: [{ variables }] }: Load): boolean =>
      isPacked(source) &&
      unit.steps.every((step) => variables.has(step)) &&
      [...variables].every((each) => each === this.plan.columns || unit.steps.includes(each));
    const load = element.reduces ? undefined : loadsIn([element]).find(isWholePanel);
    const panelSize = (load && this.distanceOverPanels(load, 1)) ?? 0;
    const stepSize = Math.floor(panelSize / (staticSize(algebra.mul(...sizesOf(unit.steps))) ?? Infinity));
    if (!load || !(stepSize > 0)) return undefined;
    const [next, end] = [algebra.add(group, 1), this.panelCount].map((panel) => algebra.mul(panel, panelSize));
    return { buffer: load.source, type: load.type, stepSize, next, end };
  }

  private runTiles(isInPlace = false): void {
    const { algebra, kernel, library, group, unit } = this;
    const { rows, columns } = this.plan;
    const { element } = unit.combining;
    const operands = rightOperands([element], columns, rows).filter((term) => !isPackedLoad(term));
    const panels = isInPlace ? [] : operands.map((operand) => [operand, this.computePanel(operand)] as const);
    const ahead = (isInPlace ? operands : []).map((load): [Load, number] => [
      this.inPanel(load, group) as Load,
      this.distanceOver(load, unit.steps[unit.steps.length - 1], STEPS_AHEAD) ?? 0,
    ]);
    const own = this.inPanel(algebra.substitute(element, panels), group);
    library.call(kernel, matmulRoutine(library, unit, own, this.streamedWeights(), ahead));
  }

  /** A matrix-vector product is done with its panels before the processor has noticed the pattern, so it asks for the next unit's. */
  private readsAhead(strategy: Strategy, panel: Term): [Load, number][] {
    const weights = loadsIn([this.unit.combining.element]).filter(({ source }) => isPacked(source));
    return weights.map((load) => [
      this.inPanel(load, panel) as Load,
      this.distanceOverPanels(load, strategy.panels) ?? 0,
    ]);
  }

  private runStrategy(strategy: Strategy): void {
    const { algebra, kernel, library, unit } = this;
    const { element } = unit.combining;
    if (strategy.routine === "matmul") this.runTiles(strategy.isInPlace);
    else if (strategy.routine === "fewrows") {
      const member = algebra.loop(
        algebra.min(strategy.panels, algebra.sub(this.panelCount, this.panelOf(strategy, 0))),
      );
      library.call(
        kernel,
        fewRowsRoutine(library, unit, this.inPanel(element, this.panelOf(strategy, member)), member, strategy.steps),
      );
    } else {
      const lastPanel = algebra.sub(this.panelCount, 1);
      const panels = range(strategy.panels).map((member) => algebra.min(this.panelOf(strategy, member), lastPanel));
      const elements = panels.map((panel) => this.inPanel(element, panel));
      const ahead = kernel.target.hasPrefetch ? this.readsAhead(strategy, panels[0]) : [];
      library.call(kernel, matvecRoutine(library, unit, elements, strategy.factorsScales, ahead));
    }
  }

  private runStrategies([strategy, ...others]: ContractionPlan["strategies"]): void {
    this.kernel.branch(
      strategy.when,
      () => this.runStrategy(strategy),
      () => this.runStrategies(others),
      false,
    );
  }

  /** Copies a panel's `sum`s so that each column lies together, and gives the load that reads them there. */
  private inColumns(sum: Term): Term {
    const { algebra, kernel, library } = this;
    const { row, column } = this.unit;
    const { blockRows } = this.plan;
    const buffer = kernel.scratch(sum.type, algebra.integer(blockRows * this.width));
    const address = algebra.add(algebra.mul(column, blockRows), row);
    const writes = algebra.loop(algebra.max(row.size, kernel.target.lanes));
    const [from, to] = [sum, address].map((term) => algebra.substitute(term, [[row, writes]]));
    library.call(
      kernel,
      transposeRoutine(library, { from: from as Load, to: { buffer, address: to }, reads: column, writes }),
    );
    return algebra.load(buffer, [address], sum.type);
  }

  /** Does the rest of the nest with the sums of `panel`, which is number `member` of the unit. */
  private storeResults(panel: Term, member: Term): void {
    const { algebra, kernel, writer } = this;
    const { nest, storesAlong } = this.plan;
    const { row, column, sums, combining } = this.unit;
    const product = productOf(nest);
    const address = algebra.add(algebra.mul(algebra.add(algebra.mul(member, row.size), row), this.width), column);
    const inRows = algebra.load(sums, [address], product.type);
    const sum = storesAlong === "rows" ? this.inColumns(inRows) : inRows;
    const total = combining.combine(product.reduction.inits[0], sum);
    const result = substituted(algebra, substituted(algebra, nest, [[product, total]]), this.placesIn(panel));
    const at = (loop: Variable, index: Term): Store => substituted(algebra, result, [[loop, index]]);
    if (storesAlong === "columns")
      this.acrossColumns(panel, (write) => kernel.repeat(row.size, (index) => write(at(row, index))));
    else
      kernel.repeat(this.columnCountOf(panel), (index) =>
        writer.writeRange(at(column, index), row, algebra.integer(0), row.size, this.tilesFor(result, row)),
      );
  }

  private storeEachPanel(member: Term): void {
    const { algebra, kernel } = this;
    const index = this.byStrategy((strategy) => this.panelOf(strategy, member));
    const panel = algebra.loop(this.panelCount);
    kernel.branch(
      algebra.compare("slt", index, this.panelCount),
      () => kernel.binding(panel, index, () => this.storeResults(panel, member)),
      undefined,
      false,
    );
  }

  write(): void {
    const { algebra, kernel } = this;
    const { nest, rows, columns, strategies } = this.plan;
    const batch = nest.loops.filter((loop) => loop !== rows && loop !== columns);
    kernel.forEachUnit([...batch, this.block, this.group], () => {
      this.runStrategies(strategies);
      kernel.repeat(
        this.byStrategy(({ panels }) => algebra.integer(panels)),
        (member) => this.storeEachPanel(member),
      );
    });
  }
}

export function emitContraction(kernel: Kernel, library: Library, plan: ContractionPlan): void {
  new ContractionWriter(kernel, library, plan).write();
}
