import type { Pass } from "../rewrite/pass.ts";

/** Every built-in pass by name, loaded when it is asked for. */
export const PASS_LOADERS: Readonly<Record<string, () => Promise<Pass>>> = {
  canonicalize: async () => (await import("./canonicalize.ts")).canonicalize,
  cse: async () => (await import("./cse.ts")).cse,
  "fold-memref-alias-ops": async () => (await import("./fold-memref-alias-ops.ts")).foldMemRefAliasOps,
  inline: async () => (await import("./inline.ts")).inline,
  "lower-affine": async () => (await import("./lower-affine.ts")).lowerAffine,
  sccp: async () => (await import("./sccp.ts")).sccp,
  "symbol-dce": async () => (await import("./symbol-dce.ts")).symbolDce,
};
