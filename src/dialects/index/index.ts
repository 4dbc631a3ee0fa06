import type { Dialect } from "../kit.ts";

export const dialect: Dialect = { name: "index", ops: [] };
