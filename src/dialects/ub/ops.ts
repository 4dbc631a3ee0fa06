import { anyType, DialectAttr, defaulted, defineOp, poison, poisonAttr, rawKind, UndefinedBehavior } from "../kit.ts";

export const Poison = defineOp("ub.poison", {
  summary: "A value that must not be relied on",
  attributes: {
    value: defaulted(
      rawKind(DialectAttr, "PoisonAttrInterface instance", (value) => value === poisonAttr),
      poisonAttr,
    ),
  },
  results: { result: anyType },
  traits: ["constant", "pure"],
  format: "attr-dict (`<` $value^ `>`)? `:` type($result)",
  constantValue: ({ value }) => value,
  evaluate: () => poison,
});

export const Unreachable = defineOp("ub.unreachable", {
  summary: "A place that control never reaches",
  traits: ["terminator"],
  format: "attr-dict",
  evaluate() {
    throw new UndefinedBehavior("was reached");
  },
});
