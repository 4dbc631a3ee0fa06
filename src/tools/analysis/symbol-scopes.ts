import { symbolName } from "../../ir/symbols.ts";
import type { Definition, Mention, OpText, SymbolText } from "./names.ts";
import type { Passage } from "./passage.ts";

type SymbolDefinition = Extract<Definition, { kind: "symbol" }>;

/** Whether `name` is that of its own op. Of an op that is cut short, only the kind is known. */
function namesItsOp(name: string, { op, head }: OpText): boolean {
  if (op) return symbolName(op) === name;
  return head !== undefined && (head.def.traits.has("symbol") || head.def.traits.has("optionalSymbol"));
}

/** For each op that defines a symbol, the text that does so: `sym_name = "name"`, or else the first `@name`. */
function definingTexts(texts: readonly SymbolText[]): Map<OpText, SymbolText> {
  const defining = new Map<OpText, SymbolText>();
  for (const text of texts) {
    const { owner, name, isString } = text;
    if (owner && (isString || !defining.has(owner)) && namesItsOp(name, owner)) defining.set(owner, text);
  }
  return defining;
}

/** The symbols directly inside each op, and those at the top of the file. */
class SymbolScopes {
  private readonly tables = new Map<OpText | undefined, Map<string, SymbolDefinition>>();

  /** A repeated name means its first definition. */
  define(owner: OpText, { name, span }: SymbolText): void {
    const table = this.tables.get(owner.parent) ?? new Map<string, SymbolDefinition>();
    this.tables.set(owner.parent, table);
    if (!table.has(name)) table.set(name, { kind: "symbol", span, owner });
  }

  inside(scope: OpText | undefined, name: string): SymbolDefinition | undefined {
    return this.tables.get(scope)?.get(name);
  }

  /** Looks in each op on the way out to the nearest symbol table, since an unregistered op may be one too. */
  visibleFrom(user: OpText | undefined, name: string): SymbolDefinition | undefined {
    for (let scope = user; ; scope = scope.parent) {
      const found = this.inside(scope, name);
      if (found || !scope || (scope !== user && scope.head?.def.is.symbolTable)) return found;
    }
  }
}

/**
 * What `texts`, which are in order, refer to. Those in aliases are looked up from `top`, the first op. Marks the ops
 * that define a symbol.
 */
export function resolveSymbols(texts: readonly SymbolText[], top: OpText | undefined, passage: Passage): Mention[] {
  const defining = definingTexts(texts);
  const scopes = new SymbolScopes();
  for (const [owner, text] of defining) {
    scopes.define(owner, text);
    owner.symbol = text.span;
  }
  let previous: { readonly end: number; readonly definition: SymbolDefinition | undefined } | undefined;
  const meaningOf = (text: SymbolText): SymbolDefinition | undefined => {
    const { span, name, owner, isString } = text;
    if (owner && defining.get(owner) === text) return scopes.inside(owner.parent, name);
    if (isString) return undefined;
    if (!previous || passage.slice({ start: previous.end, end: span.start }).trim() !== "::")
      return scopes.visibleFrom(owner ?? top, name);
    return previous.definition && scopes.inside(previous.definition.owner, name);
  };
  return texts.flatMap((text) => {
    const definition = meaningOf(text);
    previous = { end: text.span.end, definition };
    return definition ? { span: text.span, definition } : [];
  });
}
