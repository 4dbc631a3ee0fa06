import type * as fs from "node:fs";
import { createRequire } from "node:module";
import type * as url from "node:url";
import type * as vm from "node:vm";
import type * as bundled from "./script.ts";

// The commands and the library's compiler thread are one script, and V8's bytecode for it is kept beside it. That
// halves a small run. V8 reads all of a cache at once, so one holds only what a usual run needs.

/** Set by the build: the script's name, which changes with its text. V8 itself only compares lengths. */
declare const CLI_SCRIPT: string;

const require = createRequire(import.meta.url);
// Importing Node's modules reads all their exports, which loads its streams and adds 4 ms to every start.
const { accessSync, constants, readFileSync, renameSync, rmSync, writeFileSync }: typeof fs = require("node:fs");
const { Script }: typeof vm = require("node:vm");

const script = new URL(CLI_SCRIPT, import.meta.url);
const readScript = (): string => readFileSync(script, "latin1");
const evaluate = (compiled: vm.Script): typeof bundled => compiled.runInThisContext()(require, script.href);

/** Each cache holds the functions that this command, with these flags, runs on `rehearsal.mlir`. */
const REHEARSALS = { opt: ["--canonicalize", "--cse"], compile: [] };
type CacheKind = keyof typeof REHEARSALS;

function cacheKindFor([command, ...args]: readonly string[]): CacheKind {
  const runsSource = ["run", "check", "bench"].includes(command) && !args.some((arg) => arg.endsWith(".vmfb"));
  return command === "compile" || runsSource ? "compile" : "opt";
}

const cacheOf = (kind: CacheKind): URL =>
  new URL(`${CLI_SCRIPT}.${kind}-${process.arch}-${process.versions.v8}.cache`, script);

/** The cache is only a saving, so it may be missing, or in a folder that cannot be written. */
function ifPossible<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

const readCache = (kind: CacheKind): Buffer | undefined => ifPossible(() => readFileSync(cacheOf(kind)));

async function compileAndStore(text: string, kind: CacheKind): Promise<vm.Script> {
  accessSync(new URL(".", script), constants.W_OK);
  const draft = new URL(`${cacheOf(kind).href}.${process.pid}.tmp`);
  const { fileURLToPath }: typeof url = require("node:url");
  const [input, output] = [new URL("rehearsal.mlir", script), draft].map((each) => fileURLToPath(each));
  const compiled = new Script(text, { filename: script.href });
  await evaluate(compiled).runCommand([kind, input, ...REHEARSALS[kind], "-o", output]);
  writeFileSync(draft, compiled.createCachedData());
  renameSync(draft, cacheOf(kind));
  return compiled;
}

export async function launch(args: readonly string[]): Promise<void> {
  const [text, kind] = [readScript(), cacheKindFor(args)];
  const cachedData = readCache(kind);
  const stored = cachedData ? undefined : await compileAndStore(text, kind).catch(() => undefined);
  const compiled = stored ?? new Script(text, { filename: script.href, cachedData });
  // Other V8 flags made it, so the next run makes another.
  if (compiled.cachedDataRejected) ifPossible(() => rmSync(cacheOf(kind)));
  return evaluate(compiled).runCommand(args);
}

/** The library only reads the bytecode, since storing it takes a run of a command. */
export function launchCompiler(): Promise<void> {
  return evaluate(
    new Script(readScript(), { filename: script.href, cachedData: readCache("compile") }),
  ).serveCompiler();
}
