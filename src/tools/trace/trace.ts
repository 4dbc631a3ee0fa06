// A trace is plain data: it survives JSON, and holds nothing of the IR.

/**
 * One rewrite or fold that took effect. Each op is given as its text, with large regions and constants left out.
 * Values have the names that they are printed with at the start of the pass; those made since are `%new1`, `%new2`...
 * Where a function uses one name for several values, the later ones are `%name.2`, `%name.3`...
 */
export interface TracedRewrite {
  /** From 1, over all passes. A limit of this many rewrites stops just after it. */
  readonly number: number;
  readonly rule: string;
  /** The name of the op that the rule started from. */
  readonly op: string;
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
}

/** One run of a pass on one op. */
export interface TracedPass {
  readonly name: string;
  /** Such as `func.func @main`. */
  readonly target: string;
  readonly rewrites: readonly TracedRewrite[];
  /** How often each rule applied, whether or not `rewrites` keeps it. */
  readonly counts: Readonly<Record<string, number>>;
  /** The text of the target, if that was asked for. A pass that failed has no `after`. */
  readonly before?: string;
  readonly after?: string;
  readonly hasFailed?: true;
}

export interface Trace {
  readonly passes: readonly TracedPass[];
}

/** How often each rule applied in `passes`, the most frequent first. */
export function countRules(passes: readonly TracedPass[]): [rule: string, count: number][] {
  const totals = new Map<string, number>();
  for (const { counts } of passes)
    for (const [rule, count] of Object.entries(counts)) totals.set(rule, (totals.get(rule) ?? 0) + count);
  return [...totals].sort(([a, countOfA], [b, countOfB]) => countOfB - countOfA || (a < b ? -1 : 1));
}
