import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import {
  describeCounts,
  stepCount,
  type Trace,
  type TracedDecision,
  type TracedPass,
  type TracedRewrite,
} from "../../tools/trace/trace.ts";
import { useKeys } from "../window-events.ts";
import { Diff } from "./diff.tsx";
import { linesOfPass, linesOfRewrite } from "./diff-lines.ts";

/** A whole pass, or one of its rewrites. */
interface Step {
  readonly pass: TracedPass;
  readonly rewrite?: TracedRewrite;
}

const ROW_HEIGHT = 28;
/** Only this many rows exist at a time. It fills the tallest screen. */
const DRAWN_ROWS = 90;
const KEY_MOVES: Readonly<Record<string, number>> = {
  ArrowUp: -1,
  ArrowLeft: -1,
  ArrowDown: 1,
  ArrowRight: 1,
  PageUp: -10,
  PageDown: 10,
};

/** What a rewrite started from. */
const subjectOf = ({ op }: TracedRewrite): string => op ?? "decision";

function stepsOf({ passes }: Trace, filter: string): Step[] {
  return passes.flatMap((pass) => {
    const rewrites = pass.rewrites.filter((each) => each.rule.includes(filter) || subjectOf(each).includes(filter));
    return rewrites.length > 0 || !filter ? [{ pass }, ...rewrites.map((rewrite) => ({ pass, rewrite }))] : [];
  });
}

const hasFailed = ({ pass, rewrite }: Step): boolean => (rewrite ? rewrite.isGuilty : pass.hasFailed) === true;

/** The guilty rewrite, or else the pass that failed, or else the start. */
function firstToShow(steps: readonly Step[]): number {
  const guilty = steps.findIndex(({ rewrite }) => rewrite?.isGuilty);
  return guilty >= 0 ? guilty : Math.max(steps.findIndex(hasFailed), 0);
}

interface ListProps {
  readonly steps: readonly Step[];
  readonly current: number;
  onSelect(position: number): void;
}

function StepList({ steps, current, onSelect }: ListProps): VNode {
  const list = useRef<HTMLDivElement>(null);
  const [first, setFirst] = useState(0);
  useEffect(() => {
    const { scrollTop = 0, clientHeight = 0 } = list.current ?? {};
    const top = current * ROW_HEIGHT;
    if (clientHeight > 0)
      list.current?.scrollTo({ top: Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight)) });
  }, [current]);
  const row = ({ pass, rewrite }: Step, offset: number): VNode => (
    <button
      type="button"
      role="option"
      tabIndex={-1}
      id={`step-${first + offset}`}
      aria-selected={first + offset === current}
      class={`${rewrite?.decision ? "decision" : ""} ${rewrite ? "rewrite" : "pass"} ${hasFailed({ pass, rewrite }) ? "failed" : ""}`}
      style={{ top: `${(first + offset) * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` }}
      onClick={(): void => onSelect(first + offset)}
    >
      <span>{rewrite?.rule ?? pass.name}</span>
      <small>{rewrite ? subjectOf(rewrite) : pass.hasFailed ? "failed" : describeCounts([pass])}</small>
    </button>
  );
  return (
    <div
      class="steps"
      ref={list}
      role="listbox"
      aria-label="Passes and rewrites"
      aria-activedescendant={`step-${current}`}
      tabIndex={0}
      onScroll={({ currentTarget }): void => setFirst(Math.floor(currentTarget.scrollTop / ROW_HEIGHT))}
    >
      <div style={{ height: `${steps.length * ROW_HEIGHT}px` }}>{steps.slice(first, first + DRAWN_ROWS).map(row)}</div>
    </div>
  );
}

interface Props {
  readonly trace: Trace;
  /** Shows a line of the input, where there is an editor. */
  onReveal?(line: number): void;
}

function describeStep({ pass, rewrite }: Step): string {
  if (!rewrite) {
    const unlisted = stepCount([pass]) > pass.rewrites.length ? `, of which ${pass.rewrites.length} are listed` : "";
    return `On ${pass.target}: ${describeCounts([pass])}${unlisted}`;
  }
  const { number, decision, isInvalid, op } = rewrite;
  if (decision) return `Decision ${number}, in ${pass.name} `;
  return `Rewrite${number ? ` ${number}` : ""}${isInvalid ? " (invalid, and undone)" : ""}, in ${pass.name}, on ${op} `;
}

function Reasons({ summary, reason, otherwise }: TracedDecision): VNode {
  return (
    <dl>
      <dt>Does</dt>
      <dd>{summary}</dd>
      <dt>Because</dt>
      <dd>{reason}</dd>
      <dt>Otherwise</dt>
      <dd>{otherwise}</dd>
    </dl>
  );
}

function Detail({ step, onReveal }: { step: Step } & Pick<Props, "onReveal">): VNode {
  const { pass, rewrite } = step;
  const lines = useMemo(() => (rewrite ? linesOfRewrite(rewrite) : linesOfPass(pass)), [step]);
  const location = rewrite?.location;
  return (
    <article class={`step ${hasFailed(step) ? "failed" : ""}`}>
      <h2>
        {rewrite?.rule ?? pass.name}
        {rewrite?.isGuilty && <mark>guilty</mark>}
      </h2>
      <p>
        {describeStep(step)}
        {location && (
          <button
            type="button"
            class="link"
            disabled={!onReveal}
            onClick={(): void => onReveal?.(Number(location.split(":").at(-2)))}
          >
            {location}
          </button>
        )}
      </p>
      {lines.length > 0 && <Diff key={step} lines={lines} />}
      {rewrite?.decision && <Reasons {...rewrite.decision} />}
    </article>
  );
}

/** Each pass and each rewrite in order, beside the diff of the chosen one. */
export function Timeline({ trace, onReveal }: Props): VNode {
  const [filter, setFilter] = useState("");
  const [chosen, setChosen] = useState<{ position: number; failure: string | undefined }>();
  const area = useRef<HTMLDivElement>(null);
  const steps = useMemo(() => stepsOf(trace, filter.trim()), [trace, filter]);
  const within = (position: number): number => Math.max(0, Math.min(position, steps.length - 1));
  const { failure } = trace;
  // A place stays chosen through edits, until one of them brings a new failure.
  const current = chosen && (!failure || failure === chosen.failure) ? within(chosen.position) : firstToShow(steps);
  const select = (position: number): void => setChosen({ position: within(position), failure });
  useKeys(area, KEY_MOVES, (move) => select(current + move));
  return (
    <div class="timeline" ref={area}>
      {failure && <pre role="alert">{failure}</pre>}
      <div class="toolbar">
        <input
          type="search"
          aria-label="Filter by rule or op"
          placeholder="Filter by rule or op"
          value={filter}
          onInput={({ currentTarget }): void => {
            setFilter(currentTarget.value);
            setChosen(undefined);
          }}
        />
        <span class="aside">{steps.length > 0 && `Step ${current + 1} of ${steps.length}`}</span>
        <button type="button" disabled={current === 0} onClick={(): void => select(current - 1)}>
          Previous
        </button>
        <button type="button" disabled={current >= steps.length - 1} onClick={(): void => select(current + 1)}>
          Next
        </button>
      </div>
      <StepList steps={steps} current={current} onSelect={select} />
      {steps.length > 0 ? (
        <Detail step={steps[current]} onReveal={onReveal} />
      ) : (
        <p class="empty">{filter ? "No rewrite matches the filter." : "No pass has run."}</p>
      )}
    </div>
  );
}
