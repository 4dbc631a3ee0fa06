import { evaluateMap } from "../../dialects/affine/applied-map.ts";
import { AffineMap } from "../../ir/affine-map.ts";
import { type Data, Jump, poison, ShapedData } from "../../ir/data.ts";
import type { ElementEvaluator, Evaluator } from "../../ir/evaluation.ts";
import type { Location } from "../../ir/location.ts";
import type { Operation } from "../../ir/operation.ts";
import { RankedType } from "../../ir/types.ts";
import { withCallees } from "./functions.ts";
import type { Probe } from "./observe.ts";

const COMPARISON = /^(arith\.cmp[if]|index\.cmp)$/;
const EXTREMUM = /^(arith|index)\.(min|max)/;
const AFFINE_EXTREMUM = /^affine\.(min|max)$/;
/** Moving an element takes about this fraction of the time of running an op. */
const WORK_PER_ELEMENT = 1 / 8;

/** Something that a program can do, which some input should make it do. */
export interface Goal {
  readonly location: Location;
  /** Such as "the true side of 'arith.select'". */
  readonly description: string;
  isReached: boolean;
  /** How near the operands of a comparison have come to each other. */
  nearest?: bigint;
}

/** What the runs on one input showed. */
export interface Feedback {
  /** Whether they reached a goal, or came nearer to one, than any before. */
  readonly isNew: boolean;
  /** The distance between the operands of a comparison that has always come out the same way. */
  readonly gap?: bigint;
  /** About as many ops as would have taken the same time. */
  readonly work: number;
}

/** What each outcome of `op` is called, if it chooses. */
function choicesOf(op: Operation): string[] {
  if (op.name === "arith.select") return ["the false side", "the true side"];
  if (COMPARISON.test(op.name)) return ["a false result", "a true result"];
  if (EXTREMUM.test(op.name)) return ["the first operand", "the second operand"];
  const map = AFFINE_EXTREMUM.test(op.name) && op.attribute("map");
  return map instanceof AffineMap ? map.results.map((_, i) => `expression #${i}`) : [];
}

const startsBlock = (op: Operation): boolean =>
  op.block?.first === op && !op.parentOp?.ask("callableBody")?.entry?.ops.includes(op);

/** Watches which blocks of a function run, and which way each select, comparison, minimum and maximum goes. */
export class Coverage implements Probe {
  readonly goals: Goal[] = [];
  private readonly blocks = new Map<Operation, Goal>();
  private readonly choices = new Map<Operation, Goal[]>();
  private isNew = false;
  private gap: bigint | undefined;
  private work = 0;

  constructor(fn: Operation) {
    for (const each of withCallees(fn))
      each.walk((op) => {
        const goal = (description: string): Goal => {
          this.goals.push({ location: op.location, description, isReached: false });
          return this.goals[this.goals.length - 1];
        };
        // The bodies of some ops are never run as blocks, and a block that only ends has nothing to get wrong.
        if (op !== each && startsBlock(op) && op.next && op.parentOp?.name !== "scf.forall.in_parallel")
          this.blocks.set(op, goal(`the block that begins with '${op.name}'`));
        const goals = choicesOf(op).map((choice) => goal(`${choice} of '${op.name}'`));
        if (goals.length > 0) this.choices.set(op, goals);
      });
  }

  get unreached(): Goal[] {
    return this.goals.filter(({ isReached }) => !isReached);
  }

  /** What has happened since the last call. */
  takeFeedback(): Feedback {
    const { isNew, gap, work } = this;
    this.isNew = false;
    this.gap = undefined;
    this.work = 0;
    return { isNew, gap, work };
  }

  private reach(goal: Goal): void {
    this.isNew ||= !goal.isReached;
    goal.isReached = true;
  }

  private approach(goal: Goal, a: Data, b: Data): void {
    if (goal.isReached || typeof a !== "bigint" || typeof b !== "bigint") return;
    const gap = a < b ? b - a : a - b;
    if (goal.nearest !== undefined && gap >= goal.nearest) return;
    goal.nearest = gap;
    this.gap = gap;
    this.isNew = true;
  }

  element(op: Operation, evaluate: ElementEvaluator): ElementEvaluator {
    const goals = this.choices.get(op);
    if (!goals) return evaluate;
    const isComparison = COMPARISON.test(op.name);
    return (operands): ReturnType<ElementEvaluator> => {
      const results = evaluate(operands);
      if (results[0] === poison || (goals[0].isReached && goals[1].isReached)) return results;
      const taken = Number(isComparison ? results[0] !== 0n : !Object.is(results[0], operands[0]));
      this.reach(goals[taken]);
      this.approach(goals[1 - taken], operands[0], operands[1]);
      return results;
    };
  }

  private noteChoice(op: Operation, goals: Goal[], operands: readonly Data[], result: Data): void {
    if (result === poison) return;
    const map = op.attribute("map");
    if (map instanceof AffineMap) {
      for (const [i, value] of evaluateMap(map, operands as bigint[]).entries())
        if (value === result) this.reach(goals[i]);
        else this.approach(goals[i], value, result);
      return;
    }
    const [condition] = operands;
    for (const lane of condition instanceof ShapedData ? Array.from(condition.elements) : [condition])
      if (lane !== poison) this.reach(goals[Number(lane !== 0n)]);
  }

  op(op: Operation, evaluate: Evaluator): Evaluator {
    const block = this.blocks.get(op);
    const goals = op.def.spec.evaluate && this.choices.get(op);
    const isShaped = [...op.operands, ...op.results].some(({ type }) => type instanceof RankedType);
    if (!block && !goals && !isShaped) return evaluate;
    const weight = op.has("elementwise") ? 1 : WORK_PER_ELEMENT;
    return (operands, machine): ReturnType<Evaluator> => {
      if (block) this.reach(block);
      const results = evaluate(operands, machine);
      if (results instanceof Jump || op.has("terminator")) return results;
      if (goals?.some(({ isReached }) => !isReached)) this.noteChoice(op, goals, operands, results[0]);
      if (results[0] instanceof ShapedData) this.work += weight * results[0].elements.length;
      return results;
    };
  }
}
