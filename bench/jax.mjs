// Flax models in native code, against XLA and IREE on one thread.
import { join } from "node:path";
import { race, report, startEngine } from "./contest.mjs";
import { inputsIn } from "./inputs.mjs";
import { areExported, compiled, MODELS } from "./places.mjs";
import { startPeer } from "./python-peer.mjs";

async function compare(name) {
  const folder = join(MODELS, name);
  const path = join(folder, `${name}.jax`);
  if (!areExported(join(name, `${name}.jax`))) return;
  const inputs = inputsIn(folder);
  const began = performance.now();
  const module = compiled(path, "llvm-cpu");
  const compileMs = performance.now() - began;
  const start = (peer) => startPeer(peer, "jax_driver.py", [peer, path]);
  const peers = [await start("XLA"), await start("IREE")].filter(Boolean);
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
