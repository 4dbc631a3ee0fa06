import {
  DiagnosticError,
  definePass,
  lookupSymbol,
  type Operation,
  opError,
  type Rewriter,
  SymbolRefAttr,
  symbolIn,
  symbolName,
  symbolReferences,
  symbolVisibility,
} from "../dialects/kit.ts";

export const isSymbol = (op: Operation): boolean =>
  (op.has("symbol") || op.has("optionalSymbol")) && symbolName(op) !== undefined;

/** The symbols that the attributes of `op` itself name, with the tables on the way to each. */
export function symbolsUsedBy(op: Operation): Operation[] {
  return symbolReferences(op).flatMap(({ path }) =>
    path.flatMap((_, i) => lookupSymbol(op, SymbolRefAttr.get(...path.slice(0, i + 1))) ?? []),
  );
}

/** For each symbol, the ops inside `root` that name it, each once. */
export function usersOfSymbols(root: Operation): Map<Operation, Operation[]> {
  const users = new Map<Operation, Operation[]>();
  root.walk((op) => {
    for (const symbol of new Set(symbolsUsedBy(op))) if (!users.get(symbol)?.push(op)) users.set(symbol, [op]);
  });
  return users;
}

/** Whether every use of the symbol `op` is inside `root`, so that it may go once there are none. */
export function isDiscardable(op: Operation, root: Operation): boolean {
  if (!isSymbol(op) || symbolVisibility(op) === "public") return false;
  if (symbolVisibility(op) === "private") return true;
  let table = op.parentOp;
  for (; table?.parentOp && root.contains(table); table = table.parentOp)
    if (!isSymbol(table) || symbolVisibility(table) === "private") return true;
  return root.contains(table);
}

/** Erases the symbols inside `root` that nothing visible from outside leads to. */
export function eraseDeadSymbols(root: Operation, rewriter: Rewriter): void {
  const candidates = new Set<Operation>();
  root.walk((op) => {
    if (op !== root && isDiscardable(op, root)) candidates.add(op);
  });
  // The attributes of a whole file can name only what is inside it, as IREE's do their device.
  const named = root.parentOp ? [] : symbolReferences(root).flatMap(({ path }) => symbolIn(root, path[0]) ?? []);
  const pending = [root, ...named.filter((symbol) => candidates.delete(symbol))];
  for (let op = pending.pop(); op; op = pending.pop()) {
    for (const symbol of symbolsUsedBy(op)) if (candidates.delete(symbol)) pending.push(symbol);
    for (const region of op.regions)
      for (const block of region.blocks)
        for (const inner of block.ops) if (!isDiscardable(inner, root)) pending.push(inner);
  }
  for (const op of candidates) if (!op.isErased) rewriter.apply("erase-dead-symbol", op, () => op.erase());
}

/** For a pass that only makes sense on a symbol table. */
export function checkIsSymbolTable(op: Operation, pass: string): void {
  if (!op.has("symbolTable"))
    throw new DiagnosticError(opError(op, `was scheduled to run under ${pass}, but does not define a symbol table`));
}

export const symbolDce = definePass({
  name: "symbol-dce",
  summary: "Erases private symbols that nothing uses",
  run(op, rewriter) {
    checkIsSymbolTable(op, "SymbolDCE");
    eraseDeadSymbols(op, rewriter);
  },
});
