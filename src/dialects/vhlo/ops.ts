// A VHLO op is one version of a StableHLO op. All its attributes are required, and none has fields.
import * as func from "../func/ops.ts";
import { type AnyOpDef, anyAttr, defineOp, opsIn } from "../kit.ts";
import { ALGORITHM_FIELDS, dotDimensions, gatherDimensions, scatterDimensions } from "../stablehlo/attributes.ts";
import { NO_CONVOLUTION_DIMENSIONS } from "../stablehlo/convolution-dimensions.ts";
import * as hlo from "../stablehlo/ops.ts";

/** The attributes that VHLO has in place of the one called `name`. */
export function fieldsOf(def: AnyOpDef, name: string): readonly string[] {
  switch (name) {
    case "algorithm":
      return ALGORITHM_FIELDS;
    case "channel_handle":
      return /send|recv/.test(def.name) ? ["channel_id", "channel_type"] : ["channel_id"];
    case "dimension_numbers":
      return Object.keys(/gather/.test(def.name) ? gatherDimensions.empty : NO_CONVOLUTION_DIMENSIONS);
    case "dot_dimension_numbers":
      return Object.keys(dotDimensions.empty);
    case "scatter_dimension_numbers":
      return Object.keys(scatterDimensions.empty);
    default:
      return [name];
  }
}

/** The attributes that came with an op's second version. */
const isOfSecondVersion = (def: AnyOpDef, name: string): boolean =>
  ALGORITHM_FIELDS.includes(name) ||
  name === "result_accuracy" ||
  name.endsWith("_batching_dims") ||
  (name === "source_target_pairs" && /send|recv/.test(def.name));

function attributeNames(def: AnyOpDef, version: number): string[] {
  if (def === func.Func) return ["sym_name", "function_type", "sym_visibility", "arg_attrs", "res_attrs"];
  if (def === func.Call) return ["callee"];
  const names = def.attributeNames.flatMap((name) => fieldsOf(def, name));
  if (version > 1) return names;
  return [...names.filter((name) => !isOfSecondVersion(def, name)), ...(def === hlo.DynamicConv ? ["padding"] : [])];
}

/** For each VHLO op, the op that it is a version of. No op has more than two versions so far. */
export const CURRENT_OPS: ReadonlyMap<AnyOpDef, AnyOpDef> = new Map(
  [...opsIn(hlo), func.Func, func.Call].flatMap((def) =>
    [1, 2].map((version) => {
      const versioned = defineOp(`vhlo.${def.name.slice(def.dialect.length + 1)}_v${version}`, {
        summary: `Version ${version} of \`${def.name}\``,
        attributes: Object.fromEntries(attributeNames(def, version).map((name) => [name, anyAttr])),
      });
      return [versioned, def] as const;
    }),
  ),
);
