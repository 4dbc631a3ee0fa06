import type { Decision } from "../../compiler/decisions.ts";
import type { Pass } from "../../rewrite/pass.ts";
import type { Instrumentation } from "../../rewrite/pass-manager.ts";
import type { TracedRewrite } from "../trace/trace.ts";
import { traceDecision } from "../trace/tracer.ts";
import { bisection } from "./bisect.ts";

/** The decision with which a compilation first goes wrong. */
export interface GuiltyDecision extends Pick<Decision, "location"> {
  readonly stage: string;
  readonly traced: TracedRewrite;
}

/** The decisions of one compilation, in order. */
export class DecisionLog implements Instrumentation {
  private readonly taken: { readonly stage: string; readonly decision: Decision }[] = [];
  private stage = "";
  private beforeLastStage = 0;

  beforePass({ name }: Pass): void {
    this.stage = name;
    this.beforeLastStage = this.taken.length;
  }

  afterDecision(decision: Decision): void {
    this.taken.push({ stage: this.stage, decision });
  }

  /**
   * `isWrong` compiles again with a limit on decisions. The last stage's own are suspected first, since an earlier one
   * may only have made them possible. Nothing if it is wrong even without any.
   */
  async findGuilty(isWrong: (limit: number) => Promise<boolean>): Promise<GuiltyDecision | undefined> {
    let bad = this.taken.length;
    for (const good of [this.beforeLastStage, 0]) {
      if (good === bad) continue;
      if (!(await isWrong(good))) return this.guilty(await bisectAsync(good, bad, isWrong));
      bad = good;
    }
    return undefined;
  }

  private guilty(number: number): GuiltyDecision {
    const { stage, decision } = this.taken[number - 1];
    return { stage, location: decision.location, traced: traceDecision(decision, number) };
  }
}

async function bisectAsync(good: number, bad: number, isBad: (count: number) => Promise<boolean>): Promise<number> {
  const search = bisection(good, bad);
  let step = search.next();
  while (!step.done) step = search.next(await isBad(step.value));
  return step.value;
}
