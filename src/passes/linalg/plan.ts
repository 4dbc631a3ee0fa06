import type { Builder } from "../../dialects/kit.ts";

/** Makes a change that cannot decline. Its builder inserts before the op that the change is about. */
export type Step<Outcome = void> = (b: Builder) => Outcome;

/** What looking at an op gives: how to transform it, or why that cannot be done. Making a plan changes nothing. */
export type Plan<Outcome = void> = Step<Outcome> | string;

/** For the `match` of a rule, which has no use for a reason. */
export function stepOf<Outcome>(plan: Plan<Outcome>): Step<Outcome> | undefined {
  return typeof plan === "string" ? undefined : plan;
}
