import { Block, Region } from "../../ir/block.ts";
import { Cloner } from "../../ir/clone.ts";
import { Operation } from "../../ir/operation.ts";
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

/** A copy of `fn`, in a module that holds copies of the globals and of the functions that it needs. */
export function copyBeside(fn: Operation, cloner = new Cloner()): Operation {
  const module = fn.parentOp;
  if (!module || !fn.block) return cloner.cloneOp(fn);
  const isFunction = (op: Operation): boolean => op.has("symbol") && op.ask("callableBody") !== undefined;
  const siblings = fn.block.ops;
  const needed = new Set([fn, ...siblings.filter((op) => !isFunction(op))].flatMap((op) => [...withCallees(op)]));
  const kept = siblings.filter((op) => needed.has(op));
  const body = new Block();
  for (const op of kept) body.insert(cloner.cloneOp(op));
  new Operation(module.def, module.location, [], [], module.properties, module.attributes, [new Region(body)], []);
  return body.ops[kept.indexOf(fn)];
}
