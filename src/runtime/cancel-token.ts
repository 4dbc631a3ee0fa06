// How a page tells a worker that is busy, and so hears no message, to give up.

/** A flag in shared memory. A page that cannot share memory revokes the URL of a blob, which the worker keeps fetching. */
export type CancelToken = Int32Array | string;

const MS_BETWEEN_FETCHES = 50;

export function newCancelToken(): CancelToken {
  return crossOriginIsolated ? new Int32Array(new SharedArrayBuffer(4)) : URL.createObjectURL(new Blob());
}

/** Also frees the token, so every token gets this in the end. */
export function cancel(token: CancelToken): void {
  if (typeof token === "string") URL.revokeObjectURL(token);
  else Atomics.store(token, 0, 1);
}

function canFetch(url: string): boolean {
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  try {
    request.send();
    return request.status === 200;
  } catch {
    return false;
  }
}

/** A content security policy may forbid it. */
function canFetchBlobs(): boolean {
  const url = URL.createObjectURL(new Blob());
  const can = canFetch(url);
  URL.revokeObjectURL(url);
  return can;
}

/** In the worker, gives a quick way to ask whether `token` has been cancelled. */
export function watch(token: CancelToken): () => boolean {
  if (typeof token !== "string") return () => Atomics.load(token, 0) !== 0;
  let due = performance.now() + MS_BETWEEN_FETCHES;
  return () => {
    if (performance.now() < due) return false;
    const isThere = canFetch(token);
    due = isThere ? performance.now() + MS_BETWEEN_FETCHES : Number.POSITIVE_INFINITY;
    return !isThere && canFetchBlobs();
  };
}
