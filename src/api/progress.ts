/** Told when each step begins, and with `done` equal to `total` at the end. `done` may have a fraction. */
export type CompileProgress = (done: number, total: number, step: string) => void;

/** For a listener that hears of a compile and then of a load, which counts as one step more. */
export function thenLoading(listener: CompileProgress | undefined): {
  compiling?: CompileProgress;
  loading?: (loaded: number, total: number) => void;
} {
  let steps = 0;
  if (!listener) return {};
  return {
    compiling(done, total, step): void {
      steps = total;
      if (done < total) listener(done, total + 1, step);
    },
    loading: (loaded, total) => listener(steps + loaded / total, steps + 1, "load"),
  };
}
