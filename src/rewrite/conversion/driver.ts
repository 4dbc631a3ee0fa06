import type { Block, Region } from "../../ir/block.ts";
import { DiagnosticError, plainError } from "../../ir/diagnostics.ts";
import type { Operation } from "../../ir/operation.ts";
import { commuteChange } from "../commute.ts";
import { CycleError } from "../greedy.ts";
import type { Journal } from "../journal.ts";
import { blame, type Rewriter } from "../rewriter.ts";
import { type Change, type Rule, RuleSet } from "../rule.ts";
import { Bridges } from "./bridges.ts";
import { PlannedFolds } from "./folds.ts";
import type { ConversionRule } from "./rule.ts";
import { ConversionSite } from "./site.ts";
import { type ConversionTarget, legalityIn } from "./target.ts";
import { sameTypes, type TypeConverter } from "./type-converter.ts";

export interface Conversion<Types extends TypeConverter = TypeConverter> {
  readonly target: ConversionTarget;
  /** For one op, earlier rules are tried first. Plain rules serve where no type changes. */
  readonly rules: readonly (ConversionRule<Types> | Rule)[];
  /** Left out, every type stays. */
  readonly types?: Types;
  /** Whether an op of which the target says nothing is an error, if it is left. */
  readonly isFull?: boolean;
  /** Rules that count as folds, and so come before `rules`. */
  readonly foldingRules?: readonly Rule[];
}

/** How many rules in a row may each make an op for the next to convert. */
const MAX_DEPTH = 200;

/** Depth first from the entry, so that definitions come before their uses, and then the unreachable ones. */
function blocksInOrder(region: Region): Block[] {
  if (region.entry === region.last) return region.blocks;
  const order = new Set<Block>();
  const stack = [region.body];
  for (let block = stack.pop(); block; block = stack.pop()) {
    if (order.has(block)) continue;
    order.add(block);
    for (const successor of block.successors.toReversed()) stack.push(successor);
  }
  return [...new Set([...order, ...region.blocks])];
}

class ConversionDriver<Types extends TypeConverter> {
  private readonly isLegal: (op: Operation) => boolean | undefined;
  private readonly rules: RuleSet<ConversionRule<Types> | Rule>;
  private readonly foldingRules: RuleSet;
  private readonly bridges: Bridges;
  private readonly site: ConversionSite<Types>;
  private readonly folds: PlannedFolds;
  /** The program's own ops that have not had their turn. */
  private waiting = new Set<Operation>();
  /** The rules that led to the op that is being converted. */
  private readonly trail: string[] = [];
  private wasHeldBack = false;

  constructor(
    private readonly rewriter: Rewriter,
    private readonly conversion: Conversion<Types>,
  ) {
    const types = conversion.types ?? (sameTypes as Types);
    this.isLegal = legalityIn(conversion.target);
    this.rules = new RuleSet(conversion.rules);
    this.foldingRules = new RuleSet(conversion.foldingRules ?? []);
    this.bridges = new Bridges(rewriter, types.conversion);
    this.site = new ConversionSite(types, this.bridges);
    this.folds = new PlannedFolds(
      rewriter.context,
      (constant) => this.isLegal(constant) === true || this.firstMatch(constant) !== undefined,
    );
  }

  private collect(parent: Operation, ops: Operation[] = []): Operation[] {
    for (const region of parent.regions)
      for (const block of blocksInOrder(region))
        for (let op = block.first; op; op = op.next) {
          if (!this.isLegal(op)) ops.push(op);
          if (op.regions.length > 0) this.collect(op, ops);
        }
    return ops;
  }

  private hasConvertibleTypes(op: Operation): boolean {
    const { types } = this.site;
    for (let i = 0; i < op.operandCount; i++) if (!types.typesFor(op.operand(i).type)) return false;
    for (let i = 0; i < op.resultCount; i++) if (!types.typesFor(op.resultAt(i).type)) return false;
    return true;
  }

