import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

const folders = new Set<string>();

const remove = (folder: string): void => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });

function removeAll(): void {
  for (const folder of folders) remove(folder);
}

function onSignal(signal: NodeJS.Signals): void {
  // Another listener decides whether the process goes on.
  if (process.listenerCount(signal) > 1) return;
  removeAll();
  listen("off");
  process.kill(process.pid, signal);
}

function listen(state: "on" | "off"): void {
  for (const signal of SIGNALS) process[state](signal, onSignal);
  process[state]("exit", removeAll);
}

/** Runs `action` with a private folder, which is removed afterwards, and also if the process ends meanwhile. */
export async function inTemporaryFolder<T>(action: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "tessera-"));
  if (folders.add(folder).size === 1) listen("on");
  try {
    return await action(folder);
  } finally {
    remove(folder);
    folders.delete(folder);
    if (folders.size === 0) listen("off");
  }
}
