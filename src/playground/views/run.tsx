import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { KernelRow } from "../../tools/calls/profile-table.ts";
import { useJob } from "../jobs.ts";
import type { Call, Executed, Measured } from "../work/execute.ts";
import type { Submission } from "../work/program.ts";
import { FilePicker } from "./file-picker.tsx";
import { Failure, Status } from "./status.tsx";

const digits = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const figure = (value: number): string => (Number.isFinite(value) ? digits.format(value) : "–");
const duration = (ms: number): string => (ms < 1 ? `${figure(1000 * ms)} µs` : `${figure(ms)} ms`);

/** A bar for each kernel. They come slowest first. */
function Profile({ kernels }: { kernels: readonly KernelRow[] }): VNode {
  return (
    <table aria-label="Time by kernel">
      <thead>
        <tr>
          {["Kernel", "Time", "", "Launches", "GFLOP/s", "GB/s"].map((heading) => (
            <th>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {kernels.map(({ kernel, location, launches, ms, gflops, gb_per_s }) => (
          <tr>
            <th scope="row">
              {kernel}
              <small class="place" title={location}>
                {location}
              </small>
            </th>
            <td>{duration(ms)}</td>
            <td class="bar">
              <div style={{ width: `${(100 * ms) / kernels[0].ms || 0}%` }} />
            </td>
            {[launches, gflops, gb_per_s].map((value) => (
              <td>{value === null ? "-" : figure(value)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Results({ title, results }: { title: string; results: readonly string[] }): VNode {
  return (
    <>
      <h2>{title}</h2>
      <ol class="results" aria-label={title} start={0}>
        {results.map((text) => (
          <li>{text.replaceAll("][", "]\n[").replace("=[", "=\n[")}</li>
        ))}
      </ol>
    </>
  );
}

function Measurements({
  results,
  afterPipeline,
  milliseconds,
  kernels,
}: Measured & Pick<Executed, "afterPipeline">): VNode {
  return (
    <>
      <Results title="Results" results={results} />
      {afterPipeline && <Results title="Results after the pipeline" results={afterPipeline} />}
      <h2>
        Profile <small>{duration(milliseconds)} a call</small>
      </h2>
      {kernels.length > 0 ? <Profile kernels={kernels} /> : <p>It is all scalar code, and launches no kernel.</p>}
    </>
  );
}

interface Props {
  readonly program: Submission;
  readonly pipeline: string;
  readonly arrays: readonly File[];
  onArrays(files: readonly File[]): void;
}

type Choices = Omit<Call, "arrays" | "pipeline">;

export function RunView({ program, pipeline, arrays, onArrays }: Props): VNode {
  const job = useJob<Executed>();
  const [call, setCall] = useState<Choices>({ name: undefined, inputs: [] });
  const [started, setStarted] = useState<{ program: Submission; call: Choices; passes?: string }>();
  const [runsOutput, setRunsOutput] = useState(false);
  const passes = runsOutput ? pipeline : undefined;
  const { value: executed } = job;
  const run = (next: Choices): void => {
    setCall(next);
    setStarted({ program, call: next, passes });
    job.start((work) => work.execute(program, { ...next, arrays, pipeline: passes }));
  };
  useEffect(() => {
    if (arrays.length > 0) run({ ...call, inputs: [] });
  }, [arrays]);
  const changes = {
    "program has": started?.program !== program,
    "inputs have": started?.call !== call,
    "pipeline has": runsOutput && started?.passes !== passes,
  };
  const changed = Object.entries(changes).find(([, hasChanged]) => hasChanged)?.[0];
  const isStale = changed !== undefined && (job.status === "done" || job.status === "failed");
  const setInput = (position: number, text: string): void =>
    setCall({ ...call, inputs: Object.assign([...call.inputs], { [position]: text }) });
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    run(call);
  };
  return (
    <form class="run" onSubmit={onSubmit}>
      <div class="toolbar">
        <button type="submit" class="primary">
          Compile and run
        </button>
        <FilePicker label="Add .npy files" accept=".npy" multiple onPick={onArrays} />
        <label title="Interpret the output of the pipeline on the same inputs, whatever dialects it is in">
          <input
            type="checkbox"
            checked={runsOutput}
            onChange={({ currentTarget }): void => setRunsOutput(currentTarget.checked)}
          />
          Also after the pipeline
        </label>
        {executed && executed.functions.length > 1 && (
          <select
            aria-label="Function"
            value={executed.name}
            onChange={({ currentTarget }): void => run({ name: currentTarget.value, inputs: [] })}
          >
            {executed.functions.map((name) => (
              <option value={name}>@{name}</option>
            ))}
          </select>
        )}
        <span class="aside">
          {crossOriginIsolated
            ? "WebAssembly, with threads"
            : "WebAssembly, on one thread: the page is not cross-origin isolated"}
        </span>
      </div>
      {isStale && (
        <p class="notice" role="status">
          Out of date: the {changed} changed since this run.
        </p>
      )}
      <Status job={job} doing="Compiling and running" onRetry={(): void => run(call)} />
      <Failure text={executed?.failure} />
      {job.status === "idle" && (
        <p class="empty">The first run makes up its inputs. You can then change them, or drop .npy files here.</p>
      )}
      {executed && (
        <div class="sheet">
          {executed.parameters.length > 0 && <h2>Inputs</h2>}
          <div class="inputs">
            {executed.parameters.map(({ label, madeUp }, i) => (
              <label>
                <span>{label}</span>
                <input
                  spellcheck={false}
                  value={call.inputs[i] ?? madeUp}
                  placeholder={madeUp}
                  onInput={({ currentTarget }): void => setInput(i, currentTarget.value)}
                />
              </label>
            ))}
          </div>
          {arrays.length > 0 && <p class="files">Files: {arrays.map(({ name }) => `@${name}`).join(" ")}</p>}
          <div class={isStale ? "stale" : ""} aria-busy={job.status === "running"}>
            {executed.measured && <Measurements {...executed.measured} afterPipeline={executed.afterPipeline} />}
          </div>
        </div>
      )}
    </form>
  );
}
