import {
  anyType,
  Block,
  defineOp,
  optionalAttr,
  sameItems,
  stringAttr,
  symbolNameAttr,
  typesOf,
  variadic,
} from "../kit.ts";

export const Module = defineOp("builtin.module", {
  summary: "A container of functions and other symbols",
  attributes: { sym_name: optionalAttr(symbolNameAttr), sym_visibility: optionalAttr(stringAttr) },
  regions: { bodyRegion: "oneBlock" },
  traits: [
    "affineScope",
    "isolatedFromAbove",
    "noRegionArguments",
    "symbolTable",
    "optionalSymbol",
    "noTerminator",
    "singleBlock",
    "graphRegions",
  ],
  defaultDialect: "builtin",
  parse(p) {
    const fields = { sym_name: p.optionalSymbolName(), discardable: p.attrDictWithKeyword(), bodyRegion: p.region() };
    if (fields.bodyRegion.isEmpty) fields.bodyRegion.insert(new Block());
    return fields;
  },
  format: "($sym_name^)? attr-dict-with-keyword $bodyRegion",
  verify({ op }) {
    const plain = op.attributes.entries.find(([name]) => !name.includes("."));
    return plain && `can only contain attributes with dialect-prefixed names, found: '${plain[0]}'`;
  },
});

export const UnrealizedConversionCast = defineOp("builtin.unrealized_conversion_cast", {
  summary: "Stands for a conversion between types that has not been lowered yet",
  operands: { inputs: variadic(anyType) },
  results: { outputs: variadic(anyType) },
  traits: ["pure"],
  format: "($inputs^ `:` type($inputs))? `to` type($outputs) attr-dict",
  verify: ({ outputs }) => outputs.length === 0 && "expected at least one result for cast operation",
  fold({ op, inputs, outputs }) {
    if (sameItems(typesOf(inputs), typesOf(outputs))) return inputs;
    const inner = inputs[0]?.definingOp;
    const undoesInner =
      inner?.def === op.def && sameItems(inner.results, inputs) && sameItems(typesOf(inner.operands), typesOf(outputs));
    return undoesInner && inner.operands;
  },
});
