import type { Context, Dialect } from "../../ir/context.ts";
import type { Operation } from "../../ir/operation.ts";
import type { Source } from "../../ir/source.ts";
import { ON_DEMAND_NAMES, type OnDemandName, onDemandNamesIn } from "./names.ts";

const ofIree = (name: string) => async (): Promise<{ dialect: Dialect }> =>
  (await import("../../frontends/iree/dialects.ts")).ireeDialect(name);

const ofTorch = (name: string) => async (): Promise<{ dialect: Dialect }> =>
  (await import("../../frontends/iree/onnx/index.ts")).torchDialect(name);

/** Each gives the dialect whole, with its `lowering`. */
const LOADERS: Record<OnDemandName, () => Promise<{ dialect: Dialect }>> = {
  transform: () => import("../../passes/transform/dialect.ts"),
  sdy: () => import("../../dialects/sdy/index.ts"),
  vhlo: () => import("../../dialects/vhlo/index.ts"),
  chlo: () => import("../../dialects/chlo/index.ts"),
  stablehlo: () => import("../../frontends/stablehlo/index.ts"),
  torch: ofTorch("torch"),
  torch_c: ofTorch("torch_c"),
  util: ofIree("util"),
  flow: ofIree("flow"),
  stream: ofIree("stream"),
  hal: ofIree("hal"),
  iree_codegen: ofIree("iree_codegen"),
  iree_cpu: ofIree("iree_cpu"),
  iree_encoding: ofIree("iree_encoding"),
  iree_gpu: ofIree("iree_gpu"),
  iree_linalg_ext: ofIree("iree_linalg_ext"),
  iree_tensor_ext: ofIree("iree_tensor_ext"),
  tosa: () => import("../../frontends/tosa/index.ts"),
  quant: () => import("../retyping/quantized.ts"),
  complex: () => import("../retyping/complex/index.ts"),
  llvm: () => import("../../dialects/llvm/index.ts"),
};

/** The on-demand dialects among `names`, and those that they require, in the order of lowering. */
export async function loadOnDemand(names: readonly string[]): Promise<Dialect[]> {
  const wanted = ON_DEMAND_NAMES.filter((name) => names.includes(name));
  const dialects = await Promise.all(wanted.map(async (name) => (await LOADERS[name]()).dialect));
  const required = dialects.flatMap(({ requires }) => requires ?? []);
  const isWhole = ON_DEMAND_NAMES.every((name) => wanted.includes(name) || !required.includes(name));
  return isWhole ? dialects : loadOnDemand([...wanted, ...required]);
}

/** Adds to `context` the on-demand dialects that `program` may use, unless it has whole ones of their names. */
export async function registerOnDemand(context: Context, program: Source | Operation): Promise<void> {
  for (const dialect of await loadOnDemand(onDemandNamesIn(program)))
    if (context.dialect(dialect.name)?.isPartial ?? true) context.register(dialect);
}
