const FIRST_CHUNK = 1 << 10;
const LARGEST_CHUNK = 1 << 20;
const encoder = new TextEncoder();

/** A part of the output, or a way to make a large one only when it is written. */
export type Chunk = Uint8Array | (() => Iterable<Uint8Array>);

/** Collects text as bytes, since a model's text is longer than a string can be. */
export class ByteWriter {
  private readonly done: Chunk[] = [];
  private buffer = new Uint8Array(FIRST_CHUNK);
  private length = 0;
  /** While set, nothing is written. */
  protected isMuted = false;

  private flush(): void {
    if (this.length > 0) this.done.push(this.buffer.subarray(0, this.length));
    this.buffer = this.buffer.subarray(this.length);
    this.length = 0;
  }

  private makeRoom(length: number): void {
    this.flush();
    this.buffer = new Uint8Array(Math.max(length, Math.min(LARGEST_CHUNK, this.buffer.buffer.byteLength * 4)));
  }

  /** Writes the digits of a small natural number, without making a string of them. */
  writeDigits(value: number): void {
    if (this.isMuted) return;
    let count = 1;
    for (let limit = 10; limit <= value; limit *= 10) count++;
    if (this.length + count > this.buffer.length) this.makeRoom(count);
    this.length += count;
    for (let i = 1, rest = value; i <= count; i++, rest = (rest / 10) | 0)
      this.buffer[this.length - i] = 0x30 + (rest % 10);
  }

  write(text: string): void {
    if (this.isMuted) return;
    if (this.length + text.length > this.buffer.length) this.makeRoom(text.length);
    const { buffer, length } = this;
    let seen = 0;
    for (let i = 0; i < text.length; i++) {
      const code = text.charCodeAt(i);
      seen |= code;
      buffer[length + i] = code;
    }
    if (seen < 0x80) this.length = length + text.length;
    else this.writeChunk(encoder.encode(text));
  }

  writeChunk(chunk: Chunk): void {
    if (this.isMuted) return;
    this.flush();
    this.done.push(chunk);
  }

  *chunks(): Generator<Uint8Array> {
    this.flush();
    for (const chunk of this.done) {
      if (typeof chunk === "function") yield* chunk();
      else yield chunk;
    }
  }
}
