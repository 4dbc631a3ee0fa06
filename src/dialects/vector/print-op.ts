import { printedNumber } from "../../ir/printf-numbers.ts";
import {
  anyFloat,
  anyInteger,
  anyOf,
  anyVector,
  defaulted,
  defineOp,
  elementOf,
  enumAttribute,
  index,
  optional,
  optionalAttr,
  type ShapedData,
  spellNested,
  stringAttr,
  type Type,
  VectorType,
  writes,
} from "../kit.ts";
import { MARKS } from "../shared/runner.ts";
import { lanesOf } from "./shapes.ts";

export const punctuation = enumAttribute(
  "vector.punctuation",
  Object.keys(MARKS) as (keyof typeof MARKS)[],
  "Punctuation for separating vectors or vector elements",
);

/** A vector of no dimensions prints as one of one lane. */
function spellLanes({ shape, elements }: ShapedData, type: Type): string {
  const shown = type instanceof VectorType && shape.length === 0 ? [1] : shape;
  return spellNested(shown, (i) => printedNumber(elements[i], elementOf(type)));
}

export const Print = defineOp("vector.print", {
  summary: "Prints a number, a vector or a string, for tests and debugging",
  operands: { source: optional(anyOf([anyVector, anyInteger, index, anyFloat], "")) },
  attributes: {
    punctuation: defaulted(punctuation, "newline"),
    stringLiteral: optionalAttr({ ...stringAttr, summary: "An Attribute containing a string" }),
  },
  format: "($source^ `:` type($source))? oilist(`str` $stringLiteral | `punctuation` $punctuation) attr-dict",
  effects: () => [writes()],
  verify: ({ source, punctuation, stringLiteral }) =>
    stringLiteral !== undefined &&
    (source !== undefined || punctuation !== "newline") &&
    "failed to verify that `source` or `punctuation` are not set when printing strings",
  evaluate({ source }, op, machine) {
    const nested = source === undefined || !op.source ? "" : spellLanes(lanesOf(source), op.source.type);
    const text = nested.replaceAll("[", MARKS.open).replaceAll("]", MARKS.close);
    machine.print?.(op.stringLiteral ?? text + MARKS[op.punctuation]);
    return undefined;
  },
});
