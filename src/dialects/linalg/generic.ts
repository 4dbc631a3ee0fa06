import {
  ArrayAttr,
  type Attribute,
  anyShaped,
  anyType,
  DictionaryAttr,
  type OpParser,
  optionalAttr,
  rankedTensor,
  StringAttr,
  stringAttr,
  typesOf,
  variadic,
} from "../kit.ts";
import { enumAttributes, ITERATOR_TYPES, indexingMapsAttr, iteratorTypesAttr } from "./attributes.ts";
import { defineStructuredOp } from "./structured-def.ts";
import { merged, parseOperandLists, printOperandLists } from "./syntax.ts";

/** The parts that `linalg.generic` shares with the named ops. */
export const genericSlots = {
  operands: { inputs: variadic(anyType), outputs: variadic(anyShaped) },
  results: { result_tensors: variadic(rankedTensor) },
  regions: { region: "any" },
} as const;

/** The leading dictionary, where iterator types are written as strings. */
function parseTraits(p: OpParser): DictionaryAttr {
  const start = p.offset;
  const traits = p.attribute();
  if (!(traits instanceof DictionaryAttr)) return p.failOp("invalid kind of attribute specified", start);
  const written = traits.get("iterator_types");
  if (!(written instanceof ArrayAttr)) return p.failOp("expected iterator_types array attribute", start);
  const read = (item: Attribute): Attribute => {
    if (enumAttributes.iterator_type.test(item)) return item;
    const text = item instanceof StringAttr ? item.value : String(item);
    const type = ITERATOR_TYPES.find((each) => each === text);
    return (type && enumAttributes.iterator_type.write(type)) ?? p.failOp(`unexpected iterator_type (${text})`);
  };
  return traits.with("iterator_types", ArrayAttr.get(written.items.map(read)));
}

function parseExtraAttributes(p: OpParser): DictionaryAttr {
  if (!p.eat("attrs")) return DictionaryAttr.empty;
  p.expect("=");
  return p.attrDict();
}

export const Generic = defineStructuredOp("generic", {
  summary: "A loop nest given by indexing maps, iterator types and a body on elements",
  ...genericSlots,
  attributes: {
    indexing_maps: indexingMapsAttr,
    iterator_types: iteratorTypesAttr,
    doc: optionalAttr(stringAttr),
    library_call: optionalAttr(stringAttr),
  },
  destinations: ({ outputs }) => outputs,
  loops: (op) => ({ indexingMaps: op.indexing_maps, iteratorTypes: op.iterator_types }),
  argumentNames: ({ inputs }, region) => region.entry?.arguments.map((_, i) => (i < inputs.length ? "in" : "out")),
  parse(p) {
    const traits = parseTraits(p);
    const { inputs, outputs, discardable: written } = parseOperandLists(p, "generic");
    const discardable = merged(traits, written, parseExtraAttributes(p));
    return { inputs, outputs, discardable, region: p.region(), result_tensors: p.optionalArrowTypes() };
  },
  print(p, { op, inputs, outputs, iterator_types, region }) {
    const iterators = ArrayAttr.get(iterator_types.map((type) => StringAttr.get(type)));
    const traits = op.namedProperties.filter(([name]) => name !== "operandSegmentSizes");
    p.optionalDictionary(traits.map(([name, value]) => [name, name === "iterator_types" ? iterators : value]));
    printOperandLists(p, inputs, outputs);
    if (op.attributes.entries.length > 0) p.write(" attrs = ");
    p.optionalDictionary(op.attributes.entries);
    p.write(" ");
    p.region(region);
    p.optionalArrowTypes(typesOf(op.results));
  },
});
