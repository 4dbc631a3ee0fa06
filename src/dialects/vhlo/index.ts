// StableHLO's portable bytecode. Reading it gives StableHLO, so no program holds these ops.
import type { Dialect } from "../kit.ts";
import { readAttribute } from "./attributes.ts";
import { CURRENT_OPS } from "./ops.ts";
import { readType } from "./types.ts";
import { upgrade } from "./upgrade.ts";

export const dialect: Dialect = {
  name: "vhlo",
  ops: [],
  requires: ["func", "quant", "stablehlo"],
  bytecode: { ops: [...CURRENT_OPS.keys()], readAttribute, readType, upgrade },
};
