import xxhash from "xxhash-wasm";

export interface Checksum {
  add(bytes: Uint8Array): void;
  value(): bigint;
}

/** The hash copies what it is given, and this much stays in the cache. */
const RUN_BYTES = 1 << 16;

let library: ReturnType<typeof xxhash> | undefined;

function inRuns(addRun: (run: Uint8Array) => void, value: () => bigint): Checksum {
  return {
    add(bytes): void {
      for (let at = 0; at < bytes.length; at += RUN_BYTES) addRun(bytes.subarray(at, at + RUN_BYTES));
    },
    value,
  };
}

/** Version 1's: two running sums over 32-bit words. It is only ever given whole words. */
function fletcher(): Checksum {
  let low = 1;
  let high = 0;
  const addRun = ({ buffer, byteOffset, length }: Uint8Array): void => {
    const view = new DataView(buffer, byteOffset, length);
    let first = low;
    let second = high;
    for (let at = 0; at < length; at += 4) {
      first = (first + view.getInt32(at, true)) | 0;
      second = (second + first) | 0;
    }
    low = first;
    high = second;
  };
  return inRuns(addRun, () => (BigInt(high >>> 0) << 32n) | BigInt(low >>> 0));
}

/** Gives a way to start the checksums of a format version: XXH64, from version 2 on. */
export async function checksumsOf(version: number): Promise<() => Checksum> {
  if (version === 1) return fletcher;
  library ??= xxhash();
  const { create64 } = await library;
  return () => {
    const hash = create64();
    return inRuns(hash.update, hash.digest);
  };
}
