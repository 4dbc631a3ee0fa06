import type * as fs from "node:fs";
import { createRequire } from "node:module";
import { isOnnx } from "../frontends/onnx/format/detect.ts";
import { Source } from "../ir/source.ts";
import { UsageError } from "../rewrite/pass.ts";
import { isBytecode, MAGIC } from "../syntax/bytecode/encoding.ts";
import { type RandomAccess, sourceWithoutLongStrings } from "../syntax/long-strings.ts";
import { Draft, isReadOnly, withDrafts } from "./drafts.ts";

const require = createRequire(import.meta.url);

// Importing `node:fs` reads all its exports, which loads Node's streams and adds 4 ms to every start.
const { closeSync, fstatSync, openSync, readSync, statSync, writeSync }: typeof fs = require("node:fs");

/** The longest byte array that Node 20 can make. */
const MAX_INPUT_BYTES = 2 ** 32 - 1;
const MAX_TRANSFER = 1 << 30;
const [STDIN, STDOUT] = [0, 1];

/** Runs `action`, and turns a system error into a message about `path`. */
export function accessing<T>(verb: string, path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error) || ("code" in error && error.code === "EPIPE")) throw error;
    const isDirectory = "code" in error && error.code === "EISDIR";
    const reason = isDirectory ? "it is a directory" : error.message.replace(/^\w+: |, \w+( '.*)?$/g, "");
    throw new UsageError(`cannot ${verb} '${path}': ${reason}`);
  }
}

/** What a file holds, where a command may read one and write another of the same kind in its place. */
export type FileKind = "mlir" | "npy" | "elements";

export const kindOfArray = (path: string): FileKind => (path.endsWith(".npy") ? "npy" : "elements");

/** The files that the command has read, by their identity, which all their links share. */
const inputs = new Map<string, FileKind | undefined>();

const identityOf = ({ dev, ino }: fs.BigIntStats): string => `${dev}:${ino}`;

/** Keeps the command from writing over `path`, or over standard input for `-`, unless with more of the same `kind`. */
export function protectInput(path: string, kind?: FileKind): void {
  const options = { bigint: true } as const;
  inputs.set(
    identityOf(accessing("read", path, () => (path === "-" ? fstatSync(STDIN, options) : statSync(path, options)))),
    kind,
  );
}

function refuseToReplace(path: string, existing: fs.Stats, kind: FileKind | undefined): void {
  const identity = identityOf(statSync(path, { bigint: true }));
  if (inputs.has(identity) && (kind === undefined || inputs.get(identity) !== kind))
    throw new UsageError(`cannot write '${path}': it is an input of this command, and would be lost`);
  if (isReadOnly(path, existing)) throw new UsageError(`cannot write '${path}': it is read-only`);
}

