import { parsePropertiesAndAttributes, printProperties } from "../../syntax/property-list.ts";
import {
  anyAttr,
  anyType,
  defineOp,
  type Effect,
  exactly,
  i32,
  index,
  indexType,
  optionalAttr,
  signlessIntegerOrIndex,
  stringAttr,
  typeKind,
  UndefinedBehavior,
  variadic,
  writes,
} from "../kit.ts";

export const Null = defineOp("util.null", {
  summary: "A reference to nothing",
  results: { result: anyType },
  traits: ["pure"],
  format: "attr-dict `:` type($result)",
  evaluate: () => 0n,
});

export const Align = defineOp("util.align", {
  summary: "An integer rounded up to a multiple of a power of two",
  operands: { value: signlessIntegerOrIndex, alignment: signlessIntegerOrIndex },
  results: { result: signlessIntegerOrIndex },
  traits: ["pure", "sameOperandsAndResultType"],
  format: "$value `,` $alignment attr-dict `:` type($result)",
  evaluate: ({ value, alignment }) => (value + alignment - 1n) & -alignment,
});

export const Switch = defineOp("util.switch", {
  summary: "The value at a position in a list, or a default if there is none",
  operands: { position: index, default_value: anyType, values: variadic(anyType) },
  results: { result: anyType },
  traits: ["pure"],
  sameTypes: [["default_value", "result"]],
  parse(p) {
    const result = p.type();
    p.expect("from");
    const values = p.resolveAll(p.operands("["), result);
    p.expect("at");
    const position = p.resolve(p.operand(), indexType);
    p.expect("else");
    const default_value = p.resolve(p.operand(), result);
    const discardable = p.attrDict();
    p.colonType();
    return { position, default_value, values, result, discardable };
  },
  print(p, { op, position, default_value, values, result }) {
    p.print` ${result.type} from [${values}] at ${position} else ${default_value}`;
    p.attrDict(op);
    p.print` : ${result.type}`;
  },
  verify: ({ values, result }) => values.some(({ type }) => type !== result.type) && "needs values of one type",
  evaluate: ({ position, default_value, values }) => values[Number(position)] ?? default_value,
});

export const OptionalNarrow = defineOp("util.numeric.optional_narrow", {
  summary: "Its operand, with a hint that a narrower type would hold it",
  operands: { operand: anyType },
  attributes: {
    semantic_type: typeKind(anyType, "any type attribute"),
    min_value: optionalAttr(anyAttr),
    max_value: optionalAttr(anyAttr),
  },
  results: { result: anyType },
  traits: ["pure"],
  sameTypes: [["operand", "result"]],
  parse(p) {
    const operand = p.resolve(p.operand(), p.colonType());
    p.expect("as");
    return { operand, semantic_type: p.type(), discardable: parsePropertiesAndAttributes(p) };
  },
  print(p, { op, operand, semantic_type }) {
    p.print` ${operand} : ${operand.type} as ${semantic_type}`;
    printProperties(p, op, ["min_value", "max_value"]);
    p.attrDict(op, op.def.attributeNames);
  },
  evaluate: ({ operand }) => [operand],
});

const withMessage = { attributes: { message: optionalAttr(stringAttr) }, effects: (): Effect[] => [writes()] };

export const StatusCheck = defineOp("util.status.check_ok", {
  summary: "Stops the program unless a status is zero",
  operands: { status: exactly(i32, "32-bit signless integer") },
  ...withMessage,
  format: "$status (`,` $message^)? attr-dict",
  evaluate({ status }, { message = "" }) {
    if (status !== 0n) throw new UndefinedBehavior(`failed with the status ${status}: ${message}`);
  },
});

const unreachable = {
  ...withMessage,
  format: "($message^)? attr-dict",
  evaluate(): never {
    throw new UndefinedBehavior("was reached");
  },
};

export const Unreachable = defineOp("util.unreachable", {
  summary: "Ends a block that must never run",
  ...unreachable,
  traits: ["terminator"],
});

export const UnreachableInRegion = defineOp("util.scf.unreachable", {
  summary: "Marks a place in a structured region that must never run",
  ...unreachable,
});
