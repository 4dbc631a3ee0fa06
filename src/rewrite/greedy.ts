import { DiagnosticError, plainError } from "../ir/diagnostics.ts";
import { isDead } from "../ir/effects.ts";
import type { Operation } from "../ir/operation.ts";
import type { Value } from "../ir/value.ts";
import { commuteChange } from "./commute.ts";
import { ConstantPool } from "./constant-pool.ts";
import { foldChange } from "./fold.ts";
import type { Journal } from "./journal.ts";
import type { Rewriter } from "./rewriter.ts";
import { type Change, type Rule, RuleSet } from "./rule.ts";
import { eraseDeadArguments, eraseUnreachableBlocks } from "./simplify-regions.ts";

export interface GreedyOptions {
  /** Visit definitions before their users. True unless set. */
  readonly topDown?: boolean;
  /** Sweeps over the program. 10 unless set. */
  readonly maxIterations?: number;
  /** Rewrites in one sweep. */
  readonly maxRewrites?: number;
  /** Erase dead block arguments. True unless set. */
  readonly simplifyRegions?: boolean;
}

/** A sweep may make this many rewrites for each op before its rules are taken to cycle. */
const BUDGET_PER_OP = 200;
const BUDGET_BASE = 20_000;
const CYCLE_WINDOW = 100;

/** Whether a value that lost a use may now be dead, or newly have one user. */
function hasAtMostOneUser({ firstUse }: Value): boolean {
  let use = firstUse;
  while (use && use.owner === firstUse?.owner) use = use.nextUse;
  return use === undefined;
}

class GreedyDriver {
  private readonly worklist: Operation[] = [];
  private readonly recentRules = new Set<string>();
  private budget = 0;
  private rewrites = 0;

  constructor(
    private readonly rewriter: Rewriter,
    private readonly root: Operation,
    private readonly rules: RuleSet,
    private readonly options: GreedyOptions,
  ) {}

  private push(op: Operation): void {
    if (op.isQueued) return;
    op.isQueued = true;
    this.worklist.push(op);
  }

  /** Adds `op` and the ops around it. */
  private enqueue(op: Operation | undefined): void {
    if (!op || op.isErased || !this.root.contains(op)) return;
    for (let outer: Operation | undefined = op; outer && outer !== this.root; outer = outer.parentOp) this.push(outer);
  }

  private follow(journal: Journal): void {
    for (const op of journal.touched) this.enqueue(op);
    for (const value of journal.released) if (hasAtMostOneUser(value)) this.enqueue(value.definingOp);
    // Unreachable code may use its own results, and rules need not end on it.
    const lostEdge = (op: Operation): boolean => op.successors.length > 0;
    if (journal.erasedOps.some(lostEdge) || journal.altered.some(lostEdge)) this.edgesChanged = true;
  }

  private edgesChanged = false;

  private apply(name: string, op: Operation, change: Change): boolean {
    const journal = this.rewriter.apply(name, op, change);
    if (!journal) return false;
    if (--this.budget < CYCLE_WINDOW) this.recentRules.add(name);
    if (this.budget < 0) {
      const names = [...this.recentRules].map((rule) => `'${rule}'`).join(", ");
      const at = op.isErased ? (journal.touched.find((each) => !each.isErased) ?? this.root) : op;
      throw new DiagnosticError(plainError(at, `rewriting does not end; the rules that keep applying are ${names}`));
    }
    this.rewrites++;
    this.follow(journal);
    return true;
  }

  private visit(op: Operation): void {
    if (isDead(op) && this.apply("erase-dead-op", op, () => op.erase())) return;
    const fold = op.has("constant") ? undefined : foldChange(this.rewriter.context, op);
    if (fold && this.apply(`${op.name}.fold`, op, fold)) return;
    const commute = commuteChange(op);
    if (commute && this.apply("constants-last", op, commute)) return;
    for (const rule of this.rules.for(op.def)) {
      const change = rule.attempt(op);
      if (change && this.apply(rule.name, op, change)) return;
    }
  }

  /** Whether `op` is in a loop that has been cut off from its region's entry, or in a block that nothing branches to. */
  private isStranded(op: Operation): boolean {
    for (let block = op.block; block; block = block.parentOp?.block) {
      if (block.isEntry) continue;
      if (block.predecessors.length === 0) return true;
    }
    return op.uses.some(
      ({ value }) => value.definingOp?.block === op.block && value.definingOp && !value.definingOp.isBefore(op),
    );
  }

  private fillWorklist(): void {
    const constants = new ConstantPool(this.rewriter, this.root);
    const ops: Operation[] = [];
    const collect = (op: Operation): void => {
      const value = op.has("constant") ? op.ask("constantValue") : undefined;
      if (op !== this.root && (!value || constants.add(op, value))) ops.push(op);
    };
    if (this.options.topDown ?? true) {
      this.root.walk(collect);
      ops.reverse();
    } else this.root.walkPostOrder(collect);
    for (const op of ops) this.push(op);
    this.budget = BUDGET_BASE + BUDGET_PER_OP * ops.length;
  }

  /** Gives whether anything changed. */
  sweep(): boolean {
    const { rewriter, root, worklist, options } = this;
    let changed = eraseUnreachableBlocks(rewriter, root);
    this.rewrites = 0;
    this.edgesChanged = false;
    this.fillWorklist();
    try {
      while (worklist.length > 0 && this.rewrites < (options.maxRewrites ?? Number.POSITIVE_INFINITY)) {
        const op = worklist.pop() as Operation;
        op.isQueued = false;
        if (!op.isErased && !(this.edgesChanged && this.isStranded(op))) this.visit(op);
      }
    } finally {
      for (const op of worklist.splice(0)) op.isQueued = false;
    }
    if (this.edgesChanged && eraseUnreachableBlocks(rewriter, root)) changed = true;
    if ((options.simplifyRegions ?? true) && eraseDeadArguments(rewriter, root)) changed = true;
    return changed || this.rewrites > 0;
  }
}

/** Folds, erases dead ops and applies `rules` inside `root` until nothing changes. Gives whether it got that far. */
export function applyGreedily(
  rewriter: Rewriter,
  root: Operation,
  rules: RuleSet | readonly Rule[],
  options: GreedyOptions = {},
): boolean {
  const driver = new GreedyDriver(rewriter, root, rules instanceof RuleSet ? rules : new RuleSet(rules), options);
  for (let sweeps = options.maxIterations ?? 10; sweeps > 0; sweeps--) if (!driver.sweep()) return true;
  return false;
}
