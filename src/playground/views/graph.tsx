import type { VNode } from "preact";
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { counted } from "../../tools/values/spell.ts";
import { useLiveJob } from "../jobs.ts";
import { useKeys } from "../window-events.ts";
import type { Box, Drawing, DrawnNode } from "../work/drawing.ts";
import type { Submission } from "../work/program.ts";
import { Failure, Status } from "./status.tsx";

const ZOOM_STEP = 1.25;
/** A wide graph shrinks to fit, but only while its text can be read. */
const MIN_FIT = 0.7;
const PAN_STEP = 80;
const PANS: Readonly<Record<string, ScrollToOptions>> = {
  ArrowUp: { top: -PAN_STEP },
  ArrowDown: { top: PAN_STEP },
  ArrowLeft: { left: -PAN_STEP },
  ArrowRight: { left: PAN_STEP },
};
const FAULT_LABELS = { use: "fails here", definition: "defined here" };

function Rectangle({ x, y, width, height }: Box): VNode {
  return <rect x={x - width / 2} y={y - height / 2} width={width} height={height} rx={6} />;
}

function NodeShape({ node, onClick }: { node: DrawnNode; onClick(): void }): VNode {
  const { box, title, types, fault, otherPage, match } = node;
  const classes = ["node", fault, otherPage !== undefined && "elsewhere", match && `match ${match}`];
  const bottom = box.y + box.height / 2;
  return (
    // biome-ignore lint/a11y/useSemanticElements: SVG has no button
    <g role="button" class={classes.filter(Boolean).join(" ")} onClick={onClick}>
      <Rectangle {...box} />
      {fault && (
        <text x={box.x} y={bottom - 42} class="tag">
          {FAULT_LABELS[fault]}
        </text>
      )}
      <text x={box.x} y={bottom - (types ? 25 : 18)}>
        {title}
      </text>
      <text x={box.x} y={bottom - 9} class="types">
        {types}
      </text>
    </g>
  );
}

/** A path that rounds off each bend. */
function pathThrough([first, ...rest]: Drawing["edges"][number]["points"]): string {
  const bends = rest.map(({ x, y }, i) => {
    const next = rest.at(i + 1);
    return next ? `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}` : `L${x},${y}`;
  });
  return `M${first.x},${first.y}${bends.join("")}`;
}

function Picture({ drawing, zoom, onPick }: { drawing: Drawing; zoom: number; onPick(node: DrawnNode): void }): VNode {
  const { width, height, groups, edges, nodes } = drawing;
  const canvas = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const start = [".current", ".use", ".node"].map((each) => canvas.current?.querySelector(each)).find(Boolean);
    start?.scrollIntoView({ block: "center", inline: "center" });
  }, [drawing]);
  useKeys(canvas, PANS, (pan) => canvas.current?.scrollBy(pan));
  return (
    <div class="canvas" ref={canvas}>
      <svg
        aria-label="Dataflow graph"
        style={{ width: `calc(${zoom} * clamp(${MIN_FIT * width}px, 100%, ${width}px))` }}
        viewBox={`0 0 ${width} ${height}`}
      >
        <marker
          id="arrow"
          viewBox="0 0 8 8"
          refX={8}
          refY={4}
          markerWidth={8}
          markerHeight={8}
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0,0L8,4L0,8Z" />
        </marker>
        {groups.map(({ name, box }) => (
          <g class="group">
            <Rectangle {...box} />
            <text x={box.x - box.width / 2 + 8} y={box.y - box.height / 2 + 14} class="tag">
              {name}
            </text>
          </g>
        ))}
        {edges.map(({ points, isFaulty }) => (
          <path class={`edge ${isFaulty ? "faulty" : ""}`} d={pathThrough(points)} marker-end="url(#arrow)" />
        ))}
        {nodes.map((node) => (
          <NodeShape node={node} onClick={(): void => onPick(node)} />
        ))}
      </svg>
    </div>
  );
}

interface Props {
  readonly program: Submission;
  readonly isShown: boolean;
  onReveal?(line: number): void;
}

export function GraphView({ program, isShown, onReveal }: Props): VNode {
  const [wanted, setWanted] = useState<{ program: Submission; page: number }>();
  const [zoom, setZoom] = useState(1);
  const [withConstants, setWithConstants] = useState(false);
  const [{ search, match }, setSought] = useState({ search: "", match: 0 });
  const seek = (text: string, position: number): void => {
    setSought({ search: text, match: position });
    setWanted(undefined);
  };
  const page = wanted?.program === program ? wanted.page : undefined;
  const job = useLiveJob<Drawing>(
    useCallback(
      (work) => work.draw(program, { page, withConstants, search, match }),
      [program, page, withConstants, search, match],
    ),
    isShown,
  );
  const { value: drawing } = job;
  const turnTo = (to: number): void => setWanted({ program, page: to });
  const pick = ({ otherPage, line }: DrawnNode): void => {
    if (otherPage !== undefined) turnTo(otherPage);
    else if (line) onReveal?.(line);
  };
  return (
    <>
      <Status job={job} doing="Laying out" />
      {drawing && (
        <>
          <Failure text={drawing.failure} />
          <div class="toolbar">
            <input
              type="search"
              aria-label="Search the graph"
              placeholder="Search"
              title="Enter goes to the next match, and Shift+Enter to the one before"
              value={search}
              onInput={({ currentTarget }): void => seek(currentTarget.value, 0)}
              onKeyDown={({ key, shiftKey }): unknown => key === "Enter" && seek(search, match + (shiftKey ? -1 : 1))}
            />
            {search && (
              <output>{drawing.matchCount > 0 ? `${drawing.match + 1} of ${drawing.matchCount}` : "No match"}</output>
            )}
            <label title="Also draw constants and empty tensors">
              <input
                type="checkbox"
                checked={withConstants}
                onChange={({ currentTarget }): void => setWithConstants(currentTarget.checked)}
              />
              Constants
            </label>
            {drawing.pageCount > 1 && (
              <label>
                Page
                <input
                  type="number"
                  min={1}
                  max={drawing.pageCount}
                  value={(page ?? drawing.page) + 1}
                  onInput={({ currentTarget }): unknown =>
                    currentTarget.value && currentTarget.validity.valid && turnTo(currentTarget.valueAsNumber - 1)
                  }
                />
                of {drawing.pageCount}
              </label>
            )}
            <span class="aside">
              {counted(drawing.nodeCount, "node")}
              {!drawing.failure && `, ${counted(drawing.dispatchCount, "dispatch group")}`}
            </span>
            <button type="button" aria-label="Zoom out" onClick={(): void => setZoom(zoom / ZOOM_STEP)}>
              −
            </button>
            <button type="button" aria-label="Zoom in" onClick={(): void => setZoom(zoom * ZOOM_STEP)}>
              +
            </button>
          </div>
          <div class="outcome" aria-busy={job.status === "running"}>
            <Picture drawing={drawing} zoom={zoom} onPick={pick} />
          </div>
        </>
      )}
    </>
  );
}
