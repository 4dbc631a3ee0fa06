import { RuntimeError } from "./errors.ts";

/** Bytes that are read once, in order. */
export interface ByteSource {
  /** Fills some of `target`, and gives how much: 0 only at the end. */
  read(target: Uint8Array): Promise<number>;
  close(): Promise<void>;
}

export function chunkSource(chunks: Iterator<Uint8Array> | AsyncIterator<Uint8Array>): ByteSource {
  let rest: Uint8Array = new Uint8Array();
  return {
    async read(target): Promise<number> {
      while (rest.length === 0) {
        const next = await chunks.next();
        if (next.done) return 0;
        rest = next.value;
      }
      const count = Math.min(rest.length, target.length);
      target.set(rest.subarray(0, count));
      rest = rest.subarray(count);
      return count;
    },
    async close(): Promise<void> {
      await chunks.return?.();
    },
  };
}

export function streamSource(stream: ReadableStream<Uint8Array>): ByteSource {
  const reader = stream.getReader();
  return {
    ...chunkSource({ next: () => reader.read() as Promise<IteratorResult<Uint8Array>> }),
    close: () => reader.cancel(),
  };
}

export function responseSource({ ok, body, url, status }: Response): ByteSource {
  if (!ok || !body) throw new RuntimeError(`cannot fetch the module at '${url}': HTTP status ${status}`);
  return streamSource(body);
}

/** Fills `target` unless the source ends first, and gives how much it filled. */
export async function readUpTo(source: ByteSource, target: Uint8Array): Promise<number> {
  let length = 0;
  for (let count = 1; count > 0 && length < target.length; length += count)
    count = await source.read(target.subarray(length));
  return length;
}
