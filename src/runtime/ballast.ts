/** V8 starts a collection for every 64 MB that it is told of. */
const MAX_BALLAST_BYTES = 1 << 27;

const ballasts = new WeakMap<object, ArrayBuffer>();

/**
 * Tells the garbage collector that `owner` holds `bytes` which it cannot see, as it cannot see shared or mapped memory.
 * It would otherwise let any number of dead owners pile up. The ballast is never written, so it takes no real memory.
 */
export function weigh(owner: object, bytes: number): void {
  const known = ballasts.get(owner)?.byteLength ?? 0;
  const wanted = Math.min(bytes, MAX_BALLAST_BYTES);
  if (wanted >= 2 * known) ballasts.set(owner, new ArrayBuffer(wanted));
}
