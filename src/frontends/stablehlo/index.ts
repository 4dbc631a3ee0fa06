// The stablehlo dialect, with its meaning and its lowering, which also serve chlo.
import type { Dialect } from "../../dialects/kit.ts";
import { dialect as syntax } from "../../dialects/stablehlo/index.ts";
import { lowerStableHlo } from "./lower.ts";
import { giveMeanings } from "./meaning.ts";

giveMeanings();

export const dialect: Dialect = { ...syntax, lowering: { ops: lowerStableHlo } };
