import type { Instrumentation } from "../../rewrite/pass-manager.ts";
import { formatDiagnostic } from "../../syntax/format-diagnostic.ts";
import { formatTrace, RewriteLimit, type Trace, Tracer } from "../../tools/trace/index.ts";
import { withFailure } from "../../tools/trace/trace.ts";
import { counted } from "../../tools/values/spell.ts";
import { colorDiffs } from "../color.ts";
import type { Explained } from "../explained-error.ts";
import { writeError, writeOutput } from "../files.ts";
import { timelineReport } from "../playground/report.ts";
import { clearProgress } from "../progress.ts";
import type { TraceFlags } from "./flags.ts";

/** One line of JSON, in pieces, since a long trace may not fit in a string. */
function* asJson({ passes, failure }: Trace): Generator<string> {
  yield `{${failure ? `"failure":${JSON.stringify(failure)},` : ""}"passes":[`;
  for (const [i, pass] of passes.entries()) yield (i > 0 ? "," : "") + JSON.stringify(pass);
  yield "]}\n";
}

function describeLimit({ count, lastRule, nextRule }: RewriteLimit, unit: string): string {
  const made = `${counted(count, unit)}${lastRule ? `, the last by '${lastRule}'` : ""}`;
  return nextRule
    ? `stopped after ${made}; the next would be by '${nextRule}'`
    : `the limit held nothing back: ${made}`;
}

/** What `--trace` and `--rewrite-limit` ask for. Rewrites are numbered afresh in each part of a split file. */
export class Tracing {
  private readonly forFile: Iterable<string>[] = [];
  private readonly forReport: Trace[] = [];
  private tracer: Tracer | undefined;
  private limit: RewriteLimit | undefined;

  constructor(
    private readonly given: TraceFlags,
    private readonly unit: string,
  ) {}

  private get reportPath(): string | undefined {
    return this.given.trace?.endsWith(".html") ? this.given.trace : undefined;
  }

  /** The instrumentations for one part. */
  follow(): Instrumentation[] {
    const { trace, "trace-filter": filters, "rewrite-limit": count } = this.given;
    const keep = (rule: string, isDecision: boolean): boolean =>
      trace !== "counts" &&
      (isDecision || trace !== "decisions") &&
      (filters.length === 0 || filters.some((filter) => rule.includes(filter)));
    this.limit = count === undefined ? undefined : new RewriteLimit(count);
    this.tracer = trace ? new Tracer({ keep, withText: trace === "json" || this.reportPath !== undefined }) : undefined;
    return [this.limit, this.tracer].filter((each) => each !== undefined);
  }

  endPart(failure?: Explained): void {
    const { given, tracer, limit } = this;
    clearProgress();
    const traced = tracer?.trace ?? { passes: [] };
    const trace = failure
      ? withFailure(traced, formatDiagnostic(failure.diagnostic) + failure.details, failure.guilty)
      : traced;
    const format = given.trace === "json" ? asJson : formatTrace;
    const pieces = tracer ? format(trace) : [];
    if (this.reportPath) this.forReport.push(trace);
    else if (given["trace-output"]) this.forFile.push(pieces);
    else for (const piece of pieces) writeError(colorDiffs(piece));
    if (limit) writeError(`tessera: note: ${describeLimit(limit, this.unit)}\n`);
    this.tracer = this.limit = undefined;
  }

  end(): void {
    const passes = this.forReport.flatMap((trace) => trace.passes);
    const failure = this.forReport.flatMap((trace) => trace.failure ?? []).join("\n");
    if (this.reportPath) writeOutput(this.reportPath, timelineReport(asJson({ passes, failure })));
    const path = this.given["trace-output"];
    if (path)
      writeOutput(
        path,
        this.forFile.flatMap((pieces) => [...pieces]),
      );
  }
}
