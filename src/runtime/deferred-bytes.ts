/** Bytes that are made a part at a time, as they are written to their place. Packed weights then need no copy of their own. */
export interface DeferredBytes {
  readonly length: number;
  /** The length of every part but the last: a multiple of 4. */
  readonly partBytes: number;
  /** Fills `target`, which is aligned for words, with the part that begins at `offset`. */
  write(target: Uint8Array, offset: number): void;
}

/** The bytes of some memory, which need not be one array. */
export type ByteView = (offset: number, length: number) => Uint8Array;

/** Writes each part of `bytes` to the place that `view` gives for it, and then yields that place. */
export function* writtenParts(bytes: DeferredBytes, view: ByteView): Generator<Uint8Array> {
  for (let offset = 0; offset < bytes.length; offset += bytes.partBytes) {
    const target = view(offset, Math.min(bytes.partBytes, bytes.length - offset));
    bytes.write(target, offset);
    yield target;
  }
}

export function runToEnd(steps: Iterator<unknown>): void {
  while (!steps.next().done);
}

export function materialized(deferred: DeferredBytes): Uint8Array {
  const bytes = new Uint8Array(deferred.length);
  runToEnd(writtenParts(deferred, (offset, length) => bytes.subarray(offset, offset + length)));
  return bytes;
}
