import type { Decision } from "../../compiler/decisions.ts";
import { describeLocation } from "../../ir/location.ts";
import type { Operation } from "../../ir/operation.ts";
import { symbolName } from "../../ir/symbols.ts";
import type { Value } from "../../ir/value.ts";
import type { Journal } from "../../rewrite/journal.ts";
import type { Pass } from "../../rewrite/pass.ts";
import type { Instrumentation } from "../../rewrite/pass-manager.ts";
import { print } from "../../syntax/print.ts";
import { catchUp, diffOf } from "./diff.ts";
import { MAX_SHOWN_ELEMENTS, OpTexts } from "./op-texts.ts";
import type { Trace, TracedPass, TracedRewrite } from "./trace.ts";

export interface TraceOptions {
  /** Which rewrites to keep. The others are only counted. */
  keep?(rule: string, isDecision: boolean): boolean;
  /** The number of the first rewrite to keep. Until then tracing costs little, and values are named as they are then. */
  readonly first?: number;
  /** Also keep the whole text before and after each pass. */
  readonly withText?: boolean;
}

/** What is known of an op only until it is rewritten. */
interface Start {
  readonly operands: readonly Value[];
  readonly symbol: string | undefined;
}

interface Running {
  readonly target: Operation;
  texts?: OpTexts;
  readonly rewrites: TracedRewrite[];
  readonly counts: Map<string, number>;
  readonly starts: WeakMap<Operation, Start>;
  readonly before: string | undefined;
  readonly isStage: boolean;
  decisionCount: number;
}

export function traceDecision({ kind, location, reason }: Decision, number: number): TracedRewrite {
  const at = location.position;
  const line = at?.source?.excerpt(at.line, at.column)?.text.trim();
  return {
    number,
    rule: kind.name,
    location: describeLocation(location),
    context: line ? [line] : [],
    before: [],
    after: [],
    moved: [],
    replaced: [],
    decision: { summary: kind.summary, reason, otherwise: kind.otherwise },
  };
}

export function describeTarget(op: Operation): string {
  const symbol = symbolName(op);
  return symbol === undefined ? op.name : `${op.name} @${symbol}`;
}

/** Records what passes do. Give it to them as an instrumentation, and read `trace` afterwards, even if they fail. */
export class Tracer implements Instrumentation {
  private readonly passes: TracedPass[] = [];
  private running: Running | undefined;
  private count = 0;

  constructor(private readonly options: TraceOptions = {}) {}

  get trace(): Trace {
    return { passes: this.passes };
  }

  private textOf(op: Operation): string | undefined {
    return this.options.withText ? print(op, { localScope: true, elideElementsAbove: MAX_SHOWN_ELEMENTS }) : undefined;
  }

  beforePass({ isStage = false }: Pass, op: Operation): void {
    const before = this.textOf(op);
    const starts = new WeakMap();
    this.running = { before, target: op, rewrites: [], counts: new Map(), starts, isStage, decisionCount: 0 };
  }

  private finish({ name }: Pass, op: Operation, ending: Partial<TracedPass>): void {
    if (!this.running) return;
    const { rewrites, counts, before, decisionCount } = this.running;
    this.passes.push({
      name,
      target: describeTarget(op),
      rewrites,
      counts: Object.fromEntries(counts),
      ...(decisionCount > 0 && { decisionCount }),
      before,
      ...ending,
    });
    this.running = undefined;
  }

  afterPass(pass: Pass, op: Operation): void {
    this.finish(pass, op, { after: this.textOf(op) });
  }

  afterPassFailed(pass: Pass, op: Operation): void {
    this.finish(pass, op, { hasFailed: true });
  }

  beforeRewrite(_: string, op: Operation): undefined {
    const { running } = this;
    if (!running || this.count + 1 < (this.options.first ?? 1)) return;
    running.texts ??= new OpTexts(running.target);
    const holder = op.has("symbol") ? op : op.findParent((parent) => parent.has("symbol"));
    running.starts.set(op, { operands: op.operands, symbol: holder && symbolName(holder) });
  }

  private record(rule: string, op: Operation, journal: Journal, isInvalid: boolean): void {
    if (!this.running?.texts || this.options.keep?.(rule, false) === false) return;
    const { texts, starts, rewrites, isStage } = this.running;
    const { operands = [], symbol } = starts.get(op) ?? {};
    rewrites.push({
      number: isStage ? undefined : this.count + 1,
      rule,
      op: op.name,
      location: describeLocation(op.location),
      symbol,
      ...diffOf(journal, op, operands, texts, isInvalid),
      ...(isInvalid && { isInvalid }),
    });
  }

  afterRewrite(rule: string, op: Operation, journal: Journal): void {
    this.record(rule, op, journal, false);
    if (!this.running?.isStage) this.count++;
    this.tally(rule);
    if (this.running?.texts) catchUp(this.running.texts, journal);
  }

  private tally(rule: string): void {
    this.running?.counts.set(rule, (this.running.counts.get(rule) ?? 0) + 1);
  }

  afterDecision(decision: Decision): void {
    const { name } = decision.kind;
    this.count++;
    this.tally(name);
    if (!this.running) return;
    this.running.decisionCount++;
    if (this.count >= (this.options.first ?? 1) && this.options.keep?.(name, true) !== false)
      this.running.rewrites.push(traceDecision(decision, this.count));
  }

  beforeUndo(rule: string, op: Operation, journal: Journal): void {
    this.record(rule, op, journal, true);
  }
}
