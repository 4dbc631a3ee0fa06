import type { Source } from "../../ir/source.ts";

/** Below this size, a run is over before the flags could pay for loading `node:v8`. */
const LARGE_INPUT_BYTES = 1 << 18;

/**
 * Tunes V8 for one short run that builds a large IR: inlining costs more time in the compiler than it saves, and a heap
 * that grows in small steps is marked again and again. A process that runs WebAssembly must not change flags.
 */
export async function tuneEngineFor(source: Source): Promise<void> {
  if (source.bytes.length < LARGE_INPUT_BYTES) return;
  const { setFlagsFromString } = await import("node:v8");
  setFlagsFromString("--no-turbo-inlining --semi-space-growth-factor=16 --heap-growing-percent=400");
}
