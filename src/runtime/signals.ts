/** Awaits `work`, and calls `cancel` if `signal` fires before it is done, or has fired. */
export async function cancelledBy<T>(
  signal: AbortSignal | undefined,
  cancel: () => void,
  work: Promise<T>,
): Promise<T> {
  if (signal?.aborted) cancel();
  signal?.addEventListener("abort", cancel);
  try {
    return await work;
  } finally {
    signal?.removeEventListener("abort", cancel);
  }
}

/** The result of `work`, unless `signal` fires first. Then it rejects at once, and `discard` is given any later result. */
export function unlessAborted<T>(signal: AbortSignal, work: Promise<T>, discard?: (result: T) => void): Promise<T> {
  return new Promise((resolve, reject) => {
    cancelledBy(signal, () => reject(signal.reason), work).then(
      (result) => (signal.aborted ? discard?.(result) : resolve(result)),
      reject,
    );
  });
}
