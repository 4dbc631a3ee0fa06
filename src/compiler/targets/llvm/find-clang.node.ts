import { readdir } from "node:fs/promises";
import { delimiter } from "node:path";

/** The programs on PATH that may be clang: the plain name, and then the newest. */
export async function clangsOnPath(): Promise<string[]> {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  const listings = await Promise.all(folders.map((folder) => readdir(folder).catch(() => [])));
  const versionOf = (name: string): number => Number(name.slice("clang-".length)) || Number.MAX_SAFE_INTEGER;
  return [...new Set(listings.flat())]
    .filter((name) => /^clang(-\d+)?$/.test(name))
    .sort((a, b) => versionOf(b) - versionOf(a));
}
