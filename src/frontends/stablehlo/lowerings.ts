import type { AnyOpDef } from "../../dialects/kit.ts";
import { CONTROL } from "./ops/control.ts";
import { CONVOLUTIONS } from "./ops/convolution.ts";
import { CUSTOM_CALLS } from "./ops/custom-calls.ts";
import { ELEMENTWISE } from "./ops/elementwise.ts";
import { FOURIER } from "./ops/fourier.ts";
import { INDEXING } from "./ops/indexing.ts";
import { LINEAR_ALGEBRA } from "./ops/linear-algebra.ts";
import { MOVES } from "./ops/moves.ts";
import { NORMALIZATION } from "./ops/normalization.ts";
import { ORDERING } from "./ops/ordering.ts";
import { PRODUCTS } from "./ops/products.ts";
import { RANDOM } from "./ops/random.ts";
import { REDUCTIONS } from "./ops/reductions.ts";
import type { Lowering } from "./scope.ts";

const FAMILIES = [
  CONTROL,
  CONVOLUTIONS,
  CUSTOM_CALLS,
  ELEMENTWISE,
  FOURIER,
  INDEXING,
  LINEAR_ALGEBRA,
  MOVES,
  NORMALIZATION,
  ORDERING,
  PRODUCTS,
  RANDOM,
  REDUCTIONS,
];

export const LOWERINGS: ReadonlyMap<AnyOpDef, Lowering> = new Map(FAMILIES.flat().map((each) => [each.def, each]));
