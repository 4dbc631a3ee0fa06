import { chmod, mkdir, readdir, readFile, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import type { CacheSettings } from "./env.ts";
import type { Store } from "./host.ts";

/** An entry, or the draft of one. Nothing else in the folder is touched. */
const OWN_NAME = /^[\da-f]{64}\.tessera(\.[\da-f-]+\.tmp)?$/;
/** A draft that is this old has lost its writer. */
const ABANDONED_MS = 3_600_000;
const ignore = (): undefined => undefined;

function userCacheFolder(): string {
  const { XDG_CACHE_HOME: chosen, LOCALAPPDATA: windows } = process.env;
  if (chosen && isAbsolute(chosen)) return chosen;
  if (process.platform === "win32" && windows) return windows;
  return join(homedir(), process.platform === "darwin" ? "Library/Caches" : ".cache");
}

/** The entries hold code, so they are trusted only in a folder where nobody else could have put them. */
async function privateFolder(given: string | undefined): Promise<string | undefined> {
  const folder = given ?? join(userCacheFolder(), "tessera");
  await mkdir(folder, { recursive: true, mode: 0o700 });
  if (!process.getuid) return folder;
  const { uid, mode } = await stat(folder);
  if (uid !== process.getuid() || mode & 0o022) return undefined;
  if (mode & 0o077 && given === undefined) await chmod(folder, 0o700);
  return folder;
}

/** Removes the entries that have gone unused for longest, until the rest take at most `maxBytes`. */
async function shrink(folder: string, maxBytes: number): Promise<void> {
  const names = (await readdir(folder)).filter((name) => OWN_NAME.test(name));
  const found = await Promise.all(
    names.map((name) => stat(join(folder, name)).then(({ size, mtimeMs }) => ({ name, size, mtimeMs }), ignore)),
  );
  let total = 0;
  for (const { name, size, mtimeMs } of found.flatMap((file) => file ?? []).sort((a, b) => b.mtimeMs - a.mtimeMs)) {
    const isDraft = name.endsWith(".tmp");
    if (!isDraft) total += size;
    if (isDraft ? mtimeMs < Date.now() - ABANDONED_MS : total > maxBytes) await rm(join(folder, name), { force: true });
  }
}

export async function folderStore({ folder: given, maxBytes }: CacheSettings): Promise<Store | undefined> {
  if (/^(0|off|false)$/i.test(process.env.TESSERA_CACHE ?? "")) return undefined;
  const folder = await privateFolder(given).catch(ignore);
  if (!folder) return undefined;
  const pathOf = (key: string): string => join(folder, `${key}.tessera`);
  return {
    async get(key): Promise<string | undefined> {
      const path = pathOf(key);
      if (!(await stat(path).catch(ignore))?.isFile()) return undefined;
      const now = new Date();
      await utimes(path, now, now).catch(ignore);
      return path;
    },
    async put(key, bytes): Promise<void> {
      if (bytes.length > maxBytes) return;
      const draft = `${pathOf(key)}.${crypto.randomUUID()}.tmp`;
      try {
        await writeFile(draft, bytes, { mode: 0o600, flag: "wx" });
        await rename(draft, pathOf(key));
        await shrink(folder, maxBytes);
      } catch {
        await rm(draft, { force: true }).catch(ignore);
      }
    },
    read: (entry) => readFile(entry as string).catch(ignore),
  };
}
