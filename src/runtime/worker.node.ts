// A thread that runs kernels, or if it is given no setup, makes calls for an engine on another thread.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { JobBoard } from "./job-board.ts";
import type { NativeForWorkers } from "./native-program.node.ts";
import type { WorkerSetup } from "./platform.ts";
import { WASM_TARGET, type WasmForWorkers, wasmKernelRunner } from "./wasm-backend.ts";

async function runKernels({ program, board, thread }: WorkerSetup): Promise<void> {
  const run =
    program.target === WASM_TARGET
      ? wasmKernelRunner(program as WasmForWorkers)
      : (await import("./native-program.node.ts")).nativeKernelRunner(program as NativeForWorkers);
  parentPort?.postMessage("loaded");
  new JobBoard(board).serve(run, thread);
}

if (workerData) await runKernels(workerData);
else (await import("./caller.node.ts")).serveCalls(parentPort as MessagePort);
