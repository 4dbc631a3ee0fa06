import { UsageError } from "../../dialects/kit.ts";

/** The contents of a .safetensors or .irpa file. */
export interface ParameterFile {
  readonly bytes: Uint8Array;
  /** The scope that the program names its parameters in, as in `#flow.parameter.named<"scope"::"key">`. */
  readonly scope?: string;
  /** The file's name in errors. */
  readonly name?: string;
}

/** A weight: `pattern` repeated until it takes `byteLength` bytes. Most are their pattern just once. */
export interface StoredParameter {
  readonly pattern: Uint8Array;
  readonly byteLength: number;
  /** If the file says what it is. The element type is as MLIR spells it, with the sign of an integer. */
  readonly declared?: { readonly element: string; readonly shape: readonly number[] };
}

type Entries = Map<string, StoredParameter>;

/** Reads little-endian fields in turn, and refuses any that lies outside the file. */
class Cursor {
  constructor(
    private readonly file: ParameterFile,
    public at = 0,
  ) {}

  fail(reason: string): never {
    throw new UsageError(`cannot read parameters from ${this.file.name ?? "a file"}: ${reason}`);
  }

  slice(start: number, length: number): Uint8Array {
    const { bytes } = this.file;
    return start >= 0 && length >= 0 && start + length <= bytes.length
      ? bytes.subarray(start, start + length)
      : this.fail("it is cut short, or is neither .safetensors nor .irpa");
  }

  bytes(length: number): Uint8Array {
    this.at += length;
    return this.slice(this.at - length, length);
  }

  integer(length = 8): number {
    return this.bytes(length).reduceRight((value, byte) => value * 256 + byte, 0);
  }

  /** The part of `segment` that an offset and a length name. */
  range(segment: number): Uint8Array {
    return this.slice(segment + this.integer(), this.integer());
  }
}

const text = (bytes: Uint8Array): string => new TextDecoder().decode(bytes);
const whole = (pattern: Uint8Array): StoredParameter => ({ pattern, byteLength: pattern.length });

const IRREGULAR_NAMES = new Map([
  ["BOOL", "i1"],
  ["F8_E4M3", "f8E4M3FN"],
  ["F8_E5M2", "f8E5M2"],
  ["F8_E4M3FNUZ", "f8E4M3FNUZ"],
  ["F8_E5M2FNUZ", "f8E5M2FNUZ"],
  ["F8_E8M0", "f8E8M0FNU"],
  ["F4", "f4E2M1FN"],
  ["C64", "complex<f32>"],
]);

const elementNamed = (dtype: string): string =>
  IRREGULAR_NAMES.get(dtype) ?? dtype.toLowerCase().replace(/^i/, "si").replace(/^u/, "ui");

function headerOf(cursor: Cursor): object {
  const json = text(cursor.bytes(cursor.integer()));
  try {
    return Object(JSON.parse(json));
  } catch {
    return cursor.fail("its header is not JSON");
  }
}

function readSafetensors(cursor: Cursor): Entries {
  const entries: Entries = new Map();
  for (const [key, entry] of Object.entries(headerOf(cursor))) {
    if (key === "__metadata__") continue;
    const offsets: unknown = entry?.data_offsets;
    const [start, end] = Array.isArray(offsets) ? offsets : [];
    if (!Number.isInteger(start) || !Number.isInteger(end) || start < 0)
      cursor.fail(`'${key}' has no valid data_offsets`);
    if (!Array.isArray(entry.shape) || !entry.shape.every(Number.isInteger)) cursor.fail(`'${key}' has no valid shape`);
    entries.set(key, {
      ...whole(cursor.slice(cursor.at + start, end - start)),
      declared: { element: elementNamed(String(entry.dtype)), shape: entry.shape },
    });
  }
  return entries;
}

const ARCHIVE_MAGIC = "IRPA";
const [SPLAT_ENTRY, DATA_ENTRY] = [1, 2];
const [ENTRY_ALIGNMENT, MAX_PATTERN_BYTES] = [16, 16];

/** Reads the archive at the cursor into `entries`, and gives the distance to the next one, or 0. */
function readArchive(cursor: Cursor, entries: Entries): number {
  const base = cursor.at;
  if (text(cursor.bytes(4)) !== ARCHIVE_MAGIC || cursor.integer(2) !== 0)
    cursor.fail("it is not an archive of version 0");
  const [_minorVersion, _headerSize, next, _flags, count] = [2, 8, 8, 8, 8].map((length) => cursor.integer(length));
  const [table, names, storage] = [0, 1, 2].map(() => [base + cursor.integer(), cursor.integer()][0]);
  for (let [i, start] = [0, table]; i < count; i++) {
    cursor.at = start;
    const [size, kind, _entryFlags] = [8, 4, 8].map((length) => cursor.integer(length));
    const [key, _metadata, _alignment] = [text(cursor.range(names)), cursor.range(names), cursor.integer()];
    if (kind === DATA_ENTRY && !entries.has(key)) entries.set(key, whole(cursor.range(storage)));
    if (kind === SPLAT_ENTRY && !entries.has(key))
      entries.set(key, {
        byteLength: cursor.integer(),
        pattern: cursor.bytes(MAX_PATTERN_BYTES).subarray(0, cursor.integer(1)),
      });
    if (size < cursor.at - start) cursor.fail(`the entry '${key}' is damaged`);
    start += Math.ceil(size / ENTRY_ALIGNMENT) * ENTRY_ALIGNMENT;
  }
  cursor.at = base + next;
  return next;
}

/** The parameters of a file by their keys. Their bytes are not copied. */
export function readParameterFile(file: ParameterFile): Entries {
  const cursor = new Cursor(file);
  if (text(cursor.slice(0, ARCHIVE_MAGIC.length)) !== ARCHIVE_MAGIC) return readSafetensors(cursor);
  const entries: Entries = new Map();
  while (readArchive(cursor, entries) > 0);
  return entries;
}
