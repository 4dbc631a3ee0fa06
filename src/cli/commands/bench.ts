import { formatKernelRows, kernelRows } from "../../tools/calls/profile-table.ts";
import { defineCommand } from "../command.ts";
import { writeOutput } from "../files.ts";
import { type CommandLine, countFlag, switchFlag } from "../flags.ts";
import { showProgress, withProgress } from "../progress.ts";
import { refuseOtherFlags } from "../run/iree-flags.ts";
import { callFlags, modelFlags, readInputs, withModel } from "../run/open-model.ts";

/** Warming up lets the engine optimize the kernels and the threads start. */
const WARM_UP = { runs: 2, ms: 300 };
const MEASURING = { runs: 5, ms: 1500 };
const MAX_RUNS = 100_000;

const flags = {
  ...callFlags,
  runs: countFlag("How many calls to time; by default as many as take 1.5 s, and at least 5", 1),
  profile: switchFlag("Also time each kernel"),
  json: switchFlag("Print the figures as JSON"),
  ...modelFlags,
};

/** The times of at least `runs` calls that take at least `ms` together, shortest first. */
async function timeCalls(call: () => Promise<void>, label: string, { runs, ms }: typeof WARM_UP): Promise<number[]> {
  const times: number[] = [];
  for (let total = 0; times.length < runs || (total < ms && times.length < MAX_RUNS); ) {
    const start = performance.now();
    await call();
    const time = performance.now() - start;
    times.push(time);
    total += time;
    showProgress(`${label}: ${times.length} calls`, time > 20);
  }
  return times.sort((a, b) => a - b);
}

export const command = defineCommand({
  usage: "FILE [--input=VALUE]... [FLAGS]",
  flags,
  takesOtherFlags: true,
  run: withModel(async (line: CommandLine<typeof flags>, openModel) => {
    refuseOtherFlags(line, flags);
    const { flags: given } = line;
    const model = await openModel();
    const loadedBytes = process.memoryUsage.rss();
    const signature = model.signature(given.function);
    const inputs = await Promise.all(readInputs(given.input, signature.inputs).map((input) => model.upload(input)));
    const call = async (): Promise<void> => {
      for (const result of await model.run(inputs, { function: signature.name })) result.dispose();
    };
    const { times, kernels } = await withProgress(async () => {
      await timeCalls(call, "Warming up", WARM_UP);
      const measured = await timeCalls(call, "Measuring", given.runs ? { runs: given.runs, ms: 0 } : MEASURING);
      const profile =
        given.profile && (await model.profile(() => timeCalls(call, "Profiling", { runs: measured.length, ms: 0 })));
      return { times: measured, kernels: profile ? kernelRows(profile, measured.length) : undefined };
    });
    const middle = (times.length - 1) / 2;
    const figures = {
      function: signature.name,
      runs: times.length,
      median_ms: (times[Math.floor(middle)] + times[Math.ceil(middle)]) / 2,
      min_ms: times[0],
      // The system's own peak can be the parent process's, so the resident size is sampled instead.
      peak_rss_mb: Math.max(loadedBytes, process.memoryUsage.rss()) / 2 ** 20,
    };
    const summary = `@${figures.function}: median ${figures.median_ms.toPrecision(4)} ms, min ${figures.min_ms.toPrecision(4)} ms over ${figures.runs} calls; peak memory ${figures.peak_rss_mb.toFixed(0)} MB\n`;
    writeOutput(
      "-",
      given.json
        ? [`${JSON.stringify({ ...figures, kernels })}\n`]
        : [summary, kernels ? `\n${formatKernelRows(kernels)}` : ""],
    );
    return 0;
  }),
});
