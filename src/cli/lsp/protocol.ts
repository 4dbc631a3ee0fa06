import {
  type Diagnostic,
  DiagnosticSeverity,
  type DocumentSymbol,
  type Location,
  type Range,
  SymbolKind,
} from "vscode-languageserver";
import type { TextDocument } from "vscode-languageserver-textdocument";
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
