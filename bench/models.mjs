// Whole models against ONNX Runtime: onnxruntime-web for the Wasm target, and onnxruntime-node for the native one.
import { join } from "node:path";
import { race, report, withEngines } from "./contest.mjs";
import { decoderInputs, largestInputs } from "./inputs.mjs";
import { machineLimits } from "./limits.mjs";
import { areExported, compiled, MODELS } from "./places.mjs";

export const PEERS = { wasm: "onnxruntime-web", "llvm-cpu": "onnxruntime-node" };
const OPT_WEIGHTS = 12 * 12 * 768 ** 2 + 768 * 50272;

/** Runs `contest` with Tessera and the peer of `target`, each holding the exported model `name`. */
async function withModel(name, target, threads, contest, source = `${name}.linalg.mlir`) {
  const [ours, theirs] = [source, `${name}.onnx`].map((file) => join(MODELS, name, file));
  if (!areExported(join(name, source))) return;
  const settings = [
    { engine: "tessera", path: compiled(ours, target), threads },
    { engine: PEERS[target], path: theirs, threads },
  ];
  await withEngines(settings, (engines) =>
    contest(engines, async (work, inputs, noteFor = () => "") => {
      const [time, peerTime] = await race(engines, inputs);
      report(
        `${name} ${work}, ${target}, ${threads} thread${threads > 1 ? "s" : ""}`,
        "ms",
        time,
        PEERS[target],
        peerTime,
        noteFor(time),
      );
    }),
  );
}

const share = (rate, whole, unit, what = "the limit") =>
  `${rate.toFixed(0)} ${unit}, ${((100 * rate) / whole).toFixed(0)}% of ${what}`;

/** Prefill and decode of OPT-125M, with load time and memory. */
export async function headline(name, target, threadCounts) {
  for (const threads of threadCounts) {
    const limits = await machineLimits(target, threads);
    await withModel(name, target, threads, async ([ours, theirs], compare) => {
      await compare("prefill 128", decoderInputs(1, 128, 0), (ms) =>
        share((2 * 128 * OPT_WEIGHTS) / ms / 1e6, limits.gflops, "GFLOP/s"),
      );
      await compare("decode at 128", decoderInputs(1, 1, 128), (ms) =>
        name.includes("int4") ? "" : share((4 * OPT_WEIGHTS) / ms / 1e6, limits.gbPerSecond, "GB/s", "a plain sum"),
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
  return withModel("opt-125m", target, 2, async (_, compare) => {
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

/** Each of `names` from its ONNX file. */
export async function fromOnnx(names, target, threads) {
  for (const name of names)
    await withModel(
      name,
      target,
      threads,
      (_, compare) => {
        const inputs = largestInputs(name);
        return compare(inputs[0].shape.join("x"), inputs);
      },
      `${name}.onnx`,
    );
}
