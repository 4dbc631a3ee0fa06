import * as arith from "../arith/ops.ts";
import { type AnyOpDef, f32, f64, opsIn, type Type } from "../kit.ts";
import * as ops from "./float-ops.ts";

const RENAMED: Readonly<Record<string, string>> = { "math.absf": "fabs", "math.powf": "pow", "arith.remf": "fmod" };

const BY_NAME: ReadonlyMap<string, AnyOpDef> = new Map(
  [...opsIn(ops), arith.RemF].map((def) => [RENAMED[def.name] ?? def.name.slice("math.".length), def]),
);

/** The op that means what C's function `name` does, if that is one of its math functions and has these types. */
export function opOfMathFunction(
  name: string,
  inputs: readonly Type[],
  results: readonly Type[],
): AnyOpDef | undefined {
  const [type] = results;
  const def = type === f64 ? BY_NAME.get(name) : type === f32 && name.endsWith("f") && BY_NAME.get(name.slice(0, -1));
  const fits = def && results.length === 1 && inputs.length === def.operandGroups.list.length;
  return fits && def.traits.has("sameOperandsAndResultType") && inputs.every((input) => input === type)
    ? def
    : undefined;
}
