import { type Connection, TextDocuments } from "vscode-languageserver";
import { TextDocument } from "vscode-languageserver-textdocument";
import type { Context } from "../../ir/context.ts";
import { Analysis } from "../../tools/analysis/analysis.ts";
import type { Problem } from "../../tools/analysis/problems.ts";
import { toDiagnostic } from "./protocol.ts";

/** A document of this many characters takes about a second. */
const MAX_LENGTH = 4_000_000;
/** How long typing must pause before a document is checked. */
const DEBOUNCE_MS = 150;

const TOO_LARGE: Problem = {
  severity: "remark",
  span: { start: 0, end: 0 },
  message: `files of more than ${MAX_LENGTH.toLocaleString("en")} characters are not analysed: check this one with 'tessera opt'`,
  notes: [],
};

export interface Analysed {
  readonly document: TextDocument;
  readonly analysis: Analysis;
}

/** The open documents. Each version is analysed at most once: when a request needs it, or when typing pauses. */
export class Workspace {
  private readonly documents = new TextDocuments(TextDocument);
  private readonly analyses = new Map<string, Analysis>();
  private readonly timers = new Map<string, NodeJS.Timeout>();

  constructor(
    private readonly connection: Connection,
    private readonly context: Context,
  ) {
    this.documents.onDidChangeContent(({ document }) => {
      this.forget(document.uri);
      this.timers.set(
        document.uri,
        setTimeout(() => this.publish(document), DEBOUNCE_MS),
      );
    });
    this.documents.onDidClose(({ document: { uri } }) => {
      this.forget(uri);
      connection.sendDiagnostics({ uri, diagnostics: [] });
    });
    this.documents.listen(connection);
  }

  /** Gives nothing for a document that is not open, or is too large. */
  get(uri: string): Analysed | undefined {
    const document = this.documents.get(uri);
    if (!document || document.getText().length > MAX_LENGTH) return undefined;
    const analysis = this.analyses.get(uri) ?? new Analysis(this.context, document.getText());
    this.analyses.set(uri, analysis);
    return { document, analysis };
  }

  private forget(uri: string): void {
    clearTimeout(this.timers.get(uri));
    this.timers.delete(uri);
    this.analyses.delete(uri);
  }

  private publish(document: TextDocument): void {
    const { uri, version } = document;
    const problems = this.get(uri)?.analysis.problems ?? [TOO_LARGE];
    this.connection.sendDiagnostics({
      uri,
      version,
      diagnostics: problems.map((each) => toDiagnostic(document, each)),
    });
  }
}
