import { readFile, stat } from "node:fs/promises";
import { machine } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { platform } from "#platform";
import { clangsOnPath } from "../compiler/targets/llvm/find-clang.node.ts";
import { fileBeside } from "../frontends/onnx/folder.node.ts";
import { readUpTo } from "../runtime/byte-source.ts";
import { cpuFeatures } from "../runtime/cpu.node.ts";
import { folderStore } from "./folder-store.node.ts";
import { fileOf, type Host, type ModelFile } from "./host.ts";
import { webHost } from "./web-host.ts";

const START_BYTES = 4;
/** A file system's clock may be this coarse, so a file that is newer could change again and keep its times. */
const SETTLED_MS = 2000n;

const isRemote = (location: string | URL): boolean => /^(https?|blob|data):/.test(String(location));
const pathOf = (location: string | URL): string =>
  /^file:/.test(String(location)) ? fileURLToPath(location) : String(location);

/** `readFile` stops at 2 GiB, which external data can pass. */
async function readStart(path: string, length: number): Promise<Uint8Array> {
  const source = await platform.open(path);
  const bytes = new Uint8Array(length);
  try {
    return bytes.subarray(0, await readUpTo(source, bytes));
  } finally {
    await source.close();
  }
}

async function openFile(given: string): Promise<ModelFile> {
  const path = resolve(given);
  const stats = await stat(path, { bigint: true });
  if (!stats.isFile()) return fileOf(await readFile(path));
  const { dev, ino, size, mtimeNs, ctimeNs, ctimeMs } = stats;
  return {
    source: path,
    start: await readStart(path, START_BYTES),
    // Some file systems give every file the same times, so the path counts too.
    stamp: ctimeMs < BigInt(Date.now()) - SETTLED_MS ? [path, dev, ino, size, mtimeNs, ctimeNs].join() : undefined,
    bytes: () => readStart(path, Number(size)),
  };
}

export const nodeHost: Host = {
  open: (location) => (isRemote(location) ? webHost.open(location) : openFile(pathOf(location))),

  async openBeside(location, path): Promise<ModelFile | undefined> {
    if (isRemote(location)) return webHost.openBeside(location, path);
    const file = fileBeside(pathOf(location), path);
    return file === undefined ? undefined : openFile(file);
  },

  store: folderStore,

  async nativeMachine(): Promise<string | undefined> {
    if (process.platform !== "linux") return undefined;
    const clangs = await clangsOnPath();
    const canRun = clangs.length > 0 && (await platform.nativeBackends?.().catch(() => undefined));
    return canRun ? [machine(), ...clangs, ...(await cpuFeatures())].join() : undefined;
  },
};
