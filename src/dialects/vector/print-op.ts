import {
  anyFloat,
  anyInteger,
  anyOf,
  anyVector,
  defaulted,
  defineOp,
  elementOf,
  enumAttribute,
  i1,
  index,
  optional,
  optionalAttr,
  poison,
  type Scalar,
  spellNested,
  stringAttr,
  writes,
} from "../kit.ts";
import { lanesOf } from "./shapes.ts";

const MARKS = { no_punctuation: "", newline: "\n", comma: ", ", open: "( ", close: " )" };

export const punctuation = enumAttribute(
  "vector.punctuation",
  Object.keys(MARKS) as (keyof typeof MARKS)[],
  "Punctuation for separating vectors or vector elements",
);

const spellLane = (lane: Scalar, isBool: boolean): string =>
  lane === poison ? "poison" : String(isBool ? Number(lane !== 0n) : lane);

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
    const isBool = op.source !== undefined && elementOf(op.source.type) === i1;
    const lanes = source === undefined ? undefined : lanesOf(source);
    const nested = lanes ? spellNested(lanes.shape, (i) => spellLane(lanes.elements[i], isBool)) : "";
    const text = nested.replaceAll("[", MARKS.open).replaceAll("]", MARKS.close);
    machine.print?.(op.stringLiteral ?? text + MARKS[op.punctuation]);
    return undefined;
  },
});
