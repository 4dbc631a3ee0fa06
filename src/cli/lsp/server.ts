import {
  type Connection,
  LSPErrorCodes,
  MarkupKind,
  ResponseError,
  type ServerCapabilities,
  type TextDocumentPositionParams,
  TextDocumentSyncKind,
} from "vscode-languageserver";
import type { Context } from "../../ir/context.ts";
import { completionAt } from "../../tools/analysis/completion.ts";
import { hoverAt } from "../../tools/analysis/hover.ts";
import { outline } from "../../tools/analysis/outline.ts";
import { RenameError, rename, renameTarget } from "../../tools/analysis/rename.ts";
import { toCompletionItems, toDocumentSymbol, toLocation, toRange } from "./protocol.ts";
import { type Analysed, Workspace } from "./workspace.ts";

const CAPABILITIES: ServerCapabilities = {
  textDocumentSync: TextDocumentSyncKind.Incremental,
  completionProvider: { triggerCharacters: ["%", "^", "@", "#", "!", "."] },
  hoverProvider: true,
  definitionProvider: true,
  referencesProvider: true,
  renameProvider: { prepareProvider: true },
  documentSymbolProvider: true,
};

/** Answers an editor's requests over `connection`, until the editor ends the process. */
export function serve(connection: Connection, context: Context): void {
  const workspace = new Workspace(connection, context);

  /** A handler for a request about the place of the cursor. */
  const atCursor =
    <Params extends TextDocumentPositionParams, Result>(
      answer: (found: Analysed, offset: number, params: Params) => Result,
    ) =>
    (params: Params): Result | ResponseError | undefined => {
      const found = workspace.get(params.textDocument.uri);
      try {
        return found && answer(found, found.document.offsetAt(params.position), params);
      } catch (error) {
        if (error instanceof RenameError) return new ResponseError(LSPErrorCodes.RequestFailed, error.message);
        throw error;
      }
    };

  connection.onInitialize(() => ({ capabilities: CAPABILITIES, serverInfo: { name: "tessera" } }));
  connection.onHover(
    atCursor(({ document, analysis }, offset) => {
      const hover = hoverAt(analysis, offset);
      return (
        hover && {
          range: toRange(document, hover.span),
          contents: { kind: MarkupKind.Markdown, value: hover.markdown },
        }
      );
    }),
  );
  connection.onCompletion(
    atCursor(({ document, analysis }, offset) => toCompletionItems(document, completionAt(analysis, offset))),
  );
  connection.onDefinition(
    atCursor(({ document, analysis }, offset) => {
      const span = analysis.definitionAt(offset);
      return span && toLocation(document, span);
    }),
  );
  connection.onReferences(
    atCursor(({ document, analysis }, offset, params) =>
      analysis.referencesAt(offset, params.context.includeDeclaration).map((span) => toLocation(document, span)),
    ),
  );
  connection.onPrepareRename(
    atCursor(({ document, analysis }, offset) => toRange(document, renameTarget(analysis, offset).span)),
  );
  connection.onRenameRequest(
    atCursor(({ document, analysis }, offset, { newName }) => {
      const edits = rename(analysis, offset, newName);
      return {
        changes: { [document.uri]: edits.map(({ span, text }) => ({ range: toRange(document, span), newText: text })) },
      };
    }),
  );
  connection.onDocumentSymbol(({ textDocument }) => {
    const found = workspace.get(textDocument.uri);
    return found && outline(found.analysis).map((item) => toDocumentSymbol(found.document, item));
  });
  connection.listen();
}
