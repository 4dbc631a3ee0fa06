// What native code and the runtime agree on. Nothing is thrown through native frames: each function returns a status.

/** The target of a code variant that is a shared object. */
export const nativeTargetName = (architecture: string): string => `${architecture}-linux`;
export const isNativeTarget = (target: string): boolean => target.endsWith(nativeTargetName(""));

export const Status = { done: 0, failedCheck: 1, hostError: 2, tooDeep: 3, cancelled: 4 } as const;

/**
 * The 64-bit words of the context that each entry is given. A failed check fills in the first three. The others are for
 * `call` only: where the module's data is, the addresses of the host's functions, and the work below which the code may run
 * a kernel that needs no scratch itself.
 */
export const Word = {
  site: 0,
  first: 1,
  second: 2,
  data: 3,
  allocate: 4,
  release: 5,
  launch: 6,
  directWork: 7,
} as const;
