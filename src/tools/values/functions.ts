import { Cloner } from "../../ir/clone.ts";
import type { Operation } from "../../ir/operation.ts";
import { lookupSymbol, symbolReferences } from "../../ir/symbols.ts";

/** `fn`, and the functions and globals that it refers to, directly or not. */
export function withCallees(fn: Operation): Set<Operation> {
  const found = new Set([fn]);
  for (const each of found)
    each.walk((op) => {
      for (const reference of symbolReferences(op)) {
        const symbol = lookupSymbol(op, reference);
        if (symbol) found.add(symbol);
      }
    });
  return found;
}

/** The first op that a call of `fn` may run and that passes `test`. */
export function findReachable(fn: Operation, test: (op: Operation) => boolean): Operation | undefined {
  let found: Operation | undefined;
  for (const each of withCallees(fn))
    each.walk((op) => {
      if (!found && test(op)) found = op;
    });
  return found;
}

/** The copy of `fn` in a copy of its module. */
export function copyBeside(fn: Operation, cloner = new Cloner()): Operation {
  const parent = fn.parentOp;
  if (!parent || !fn.block) return cloner.cloneOp(fn);
  return copyBeside(parent, cloner).regions[0].body.ops[fn.block.ops.indexOf(fn)];
}
