// A browser's thread that runs kernels.
import { JobBoard } from "./job-board.ts";
import type { WorkerSetup } from "./platform.ts";
import { type WasmForWorkers, wasmKernelRunner } from "./wasm-backend.ts";

self.onmessage = ({ data: { program, board, thread } }: MessageEvent<WorkerSetup>): void =>
  new JobBoard(board).serve(wasmKernelRunner(program as WasmForWorkers), thread);
