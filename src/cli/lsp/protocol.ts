import {
  type CompletionItem,
  CompletionItemKind,
  type Diagnostic,
  DiagnosticSeverity,
  type DocumentSymbol,
  type Location,
  type Range,
  SymbolKind,
} from "vscode-languageserver";
import type { TextDocument } from "vscode-languageserver-textdocument";
import type { Completion, Suggestion } from "../../tools/analysis/completion.ts";
import type { OutlineItem } from "../../tools/analysis/outline.ts";
import type { Span } from "../../tools/analysis/passage.ts";
import type { Problem } from "../../tools/analysis/problems.ts";

const SEVERITIES = {
  error: DiagnosticSeverity.Error,
  warning: DiagnosticSeverity.Warning,
  remark: DiagnosticSeverity.Information,
};

const SYMBOL_KINDS = {
  module: SymbolKind.Module,
  function: SymbolKind.Function,
  global: SymbolKind.Variable,
  attribute: SymbolKind.Constant,
  type: SymbolKind.TypeParameter,
};

export function toRange(document: TextDocument, { start, end }: Span): Range {
  return { start: document.positionAt(start), end: document.positionAt(end) };
}

export function toLocation(document: TextDocument, span: Span): Location {
  return { uri: document.uri, range: toRange(document, span) };
}

export function toDiagnostic(document: TextDocument, { span, severity, message, notes }: Problem): Diagnostic {
  return {
    range: toRange(document, span),
    severity: SEVERITIES[severity],
    source: "tessera",
    message,
    relatedInformation: notes.map((note) => ({ location: toLocation(document, note.span), message: note.message })),
  };
}

export function toDocumentSymbol(document: TextDocument, item: OutlineItem): DocumentSymbol {
  return {
    name: item.name,
    detail: item.detail,
    kind: SYMBOL_KINDS[item.kind],
    range: toRange(document, item.extent),
    selectionRange: toRange(document, item.nameSpan),
    children: item.children.map((child) => toDocumentSymbol(document, child)),
  };
}

const COMPLETION_KINDS: Record<Suggestion["kind"], CompletionItemKind> = {
  op: CompletionItemKind.Operator,
  value: CompletionItemKind.Variable,
  block: CompletionItemKind.Reference,
  symbol: CompletionItemKind.Function,
  alias: CompletionItemKind.Constant,
  type: CompletionItemKind.Class,
  attribute: CompletionItemKind.Property,
};

/** Each replaces the whole word, since editors do not count a sigil or a dot as part of one. */
export function toCompletionItems(document: TextDocument, { span, suggestions }: Completion): CompletionItem[] {
  const range = toRange(document, span);
  return suggestions.map(({ text, kind, detail, summary }, i) => ({
    label: text,
    kind: COMPLETION_KINDS[kind],
    detail,
    documentation: summary,
    sortText: kind === "value" ? String(i).padStart(8, "0") : undefined,
    textEdit: { range, newText: text },
  }));
}
