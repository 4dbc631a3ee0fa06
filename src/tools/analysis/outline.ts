import type { AnyOpDef } from "../../ir/op-definition.ts";
import type { Analysis, Part } from "./analysis.ts";
import type { OpText } from "./names.ts";
import type { Span } from "./passage.ts";

export interface OutlineItem {
  readonly name: string;
  readonly kind: "module" | "function" | "global" | "attribute" | "type";
  /** The name of the op that defines it. */
  readonly detail?: string;
  readonly nameSpan: Span;
  readonly extent: Span;
  readonly children: OutlineItem[];
}

function kindOf(def: AnyOpDef): OutlineItem["kind"] {
  return def.is.symbolTable ? "module" : def.spec.callableBody ? "function" : "global";
}

function aliasesIn({ passage, mentions }: Part): OutlineItem[] {
  return mentions.flatMap(({ span, definition }) => {
    if (definition.kind !== "alias" || definition.isLocation || span.start !== definition.span.start) return [];
    const name = passage.slice(span);
    const kind = name.startsWith("!") ? "type" : "attribute";
    return { name, kind, nameSpan: span, extent: definition.extent, children: [] };
  });
}

function symbolsIn({ passage, ops }: Part): OutlineItem[] {
  const top: OutlineItem[] = [];
  /** For each op, the list that the symbols inside it go to. */
  const lists = new Map<OpText | undefined, OutlineItem[]>();
  for (const text of ops) {
    const { symbol, head, start, end } = text;
    const siblings = lists.get(text.parent) ?? top;
    const children = symbol ? [] : siblings;
    lists.set(text, children);
    if (!symbol || !head) continue;
    const [name, kind] = [passage.slice(symbol), kindOf(head.def)];
    siblings.push({ name, kind, detail: head.def.name, nameSpan: symbol, extent: { start, end }, children });
  }
  return top;
}

/** The symbols of a document as a tree, and its aliases other than those of locations. */
export function outline({ parts }: Analysis): OutlineItem[] {
  return parts
    .flatMap((part) => [...aliasesIn(part), ...symbolsIn(part)])
    .sort((a, b) => a.extent.start - b.extent.start);
}
