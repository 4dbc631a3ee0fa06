import { AffineMap, IntegerSet } from "../../ir/affine-map.ts";
import { ArrayAttr, type Attribute, DenseArrayAttr, FloatAttr, IntegerAttr } from "../../ir/attributes.ts";
import { DenseElementsAttr } from "../../ir/elements.ts";
import type { Operation } from "../../ir/operation.ts";
import { indexType, RankedType } from "../../ir/types.ts";
import { withCallees } from "./functions.ts";

const MAX_STEP = 1 << 16;
/** Larger constants are weights, which no input is compared with. */
const MAX_TABLE_ELEMENTS = 16;

/** The numbers that programs mention, near which they are likely to go wrong. */
export interface Hints {
  readonly constants: readonly (bigint | number)[];
  /** Whatever a size may be divided into or compared with: steps, tiles, vector lengths and bounds. Ascending. */
  readonly steps: readonly number[];
}

function numbersIn(attribute: Attribute | undefined): (bigint | number)[] {
  if (attribute instanceof IntegerAttr || attribute instanceof FloatAttr) return [attribute.value];
  if (attribute instanceof ArrayAttr) return attribute.items.flatMap(numbersIn);
  if (attribute instanceof DenseArrayAttr) return attribute.items.flatMap(numbersIn);
  if (attribute instanceof DenseElementsAttr)
    return attribute.isSplat || attribute.type.elementCount <= MAX_TABLE_ELEMENTS ? Array.from(attribute.stored) : [];
  if (attribute instanceof AffineMap || attribute instanceof IntegerSet)
    return Array.from(String(attribute).matchAll(/\b\d+\b/g), ([digits]) => BigInt(digits));
  return [];
}

/** Those of `functions`, and of what they call. */
export function hintsIn(functions: readonly Operation[]): Hints {
  const constants = new Set<bigint | number>();
  const sizes = new Set<number>();
  const collect = (op: Operation): void => {
    for (const [slot, attribute] of op.properties.entries()) {
      const isBookkeeping = slot === op.def.segmentSlot || op.def.attributeKinds[slot]?.choices;
      const isSetting = attribute instanceof IntegerAttr && attribute.type !== indexType && !op.has("constant");
      if (!isBookkeeping && !isSetting) for (const number of numbersIn(attribute)) constants.add(number);
    }
    for (const { type } of [...op.operands, ...op.results])
      if (type instanceof RankedType) for (const size of type.shape) sizes.add(size);
  };
  for (const fn of functions) for (const op of withCallees(fn)) op.walk(collect);
  for (const constant of constants) if (typeof constant === "bigint") sizes.add(Math.abs(Number(constant)));
  const steps = [...sizes].filter((size) => size > 1 && size <= MAX_STEP).sort((a, b) => a - b);
  return { constants: [...constants], steps };
}
