import type { Source } from "../ir/source.ts";

/** Below this size, a run is over before the flags could pay for loading `node:v8`. */
const MIN_TUNED_BYTES = 1 << 14;
/** Below this size, `opt` is over before most of what V8 would optimize is ready. The compiler's runs are all like that. */
const LONG_RUN_BYTES = 1 << 21;
/** From Node 22 on, a quicker compiler goes first, and the flag is gone. */
const OPTIMIZE_LATER = Number.parseInt(process.versions.node, 10) < 22 ? ["--interrupt-budget=250000"] : [];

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

/** Tunes V8 for one run over `source`. */
export async function tuneEngineFor(job: keyof typeof FLAGS, source: Source): Promise<void> {
  if (source.bytes.length < MIN_TUNED_BYTES) return;
  const { setFlagsFromString } = await import("node:v8");
  const isShort = job === "compile" || source.bytes.length < LONG_RUN_BYTES;
  setFlagsFromString([...FLAGS[job], ...(isShort ? OPTIMIZE_LATER : [])].join(" "));
}
