import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** A program, and passes that some test ran on it. */
export type Sample = readonly [text: string, pipeline: string];

/** Stands for the pipeline of a program that was compiled. */
export const COMPILED = "compile";
export const isCompiled = (pipeline: string): boolean => pipeline === COMPILED;

/** The test runner names a folder here. Each test file runs in a process of its own, and leaves its samples in it. */
const folder = process.env.TESSERA_TEST_SAMPLES;

export function leaveSample(sample: Sample): void {
  if (folder) appendFileSync(join(folder, `${process.pid}.jsonl`), `${JSON.stringify(sample)}\n`);
}

/** Each one once, in an order that does not depend on that of the tests. */
export function samplesOfTests(): Sample[] {
  const lines = folder
    ? readdirSync(folder).flatMap((name) => readFileSync(join(folder, name), "utf8").trimEnd().split("\n"))
    : [];
  return [...new Set(lines)].sort((a, b) => a.length - b.length || (a < b ? -1 : 1)).map((line) => JSON.parse(line));
}
