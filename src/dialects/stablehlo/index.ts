import { type Dialect, opsIn } from "../kit.ts";
import { parsersOf } from "./attribute-forms.ts";
import * as attributes from "./attributes.ts";
import { readAttribute } from "./bytecode.ts";
import { convolutionDimensions } from "./convolution-dimensions.ts";
import * as ops from "./ops.ts";
import { tokenType } from "./types.ts";

export const dialect: Dialect = {
  name: "stablehlo",
  ops: opsIn(ops),
  types: { token: () => tokenType },
  bytecode: { readAttribute, readType: (d) => d.pick([tokenType], "StableHLO type") },
  attributes: parsersOf([convolutionDimensions, ...Object.values(attributes).filter((each) => "mnemonic" in each)]),
};
