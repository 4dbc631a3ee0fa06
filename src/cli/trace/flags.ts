import { DiagnosticError } from "../../ir/diagnostics.ts";
import type { Instrumentation } from "../../rewrite/pass-manager.ts";
import { type Explained, explanationOf } from "../explained-error.ts";
import { countFlag, type FlagValues, listFlag, optionalValueFlag, textFlag } from "../flags.ts";
import type { Tracing } from "./tracing.ts";

/** The flags of every command that runs passes or compiles. */
export const traceFlags = {
  trace: optionalValueFlag(
    "Show each rewrite and decision, and count them by rule; or =json, only =counts or =decisions, or a timeline in =FILE.html",
    "text",
    /^(text|json|counts|decisions|.+\.html)$/,
  ),
  "trace-filter": listFlag("TEXT", "Trace only the rules whose names contain this"),
  "trace-output": textFlag("FILE", "Write the trace here instead of to standard error"),
  "rewrite-limit": countFlag("Make only the first N rewrites, or take only the first N decisions of the compiler"),
};

export type TraceFlags = FlagValues<typeof traceFlags>;

export const asksForTracing = (given: TraceFlags): boolean =>
  Boolean(given.trace) || given["rewrite-limit"] !== undefined;

/** `unit` is what the limit counts. */
export async function tracingFor(given: TraceFlags, unit: "rewrite" | "decision"): Promise<Tracing | undefined> {
  return asksForTracing(given) ? new (await import("./tracing.ts")).Tracing(given, unit) : undefined;
}

/** Runs a compilation with the instrumentations that the flags ask for, and writes its trace even if it fails. */
export async function withTracing<T>(
  given: TraceFlags,
  compile: (followers: readonly Instrumentation[]) => Promise<T>,
): Promise<T> {
  const tracing = await tracingFor(given, "decision");
  let failure: Explained | undefined;
  try {
    return await compile(tracing?.follow() ?? []);
  } catch (error) {
    if (error instanceof DiagnosticError) failure = explanationOf(error);
    throw error;
  } finally {
    tracing?.endPart(failure);
    tracing?.end();
  }
}
