import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { countRules, type Trace, type TracedPass, type TracedRewrite } from "../../tools/trace/trace.ts";
import { counted } from "../../tools/values/spell.ts";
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
const KEY_MOVES: Readonly<Record<string, number>> = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10 };

function stepsOf({ passes }: Trace, filter: string): Step[] {
  return passes.flatMap((pass) => {
    const rewrites = pass.rewrites.filter(({ rule, op }) => rule.includes(filter) || op?.includes(filter));
    return rewrites.length > 0 || !filter ? [{ pass }, ...rewrites.map((rewrite) => ({ pass, rewrite }))] : [];
  });
}

const rewriteCount = (pass: TracedPass): number => countRules([pass]).reduce((sum, [, count]) => sum + count, 0);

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
  const onKeyDown = (event: KeyboardEvent): void => {
    if (!(event.key in KEY_MOVES)) return;
    event.preventDefault();
    onSelect(current + KEY_MOVES[event.key]);
  };
  const row = ({ pass, rewrite }: Step, offset: number): VNode => (
    <button
      type="button"
      role="option"
      tabIndex={-1}
      id={`step-${first + offset}`}
      aria-selected={first + offset === current}
      class={`${rewrite ? "rewrite" : "pass"} ${(rewrite ? rewrite.isInvalid : pass.hasFailed) ? "failed" : ""}`}
      style={{ top: `${(first + offset) * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` }}
      onClick={(): void => onSelect(first + offset)}
    >
      <span>{rewrite?.rule ?? pass.name}</span>
      <small>{rewrite?.op ?? (pass.hasFailed ? "failed" : counted(rewriteCount(pass), "rewrite"))}</small>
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
      onKeyDown={onKeyDown}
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

function Detail({ step, onReveal }: { step: Step } & Pick<Props, "onReveal">): VNode {
  const { pass, rewrite } = step;
  const lines = useMemo(() => (rewrite ? linesOfRewrite(rewrite) : linesOfPass(pass)), [step]);
  const [total, location] = [rewriteCount(pass), rewrite?.location];
  const unlisted = total > pass.rewrites.length ? `, of which ${pass.rewrites.length} are listed` : "";
  return (
    <article class="step">
      <h2>{rewrite?.rule ?? pass.name}</h2>
      <p>
        {rewrite
          ? `Rewrite ${rewrite.number}${rewrite.isInvalid ? " (invalid, and undone)" : ""}, in ${pass.name}, on ${rewrite.op} `
          : `On ${pass.target}: ${counted(total, "rewrite")}${unlisted}`}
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
      <Diff key={step} lines={lines} />
    </article>
  );
}

/** Each pass and each rewrite in order, beside the diff of the chosen one. */
export function Timeline({ trace, onReveal }: Props): VNode {
  const [filter, setFilter] = useState("");
  const [chosen, setChosen] = useState(0);
  const steps = useMemo(() => stepsOf(trace, filter.trim()), [trace, filter]);
  const within = (position: number): number => Math.max(0, Math.min(position, steps.length - 1));
  const current = within(chosen);
  const select = (position: number): void => setChosen(within(position));
  return (
    <div class="timeline">
      <div class="toolbar">
        <input
          type="search"
          aria-label="Filter by rule or op"
          placeholder="Filter by rule or op"
          value={filter}
          onInput={({ currentTarget }): void => setFilter(currentTarget.value)}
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