  private firstMatch(op: Operation, rules = this.rules.for(op.def)): { name: string; change: Change } | undefined {
    for (const rule of rules)
      try {
        const change =
          "attempt" in rule ? rule.attempt(op) : this.hasConvertibleTypes(op) && rule.attemptAt(op, this.site);
        if (change) return { name: rule.name, change };
      } catch (error) {
        throw blame(rule.name, op, error);
      }
    return undefined;
  }

  /** Makes a change, and gives each op that it leaves to be converted to `next`. */
  private apply(name: string, op: Operation, change: Change, next: (op: Operation) => void): Journal | undefined {
    const journal = this.rewriter.apply(name, op, change);
    if (!journal) {
      this.wasHeldBack = true;
      return undefined;
    }
    this.folds.follow(journal);
    if (this.trail.push(name) > MAX_DEPTH) throw new CycleError([...new Set(this.trail.slice(MAX_DEPTH / 2))], op);
    const isOpen = (each: Operation): boolean => !each.isErased && !this.isLegal(each) && !this.bridges.has(each);
    const made = journal.placedOps.filter((each) => isOpen(each) && !this.waiting.has(each));
    for (const each of new Set([...made, op])) if (isOpen(each)) next(each);
    this.trail.pop();
    return journal;
  }

  /** Makes the folds that leave an op in place of `op`. Gives whether there was one. */
  private foldInPlace(op: Operation, next: (op: Operation) => void): boolean {
    const commute = commuteChange(op);
    const found = commute
      ? { name: "constants-last", change: commute }
      : this.firstMatch(op, this.foldingRules.for(op.def));
    return found !== undefined && this.apply(found.name, op, found.change, next) !== undefined;
  }

  private planFold(op: Operation): void {
    try {
      this.folds.plan(op);
    } catch (error) {
      throw blame(`${op.name}.fold`, op, error);
    }
  }

  private readonly foldFully = (op: Operation): void => {
    if (!op.isErased) this.foldInPlace(op, this.foldFully);
  };

  private readonly convertNew = (op: Operation): void => {
    if (this.foldInPlace(op, this.convertNew)) return;
    this.planFold(op);
    this.convert(op);
  };

  private convert(op: Operation): void {
    const fold = this.folds.take(op);
    if (fold && this.apply(`${op.name}.fold`, op, fold, this.convertNew)) return;
    const found = this.firstMatch(op);
    if (found && this.apply(found.name, op, found.change, this.convertNew)) this.bridges.noteOperandsOf(op);
    else if (!this.wasHeldBack) this.refuseIfIllegal(op);
  }

  private refuseIfIllegal(op: Operation): void {
    const isMarked = this.isLegal(op) === false;
    if (!isMarked && !this.conversion.isFull) return;
    const reason = isMarked ? " that was explicitly marked illegal" : "";
    throw new DiagnosticError(plainError(op, `failed to legalize operation '${op.name}'${reason}`));
  }

  run(root: Operation): void {
    let ops = this.collect(root);
    ops.forEach(this.foldFully);
    if (this.rewriter.hasChanged) ops = this.collect(root);
    for (const op of ops) this.planFold(op);
    this.waiting = new Set(ops);
    for (const op of ops) {
      this.waiting.delete(op);
      if (op.isErased) this.bridges.noteOperandsOf(op);
      else if (!this.isLegal(op)) this.convert(op);
    }
    this.bridges.finish(root);
  }
}

/**
 * Converts the ops inside `root` that are not legal, definitions before their users, and then the ops that their rules
 * create. An op is folded if it can be. Every rewrite is checked, and leaves a whole program: where a type changes,
 * casts join the two sides until the end. Throws a `DiagnosticError` at an illegal op that no rule converts.
 */
export function applyConversion<Types extends TypeConverter = TypeConverter>(
  rewriter: Rewriter,
  root: Operation,
  conversion: Conversion<Types>,
): void {
  new ConversionDriver(rewriter, conversion).run(root);
}
