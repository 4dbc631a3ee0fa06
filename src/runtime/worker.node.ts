import { workerData } from "node:worker_threads";
import { JobBoard } from "./job-board.ts";
import type { NativeForWorkers } from "./native-program.node.ts";
import type { WorkerSetup } from "./platform.ts";
import { WASM_TARGET, type WasmForWorkers, wasmKernelRunner } from "./wasm-backend.ts";

const { program, board, thread }: WorkerSetup = workerData;
const run =
  program.target === WASM_TARGET
    ? wasmKernelRunner(program as WasmForWorkers)
    : (await import("./native-program.node.ts")).nativeKernelRunner(program as NativeForWorkers);
new JobBoard(board).serve(run, thread);
