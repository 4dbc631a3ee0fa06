import { statSync } from "node:fs";
import { resolve } from "node:path";
import { createJiti } from "jiti";
import * as library from "../../index.ts";
import type { Dialect } from "../../ir/context.ts";
import { type Pass, UsageError } from "../../rewrite/pass.ts";
import { accessing, protectInput } from "../files.ts";

/** Compiles TypeScript. A plugin's `tessera-mlir` is this very copy, since types and ops are compared by identity. */
const loader = createJiti(import.meta.url, { fsCache: false, virtualModules: { "tessera-mlir": library } });

/** The list that the plugin at `path` exports as `name`, whose items must all have `member`. */
async function exportedList<T>(path: string, name: string, member: keyof T & string): Promise<T[]> {
  accessing("load", path, () => statSync(path));
  protectInput(path);
  const exported = await loader.import<Record<string, unknown>>(resolve(path)).catch((error: unknown) => {
    throw new UsageError(`cannot load '${path}': ${error instanceof Error ? error.message : error}`);
  });
  const list = exported[name];
  if (Array.isArray(list) && list.every((item) => typeof item?.name === "string" && item[member])) return list;
  throw new UsageError(`the plugin '${path}' must export '${name}', an array of ${name}`);
}

export const dialectsOfPlugin = (path: string): Promise<Dialect[]> => exportedList<Dialect>(path, "dialects", "ops");
export const passesOfPlugin = (path: string): Promise<Pass[]> => exportedList<Pass>(path, "passes", "run");
