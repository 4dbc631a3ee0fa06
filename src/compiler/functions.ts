import * as func from "../dialects/func/ops.ts";
import {
  type Block,
  FunctionType,
  type Operation,
  Region,
  symbolVisibility,
  type Type,
  TypeAttr,
  typesOf,
} from "../dialects/kit.ts";
import { eraseDeadOps } from "../rewrite/dead-ops.ts";

export const isExported = (fn: Operation): boolean => symbolVisibility(fn) === "public";

/** The functions of `module` that have bodies. */
export function functionsOf(module: Operation): Operation[] {
  return module.regions[0].body.ops.filter((op) => func.Func.match(op)?.body.isEmpty === false);
}

/** Gives `fn` a new body of one block, and the type that goes with it. */
export function replaceBody(fn: Operation, body: Block): void {
  const results: Type[] = typesOf(body.terminator.operands);
  for (const block of fn.regions[0].blocks) block.erase();
  fn.regions[0].takeBlocks(new Region(body));
  fn.setAttribute("function_type", TypeAttr.get(FunctionType.get(typesOf(body.arguments), results)));
  eraseDeadOps(body);
}
