import type { ModuleSource } from "../runtime/load.ts";
import type { ModelFile, Store } from "./host.ts";

/** Set by the build: a digest of the source, so that two builds of one version share no entry. */
declare const TESSERA_BUILD: string;

/** Each is copied on this thread and then hashed on another. */
const PIECE_BYTES = 1 << 22;
const PIECES_AT_ONCE = 4;

async function sha256(bytes: Uint8Array): Promise<string> {
  const own = bytes.buffer instanceof ArrayBuffer ? (bytes as Uint8Array<ArrayBuffer>) : new Uint8Array(bytes);
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", own));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

const digestOfText = (text: string): Promise<string> => sha256(new TextEncoder().encode(text));

/** The SHA-256 of those of its pieces, which several cores can take at once. */
export async function digestOf(bytes: Uint8Array): Promise<string> {
  const digests: Promise<string>[] = [];
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
    await digests.at(-PIECES_AT_ONCE);
    digests.push(sha256(bytes.subarray(at, at + PIECE_BYTES)));
  }
  return digestOfText((await Promise.all(digests)).join());
}

/** Compiled modules and small records, each under all that it depends on. */
export class ModuleCache {
  constructor(private readonly store: Store) {}

  private keyOf(dependencies: unknown): Promise<string> {
    return digestOfText(JSON.stringify([TESSERA_BUILD, dependencies]));
  }

  /** Loading it checks it. */
  async module(dependencies: unknown): Promise<ModuleSource | undefined> {
    return this.store.get(await this.keyOf(dependencies));
  }

  async keepModule(dependencies: unknown, bytes: Uint8Array): Promise<void> {
    await this.store.put(await this.keyOf(dependencies), bytes);
  }

  /** Nothing if it is missing or damaged. */
  async record<T>(dependencies: unknown): Promise<T | undefined> {
    const entry = await this.store.get(await this.keyOf(dependencies));
    const [digest, json = ""] = new TextDecoder().decode(entry ? await this.store.read(entry) : undefined).split("\n");
    return digest === (await digestOfText(json)) ? JSON.parse(json) : undefined;
  }

  async keepRecord(dependencies: unknown, value: unknown): Promise<void> {
    const json = JSON.stringify(value);
    await this.keepModule(dependencies, new TextEncoder().encode(`${await digestOfText(json)}\n${json}`));
  }

  /** A file that has not changed since its digest was taken is not read. */
  async digestOfFile(file: ModelFile): Promise<string> {
    const { stamp } = file;
    const known = stamp && (await this.record<string>({ stamp }));
    if (known) return known;
    const digest = await digestOf(await file.bytes());
    if (stamp) await this.keepRecord({ stamp }, digest);
    return digest;
  }
}
