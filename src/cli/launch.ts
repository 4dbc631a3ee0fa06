import type * as fs from "node:fs";
import { createRequire } from "node:module";
import type * as v8 from "node:v8";
import type * as vm from "node:vm";
import type * as bundled from "./script.ts";

// The commands and the library's compiler thread are one script, and V8's bytecode for it is kept beside it. That takes
// a fifth off a small run.

/** Set by the build: the script's name, which changes with its text. V8 itself only compares lengths. */
declare const CLI_SCRIPT: string;

const require = createRequire(import.meta.url);
// Importing Node's modules reads all their exports, which loads its streams and adds 4 ms to every start.
const { accessSync, constants, readFileSync, renameSync, rmSync, writeFileSync }: typeof fs = require("node:fs");
const { Script }: typeof vm = require("node:vm");

const script = new URL(CLI_SCRIPT, import.meta.url);
const cache = new URL(`${CLI_SCRIPT}.${process.arch}-${process.versions.v8}.cache`, script);

/** The cache is only a saving, so it may be missing, or in a folder that cannot be written. */
function ifPossible<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** Compiles every function, not just those that this run calls, and stores the result. */
function compileAndStore(text: string): vm.Script {
  accessSync(new URL(".", script), constants.W_OK);
  const { setFlagsFromString }: typeof v8 = require("node:v8");
  setFlagsFromString("--no-lazy");
  const compiled = new Script(text, { filename: script.href });
  setFlagsFromString("--lazy");
  const draft = new URL(`${cache.href}.${process.pid}.tmp`);
  writeFileSync(draft, compiled.createCachedData());
  renameSync(draft, cache);
  return compiled;
}

const readScript = (): string => readFileSync(script, "latin1");
const readCache = (): Buffer | undefined => ifPossible(() => readFileSync(cache));
const evaluate = (compiled: vm.Script): typeof bundled => compiled.runInThisContext()(require, script.href);

export function launch(args: readonly string[]): Promise<void> {
  const text = readScript();
  const cachedData = readCache();
  const stored = cachedData ? undefined : ifPossible(() => compileAndStore(text));
  const compiled = stored ?? new Script(text, { filename: script.href, cachedData });
  // Other V8 flags made it, so the next run makes another.
  if (compiled.cachedDataRejected) ifPossible(() => rmSync(cache));
  return evaluate(compiled).runCommand(args);
}

/** The library only reads the bytecode, since storing it takes a flag that holds for the whole process. */
export function launchCompiler(): Promise<void> {
  return evaluate(new Script(readScript(), { filename: script.href, cachedData: readCache() })).serveCompiler();
}
