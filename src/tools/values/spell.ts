import { splitComplex } from "../../ir/complex-bits.ts";
import { poison, type Scalar, ShapedData } from "../../ir/data.ts";
import { ComplexType, elementOf, i1, type Type } from "../../ir/types.ts";
import { spellElement } from "../../runtime/elements.ts";
import type { Effect, Snapshot } from "./observe.ts";

const SHOWN_ELEMENTS = 24;

export function spellScalar(value: Scalar, type: Type): string {
  if (value === poison) return "poison";
  if (type instanceof ComplexType)
    return `(${splitComplex(type, BigInt(value)).map((part) => spellScalar(part, type.part))})`;
  if (type === i1) return String(value !== 0n);
  return spellElement(value, typeof value === "number" && Math.fround(value) !== value ? "f64" : String(type));
}

/** `[[1, 2], [3, poison]]`, cut short after `limit` elements. */
export function spellSnapshot(value: Snapshot, type: Type, limit = SHOWN_ELEMENTS): string {
  if (typeof value === "string") return value;
  const element = elementOf(elementOf(type));
  if (!(value instanceof ShapedData)) return spellScalar(value, element);
  const { shape, strides, elements } = value;
  if (elements.length === 0) return "[]";
  const brackets = (position: number, bracket: string): string =>
    bracket.repeat(shape.filter((size, dim) => position % (size * strides[dim]) === 0).length);
  const shown = Array.from(
    { length: Math.min(elements.length, limit) },
    (_, i) => brackets(i, "[") + spellScalar(elements[i], element) + brackets(i + 1, "]"),
  );
  return shown.join(", ") + (elements.length > limit ? `, ... (${elements.length} elements)` : "");
}

export function spellEffect(effect: Effect | undefined): string {
  if (!effect) return "nothing more";
  if ("printed" in effect) return `prints ${JSON.stringify(effect.printed)}`;
  return `calls ${effect.callee}(${effect.args.map(({ value, type }) => spellSnapshot(value, type)).join(", ")})`;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}
