/** An entry of a `ByteTable`: some bytes of the input. */
export class Slice {
  nextInBucket: this | undefined = undefined;

  constructor(
    readonly start: number,
    readonly end: number,
    readonly hash: number,
  ) {}
}

/** A hash table keyed by slices of one input, so that looking a token up allocates nothing. */
export class ByteTable<Entry extends Slice> {
  private buckets: (Entry | undefined)[] = new Array(256).fill(undefined);
  private size = 0;

  constructor(private readonly bytes: Uint8Array) {}

  find(start: number, end: number, hash: number): Entry | undefined {
    const { bytes } = this;
    const length = end - start;
    for (let entry = this.buckets[this.bucketOf(hash)]; entry; entry = entry.nextInBucket) {
      if (entry.hash !== hash || entry.end - entry.start !== length) continue;
      let i = 0;
      while (i < length && bytes[entry.start + i] === bytes[start + i]) i++;
      if (i === length) return entry;
    }
    return undefined;
  }

  add(entry: Entry): Entry {
    if (++this.size > this.buckets.length) {
      const old = this.buckets;
      this.buckets = new Array(old.length * 4).fill(undefined);
      for (let moved of old)
        while (moved) {
          const next: Entry | undefined = moved.nextInBucket;
          this.link(moved);
          moved = next;
        }
    }
    this.link(entry);
    return entry;
  }

  /** Names that are numbered in turn get buckets that lie together, and so stay in the cache. */
  private bucketOf(hash: number): number {
    return (hash + (hash >> 12)) & (this.buckets.length - 1);
  }

  private link(entry: Entry): void {
    const bucket = this.bucketOf(entry.hash);
    entry.nextInBucket = this.buckets[bucket];
    this.buckets[bucket] = entry;
  }
}
