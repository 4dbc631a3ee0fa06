import { refuse } from "../../../builder/refusal.ts";
import { DictionaryAttr, IntegerAttr, type Value, type ViewOf } from "../../../dialects/kit.ts";
import type * as hlo from "../../../dialects/stablehlo/ops.ts";
import type { Lower } from "../scope.ts";

export type Call = ViewOf<typeof hlo.CustomCall>;

/** What the calls of one name do. */
export type Target = Lower<Call>;

/** A number among a call's settings, which exporters put under one of several names. */
export function settingOf({ op }: Call, name: string): number | undefined {
  const dictionaries = ["backend_config", "mhlo.backend_config", "mhlo.attributes"].map((key) => op.attribute(key));
  const value = dictionaries.map((each) => each instanceof DictionaryAttr && each.get(name)).find(Boolean);
  return value instanceof IntegerAttr ? Number(value.value) : undefined;
}

export const neededSetting = (call: Call, name: string): number =>
  settingOf(call, name) ?? refuse(`it lacks the setting '${name}'`);

export const resultOf = ({ results }: Call, i: number): Value => results[i] ?? refuse("it has too few results");
export const inputOf = ({ inputs }: Call, i: number): Value => inputs.at(i) ?? refuse("it has too few operands");
