import type { Dialect } from "../kit.ts";

export const dialect: Dialect = { name: "complex", isPartial: true, ops: [] };
