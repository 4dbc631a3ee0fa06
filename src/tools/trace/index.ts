export { formatDiff, formatTrace } from "./format.ts";
export { RewriteLimit } from "./limit.ts";
export { countRules, type Trace, type TracedDecision, type TracedPass, type TracedRewrite } from "./trace.ts";
export { type TraceOptions, Tracer } from "./tracer.ts";
