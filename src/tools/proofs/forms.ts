import { unitAttr } from "../../ir/attribute-kinds.ts";
import { Block } from "../../ir/block.ts";
import { range } from "../../ir/lists.ts";
import { unknownLocation } from "../../ir/location.ts";
import type { AnyOpDef } from "../../ir/op-definition.ts";
import type { Operation } from "../../ir/operation.ts";
import { FloatType, IntegerType, indexType, type NumberType } from "../../ir/types.ts";
import { verifyOwnParts } from "../../ir/verify-op.ts";

/** The types at which rules are proved. */
export const PROVED_TYPES: readonly NumberType[] = [
  ...[1, 8, 16, 32, 64].map((width) => IntegerType.get(width)),
  indexType,
  ...["bf16", "f16", "f32", "f64"].flatMap((name) => FloatType.named(name) ?? []),
];

/** One way to use an op on numbers: its types and its attributes. */
export interface Form {
  readonly def: AnyOpDef;
  /** An op of this form, in no block. */
  readonly sample: Operation;
  readonly operands: readonly NumberType[];
}

function combinations<T>(columns: readonly (readonly T[])[]): T[][] {
  return columns.reduce<T[][]>((rows, column) => rows.flatMap((row) => column.map((item) => [...row, item])), [[]]);
}

/** Each setting of the attributes that are enumerations or flags. Nothing if one of another kind is needed. */
function settingsOf({ attributeKinds, attributeNames }: AnyOpDef): Record<string, unknown>[] {
  const columns = attributeKinds.map((kind, slot): (readonly [string, unknown])[] => {
    const choices = kind.choices ?? (kind === unitAttr ? [true] : []);
    // A set of flags lists each alone.
    const all = choices.length > 1 && Array.isArray(choices[0]) ? [choices.flat()] : [];
    return [...(kind.presence === "required" ? [] : [undefined]), ...choices, ...all].map((choice) => [
      attributeNames[slot],
      choice,
    ]);
  });
  return combinations(columns).map(Object.fromEntries);
}

/** The valid forms of an op that takes and gives a fixed number of numbers, and has no regions. */
export function formsOf(def: AnyOpDef): Form[] {
  const operands = def.operandGroups.list;
  const results = def.resultGroups.list;
  const isPlain =
    [...operands, ...results].every(({ arity }) => arity === "single") &&
    def.regionSlots.length + def.successorSlots.length === 0;
  const settings = settingsOf(def);
  if (!isPlain || operands.length === 0 || results.length === 0 || settings.length === 0) return [];
  const groups = [...operands, ...results];
  const formOf = (types: readonly NumberType[], setting: Record<string, unknown>): Form | [] => {
    const operandTypes = types.slice(0, operands.length);
    const parts = [...new Block(operandTypes).arguments, ...types.slice(operands.length)];
    const sample = def.instantiate(
      { ...setting, ...Object.fromEntries(groups.map(({ name }, i) => [name, parts[i]])) },
      unknownLocation,
    );
    return verifyOwnParts(sample) ? [] : { def, sample, operands: operandTypes };
  };
  // No op mixes more than two types.
  const typings = PROVED_TYPES.flatMap((first, at) =>
    PROVED_TYPES.slice(at).flatMap((second) =>
      combinations(range(groups.length).map(() => [...new Set([first, second])])).filter(
        (types) => types.includes(first) && types.includes(second),
      ),
    ),
  ).filter((types) => groups.every(({ constraint }, i) => constraint.test(types[i])));
  return typings
    .filter((types) => !Array.isArray(formOf(types, settings[0])))
    .flatMap((types) => settings.flatMap((setting) => formOf(types, setting)));
}
