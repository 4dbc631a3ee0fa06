import type { VNode } from "preact";
import { useCallback, useMemo } from "preact/hooks";
import { useLiveJob } from "../jobs.ts";
import { type Session, VIEWS, type View } from "../session.ts";
import { Timeline } from "../timeline/timeline.tsx";
import type { Submission } from "../work/program.ts";
import type { Transformed } from "../work/transform.ts";
import { Editor } from "./editor.tsx";
import { GraphView } from "./graph.tsx";
import { RunView } from "./run.tsx";
import { Failure, Status } from "./status.tsx";

let revisions = 0;

interface Props {
  readonly session: Session;
  /** Changes when another input is loaded, as opposed to edited. */
  readonly loads: number;
  /** The `.npy` files that a run may take its inputs from. */
  readonly arrays: readonly File[];
  onArrays(files: readonly File[]): void;
  onChange(change: Partial<Session>): void;
  onReveal?(line: number): void;
}

/** The settings, and the views of the program. A view that is hidden keeps its state. */
export function Workbench({ session, loads, arrays, onArrays, onChange, onReveal }: Props): VNode {
  const { name, pipeline, demoteI64, verifyValues, view } = session;
  const content = session.file ?? session.text;
  const program = useMemo(
    (): Submission => ({ revision: ++revisions, name, content, demoteI64 }),
    [name, content, demoteI64],
  );
  const passes = useLiveJob<Transformed>(
    useCallback((work) => work.transform(program, pipeline, verifyValues), [program, pipeline, verifyValues]),
    view === "Timeline" || view === "Output" || view === "LLVM IR",
  );
  const { trace, output, llvmIr, verdict } = passes.value ?? {};
  const withStatus = (content: VNode | undefined): VNode => (
    <>
      <Status job={passes} doing="Running passes" />
      <div class="outcome" aria-busy={passes.status === "running"}>
        {verdict && <pre class="verdict">{verdict}</pre>}
        {content}
      </div>
    </>
  );
  const panels: Record<View, VNode> = {
    Timeline: withStatus(trace && <Timeline key={loads} trace={trace} onReveal={onReveal} />),
    Output: withStatus(
      <>
        <Failure text={trace?.failure} />
        {output !== undefined && view === "Output" && <Editor label="Output" text={output} />}
      </>,
    ),
    "LLVM IR": withStatus(
      <>
        <Failure text={trace?.failure ?? llvmIr?.failure} />
        {output !== undefined && !llvmIr && (
          <p class="empty">This shows the output as LLVM IR, once the pipeline lowers it to the llvm dialect.</p>
        )}
        {llvmIr?.text !== undefined && view === "LLVM IR" && <Editor label="LLVM IR" text={llvmIr.text} />}
      </>,
    ),
    Graph: <GraphView program={program} isShown={view === "Graph"} onReveal={onReveal} />,
    Run: <RunView key={loads} program={program} pipeline={pipeline} arrays={arrays} onArrays={onArrays} />,
  };
  return (
    <section class="pane">
      <div class="toolbar">
        <label
          class="pipeline"
          title="Passes as for --pass-pipeline. The compiler's stages count too, and 'compile' stands for them all."
        >
          Pipeline
          <input
            spellcheck={false}
            value={pipeline}
            onInput={({ currentTarget }): void => onChange({ pipeline: currentTarget.value })}
          />
        </label>
        <label title="As --verify-values: compare the results before and after, and blame a rewrite that changes one">
          <input
            type="checkbox"
            checked={verifyValues}
            onChange={({ currentTarget }): void => onChange({ verifyValues: currentTarget.checked })}
          />
          Verify values
        </label>
        <label title="As --iree-input-demote-i64-to-i32">
          <input
            type="checkbox"
            checked={demoteI64}
            onChange={({ currentTarget }): void => onChange({ demoteI64: currentTarget.checked })}
          />
          Demote i64
        </label>
      </div>
      <div role="tablist">
        {VIEWS.map((each) => (
          <button type="button" role="tab" aria-selected={each === view} onClick={(): void => onChange({ view: each })}>
            {each}
          </button>
        ))}
      </div>
      {VIEWS.map((each) => (
        <div role="tabpanel" aria-label={each} hidden={each !== view}>
          {panels[each]}
        </div>
      ))}
    </section>
  );
}
