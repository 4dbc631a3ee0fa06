// Flax models in native code, against XLA and IREE on one thread. PYTHON names an interpreter that has both.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { race, report, startEngine } from "./contest.mjs";
import { inputsIn } from "./inputs.mjs";
import { areExported, compiled, MODELS } from "./places.mjs";

const DRIVER = fileURLToPath(new URL("jax_driver.py", import.meta.url));

/** A contestant in a Python process, or nothing if the peer cannot compile the model. It reads the inputs itself. */
async function startPeer(name, path) {
  const child = spawn(process.env.PYTHON ?? "python3", [DRIVER, name, path], { stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const answer = async () => JSON.parse((await lines.next()).value ?? "null");
  const ask = (request, argument) => {
    child.stdin.write(`${JSON.stringify([request, argument.count ?? argument])}\n`);
    return answer();
  };
  const compileMs = await answer();
  if (compileMs !== null) return { name, compileMs, ask, stop: () => child.stdin.end() };
  console.log(`| ${name} failed on ${path} |`);
}

async function compare(name) {
  const folder = join(MODELS, name);
  const path = join(folder, `${name}.jax`);
  if (!areExported(join(name, `${name}.jax`))) return;
  const inputs = inputsIn(folder);
  const start = performance.now();
  const module = compiled(path, "llvm-cpu");
  const compileMs = performance.now() - start;
  const peers = [await startPeer("XLA", path), await startPeer("IREE", path)].filter(Boolean);
  const engines = [await startEngine({ engine: "tessera", path: module, threads: 1 }), ...peers];
  try {
    const [time, ...peerTimes] = await race(engines, inputs);
    for (const [i, peer] of peers.entries()) {
      report(`${name}, run`, "ms", time, peer.name, peerTimes[i]);
      report(`${name}, compile`, "ms", compileMs, peer.name, peer.compileMs);
    }
  } finally {
    for (const { stop } of engines) stop();
  }
}

export async function flaxModels() {
  for (const name of ["flax-transformer", "flax-resnet-50", "flax-training-step"]) await compare(name);
}
