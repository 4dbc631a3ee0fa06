import type { EditorView } from "@codemirror/view";
import { render, type VNode } from "preact";
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { EXAMPLES } from "./examples.ts";
import { useJob } from "./jobs.ts";
import { fromFragment, type Session, toFragment } from "./session.ts";
import { Editor, revealLine } from "./views/editor.tsx";
import { Failure, Status } from "./views/status.tsx";
import { Workbench } from "./views/workbench.tsx";
import type { Opened } from "./work/program.ts";

/** `tessera playground FILE` names its file in the query, and serves it as `input`. */
const servedName = location.hash ? null : new URLSearchParams(location.search).get("file");

async function fetchServed(name: string): Promise<File> {
  const response = await fetch("input");
  if (!response.ok) throw new Error(`error: cannot fetch '${name}': HTTP status ${response.status}`);
  return new File([await response.blob()], name);
}

function useWindowEvent<Name extends keyof WindowEventMap>(
  name: Name,
  listener: (event: WindowEventMap[Name]) => void,
): void {
  useEffect(() => {
    // Capturing comes before the editor, which would paste a dropped file.
    addEventListener(name, listener, true);
    return (): void => removeEventListener(name, listener, true);
  });
}

function App(): VNode {
  const [session, setSession] = useState(() => fromFragment(location.hash) ?? Object.values(EXAMPLES)[0]);
  const [loads, setLoads] = useState(0);
  const [shared, setShared] = useState<Session>();
  const [linkFailure, setLinkFailure] = useState<string>();
  const [editor, picker] = [useRef<EditorView>(null), useRef<HTMLInputElement>(null)];
  const opening = useJob<Opened>();

  const change = (part: Partial<Session>): void => setSession((old) => ({ ...old, ...part }));
  const edit = useCallback((text: string) => change({ text }), []);
  const load = (next: Partial<Session>): void => {
    change({ file: undefined, ...next });
    setLoads((count) => count + 1);
    setLinkFailure(undefined);
    opening.reset();
  };
  const open = (file: File | undefined): unknown => file && opening.start((work) => work.open(file));
  const followLink = (): void => {
    const linked = fromFragment(location.hash);
    if (linked) load(linked);
    else if (location.hash)
      setLinkFailure("error: the link holds no input that can be read. It may have been cut short.");
  };
  const share = async (): Promise<void> => {
    history.replaceState(null, "", location.pathname + toFragment(session));
    try {
      await navigator.clipboard.writeText(location.href);
      setShared(session);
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
    open(event.dataTransfer.files[0]);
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
          onChange={({ currentTarget }): void => load(EXAMPLES[currentTarget.value])}
        >
          <option value="" hidden>
            Examples
          </option>
          {Object.keys(EXAMPLES).map((title) => (
            <option>{title}</option>
          ))}
        </select>
        <input
          ref={picker}
          type="file"
          accept=".mlir,.mlirbc,.onnx"
          hidden
          onChange={({ currentTarget }): void => {
            open(currentTarget.files?.[0]);
            currentTarget.value = "";
          }}
        />
        <button type="button" onClick={(): void => picker.current?.click()}>
          Open file
        </button>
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
          </div>
          <Status job={opening} doing="Opening" />
          <Failure text={linkFailure} />
          <Editor label="Input" text={session.text} viewRef={editor} onChange={session.file ? undefined : edit} />
        </section>
        <Workbench
          session={session}
          loads={loads}
          onChange={change}
          onReveal={session.file ? undefined : (line): void => revealLine(editor.current, line)}
        />
      </main>
    </>
  );
}

render(<App />, document.body);
