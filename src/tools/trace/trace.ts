// A trace is plain data: it survives JSON, and holds nothing of the IR.
import { counted } from "../values/spell.ts";

/**
 * One rewrite, fold or decision of the compiler that took effect. Each op is given as its text, with large regions and constants left out.
 * Values have the names that they are printed with at the start of the pass; those made since are `%new1`, `%new2`...
 * Where a function uses one name for several values, the later ones are `%name.2`, `%name.3`...
 */
export interface TracedRewrite {
  /** From 1, over all passes. A limit of this many stops just after it. A stage's rewrites have none, and no limit. */
  readonly number?: number;
  /** The name of the rule, or of the kind of decision. */
  readonly rule: string;
  /** The name of the op that the rule started from. A decision has none. */
  readonly op?: string;
  /** That op's `file:line:column`. */
  readonly location?: string;
  /** The symbol around that op, such as its function. */
  readonly symbol?: string;
  /** Ops that stay as they are, but explain the rewrite. */
  readonly context: readonly string[];
  /** The ops that were erased or changed. */
  readonly before: readonly string[];
  /** The ops that were made or changed. */
  readonly after: readonly string[];
  readonly moved: readonly string[];
  /** The values whose uses all went to another. */
  readonly replaced: readonly (readonly [from: string, to: string])[];
  /** Set if it failed its check, and was undone. */
  readonly isInvalid?: true;
  /** Set if it is to blame for the trace's `failure`. */
  readonly isGuilty?: true;
  /** Set for a decision, which has no diff. Its `context` is the line of the source that it is about. */
  readonly decision?: TracedDecision;
}

export interface TracedDecision {
  /** What taking it does. */
  readonly summary: string;
  /** Why it was taken here. */
  readonly reason: string;
  /** What happens if it is refused. */
  readonly otherwise: string;
}

/** One run of a pass on one op. */
export interface TracedPass {
  readonly name: string;
  /** Such as `func.func @main`. */
  readonly target: string;
  readonly rewrites: readonly TracedRewrite[];
  /** How often each rule applied, whether or not `rewrites` keeps it. */
  readonly counts: Readonly<Record<string, number>>;
  /** How many of those were decisions. */
  readonly decisionCount?: number;
  /** The text of the target, if that was asked for. A pass that failed has no `after`. */
  readonly before?: string;
  readonly after?: string;
  readonly hasFailed?: true;
}

export interface Trace {
  readonly passes: readonly TracedPass[];
  /** Why the run failed, if it did. */
  readonly failure?: string;
}

/** `trace` with the reason that its run failed, and a mark on the rewrites whose numbers are `guilty`. */
export function withFailure({ passes }: Trace, failure: string, guilty: readonly (number | undefined)[] = []): Trace {
  const marked = (rewrite: TracedRewrite): TracedRewrite =>
    rewrite.isInvalid || (rewrite.number && guilty.includes(rewrite.number)) ? { ...rewrite, isGuilty: true } : rewrite;
  return { failure, passes: passes.map((pass) => ({ ...pass, rewrites: pass.rewrites.map(marked) })) };
}

export const stepCount = (passes: readonly TracedPass[]): number =>
  countRules(passes).reduce((sum, [, count]) => sum + count, 0);

/** Such as "3 rewrites and 1 decision". */
export function describeCounts(passes: readonly TracedPass[]): string {
  const decisions = passes.reduce((sum, { decisionCount = 0 }) => sum + decisionCount, 0);
  const rewrites = stepCount(passes) - decisions;
  if (decisions === 0) return counted(rewrites, "rewrite");
  return (rewrites > 0 ? `${counted(rewrites, "rewrite")} and ` : "") + counted(decisions, "decision");
}

/** How often each rule applied in `passes`, the most frequent first. */
export function countRules(passes: readonly TracedPass[]): [rule: string, count: number][] {
  const totals = new Map<string, number>();
  for (const { counts } of passes)
    for (const [rule, count] of Object.entries(counts)) totals.set(rule, (totals.get(rule) ?? 0) + count);
  return [...totals].sort(([a, countOfA], [b, countOfB]) => countOfB - countOfA || (a < b ? -1 : 1));
}
