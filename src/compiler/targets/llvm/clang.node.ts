import { execFile } from "node:child_process";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { machine as hostArchitecture } from "node:os";
import { join, resolve } from "node:path";
import { UsageError } from "../../../dialects/kit.ts";
import { inTemporaryFolder } from "../../../runtime/temporary-folder.node.ts";
import { clangsOnPath } from "./find-clang.node.ts";
import type { Machine } from "./machines.ts";

const MIN_VERSION = 16;
/** Scheduling has already vectorized and unrolled what gains from it. Unaligned, an inner loop's speed varies by 3%. */
const COMPILE_FLAGS = [
  "-O2",
  "-falign-loops=64",
  "-fPIC",
  "-fno-vectorize",
  "-fno-slp-vectorize",
  "-fno-unroll-loops",
  "-w",
  "-c",
];

/** The native target needs something that this machine lacks. The message says what to install. */
export class NativeUnavailableError extends UsageError {}

/** Runs `action` in the folder `path`, or else in one that is removed afterwards. */
async function inFolder<T>(path: string | undefined, action: (folder: string) => Promise<T>): Promise<T> {
  try {
    if (path === undefined) return await inTemporaryFolder(action);
    await mkdir(path, { recursive: true });
    // clang would take a relative path that begins with a dash for a flag.
    return await action(resolve(path));
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    throw new UsageError(`cannot make a folder for clang's files: ${error.message}`);
  }
}

/** An installed clang. It is run without a shell. */
export class Clang {
  /** The one at `path`, or else the first on PATH that is new enough. */
  static async find(path?: string): Promise<Clang> {
    for (const candidate of path === undefined ? await clangsOnPath() : [path]) {
      const clang = new Clang(candidate);
      const { output } = await clang.run(["-dumpversion"]);
      if (Number.parseInt(output, 10) >= MIN_VERSION) return clang;
    }
    throw path === undefined
      ? new NativeUnavailableError(`the native target needs clang ${MIN_VERSION} or later on PATH: install 'clang'`)
      : new UsageError(`'${path}' is not clang ${MIN_VERSION} or later`);
  }

  private constructor(private readonly path: string) {}

  private run(args: readonly string[]): Promise<{ output: string; failure?: string }> {
    return new Promise((settle) =>
      execFile(this.path, args, (error, output, errors) =>
        settle({ output, failure: error ? errors.split("\n")[0] || error.message : undefined }),
      ),
    );
  }

  /** The macros that it defines for a CPU: none if it knows no such CPU. */
  async macrosFor(architecture: string, cpu: string): Promise<Set<string>> {
    const choice = `${architecture === "x86_64" ? "-march" : "-mcpu"}=${cpu}`;
    const { output } = await this.run([`--target=${architecture}-linux-gnu`, choice, "-dM", "-E", "-xc", "/dev/null"]);
    return new Set(output.match(/(?<=^#define )\w+/gm));
  }

  /** Compiles `units` of LLVM IR, all at once, and links them. The files stay in `keptIn`, if that is given. */
  sharedObject(units: readonly string[], { architecture }: Machine, keptIn?: string): Promise<Uint8Array> {
    return inFolder(keptIn, async (folder) => {
      const [target, library] = [`--target=${architecture}-linux-gnu`, join(folder, "module.so")];
      const objects = units.map((_, i) => join(folder, `${i}.o`));
      const compiled = await Promise.all(
        units.map(async (text, i) => {
          const source = join(folder, `${i}.ll`);
          await writeFile(source, text);
          return this.run([target, ...COMPILE_FLAGS, source, "-o", objects[i]]);
        }),
      );
      for (const { failure } of compiled)
        if (failure) throw new UsageError(`${this.path} cannot compile the module: ${failure}`);
      // The system's linker knows only its own architecture.
      const isForeign = architecture !== hostArchitecture();
      const linking = [target, "-shared", "-nostdlib", "-s", ...(isForeign ? ["-fuse-ld=lld"] : [])];
      const { failure } = await this.run([...linking, ...objects, "-o", library]);
      if (failure)
        throw new UsageError(
          `${this.path} cannot link the module, which takes '${isForeign ? "lld" : "binutils"}': ${failure}`,
        );
      return await readFile(library);
    });
  }
}
