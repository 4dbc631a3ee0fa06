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

/** `options` are `engine`, `path` and `threads`. Every Wasm engine gets the same flags. */
export async function startEngine(options) {
  const child = fork(new URL("engine.mjs", import.meta.url), { serialization: "advanced", execArgv: WASM_FLAGS });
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

/** The median time of each engine, once their results are seen to agree. */
export async function race(engines, tensors) {
  const results = [];
  for (const { ask } of engines) results.push(await ask("prepare", { tensors, count: COMPARED_ELEMENTS }));
  const gap = Math.max(
    ...results.flatMap((result) =>
      Array.from(
        result,
        (value, i) => Math.abs(Number(value) - Number(results[0][i])) / Math.max(1, Math.abs(Number(value))),
      ),
    ),
  );
  if (!(gap <= TOLERANCE)) throw new Error(`the engines' results differ by ${gap}`);
  const times = engines.map(() => []);
  for (let round = -1; round < ROUNDS; round++)
    for (const [i, { ask }] of engines.entries()) {
      await sleep(PAUSE_MS);
      const turn = await ask("time", TURN_MS);
      if (round >= 0) times[i].push(median(turn));
    }
  return times.map(median);
}

const figure = (value) => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));

/** A row of a Markdown table. Less is better, so the ratio is the peer's figure over Tessera's. */
export function report(work, unit, ours, peer, theirs, note = "") {
  console.log(
    `| ${work} | ${figure(ours)} ${unit} | ${peer} | ${figure(theirs)} ${unit} | ${(theirs / ours).toFixed(2)}x | ${note} |`,
  );
}
