import type { Source } from "../../ir/source.ts";

/** The bytes of one input in a source. */
export interface Part {
  readonly start: number;
  readonly end: number;
}

/** The parts between each `marker`, or the whole source if there is none. */
export function splitInput({ bytes, start }: Source, marker: string | undefined): Part[] {
  if (marker === undefined) return [{ start, end: bytes.length }];
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const markerLength = Buffer.byteLength(marker);
  // A marker that is a comment stays, so that the rest of its line is a comment too.
  const skipped = marker.startsWith("//") ? 0 : markerLength;
  const parts: Part[] = [];
  let from = start;
  for (let at = buffer.indexOf(marker); at >= 0; at = buffer.indexOf(marker, at + markerLength)) {
    parts.push({ start: from, end: at });
    from = at + skipped;
  }
  return [...parts, { start: from, end: bytes.length }];
}
