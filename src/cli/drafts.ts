// A file is written under another name, and takes its place only when it is whole.
import type * as fs from "node:fs";
import { createRequire } from "node:module";
import type * as os from "node:os";
import type * as paths from "node:path";
import type * as vm from "node:vm";

const require = createRequire(import.meta.url);
const files: typeof fs = require("node:fs");
const { dirname, join, resolve }: typeof paths = require("node:path");

const PRIVATE = 0o600;
const COPY_BYTES = 1 << 22;
let draftCount = 0;

/** Where writing to `path` leads, which may be through links to a file that is not there yet. */
function destinationOf(path: string): string {
  const isLink = files.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? destinationOf(resolve(files.realpathSync(dirname(path)), files.readlinkSync(path))) : path;
}

function succeeds(action: () => void): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}

/** Root may write to anything, but a file that nobody is allowed to write to is meant to stay. */
export function isReadOnly(path: string, { mode }: fs.Stats): boolean {
  return (mode & 0o222) === 0 || !succeeds(() => files.accessSync(path, files.constants.W_OK));
}

/** The next contents of the file at `path`, which is `existing` now. */
export class Draft {
  private readonly target: string;
  private readonly isBeside: boolean;
  private readonly name: string;

  constructor(
    readonly path: string,
    private readonly existing: fs.Stats | undefined,
  ) {
    this.target = destinationOf(path);
    const folder = dirname(this.target);
    this.isBeside = !existing || succeeds(() => files.accessSync(folder, files.constants.W_OK));
    const { tmpdir }: typeof os = require("node:os");
    this.name = join(this.isBeside ? folder : tmpdir(), `.tessera-${process.pid}-${Date.now()}-${draftCount++}.tmp`);
  }

  /** Gives a descriptor to write to. */
  open(): number {
    return files.openSync(this.name, "wx", this.existing ? PRIVATE : undefined);
  }

  /** Keeps the file itself, with all its links, but a crash could leave it half written. */
  private copyOver(): void {
    const from = files.openSync(this.name, "r");
    const to = files.openSync(this.target, "w");
    const buffer = Buffer.allocUnsafe(COPY_BYTES);
    for (let count = files.readSync(from, buffer); count > 0; count = files.readSync(from, buffer))
      files.writeFileSync(to, buffer.subarray(0, count));
    files.closeSync(from);
    files.closeSync(to);
  }

  /** Puts it in place. A file that was there keeps its mode, owner and links. */
  commit(): void {
    const { name, target, existing } = this;
    const rename = (): void => {
      if (existing) {
        files.chownSync(name, existing.uid, existing.gid);
        files.chmodSync(name, existing.mode);
      }
      files.renameSync(name, target);
    };
    if (!existing) rename();
    else if (!(this.isBeside && existing.nlink === 1 && succeeds(rename))) this.copyOver();
  }

  discard(): void {
    files.rmSync(this.name, { force: true });
  }
}

/** Runs `action`, which never yields to a listener for Ctrl-C, and gives false if Ctrl-C has cut it short. */
function finishes(action: () => void): boolean {
  const { runInThisContext }: typeof vm = require("node:vm");
  const key = "tessera.interruptible";
  Object.assign(globalThis, { [key]: action });
  try {
    runInThisContext(`this["${key}"]()`, { breakOnSigint: true, displayErrors: false });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_INTERRUPTED") return false;
    throw error;
  }
}

/** `write` makes drafts, and `commit` puts them in place. Ctrl-C stops the first, waits for the second, and leaves no draft. */
export function withDrafts(write: (drafts: Draft[]) => void, commit: (draft: Draft) => void): void {
  const drafts: Draft[] = [];
  const hold = (): void => undefined;
  let isWhole: boolean;
  process.on("SIGINT", hold);
  try {
    isWhole = finishes(() => write(drafts));
    if (isWhole) for (const draft of drafts) commit(draft);
  } finally {
    for (const draft of drafts) draft.discard();
    process.off("SIGINT", hold);
  }
  if (!isWhole) process.kill(process.pid, "SIGINT");
}
