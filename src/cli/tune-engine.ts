import type { Source } from "../ir/source.ts";

/** Below this size, a run is over before the flags could pay for loading `node:v8`. */
const LARGE_INPUT_BYTES = 1 << 18;

/** Inlining more than accessors costs the engine's compiler more time than a single run gets back. */
const FOR_COMPILE = ["--max-inlined-bytecode-size-cumulative=0", "--max-inlined-bytecode-size-small=60"];

const FLAGS = {
  compile: FOR_COMPILE,
  opt: [
    ...FOR_COMPILE,
    // Nearly all that survives is IR, which lives to the end, so marking it again and again is wasted.
    "--heap-growing-percent=2000",
    // A young generation that stays small stays in the cache, and is too small to share among threads.
    "--semi-space-growth-factor=1",
    "--no-parallel-scavenge",
  ],
};

/** Tunes V8 for one short run over a large IR. */
export async function tuneEngineFor(job: keyof typeof FLAGS, source: Source): Promise<void> {
  if (source.bytes.length < LARGE_INPUT_BYTES) return;
  const { setFlagsFromString } = await import("node:v8");
  setFlagsFromString(FLAGS[job].join(" "));
}
