import { failCheck, type HostCalls, type LoadedCode, type Memory } from "../backend.ts";

/** What the host's code calls besides `HostCalls`. Where one gives false, the code pauses, and asks again when it goes on. */
export interface DeviceCalls {
  /** Records a launch of the manifest, with its arguments in the slots. */
  enqueue(launch: number, groups: number, operations: number, bytes: number): boolean;
  /** Whether the host's copy of a buffer is up to date. */
  fetch(address: number, isWritten: number): boolean;
}

/**
 * Wasm that can wait for the GPU. To pause, each function saves its locals and returns. To go on, the same function is
 * called again, and each restores its locals and skips to where it was.
 */
export class HostCode {
  private readonly saved: bigint[] = [];
  private readonly isPaused = new WebAssembly.Global({ value: "i32", mutable: true }, 0);
  loaded!: LoadedCode;

  async load(
    code: Uint8Array<ArrayBuffer>,
    memory: Memory,
    host: Omit<HostCalls, "fail">,
    calls: DeviceCalls,
  ): Promise<void> {
    const { saved, isPaused } = this;
    const device = {
      ...calls,
      isPaused,
      save: (bits: bigint): number => saved.push(bits),
      restore: (): unknown => saved.pop(),
    };
    this.loaded = await memory.instantiate(code, { ...host, fail: failCheck }, { device });
  }

  /** Forgets a call that has not come to its end. */
  reset(): void {
    this.saved.length = 0;
    this.isPaused.value = 0;
  }

  /** Begins the function at `position`, or goes on with it. Gives whether it has come to its end. */
  run(position: number, slots: number): boolean {
    this.loaded.call(position, slots);
    return this.isPaused.value === 0;
  }
}
