import { ArrayAttr, type Attribute, DialectAttr, DictionaryAttr, StringAttr, SymbolRefAttr } from "./attributes.ts";
import { plainError, toDiagnostic, type Verdict } from "./diagnostics.ts";
import type { Operation } from "./operation.ts";

const VISIBILITIES = ["public", "private", "nested"];

function stringAttribute(op: Operation, name: string): string | undefined {
  const attribute = op.attribute(name);
  return attribute instanceof StringAttr ? attribute.value : undefined;
}

export function symbolName(op: Operation): string | undefined {
  return stringAttribute(op, "sym_name");
}

export function symbolVisibility(op: Operation): string {
  return stringAttribute(op, "sym_visibility") ?? "public";
}

function collectReferences(attribute: Attribute | undefined, found: SymbolRefAttr[]): void {
  if (attribute instanceof SymbolRefAttr) found.push(attribute);
  else if (attribute instanceof ArrayAttr) for (const item of attribute.items) collectReferences(item, found);
  else if (attribute instanceof DictionaryAttr)
    for (const [, value] of attribute.entries) collectReferences(value, found);
  // An attribute that is kept as text may name a symbol too, as IREE's do their device.
  else if (attribute instanceof DialectAttr && attribute.body.includes("@"))
    for (const [, name] of attribute.body.matchAll(/@([\w$.]+)/g)) found.push(SymbolRefAttr.get(name));
}

/** The references to symbols in the attributes of `op` itself. */
export function symbolReferences(op: Operation): SymbolRefAttr[] {
  const found: SymbolRefAttr[] = [];
  for (const property of op.properties) collectReferences(property, found);
  collectReferences(op.attributes, found);
  return found;
}

const tables = new WeakMap<Operation, Map<string, Operation>>();

function indexSymbols(table: Operation): Map<string, Operation> {
  const symbols = new Map<string, Operation>();
  for (let op = table.regions[0]?.entry?.last; op; op = op.previous) {
    const name = symbolName(op);
    if (name !== undefined) symbols.set(name, op);
  }
  tables.set(table, symbols);
  return symbols;
}

/** The symbol directly inside `table`. The index is kept between calls, and rebuilt if its answer is stale or missing. */
export function symbolIn(table: Operation, name: string): Operation | undefined {
  const known = tables.get(table)?.get(name);
  return known?.parentOp === table && symbolName(known) === name ? known : indexSymbols(table).get(name);
}

/** What `symbol` means at `user`. */
export function lookupSymbol(user: Operation, symbol: string | SymbolRefAttr): Operation | undefined {
  let found = user.findParent((parent) => parent.def.is.symbolTable);
  for (const name of typeof symbol === "string" ? [symbol] : symbol.path)
    found = found?.def.is.symbolTable ? symbolIn(found, name) : undefined;
  return found;
}

export function verifySymbolOp(op: Operation): Verdict {
  const visibility = symbolVisibility(op);
  if (!VISIBILITIES.includes(visibility))
    return `visibility expected to be one of ["public", "private", "nested"], but got "${visibility}"`;
  if (visibility === "public" && op.ask("callableBody")?.isEmpty && !op.has("linked"))
    return "symbol declaration cannot have public visibility";
  const parent = op.parentOp;
  return parent?.def.isRegistered && !parent.def.is.symbolTable && "symbol's parent must have the SymbolTable trait";
}

/** `users` are the ops in its scope that refer to symbols. */
export function verifySymbolTable(table: Operation, users: readonly Operation[]): Verdict {
  const symbols = indexSymbols(table);
  for (let op = table.regions[0].entry?.first; op; op = op.next) {
    const name = symbolName(op);
    const first = name === undefined ? op : (symbols.get(name) ?? op);
    if (first !== op) {
      const note = { message: "see existing symbol definition here", location: first.location };
      return plainError(op, `redefinition of symbol named '${name}'`, note);
    }
  }
  let problem: Verdict;
  for (const op of users)
    problem ??= toDiagnostic(
      op,
      op.def.spec.verifySymbols?.(op.def.view(op), (symbol) => lookupSymbol(op, symbol)),
    );
  return problem;
}
