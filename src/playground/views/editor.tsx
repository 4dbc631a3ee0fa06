import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { bracketMatching, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, linter, lintGutter, lintKeymap } from "@codemirror/lint";
import { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
import { Annotation, EditorState, type Extension } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { Tag, tagHighlighter } from "@lezer/highlight";
import type { RefObject, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Remark } from "../../tools/analysis/problems.ts";
import { Helper } from "../jobs.ts";
import { TOKEN_KINDS, tokenAt } from "../tokens.ts";

const LINT_DELAY_MS = 250;
const tags = Object.fromEntries(TOKEN_KINDS.map((kind) => [`mlir-${kind}`, Tag.define()]));

const mlir = StreamLanguage.define({
  tokenTable: tags,
  languageData: { commentTokens: { line: "//" } },
  token(stream): string {
    const { kind, text } = tokenAt(stream.string, stream.pos);
    stream.pos += text.length;
    return `mlir-${kind}`;
  },
});

const BASICS: Extension = [
  mlir,
  syntaxHighlighting(
    tagHighlighter(TOKEN_KINDS.map((kind) => ({ tag: tags[`mlir-${kind}`], class: `token-${kind}` }))),
  ),
  lineNumbers(),
  history(),
  bracketMatching(),
  highlightActiveLine(),
  highlightSelectionMatches(),
  keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, ...lintKeymap]),
];

const fromOutside = Annotation.define<boolean>();
const checker = new Helper();

function underline(severity: Diagnostic["severity"], { span, message }: Remark): Diagnostic {
  return { severity, message, from: span.start, to: span.end };
}

/** Each problem, followed by the notes that explain it. */
async function diagnose({ doc }: EditorState): Promise<Diagnostic[]> {
  const problems = await checker.run((work) => work.findProblems(doc.toString())).catch(() => []);
  return problems.flatMap((problem) => [
    underline("error", problem),
    ...problem.notes.map((note) => underline("info", note)),
  ]);
}

export function revealLine(view: EditorView | null, number: number): void {
  if (!view || !(number >= 1 && number <= view.state.doc.lines)) return;
  const { from, to } = view.state.doc.line(number);
  view.dispatch({ selection: { anchor: to, head: from }, effects: EditorView.scrollIntoView(from, { y: "center" }) });
  view.focus();
}

interface Props {
  readonly label: string;
  readonly text: string;
  readonly viewRef?: RefObject<EditorView | null>;
  /** Without it, the text can only be read, and is not checked. */
  onChange?(text: string): void;
}

export function Editor({ label, text, viewRef, onChange }: Props): VNode {
  const parent = useRef<HTMLDivElement>(null);
  const [view] = useState(() => new EditorView());
  const [problems, setProblems] = useState<readonly (Diagnostic & { line: number })[]>([]);
  /** The text as the editor last reported it, if it can be edited. Any other comes from outside. */
  const typed = useRef<string | undefined>(undefined);

  useLayoutEffect(() => {
    parent.current?.append(view.dom);
    if (viewRef) viewRef.current = view;
    return (): void => view.destroy();
  }, []);

  useLayoutEffect(() => {
    if (onChange && text === typed.current) return;
    if (onChange && typed.current !== undefined) {
      // As an edit of its own, so that it can be undone.
      typed.current = text;
      view.dispatch({
        changes: { from: 0, to: view.state.doc.length, insert: text },
        selection: { anchor: 0 },
        scrollIntoView: true,
        annotations: [isolateHistory.of("full"), fromOutside.of(true)],
      });
      setProblems([]);
      return;
    }
    const check = async ({ state }: EditorView): Promise<Diagnostic[]> => {
      const found = await diagnose(state);
      if (state.doc === view.state.doc)
        setProblems(found.map((each) => ({ ...each, line: state.doc.lineAt(each.from).number })));
      return found;
    };
    const report = EditorView.updateListener.of(({ docChanged, state, transactions }) => {
      if (!docChanged || transactions.some((each) => each.annotation(fromOutside))) return;
      typed.current = state.doc.toString();
      onChange?.(typed.current);
    });
    const editing = onChange
      ? [report, linter(check, { delay: LINT_DELAY_MS }), lintGutter()]
      : EditorState.readOnly.of(true);
    typed.current = onChange && text;
    setProblems([]);
    view.setState(
      EditorState.create({
        doc: text,
        extensions: [BASICS, editing, EditorView.contentAttributes.of({ "aria-label": label })],
      }),
    );
  }, [text, onChange]);

  return (
    <div class="editor">
      <div ref={parent} />
      <ul class="problems" aria-label="Problems" aria-live="polite">
        {problems.map(({ severity, line, message }) => (
          <li class={severity}>
            <button type="button" class="link" onClick={(): void => revealLine(view, line)}>
              Line {line}
            </button>{" "}
            {message}
          </li>
        ))}
      </ul>
    </div>
  );
}
