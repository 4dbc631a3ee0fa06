import type { EditorView } from "@codemirror/view";
import { render, type VNode } from "preact";
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { useDesk } from "./desk.ts";
import { EXAMPLES } from "./examples.ts";
import { useJob } from "./jobs.ts";
import { fromFragment, type Session, toFragment } from "./session.ts";
import { Editor, revealLine } from "./views/editor.tsx";
import { FilePicker } from "./views/file-picker.tsx";
import { Failure, Status } from "./views/status.tsx";
import { Workbench } from "./views/workbench.tsx";
import { useWindowEvent } from "./window-events.ts";
import type { Opened } from "./work/program.ts";

/** `tessera playground FILE` names its file in the query, and serves it as `input`. */
const servedName = location.hash ? null : new URLSearchParams(location.search).get("file");

async function fetchServed(name: string): Promise<File> {
  const response = await fetch("input");
  if (!response.ok) throw new Error(`error: cannot fetch '${name}': HTTP status ${response.status}`);
  return new File([await response.blob()], name);
}

const isArray = ({ name }: File): boolean => name.endsWith(".npy");

/** Firefox opens no longer address, and Chromium none of twice the length. */
const MAX_LINK_LENGTH = 1_000_000;

/** The address names an input only until that changes, so that a reload does not go back to it. */
const clearAddress = (): void => {
  if (location.hash || location.search) history.replaceState(null, "", location.pathname);
};

function App(): VNode {
  const desk = useDesk();
  const { session, earlier } = desk;
  const [loads, setLoads] = useState(0);
  const [arrays, setArrays] = useState<readonly File[]>([]);
  const [shared, setShared] = useState<Session>();
  const [linkFailure, setLinkFailure] = useState<string>();
  const editor = useRef<EditorView>(null);
  const opening = useJob<Opened>();

  const change = useCallback((part: Partial<Session>): void => {
    if (!part.view) clearAddress();
    desk.change(part);
  }, []);
  const edit = useCallback((text: string) => change({ text }), []);
  const startAfresh = (): void => {
    setLoads((count) => count + 1);
    setArrays([]);
    setLinkFailure(undefined);
    opening.reset();
  };
  const load = (next: Partial<Session>): void => {
    desk.replace(next);
    startAfresh();
  };
  const choose = (next: Session): void => {
    clearAddress();
    load(next);
  };
  const goBack = (): void => {
    clearAddress();
    desk.goBack();
    startAfresh();
  };
  const open = (files: readonly File[]): void => {
    const program = files.find((file) => !isArray(file));
    if (program) {
      clearAddress();
      opening.start((work) => work.open(program));
    } else if (files.length > 0) {
      setArrays([...arrays.filter(({ name }) => files.every((file) => file.name !== name)), ...files]);
      change({ view: "Run" });
    }
  };
  const followLink = (): void => {
    const linked = fromFragment(location.hash);
    if (linked) load(linked);
    else if (location.hash)
      setLinkFailure("error: the link holds no input that can be read. It may have been cut short.");
  };
  const share = async (): Promise<void> => {
    const link = new URL(location.pathname + toFragment(session), location.href).href;
    if (link.length > MAX_LINK_LENGTH) {
      setLinkFailure("error: the input is too long for a link that browsers open. Send it as a file.");
      return;
    }
    history.replaceState(null, "", link);
    try {
      await navigator.clipboard.writeText(link);
      setShared(session);
      setLinkFailure(undefined);
    } catch {
      setLinkFailure("The browser does not let this page copy. The link is in the address bar.");
    }
  };

  useEffect(() => {
    if (servedName) opening.start(async (work) => work.open(await fetchServed(servedName)));
    else followLink();
  }, []);
  useEffect(() => opening.value && load(opening.value), [opening.value]);
  useWindowEvent("hashchange", followLink);
  useWindowEvent("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
  useWindowEvent("drop", (event) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    event.stopPropagation();
    open([...event.dataTransfer.files]);
  });

  return (
    <>
      <header class="toolbar">
        <h1>
          Tessera <span>playground</span>
        </h1>
        <select
          aria-label="Examples"
          value=""
          onChange={({ currentTarget }): void => {
            choose(EXAMPLES[currentTarget.value]);
            // The arrow keys are for the example, and not for choosing another.
            currentTarget.blur();
          }}
        >
          <option value="" hidden>
            Examples
          </option>
          {Object.keys(EXAMPLES).map((title) => (
            <option>{title}</option>
          ))}
        </select>
        <FilePicker label="Open file" accept=".mlir,.mlirbc,.onnx" onPick={open} />
        <button type="button" disabled={session.file !== undefined} onClick={share}>
          {shared === session ? "Link copied" : "Copy link"}
        </button>
      </header>
      <main class="panes">
        <section class="pane">
          <div class="toolbar">
            <strong>{session.name}</strong>
            <span class="aside">
              {session.file
                ? "Too large to edit, and shown without its weights"
                : "Drop an .mlir, .mlirbc or .onnx file"}
            </span>
            {earlier.length > 0 && (
              <button
                type="button"
                title={`Go back to ${earlier[0].name}, as you left it`}
                class="back"
                onClick={goBack}
              >
                Back to {earlier[0].name}
              </button>
            )}
          </div>
          <Status job={opening} doing="Opening" />
          <Failure text={linkFailure} />
          <Editor label="Input" text={session.text} viewRef={editor} onChange={session.file ? undefined : edit} />
        </section>
        <Workbench
          session={session}
          loads={loads}
          arrays={arrays}
          onArrays={open}
          onChange={change}
          onReveal={session.file ? undefined : (line): void => revealLine(editor.current, line)}
        />
      </main>
    </>
  );
}

render(<App />, document.body);
