import type { Operation, Use, Value } from "../../../dialects/kit.ts";
import { InParallel } from "../../../dialects/scf/ops.ts";
import type { Bufferizable, Knowledge, Summary } from "../model.ts";
import { type Describe, UNKNOWN } from "../ops/all.ts";
import { entryOf, isTensor, ownerOf, tensorUses } from "../tensors.ts";
import type { Interval } from "./intervals.ts";

const PARALLEL_LOOPS = ["affine.parallel", "scf.forall", "scf.parallel"];

/** What the ops say of their tensors, and what follows from that alone, whatever is done in place. */
export class Facts implements Knowledge {
  /** Every op, after those inside it. */
  readonly ops: Operation[] = [];
  private readonly spans = new Map<Operation, Interval>();
  private readonly models = new Map<Operation, Bufferizable>();
  private readonly sources = new Map<Value, Use[]>();
  private readonly wholes = new Map<Value, Value>();
  private readonly read = new Map<Value, boolean>();
  private readonly definitions = new Map<Value, readonly Value[]>();
  private readonly defined = new Map<Value, boolean>();
  private clock = 0;

  constructor(
    roots: readonly Operation[],
    private readonly describe: Describe,
    readonly summaryOf: (callee: Operation) => Summary | undefined,
  ) {
    for (const root of roots) this.number(root);
    for (const op of this.ops)
      for (const use of tensorUses(op))
        for (const alias of this.aliases(use)) entryOf(this.sources, alias, () => []).push(use);
  }

  private number(op: Operation): void {
    const start = this.clock++;
    for (const { blocks } of op.regions) for (const block of blocks) for (const inner of block.ops) this.number(inner);
    this.spans.set(op, { start, end: this.clock++ });
    this.ops.push(op);
  }

  /** Where `op` and all inside it lie in the text. An op around the roots spans everything. */
  spanOf(op: Operation | undefined): Interval {
    return (op && this.spans.get(op)) ?? { start: -1, end: this.clock };
  }

  modelOf(op: Operation | undefined): Bufferizable {
    return op ? entryOf(this.models, op, () => this.describe(op) ?? UNKNOWN) : UNKNOWN;
  }

  /** Whether the regions of `op` may run more than once. An op that does not say is taken to be a loop. */
  repeats(op: Operation | undefined): boolean {
    const model = this.modelOf(op);
    return model === UNKNOWN ? op?.def.is.isolatedFromAbove === false && op.def !== InParallel : model.repeats === true;
  }

  isParallel(op: Operation | undefined): boolean {
    return this.modelOf(op).isParallel ?? (op !== undefined && PARALLEL_LOOPS.includes(op.name));
  }

  reads(use: Use): boolean {
    return this.modelOf(use.owner).reads?.(use, this) ?? false;
  }

  writes(use: Use): boolean {
    return this.modelOf(use.owner).writes?.(use, this) ?? false;
  }

  aliases(use: Use): readonly Value[] {
    return this.modelOf(use.owner).aliases?.(use, this) ?? [];
  }

  isWhole(use: Use, alias: Value): boolean {
    return !this.modelOf(use.owner).isPartial?.(use, alias, this);
  }

  isReadOnly(value: Value): boolean {
    return this.modelOf(ownerOf(value)).isReadOnly?.(value, this) ?? false;
  }

  /** The operands whose buffers `value` may share. */
  sourcesOf(value: Value): readonly Use[] {
    return this.sources.get(value) ?? [];
  }

  areSame(a: Value, b: Value): boolean {
    return (this.wholes.get(a) ?? a) === (this.wholes.get(b) ?? b);
  }

  /** Notes the results that are one buffer with an operand, whichever way control goes. */
  findSameBuffers(isInPlace: (use: Use) => boolean): void {
    for (const op of this.ops)
      for (const result of op.results.filter(isTensor)) {
        const sources = this.sourcesOf(result);
        const first = sources[0]?.value;
        const isSame = (use: Use): boolean =>
          isInPlace(use) && this.isWhole(use, result) && this.areSame(use.value, first);
        if (first && sources.every(isSame)) this.wholes.set(result, this.wholes.get(first) ?? first);
      }
  }

  isRead(value: Value): boolean {
    return entryOf(this.read, value, () => {
      const views = new Set([value]);
      for (const view of views) {
        if (this.read.get(view)) return true;
        for (let use = view.firstUse; use; use = use.nextUse) {
          if (this.reads(use)) return true;
          if (!this.writes(use)) for (const alias of this.aliases(use)) views.add(alias);
        }
      }
      return false;
    });
  }

  /** Whether the operand's elements matter: to its op, or to the readers of a view of it. */
  isNeeded(use: Use): boolean {
    return this.reads(use) || (!this.writes(use) && this.aliases(use).some((alias) => this.isRead(alias)));
  }

  /** Follows `value` back through what it aliases, to where `stop` holds or nothing lies behind. */
  trace(value: Value, stop: (value: Value) => boolean): Value[] {
    const ends: Value[] = [];
    const seen = new Set([value]);
    for (const each of seen) {
      const sources = stop(each) ? [] : this.sourcesOf(each);
      if (sources.length === 0) ends.push(each);
      for (const source of sources) seen.add(source.value);
    }
    return ends;
  }

  /** Whether `value` gets new contents, as opposed to being a view or having none. */
  isDefinition(value: Value): boolean {
    const op = value.definingOp;
    if (!op) return true;
    return entryOf(this.defined, value, () => {
      const sources = this.sourcesOf(value);
      if (this.modelOf(op).isUndefined) return false;
      if (sources.length === 0 || sources.some((use) => this.writes(use))) return true;
      const isInside = (each: Value): boolean => op.contains(each.block?.parentOp);
      const ends = sources.flatMap((use) =>
        this.trace(use.value, (each) => !isInside(each) || this.isDefinition(each)),
      );
      return ends.some((each) => isInside(each) && this.isDefinition(each));
    });
  }

  /** Where the contents of `value` may come from. A tensor without any is undefined. */
  definitionsOf(value: Value): readonly Value[] {
    return entryOf(this.definitions, value, () => this.originsOf(value).filter((each) => this.isDefinition(each)));
  }

  /** The definitions of `value`, and the undefined tensors that it may be a view of. */
  originsOf(value: Value): Value[] {
    return this.trace(value, (each) => this.isDefinition(each));
  }
}
