// What the steps of a script are defined with, besides the kit of every dialect.
import {
  type AnyOpDef,
  type Context,
  defineOp,
  IntegerAttr,
  index,
  type Operation,
  type Rule,
  type Value,
} from "../../dialects/kit.ts";
import { joinMixed, type Mixed } from "../../dialects/shared/mixed.ts";
import { noteAt, silenceable } from "./failures.ts";
import type { Script } from "./script.ts";
import { param } from "./types.ts";

export * from "../../dialects/kit.ts";
export { definite, noteAt, silenceable } from "./failures.ts";
export type { Script } from "./script.ts";
export { firstOperand, type Outcome } from "./step.ts";
export { anyHandle, handleOrParam, opHandle, type Payload, param, paramOrOpHandle, valueHandle } from "./types.ts";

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

function sizeFrom(step: Operation, handle: Value, script: Script): Mixed {
  if (param.test(handle.type)) {
    const params = script.params(handle);
    if (params.length !== 1) throw silenceable(step, "requires exactly one parameter associated");
    if (!(params[0] instanceof IntegerAttr)) throw silenceable(step, "expected an integer parameter");
    return Number(params[0].value);
  }
  const ops = script.ops(handle);
  if (ops.length !== 1)
    throw silenceable(
      step,
      "handle must be mapped to exactly one payload op",
      noteAt(handle, `mapped to ${ops.length} payload ops`),
    );
  const [op] = ops;
  const { result } = op;
  if (op.resultCount !== 1 || !result.is(index))
    throw silenceable(step, "payload op must have exactly 1 index result", noteAt(op, `has ${op.resultCount} results`));
  return result;
}

/** The sizes of a list such as `[%h, 4]`, where a handle stands for one integer parameter or one op that gives an index. */
export function sizesOf(
  step: Operation,
  statics: readonly number[],
  handles: readonly Value[],
  script: Script,
): Mixed[] {
  return joinMixed(statics, handles).map((item) => (typeof item === "number" ? item : sizeFrom(step, item, script)));
}
