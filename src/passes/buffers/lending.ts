// A function returns a clone of a buffer that it does not own. A caller that goes on to write could tell the clone from
// the original, so it calls a private copy of the function, which lends the buffer itself.
import { Call, Func } from "../../dialects/func/ops.ts";
import { Builder, everyEffect, lookupSymbol, type Operation, type Rewriter, required } from "../../dialects/kit.ts";
import { Symbols } from "../../ir/symbol-names.ts";
import { returnsOf } from "../bufferize/analysis/functions.ts";
import { entryOf } from "../bufferize/tensors.ts";
import { AliasClasses, isBuffer } from "./aliasing.ts";

/** The function that `op` calls, if it has a body and a buffer that it returns is used. */
function sourceOfBuffers(op: Operation): Operation | undefined {
  const call = op.results.some((result) => isBuffer(result) && result.isUsed) && Call.match(op);
  const callee = call ? Func.match(lookupSymbol(op, call.callee)) : undefined;
  return callee && !callee.body.isEmpty ? callee.op : undefined;
}

function callsForBuffers(root: Operation): Operation[] {
  const calls: Operation[] = [];
  root.walk((op) => sourceOfBuffers(op) && calls.push(op));
  return calls;
}

function returnsOlderBuffer(fn: Operation): boolean {
  const classes = new AliasClasses(fn);
  return returnsOf(fn).some((exit) => exit.operands.some((value) => isBuffer(value) && classes.mayBeOutside(value)));
}

const mayWrite = (op: Operation): boolean =>
  op.def.isRegistered && !everyEffect(op, ({ kind }) => kind !== "write") && !op.has("terminator");

class Lending {
  readonly copies = new Map<Operation, Operation>();
  private readonly symbols = new Map<Operation, Symbols>();
  private readonly mayLendByFunction = new Map<Operation, boolean>();
  private readonly lastWrites = new Map<Operation, Operation | undefined>();

  constructor(private readonly lenders: ReadonlySet<Operation>) {}

  /** Whether the result of `call` may be an argument or a global, or a view of one. */
  mayBorrow(call: Operation): boolean {
    const fn = required(sourceOfBuffers(call), "callee");
    const known = this.mayLendByFunction.get(fn);
    if (known !== undefined) return known;
    // The answer for a recursive call, while the true one is being found.
    this.mayLendByFunction.set(fn, true);
    const mayLend = returnsOlderBuffer(fn) || callsForBuffers(fn).some((inner) => this.mayBorrow(inner));
    this.mayLendByFunction.set(fn, mayLend);
    return mayLend;
  }

  /** A call inside a loop or a branch counts, if its function writes at all. So does any in a lender, for its callers. */
  isWriteAfter(call: Operation): boolean {
    const fn = call.findParent(({ def }) => def.spec.callableBody !== undefined);
    if (!fn || this.lenders.has(fn)) return true;
    const last = entryOf(this.lastWrites, fn, () => fn.regions[0].blocks.flatMap(({ ops }) => ops).findLast(mayWrite));
    const isStraight = call.block === last?.block && call.block === fn.regions[0].entry;
    return last !== undefined && (!isStraight || call.isBefore(last));
  }

  redirect(call: Operation): void {
    const fn = required(sourceOfBuffers(call), "callee");
    Call.update(call, { callee: Func.view(this.copies.get(fn) ?? this.copy(fn)).sym_name });
  }

  private copy(fn: Operation): Operation {
    const table = required(fn.parentOp, "symbol table");
    const names = entryOf(this.symbols, table, () => new Symbols(table));
    const copy = Builder.after(fn).clone(fn);
    Func.update(copy, { sym_name: names.freshName(`${Func.view(fn).sym_name}_lending`), sym_visibility: "private" });
    this.copies.set(fn, copy);
    for (const call of callsForBuffers(copy)) if (this.mayBorrow(call)) this.redirect(call);
    return copy;
  }
}

/** Gives the copies that it makes. Calls of `lenders` stay, since those lend already. */
export function callLendingCopies(root: Operation, rewriter: Rewriter, lenders: ReadonlySet<Operation>): Operation[] {
  const lending = new Lending(lenders);
  // A pass that runs on one function may add no other.
  const canCopyCallee = (call: Operation): boolean => root.contains(sourceOfBuffers(call)?.parentOp);
  const calls = callsForBuffers(root).filter(
    (call) => canCopyCallee(call) && !lenders.has(call) && lending.mayBorrow(call) && lending.isWriteAfter(call),
  );
  if (calls.length > 0)
    rewriter.apply("call-lending-copy", root, () => {
      for (const call of calls) lending.redirect(call);
    });
  return [...lending.copies.values()];
}
