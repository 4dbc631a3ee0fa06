import { isatty } from "node:tty";
import { writeError } from "./files.ts";

const CLEAR_LINE = "\r\x1b[K";
/** Work that ends sooner shows nothing. */
const QUIET_MS = 300;

let isShowing = false;

/** Shows one line of status on a terminal, in place of the last. */
export function showProgress(text: string, isSlow = performance.now() > QUIET_MS): void {
  if (!isSlow || !isatty(2)) return;
  writeError(`${CLEAR_LINE}${text}`);
  isShowing = true;
}

export function clearProgress(): void {
  if (isShowing) writeError(CLEAR_LINE);
  isShowing = false;
}

/** Runs `work`, and clears whatever progress it showed. */
export async function withProgress<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } finally {
    clearProgress();
  }
}
