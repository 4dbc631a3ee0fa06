// Whole models against ONNX Runtime: onnxruntime-web for the Wasm target, and onnxruntime-node for the native one.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { decodeNpy } from "../dist/runtime.js";
import { median, race, report, startEngine } from "./contest.mjs";
import { machineLimits } from "./limits.mjs";
import { compiled, MODELS } from "./places.mjs";

const PEERS = { wasm: "onnxruntime-web", "llvm-cpu": "onnxruntime-node" };
const OPT = { layers: 12, heads: 12, headSize: 64, weights: 12 * 12 * 768 ** 2 + 768 * 50272 };

/** Runs `contest` with Tessera and the peer of `target`, each holding the exported model `name`. */
async function withEngines(name, target, threads, contest, source = `${name}.linalg.mlir`) {
  const [ours, theirs] = [source, `${name}.onnx`].map((file) => join(MODELS, name, file));
  if (!existsSync(ours)) return console.log(`| ${name}: not exported (see export/README.md) |`);
  const engines = [
    await startEngine({ engine: "tessera", path: compiled(ours, target), threads }),
    await startEngine({ engine: PEERS[target], path: theirs, threads }),
  ];
  try {
    await contest(engines, async (work, inputs, noteFor = () => "") => {
      const [time, peerTime] = await race(engines, inputs);
      report(
        `${name} ${work}, ${target}, ${threads} thread${threads > 1 ? "s" : ""}`,
        "ms",
        time,
        PEERS[target],
        peerTime,
        noteFor(time),
      );
    });
  } finally {
    for (const { stop } of engines) stop();
  }
}

export function decoderInputs(batch, tokens, past) {
  const shape = [batch, OPT.heads, past, OPT.headSize];
  const cache = {
    type: "f32",
    shape,
    data: Float32Array.from({ length: batch * OPT.heads * past * OPT.headSize }, (_, i) => Math.sin(i)),
  };
  return [
    {
      type: "i64",
      shape: [batch, tokens],
      data: BigInt64Array.from({ length: batch * tokens }, (_, i) => BigInt((i * 7919) % 50000)),
    },
    { type: "i64", shape: [batch, past + tokens], data: new BigInt64Array(batch * (past + tokens)).fill(1n) },
    ...new Array(2 * OPT.layers).fill(cache),
  ];
}

const share = (rate, whole, unit, what = "the limit") =>
  `${rate.toFixed(0)} ${unit}, ${((100 * rate) / whole).toFixed(0)}% of ${what}`;

/** Prefill and decode of OPT-125M, with load time and memory. */
export async function headline(name, target, threadCounts) {
  for (const threads of threadCounts) {
    const limits = await machineLimits(target, threads);
    await withEngines(name, target, threads, async ([ours, theirs], compare) => {
      await compare("prefill 128", decoderInputs(1, 128, 0), (ms) =>
        share((2 * 128 * OPT.weights) / ms / 1e6, limits.gflops, "GFLOP/s"),
      );
      await compare("decode at 128", decoderInputs(1, 1, 128), (ms) =>
        name.includes("int4") ? "" : share((4 * OPT.weights) / ms / 1e6, limits.gbPerSecond, "GB/s", "a plain sum"),
      );
      if (threads > 1) return;
      report(`${name} module to ready, ${target}`, "ms", ours.loadMs, PEERS[target], theirs.loadMs);
      report(
        `${name} peak memory, ${target}`,
        "MB",
        await ours.ask("peakMb"),
        PEERS[target],
        await theirs.ask("peakMb"),
      );
    });
  }
}

export function shapes(target) {
  return withEngines("opt-125m", target, 2, async (_, compare) => {
    // The long ones go first, while the engines are still optimizing their code in the background.
    for (const [batch, tokens, past] of [
      [1, 1024, 0],
      [1, 500, 0],
      [4, 33, 0],
      [1, 33, 0],
      [1, 7, 0],
      [1, 1, 0],
      [4, 1, 128],
      [1, 1, 1023],
    ])
      await compare(`${batch} x ${tokens} tokens after ${past}`, decoderInputs(batch, tokens, past));
  });
}

/** The largest of the cases that the export saved. */
function savedInputs(name) {
  const folders = readdirSync(join(MODELS, name))
    .map((entry) => join(MODELS, name, entry))
    .filter((folder) => existsSync(join(folder, "input-0.npy")));
  const cases = folders.map((folder) =>
    readdirSync(folder)
      .filter((file) => file.startsWith("input-"))
      .map((_, i) => decodeNpy(readFileSync(join(folder, `input-${i}.npy`)))),
  );
  return cases.sort((a, b) => b[0].data.length - a[0].data.length)[0];
}

/** Each of `names` from its ONNX file. */
export async function fromOnnx(names, target, threads) {
  for (const name of names)
    await withEngines(
      name,
      target,
      threads,
      (_, compare) => {
        const inputs = savedInputs(name);
        return compare(inputs[0].shape.join("x"), inputs);
      },
      `${name}.onnx`,
    );
}

export async function onnxToReady() {
  for (const name of ["opt-125m", "minilm"]) {
    const [path, times] = [join(MODELS, name, `${name}.onnx`), [[], []]];
    for (let round = 0; round < 3; round++)
      for (const [i, engine] of ["tessera", PEERS.wasm].entries()) {
        const { loadMs, stop } = await startEngine({ engine, path, threads: 1 });
        times[i].push(loadMs);
        stop();
      }
    report(`${name} .onnx to ready, wasm`, "ms", median(times[0]), PEERS.wasm, median(times[1]));
  }
}
