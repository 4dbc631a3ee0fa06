import type { Instrumentation } from "../../rewrite/pass-manager.ts";
import { formatTrace, RewriteLimit, type Trace, type TracedPass, Tracer } from "../../tools/trace/index.ts";
import { counted } from "../../tools/values/spell.ts";
import { colorDiffs } from "../color.ts";
import { writeError, writeOutput } from "../files.ts";
import { timelineReport } from "../playground/report.ts";
import type { OptFlags } from "./flags.ts";

/** One line of JSON, in pieces, since a long trace may not fit in a string. */
function* asJson({ passes }: Trace): Generator<string> {
  yield '{"passes":[';
  for (const [i, pass] of passes.entries()) yield (i > 0 ? "," : "") + JSON.stringify(pass);
  yield "]}\n";
}

function describeLimit({ count, lastRule, nextRule }: RewriteLimit): string {
  const made = `${counted(count, "rewrite")}${lastRule ? `, the last by '${lastRule}'` : ""}`;
  return nextRule
    ? `stopped after ${made}; the next would be by '${nextRule}'`
    : `the limit held nothing back: ${made}`;
}

/** What `--trace` and `--rewrite-limit` ask for. Rewrites are numbered afresh in each part of a split file. */
export class Tracing {
  private readonly forFile: Iterable<string>[] = [];
  private readonly forReport: (readonly TracedPass[])[] = [];
  private tracer: Tracer | undefined;
  private limit: RewriteLimit | undefined;

  constructor(private readonly given: OptFlags) {}

  private get reportPath(): string | undefined {
    return this.given.trace?.endsWith(".html") ? this.given.trace : undefined;
  }

  /** The instrumentations for one part. */
  follow(): Instrumentation[] {
    const { trace, "trace-filter": filters, "rewrite-limit": count } = this.given;
    const keep = (rule: string): boolean =>
      trace !== "counts" && (filters.length === 0 || filters.some((filter) => rule.includes(filter)));
    this.limit = count === undefined ? undefined : new RewriteLimit(count);
    this.tracer = trace ? new Tracer({ keep, withText: trace === "json" || this.reportPath !== undefined }) : undefined;
    return [this.limit, this.tracer].filter((each) => each !== undefined);
  }

  endPart(): void {
    const { given, tracer, limit } = this;
    const format = given.trace === "json" ? asJson : formatTrace;
    const pieces = tracer ? format(tracer.trace) : [];
    if (this.reportPath) this.forReport.push(tracer?.trace.passes ?? []);
    else if (given["trace-output"]) this.forFile.push(pieces);
    else for (const piece of pieces) writeError(colorDiffs(piece));
    if (limit) writeError(`tessera: note: ${describeLimit(limit)}\n`);
    this.tracer = this.limit = undefined;
  }

  end(): void {
    if (this.reportPath) writeOutput(this.reportPath, timelineReport(asJson({ passes: this.forReport.flat() })));
    const path = this.given["trace-output"];
    if (path)
      writeOutput(
        path,
        this.forFile.flatMap((pieces) => [...pieces]),
      );
  }
}
