import compile from "watr/compile";
import { type DenseElementsAttr, elementBytes, type Operation } from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as tessera from "../../../dialects/tessera/ops.ts";
import { lower } from "../../../rewrite/lower.ts";
import { WEBGPU_TARGET } from "../../../runtime/module-format.ts";
import {
  type Access,
  type DataPiece,
  HOST_TARGET,
  type LaunchSite,
  type Shader,
} from "../../../runtime/webgpu/manifest.ts";
import { functionsOf } from "../../functions.ts";
import { expansionRules } from "../../legalize/expansions.ts";
import { schedule } from "../../schedule/schedule.ts";
import type { Target } from "../../target.ts";
import type { Code, Linker } from "../linker.ts";
import { moduleText, wasmTarget } from "../wasm/wasm.ts";
import { addFetches } from "./host/fetches.ts";
import { DEVICE_IMPORTS, PausingWriter } from "./host/pausing-writer.ts";
import { checksIn } from "./launches.ts";
import { scheduleOnGpu } from "./schedule.ts";

const isOfLaunch = (op: Operation): boolean =>
  op.def === tessera.Launch || op.findParent(({ def }) => def === tessera.Launch) !== undefined;

/** The module's constants and globals. A constant that is only ever named by launches need not be on the host. */
function piecesOf(linker: Linker): DataPiece[] {
  const pieces = new Map<number, DataPiece>();
  const add = (
    offset: number,
    { elementCount, element }: Pick<DenseElementsAttr["type"], "elementCount" | "element">,
    isForDevice: boolean,
  ): void => {
    const bytes = elementCount * elementBytes(element);
    if (bytes > 0)
      pieces.set(offset, { offset, bytes, isForDevice: isForDevice && pieces.get(offset)?.isForDevice !== false });
  };
  linker.module.walk((op) => {
    const global = memref.Global.match(op);
    const constant = tessera.Constant.match(op);
    if (global) add(linker.offsetOf(global.sym_name), global.type, false);
    if (!constant) return;
    const { offset, stride } = linker.placeOf(op);
    const isForDevice = op.result.users.every(isOfLaunch);
    for (const [i, { type }] of tessera.layersOf(constant).entries()) add(offset + i * stride, type, isForDevice);
  });
  return [...pieces.values()].sort((a, b) => a.offset - b.offset);
}

async function emit(linker: Linker): Promise<Code[]> {
  const shaders: Shader[] = [];
  const positions = new Map<string, number>();
  const launches: LaunchSite[] = [];
  const add = (op: Operation): number => {
    const { kernel, shader: text, numbers, accesses, body } = tessera.Launch.view(op);
    const shader =
      positions.get(text) ?? shaders.push({ text, numbers: numbers.length, buffers: accesses as Access[] }) - 1;
    positions.set(text, shader);
    const checks = checksIn(body.body.ops).map((check) => linker.check(check).site);
    return launches.push({ shader, site: linker.site(op, { text: kernel }), checks }) - 1;
  };
  const writers = new Map(linker.functions.map((fn) => [fn, new PausingWriter(linker, fn, add)]));
  const host = compile(moduleText(linker, writers, DEVICE_IMPORTS));
  const manifest = new TextEncoder().encode(JSON.stringify({ shaders, launches, pieces: piecesOf(linker) }));
  return [
    { target: WEBGPU_TARGET, features: [], bytes: manifest },
    { target: HOST_TARGET, features: [], bytes: host },
  ];
}

/** What stays on the CPU has one variant, which every engine runs. */
const cpu: Target = {
  ...wasmTarget,
  microKernelFor: (element) => ({ ...wasmTarget.microKernelFor(element), variants: undefined }),
};

/** Kernels in WGSL, which host code in Wasm launches through WebGPU. */
export const webgpuTarget: Target = {
  ...cpu,
  byteDots: "quads",
  growsInPlace: false,
  forThisProcess: undefined,
  emit,
  device: {
    keptExpansions: ["expand-exp"],
    schedule(module, rewriter, decisions): void {
      scheduleOnGpu(module, decisions);
      for (const fn of functionsOf(module)) lower(fn, rewriter, expansionRules);
      addFetches(module);
      schedule(module, cpu, decisions);
    },
  },
};
