import {
  anyType,
  Block,
  type Data,
  DialectData,
  defineOp,
  type Machine,
  NoSemantics,
  optionalAttr,
  sameItems,
  stringAttr,
  symbolNameAttr,
  TupleType,
  type Type,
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

/** What a value is under another type, or nothing if this meaning is not about those types. */
type CastMeaning = (data: Data, from: Type, to: Type, machine: Machine) => Data | undefined;

/** A dialect that others are lowered to adds how its values stand for theirs. Several values come as a tuple. */
export const castMeanings: CastMeaning[] = [];

function castData(data: Data, from: Type, to: Type, machine: Machine): Data {
  if (from === to) return data;
  for (const meaning of castMeanings) {
    const cast = meaning(data, from, to, machine);
    if (cast !== undefined) return cast;
  }
  throw new NoSemantics(`the interpreter cannot read '${from}' as '${to}'`);
}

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
  evaluate({ inputs }, op, machine) {
    if (inputs.length > 1 && op.outputs.length === 1)
      return castData(new DialectData(inputs), TupleType.get(typesOf(op.inputs)), op.outputs[0].type, machine);
    if (inputs.length !== op.outputs.length) throw new NoSemantics("the interpreter cannot split a value by a cast");
    return inputs.map((data, i) => castData(data, op.inputs[i].type, op.outputs[i].type, machine));
  },
});
