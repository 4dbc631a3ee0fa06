import { plainError } from "../ir/diagnostics.ts";
import { isDead } from "../ir/effects.ts";
import type { Operation } from "../ir/operation.ts";
import { VectorType } from "../ir/types.ts";
import type { Value } from "../ir/value.ts";
import { commuteChange } from "./commute.ts";
import { ConstantPool } from "./constant-pool.ts";
import { foldChange } from "./fold.ts";
import type { Journal } from "./journal.ts";
import { mergeBlocks } from "./merge-blocks.ts";
import { blame, ERASE_DEAD_OP, type Rewriter, RuleFault } from "./rewriter.ts";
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
  /** Also merge identical blocks, and drop block arguments that always get one value. */
  readonly mergeBlocks?: boolean;
  /** Whether rules may take vectors apart, and so make rewrites for each lane without being taken to cycle. */
  readonly unrollsVectors?: boolean;
  /** Rewrite and erase only the ops that pass this, and leave the others, constants too, where they are. */
  readonly only?: (op: Operation) => boolean;
}

/** Rules kept undoing each other, or kept growing the program. */
export class CycleError extends RuleFault {
  override readonly name: string = "CycleError";

  constructor(
    readonly rules: readonly string[],
    op: Operation,
  ) {
    const subject = rules.length === 1 ? "rule that keeps applying is" : "rules that keep applying are";
    super(plainError(op, `rewriting does not end; the ${subject} ${rules.map((rule) => `'${rule}'`).join(", ")}`));
  }
}

/** A sweep may make this many rewrites for each op before its rules are taken to cycle. */
const BUDGET_PER_OP = 200;
const BUDGET_BASE = 20_000;
const CYCLE_WINDOW = 100;
/** Divided by the number of ops, how often one is revisited at once for changes inside it. Then the waits double. */
const REVISIT_ALLOWANCE = 1 << 18;

/** Whether a value that lost a use may now be dead, or newly have one user. */
function hasAtMostOneUser({ firstUse }: Value): boolean {
  let use = firstUse;
  while (use && use.owner === firstUse?.owner) use = use.nextUse;
  return use === undefined;
}

/** The lanes of the largest vector that `op` takes or gives. */
const laneCountOf = ({ operands, results }: Operation): number =>
  [...operands, ...results].reduce(
    (most, { type }) => Math.max(most, type instanceof VectorType ? type.elementCount : 1),
    1,
  );

const isBranch = (op: Operation): boolean => op.successors.length > 0;

/** Only graph regions and unreachable code allow this, and rules need not end on it. */
function usesOwnResult(op: Operation): boolean {
  for (let i = 0; i < op.operandCount; i++) if (op.operand(i).definingOp === op) return true;
  return false;
}

class GreedyDriver {
  private readonly worklist: Operation[] = [];
  /** Values that a change in place left unused. */
  private readonly leftovers: Value[] = [];
  private readonly recentRules = new Set<string>();
  private readonly revisits = new Map<Operation, number>();
  /** Ops whose insides have already been rewritten to the end. */
  private readonly settled = new Set<Operation>();
  private hasBranches = false;
  private edgesChanged = false;
  private eagerRevisits = 0;
  private budget = 0;
  private largestCost = 1;
  private rewrites = 0;

  constructor(
    private readonly rewriter: Rewriter,
    private readonly root: Operation,
    private readonly rules: RuleSet,
    private readonly options: GreedyOptions,
  ) {}

  private push(op: Operation): void {
    if (op.isQueued || this.options.only?.(op) === false) return;
    op.isQueued = true;
    this.worklist.push(op);
  }

  /** Adds `op` and the ops around it. */
  private enqueue(op: Operation | undefined): void {
    const { root } = this;
    if (!op || op.isErased) return;
    const { parentOp } = op;
    if (parentOp !== root && (op === root || !root.contains(parentOp))) return;
    this.push(op);
    for (let outer = parentOp; outer && outer !== root; outer = outer.parentOp) {
      this.settled.delete(outer);
      if (outer.isQueued) continue;
      // A visit may read the whole body, so one for every change would be quadratic. The next sweep makes up for it.
      const count = (this.revisits.get(outer) ?? 0) + 1;
      this.revisits.set(outer, count);
      if (count < this.eagerRevisits || (count & (count - 1)) === 0) this.push(outer);
    }
  }

  private release(value: Value): void {
    if (hasAtMostOneUser(value)) this.enqueue(value.definingOp);
  }

  private follow(journal: Journal): void {
    for (const op of journal.touched) this.enqueue(op);
    for (const value of journal.bypassed) if (!value.isUsed && !value.definingOp?.isErased) this.leftovers.push(value);
    for (const value of journal.released) this.release(value);
    if (journal.erasedOps.some(isBranch) || journal.altered.some(isBranch)) this.edgesChanged = this.hasBranches = true;
  }

  private count(name: string, cost = 1): void {
    this.budget -= cost;
    if (this.budget < CYCLE_WINDOW * this.largestCost) this.recentRules.add(name);
    this.rewrites++;
  }

