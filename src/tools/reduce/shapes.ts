import { type Attribute, DenseArrayAttr, TypeAttr } from "../../ir/attributes.ts";
import { Cloner } from "../../ir/clone.ts";
import type { Operation } from "../../ir/operation.ts";
import { FunctionType, i64, RankedType, type Type } from "../../ir/types.ts";
import { typesOf } from "../../ir/value.ts";
import { attributesOf, isNumbers, leadingElements } from "./attributes.ts";
import { allOps, type Edit, type Strategy, strategy } from "./strategy.ts";

type Resize = (size: number) => number;

/** The lists of sizes that ops keep beside their types, as opposed to lists of offsets or of dimension numbers. */
const SIZE_LISTS = /size|shape/;

/** The static sizes in the types of the values that `op` defines, and in its signature. */
export function sizesOf(op: Operation): number[] {
  const within = (type: Type): readonly number[] => {
    if (type instanceof FunctionType) return [...type.inputs, ...type.results].flatMap(within);
    return type instanceof RankedType ? type.shape.filter((size) => size > 0) : [];
  };
  const args = op.regions.flatMap(({ blocks }) => blocks.flatMap((block) => block.arguments));
  const mentioned = attributesOf(op).flatMap(({ value }) => (value instanceof TypeAttr ? value.value : []));
  return [...typesOf([...op.results, ...args]), ...mentioned].flatMap(within);
}

function resizedType(type: Type, resize: Resize): Type {
  const each = (types: readonly Type[]): Type[] => types.map((member) => resizedType(member, resize));
  if (type instanceof FunctionType) return FunctionType.get(each(type.inputs), each(type.results));
  return type instanceof RankedType ? type.withShape(type.shape.map(resize)) : type;
}

function resizedAttribute(name: string, value: Attribute, resize: Resize): Attribute {
  if (value instanceof TypeAttr) return TypeAttr.get(resizedType(value.value, resize));
  if (value instanceof DenseArrayAttr && value.element === i64 && SIZE_LISTS.test(name))
    return DenseArrayAttr.ofIntegers(i64, value.numbers.map(resize));
  if (!isNumbers(value)) return value;
  const type = value.type.withShape(value.type.shape.map(resize));
  return type === value.type ? value : leadingElements(value, type, type.elementCount);
}

/** Changes a size wherever it appears, which keeps shapes that agreed in agreement. */
function resizing(shrink: Resize): Edit<number> {
  return (sizes, { module }) => {
    const chosen = new Set(sizes);
    const resize: Resize = (size) => (chosen.has(size) ? shrink(size) : size);
    for (const region of module.regions) {
      const resized = new Cloner(({ type }) => resizedType(type, resize)).cloneRegion(region);
      for (const block of region.blocks) block.erase();
      region.takeBlocks(resized);
    }
    for (const { name, value, set } of allOps(module).flatMap(attributesOf)) set(resizedAttribute(name, value, resize));
  };
}

export const shrinkShapes: Strategy = strategy(
  "shrinking shapes",
  (module) => [...new Set(allOps(module).flatMap(sizesOf))].filter((size) => size > 1).sort((a, b) => a - b),
  resizing(() => 1),
  resizing(() => 2),
  resizing((size) => Math.ceil(size / 2)),
);
