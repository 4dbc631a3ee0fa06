import { existsSync } from "node:fs";
import type { TensorData } from "../../runtime/elements.ts";
import { encodeNpy } from "../../runtime/npy.ts";
import { rawBytesOf } from "../../tools/calls/value-files.ts";
import { kindOfArray, readBytes, writeOutputs } from "../files.ts";

/** Writes each result whose target is `@FILE`, and adds each whose target is `+FILE` to the end of that file. */
export function writeResults(targets: readonly string[], results: readonly TensorData[]): void {
  const files = new Map<string, readonly Uint8Array[]>();
  const before = (path: string): readonly Uint8Array[] =>
    files.get(path) ?? (existsSync(path) ? [readBytes(path, kindOfArray(path))] : []);
  for (const [i, target] of targets.entries()) {
    const path = target.slice(1);
    if (!/^[@+]/.test(target)) continue;
    const chunks = path.endsWith(".npy") ? encodeNpy(results[i]) : [rawBytesOf(results[i])];
    files.set(path, target.startsWith("+") ? [...before(path), ...chunks] : chunks);
  }
  writeOutputs([...files].map(([path, chunks]) => [path, chunks, kindOfArray(path)]));
}
