// What the steps of a script are defined with, besides the kit of every dialect.
import {
  type AnyOpDef,
  type Context,
  defineOp as defineAnyOp,
  type Operation,
  type Rule,
  Value,
} from "../../dialects/kit.ts";
import { noteAt, silenceable } from "./failures.ts";

export * from "../../dialects/kit.ts";
export { definite, noteAt, silenceable } from "./failures.ts";
export type { Script } from "./script.ts";
export { scalableList, sizeIn, sizesOf } from "./sizes.ts";
export { firstOperand, type Outcome } from "./step.ts";
export { anyHandle, handleOrParam, opHandle, type Payload, param, paramOrOpHandle, valueHandle } from "./types.ts";

/** As in MLIR, an op with several groups of results prints each by its name. */
function namesOfGroups({ op }: { readonly op: Operation }): string[] | undefined {
  const groups = Object.keys(op.def.spec.results ?? {});
  if (groups.length < 2) return undefined;
  const view = op.def.view(op);
  const names: string[] = [];
  for (const group of groups) {
    const [first] = [Reflect.get(view, group)].flat();
    if (first instanceof Value) names[first.index] = group;
  }
  return names;
}

export const defineOp: typeof defineAnyOp = (name, spec) => defineAnyOp(name, { resultNames: namesOfGroups, ...spec });

/** The format of a step that has one operand, and attributes only in its dictionary. */
export const TARGET_FORMAT = "$target attr-dict `:` functional-type(operands, results)";

/** An op for `transform.apply_patterns` that has no options. One with options is a `defineOp` with `patterns`. */
export function definePatterns(name: string, summary: string, rules: (context: Context) => readonly Rule[]): AnyOpDef {
  return defineOp(`transform.apply_patterns.${name}`, {
    summary,
    format: "attr-dict",
    patterns: (_, context) => rules(context),
  });
}

/** The failure of a step whose target is not of the kind that it works on. */
export function wrongKind(step: Operation, target: Operation): Error {
  return silenceable(step, "transform applied to the wrong op kind", noteAt(target, "when applied to this op"));
}