  private apply(name: string, op: Operation, change: Change): boolean {
    const journal = this.rewriter.apply(name, op, change);
    if (!journal) return false;
    // One such rewrite may make an op for each lane, and a cycle of them must be stopped before memory runs out.
    const cost = this.options.unrollsVectors ? Math.max(journal.touched.length, 1) : 1;
    this.largestCost = Math.max(this.largestCost, cost);
    this.count(name, cost);
    if (this.budget < 0) {
      const at = op.isErased ? (journal.touched.find((each) => !each.isErased) ?? this.root) : op;
      throw new CycleError([...this.recentRules], at);
    }
    this.follow(journal);
    return true;
  }

  private eraseDead(op: Operation): boolean {
    if (op.regions.length > 0) return this.apply(ERASE_DEAD_OP, op, () => op.erase());
    if (!this.rewriter.eraseDead(op)) return false;
    this.count(ERASE_DEAD_OP);
    for (let i = 0, count = op.operandCount; i < count; i++) this.release(op.operand(i));
    return true;
  }

  private visit(op: Operation): void {
    if (isDead(op) && this.eraseDead(op)) return;
    if (usesOwnResult(op)) return;
    let current: Rule | undefined;
    try {
      const fold = op.def.is.constant ? undefined : foldChange(this.rewriter.context, op);
      if (fold && this.apply(`${op.name}.fold`, op, fold)) return;
      const commute = commuteChange(op);
      if (commute && this.apply("constants-last", op, commute)) return;
      for (current of this.rules.for(op.def)) {
        const change = current.attempt(op);
        if (change && this.apply(current.name, op, change)) return;
      }
    } catch (error) {
      throw blame(current?.name ?? `${op.name}.fold`, op, error);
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

  private collect(parent: Operation, ops: Operation[]): void {
    const topDown = this.options.topDown ?? true;
    for (const region of parent.regions) {
      if (region.entry !== region.last) this.hasBranches = true;
      for (let block = region.entry; block; block = block.next)
        for (let op = block.first; op; op = op.next) {
          if (topDown) ops.push(op);
          if (op.regions.length > 0 && !this.settled.has(op)) this.collect(op, ops);
          if (!topDown) ops.push(op);
        }
    }
  }

  private fillWorklist(ops: readonly Operation[]): void {
    const constants = new ConstantPool(this.rewriter, this.root);
    for (const op of ops) {
      const value = op.def.is.constant && !op.isErased && !this.options.only ? op.ask("constantValue") : undefined;
      if (!value || constants.add(op, value)) this.push(op);
    }
    if (this.options.topDown ?? true) this.worklist.reverse();
    this.eagerRevisits = REVISIT_ALLOWANCE / ops.length;
    const size = this.options.unrollsVectors ? ops.reduce((sum, op) => sum + laneCountOf(op), 0) : ops.length;
    this.budget = BUDGET_BASE + BUDGET_PER_OP * size;
  }

  /** MLIR erases these only between sweeps, which decides where the next one leaves the constants. */
  private eraseLeftovers(): void {
    for (let value = this.leftovers.pop(); value; value = this.leftovers.pop()) {
      const op = value.definingOp;
      if (!op || op.isErased || !this.root.contains(op) || !isDead(op)) continue;
      for (const operand of this.rewriter.apply(ERASE_DEAD_OP, op, () => op.erase())?.released ?? [])
        this.leftovers.push(operand);
    }
  }

  /** Gives whether anything changed. */
  private sweep(): boolean {
    const { rewriter, root, worklist, options } = this;
    const ops: Operation[] = [];
    this.rewrites = 0;
    this.hasBranches = this.edgesChanged = false;
    this.revisits.clear();
    this.collect(root, ops);
    let changed = this.hasBranches && eraseUnreachableBlocks(rewriter, root);
    this.fillWorklist(ops);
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
    if (options.simplifyRegions ?? true) this.eraseLeftovers();
    if (this.hasBranches && (options.simplifyRegions ?? true) && eraseDeadArguments(rewriter, root)) changed = true;
    if (options.mergeBlocks && mergeBlocks(rewriter, root)) changed = true;
    return changed || this.rewrites > 0;
  }

  /** Functions do not see into each other, so each is finished while it is in the cache, and is not swept again. */
  private settleIsolatedOps(): boolean {
    let converged = true;
    for (const op of this.root.regions[0].entry?.ops ?? []) {
      if (op.isErased || !op.def.is.isolatedFromAbove) continue;
      if (!new GreedyDriver(this.rewriter, op, this.rules, this.options).run()) converged = false;
      this.settled.add(op);
    }
    return converged;
  }

  /** Gives whether a sweep changed nothing. */
  run(): boolean {
    const { maxIterations = 10, maxRewrites = Infinity } = this.options;
    const innerConverged = !this.root.def.is.symbolTable || maxRewrites !== Infinity || this.settleIsolatedOps();
    for (let sweeps = maxIterations; sweeps > 0; sweeps--) if (!this.sweep()) return innerConverged;
    return false;
  }
}

/** Folds, erases dead ops and applies `rules` inside `root` until nothing changes. Gives whether it got that far. */
export function applyGreedily(
  rewriter: Rewriter,
  root: Operation,
  rules: RuleSet | readonly Rule[],
  options: GreedyOptions = {},
): boolean {
  return new GreedyDriver(rewriter, root, rules instanceof RuleSet ? rules : new RuleSet(rules), options).run();
}
