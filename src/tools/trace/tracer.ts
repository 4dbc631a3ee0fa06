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
  keep?(rule: string): boolean;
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

  beforePass(_: Pass, op: Operation): void {
    const before = this.textOf(op);
    this.running = { before, target: op, rewrites: [], counts: new Map(), starts: new WeakMap() };
  }

  private finish({ name }: Pass, op: Operation, ending: Partial<TracedPass>): void {
    if (!this.running) return;
    const { rewrites, counts, before } = this.running;
    this.passes.push({
      name,
      target: describeTarget(op),
      rewrites,
      counts: Object.fromEntries(counts),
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
    if (!this.running?.texts || this.options.keep?.(rule) === false) return;
    const { texts, starts, rewrites } = this.running;
    const { operands = [], symbol } = starts.get(op) ?? {};
    const at = op.location.position;
    rewrites.push({
      number: this.count + 1,
      rule,
      op: op.name,
      location: at && `${at.file}:${at.line}:${at.column}`,
      symbol,
      ...diffOf(journal, op, operands, texts, isInvalid),
      ...(isInvalid && { isInvalid }),
    });
  }

  afterRewrite(rule: string, op: Operation, journal: Journal): void {
    this.record(rule, op, journal, false);
    this.count++;
    if (!this.running) return;
    const { counts, texts } = this.running;
    counts.set(rule, (counts.get(rule) ?? 0) + 1);
    if (texts) catchUp(texts, journal);
  }

  beforeUndo(rule: string, op: Operation, journal: Journal): void {
    this.record(rule, op, journal, true);
  }
}
