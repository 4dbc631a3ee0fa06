import type { Dialect } from "../ir/context.ts";

const LOADERS: Record<string, () => Promise<{ dialect: Dialect }>> = {
  affine: () => import("./affine/index.ts"),
  arith: () => import("./arith/index.ts"),
  bufferization: () => import("./bufferization/index.ts"),
  builtin: () => import("./builtin/index.ts"),
  cf: () => import("./cf/index.ts"),
  check: () => import("./check/index.ts"),
  flow: () => import("./flow/index.ts"),
  func: () => import("./func/index.ts"),
  index: () => import("./index/index.ts"),
  linalg: () => import("./linalg/index.ts"),
  math: () => import("./math/index.ts"),
  memref: () => import("./memref/index.ts"),
  ml_program: () => import("./ml_program/index.ts"),
  scf: () => import("./scf/index.ts"),
  shape: () => import("./shape/index.ts"),
  stream: () => import("./stream/index.ts"),
  tensor: () => import("./tensor/index.ts"),
  tessera: () => import("./tessera/index.ts"),
  tm_tensor: () => import("./tm_tensor/index.ts"),
  ub: () => import("./ub/index.ts"),
  util: () => import("./util/index.ts"),
  vector: () => import("./vector/index.ts"),
};

export const DIALECT_NAMES: readonly string[] = Object.keys(LOADERS);

/** The named dialects, builtin, and all that they require, in one order whatever was asked for. */
export async function loadDialects(names: readonly string[]): Promise<Dialect[]> {
  const loaded = new Map<string, Dialect>();
  for (let wanted = ["builtin", ...names]; wanted.length > 0; ) {
    const modules = await Promise.all(wanted.map((name) => LOADERS[name]()));
    for (const { dialect } of modules) loaded.set(dialect.name, dialect);
    wanted = modules.flatMap(({ dialect }) => dialect.requires ?? []).filter((name) => !loaded.has(name));
  }
  return DIALECT_NAMES.flatMap((name) => loaded.get(name) ?? []);
}
