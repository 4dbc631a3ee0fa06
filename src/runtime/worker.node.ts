import { workerData } from "node:worker_threads";
import { JobBoard } from "./job-board.ts";
import type { WorkerSetup } from "./platform.ts";
import { type WasmForWorkers, wasmKernelRunner } from "./wasm-backend.ts";

const { program, board, thread }: WorkerSetup = workerData;
new JobBoard(board).serve(wasmKernelRunner(program as WasmForWorkers), thread);
