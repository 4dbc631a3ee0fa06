import { RuntimeError } from "../runtime/errors.ts";
import type { CacheSettings } from "./env.ts";
import { fileOf, type Host, type ModelFile, type Store } from "./host.ts";

const CACHE_NAME = "tessera-compiled";
/** The Cache API wants URLs for keys. Nothing is ever fetched from them. */
const KEY_PREFIX = "https://tessera.invalid/";
/** Small enough that copying it does not cost a page a frame. */
const PIECE_BYTES = 1 << 21;

async function download(url: string | URL): Promise<ModelFile> {
  const response = await fetch(url);
  if (!response.ok) throw new RuntimeError(`cannot fetch '${url}': HTTP status ${response.status}`);
  return fileOf(new Uint8Array(await response.arrayBuffer()));
}

function streamOf(bytes: Uint8Array): ReadableStream<Uint8Array> {
  let at = 0;
  return new ReadableStream({
    pull(stream): void {
      if (at >= bytes.length) stream.close();
      else stream.enqueue(bytes.subarray(at, at + PIECE_BYTES));
      at += PIECE_BYTES;
    },
  });
}

/** Removes the entries that were stored first, until the rest take at most `maxBytes`. */
async function shrink(cache: Cache, maxBytes: number): Promise<void> {
  let total = 0;
  for (const request of (await cache.keys()).toReversed()) {
    total += Number(request.headers.get("Tessera-Bytes"));
    if (total > maxBytes) await cache.delete(request);
  }
}

async function browserStore({ maxBytes }: CacheSettings): Promise<Store | undefined> {
  const ignore = (): undefined => undefined;
  // A page that is not secure has no Cache API, and a sandboxed one may not use it.
  const cache = await Promise.resolve()
    .then(() => caches.open(CACHE_NAME))
    .catch(ignore);
  if (!cache) return undefined;
  const put: Store["put"] = async (key, bytes) => {
    if (bytes.length > maxBytes) return;
    await shrink(cache, maxBytes - bytes.length);
    const request = new Request(KEY_PREFIX + key, { headers: { "Tessera-Bytes": String(bytes.length) } });
    await cache.put(request, new Response(streamOf(bytes)));
  };
  return {
    get: (key) => cache.match(KEY_PREFIX + key).catch(ignore),
    put: (key, bytes) => put(key, bytes).catch(ignore),
    read: (entry) => (entry as Response).arrayBuffer().then((buffer) => new Uint8Array(buffer), ignore),
  };
}

export const webHost: Host = {
  open: download,
  openBeside: (location, path) =>
    download(new URL(path.split("/").map(encodeURIComponent).join("/"), new Request(location).url)),
  store: browserStore,
};