/** A pipe that another process made non-blocking reports EAGAIN until its other end catches up. */
function patiently(transfer: () => number): number {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      if (!(error instanceof Error && "code" in error && error.code === "EAGAIN")) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

/** `readFileSync` stops at 2 GiB, which a model's text can pass. */
function readAll(descriptor: number, name: string): Buffer {
  const tooLarge = new UsageError(`'${name}' is larger than the limit of 4 GiB`);
  const { size } = fstatSync(descriptor);
  if (size >= MAX_INPUT_BYTES) throw tooLarge;
  let buffer = Buffer.allocUnsafeSlow(Math.max(size + 1, 1 << 16));
  for (let length = 0; ; ) {
    if (length === MAX_INPUT_BYTES) throw tooLarge;
    if (length === buffer.length) buffer = Buffer.concat([buffer], Math.min(2 * length, MAX_INPUT_BYTES));
    const count = patiently(() =>
      readSync(descriptor, buffer, length, Math.min(buffer.length - length, MAX_TRANSFER), null),
    );
    if (count === 0) return buffer.subarray(0, length);
    length += count;
  }
}

/** The bytes of a file, or of standard input for `-`. */
export function readBytes(path: string, kind?: FileKind): Uint8Array {
  protectInput(path, kind);
  return accessing("read", path, () => {
    const descriptor = path === "-" ? STDIN : openSync(path, "r");
    try {
      return readAll(descriptor, path);
    } finally {
      if (descriptor !== STDIN) closeSync(descriptor);
    }
  });
}

/** A command's one input. Without a name it is standard input, unless that would silently wait for typing. */
export function inputPath(positionals: readonly string[]): string {
  if (positionals.length > 1) throw new UsageError(`expected one input file, but got ${positionals.length}`);
  if (positionals.length === 0 && fstatSync(STDIN).isCharacterDevice() && require("node:tty").isatty(STDIN))
    throw new UsageError("expected an input file, or '-' to type one; '--help' lists the flags");
  return positionals[0] ?? "-";
}

/** From this size on, the weights in a text file are not read until they are decoded. */
const HUGE_TEXT_BYTES = 1 << 24;

function randomAccess(path: string, size: number): RandomAccess {
  let buffer = Buffer.alloc(0);
  const read = (start: number, end: number): Uint8Array => {
    if (buffer.length < end - start) buffer = Buffer.allocUnsafeSlow(end - start);
    const descriptor = openSync(path, "r");
    try {
      if (readSync(descriptor, buffer, 0, end - start, start) < end - start)
        throw new UsageError(`'${path}' changed while it was being read`);
    } finally {
      closeSync(descriptor);
    }
    return buffer.subarray(0, end - start);
  };
  return { size, read: (start, end) => accessing("read", path, () => read(start, end)) };
}

/** MLIR text, bytecode or ONNX from a file, or from standard input for `-`. Without `bytes`, it takes the least memory. */
export function readSource(path: string, bytes?: Uint8Array): Source {
  const source = sourceAt(path, bytes);
  protectInput(path, isOnnx(path, source.bytes) ? undefined : "mlir");
  return source;
}

function sourceAt(path: string, bytes?: Uint8Array): Source {
  const size = bytes || path === "-" ? 0 : accessing("read", path, () => statSync(path).size);
  if (size >= HUGE_TEXT_BYTES && size < MAX_INPUT_BYTES) {
    const file = randomAccess(path, size);
    const start = new Source(path, file.read(0, MAGIC.length));
    // What JAX saves begins with a small number, and no text has a zero.
    if (!isBytecode(start) && !isOnnx(path, start.bytes) && !start.bytes.includes(0))
      return sourceWithoutLongStrings(path, file);
  }
  return new Source(path === "-" ? "<stdin>" : path, bytes ?? readBytes(path));
}

/** Bytes that are cheaper to make once what follows them has been written. */
interface Late {
  readonly length: number;
  bytes(): Uint8Array;
}

export type Output = Iterable<Uint8Array | string | Late>;

/** At `position`, or else after what was written last. */
function writeBytes(descriptor: number, bytes: Uint8Array, position?: number): void {
  for (let at = 0; at < bytes.length; ) {
    const [count, to] = [Math.min(bytes.length - at, MAX_TRANSFER), position === undefined ? null : position + at];
    at += patiently(() => writeSync(descriptor, bytes, at, count, to));
  }
}

function writeAll(descriptor: number, chunks: Output, isNewFile = false): void {
  const postponed: [Late, number][] = [];
  let position = 0;
  for (const chunk of chunks) {
    const bytes = typeof chunk === "string" ? Buffer.from(chunk) : chunk;
    if (bytes instanceof Uint8Array) writeBytes(descriptor, bytes, isNewFile ? position : undefined);
    else if (isNewFile) postponed.push([bytes, position]);
    else writeBytes(descriptor, bytes.bytes());
    position += bytes.length;
  }
  for (const [late, at] of postponed) writeBytes(descriptor, late.bytes(), at);
}

function writeAndClose(descriptor: number, chunks: Output, isNew: boolean): void {
  try {
    writeAll(descriptor, chunks, isNew);
  } finally {
    closeSync(descriptor);
  }
}

function writeDraft(drafts: Draft[], path: string, chunks: Output, kind: FileKind | undefined): void {
  const existing = statSync(path, { throwIfNoEntry: false });
  if (existing) refuseToReplace(path, existing, kind);
  const draft = new Draft(path, existing);
  drafts.push(draft);
  writeAndClose(draft.open(), chunks, true);
}

/** Standard output, a pipe or a device. */
const isStream = (path: string): boolean =>
  path === "-" || accessing("write", path, () => statSync(path, { throwIfNoEntry: false }))?.isFile() === false;

/**
 * Writes to standard output for `-`. Files appear whole and all together, or not at all. None takes the place of an
 * input, unless both are of the same `kind`.
 */
export function writeOutputs(outputs: readonly (readonly [path: string, chunks: Output, kind?: FileKind])[]): void {
  const files = outputs.filter(([path]) => !isStream(path));
  for (const [path, chunks] of outputs.filter((output) => !files.includes(output)))
    accessing("write", path, () =>
      path === "-" ? writeAll(STDOUT, chunks) : writeAndClose(openSync(path, "w"), chunks, false),
    );
  if (files.length === 0) return;
  withDrafts(
    (drafts) => {
      for (const [path, chunks, kind] of files) accessing("write", path, () => writeDraft(drafts, path, chunks, kind));
    },
    (draft) => accessing("write", draft.path, () => draft.commit()),
  );
}

export function writeOutput(path: string, chunks: Output, kind?: FileKind): void {
  writeOutputs([[path, chunks, kind]]);
}

export function writeError(text: string | Uint8Array): void {
  writeAll(2, [text]);
}
