import { parameterSyntax } from "../flow/parameters.ts";
import type { Dialect } from "../kit.ts";

export const dialect: Dialect = { name: "stream", isPartial: true, ops: [], attributes: parameterSyntax("stream") };
