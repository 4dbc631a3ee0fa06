import { type Operation, opError, Refusal, type Rule, typesOf, VectorType } from "../../dialects/kit.ts";

/** A lowering makes up to a few ops for each lane, so more would exhaust the heap. */
const MAX_LANES = 2 ** 20;

/** Refuses an op that works on too many lanes to be taken apart. A contraction has one for each product. */
export function requireFewLanes(op: Operation): void {
  const types = [...typesOf([...op.operands, ...op.results]), op.ask("maskType")];
  const huge = types.find((type) => type instanceof VectorType && type.elementCount > MAX_LANES);
  if (huge) throw new Refusal(opError(op, `works on more than ${MAX_LANES} lanes, too many to take apart`));
}

/** `rules`, which take ops apart, refusing the ops that are too large for that. */
export function withLaneLimit(rules: readonly Rule[]): Rule[] {
  return rules.map((rule) => ({
    ...rule,
    attempt(op): ReturnType<Rule["attempt"]> {
      const change = rule.attempt(op);
      if (change) requireFewLanes(op);
      return change;
    },
  }));
}
