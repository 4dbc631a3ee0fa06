// Runs engines in turn on the same inputs, so that a drifting machine affects them all alike.
import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

export const ROUNDS = Number(process.env.ROUNDS ?? 5);
const TURN_MS = 200;
/** Lets the last engine's spinning threads fall asleep. */
const PAUSE_MS = 60;
const COMPARED_ELEMENTS = 4096;
const TOLERANCE = 1e-3;
export const WASM_FLAGS = [
  ...(Number.parseInt(process.versions.node, 10) < 22 ? ["--experimental-wasm-relaxed-simd"] : []),
  ...process.execArgv.filter((flag) => flag.includes("wasm")),
];

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Those of `names` that match the pattern `ONLY`, if the environment has one. */
export const chosen = (names) => names.filter((name) => new RegExp(process.env.ONLY ?? "", "i").test(name));

/** `options` are `engine`, `path`, `threads` and perhaps `firstInputs`. Every Wasm engine gets the same flags. */
export async function startEngine(options, execArgv = WASM_FLAGS) {
  const child = fork(new URL("engine.mjs", import.meta.url), { serialization: "advanced", execArgv });
  const died = once(child, "exit").then(() =>
    Promise.reject(new Error(`${options.engine} stopped on ${options.path}`)),
  );
  died.catch(() => undefined);
  const ask = async (...request) => {
    child.send(request);
    return (await Promise.race([once(child, "message"), died]))[0];
  };
  return { ask, loadMs: await ask("open", options), stop: () => child.kill() };
}

/** Gives `contest` an engine for each of `settings`. */
export async function withEngines(settings, contest) {
  const engines = [];
  try {
    for (const each of settings) engines.push(await startEngine(each));
    return await contest(engines);
  } finally {
    for (const { stop } of engines) stop();
  }
}

/** Gives each engine `tensors` as its inputs, and takes the end of its first result. */
export async function resultsOf(engines, tensors, next) {
  const results = [];
  for (const { ask } of engines) results.push(await ask("prepare", { tensors, next, count: COMPARED_ELEMENTS }));
  return results;
}

/** The distance of `result` from `exact`, over the length of `exact`, as text. */
export function relativeError(result, exact) {
  return (Math.hypot(...exact.map((value, i) => value - result[i])) / Math.hypot(...exact)).toExponential(1);
}

/** The median time of each engine, once their results are seen to agree. */
export async function race(engines, tensors) {
  const results = await resultsOf(engines, tensors);
  const gap = Math.max(
    ...results.flatMap((result) =>
      Array.from(
        result,
        (value, i) => Math.abs(Number(value) - Number(results[0][i])) / Math.max(1, Math.abs(Number(value))),
      ),
    ),
  );
  if (!(gap <= TOLERANCE)) throw new Error(`the engines' results differ by ${gap}`);
  return timesOf(engines);
}

/** The median time of each engine on the inputs that it has. */
export async function timesOf(engines) {
  const times = engines.map(() => []);
  for (let round = -1; round < ROUNDS; round++)
    for (const [i, { ask }] of engines.entries()) {
      await sleep(PAUSE_MS);
      const turn = await ask("time", TURN_MS);
      if (round >= 0) times[i].push(median(turn));
    }
  return times.map(median);
}

export const figure = (value) => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));

/** A row of a Markdown table. Less is better, so the ratio is the peer's figure over Tessera's. */
export function report(work, unit, ours, peer, theirs, note = "") {
  console.log(
    `| ${work} | ${figure(ours)} ${unit} | ${peer} | ${figure(theirs)} ${unit} | ${(theirs / ours).toFixed(2)}x | ${note} |`,
  );
}

/** A row for the geometric mean of `ratios`, if there are several. */
export function reportMean(work, peer, ratios) {
  if (ratios.length < 2) return;
  const mean = ratios.reduce((a, b) => a * b) ** (1 / ratios.length);
  const note = `geometric mean of ${ratios.length}; the least is ${Math.min(...ratios).toFixed(2)}x`;
  console.log(`| **${work}** | | ${peer} | | ${mean.toFixed(2)}x | ${note} |`);
}
