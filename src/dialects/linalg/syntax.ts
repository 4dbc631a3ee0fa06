import { type AnyOpDef, DictionaryAttr, type OpParser, type OpPrinter, required, typesOf, type Value } from "../kit.ts";

export interface OperandLists {
  readonly inputs: Value[];
  readonly outputs: Value[];
  /** Inherent ones included. */
  readonly discardable: DictionaryAttr;
}

export function merged(...dictionaries: DictionaryAttr[]): DictionaryAttr {
  const filled = dictionaries.filter(({ entries }) => entries.length > 0);
  return filled.length > 1
    ? DictionaryAttr.get(filled.flatMap(({ entries }) => entries))
    : (filled[0] ?? DictionaryAttr.empty);
}

/** `keyword(%a, %b : types)`, if the keyword comes next. */
function parseOperandList(p: OpParser, keyword: string): Value[] {
  if (!p.eat(keyword)) return [];
  p.expect("(");
  const start = p.offset;
  const refs = p.operands();
  const types = p.colonTypes();
  p.expect(")");
  return p.resolveAll(refs, types, start);
}

function parseProperties(p: OpParser): DictionaryAttr {
  if (!p.eat("<")) return DictionaryAttr.empty;
  const properties = p.dictionary();
  p.expect(">");
  return properties;
}

/** `<{properties}> {attributes} ins(...) outs(...)`, where every part may be left out. */
export function parseOperandLists(p: OpParser, mnemonic: string): OperandLists {
  const start = p.offset;
  const discardable = merged(parseProperties(p), p.attrDict());
  const lists = { inputs: parseOperandList(p, "ins"), outputs: parseOperandList(p, "outs"), discardable };
  const def: AnyOpDef = required(p.context.op(`linalg.${mnemonic}`), "op being parsed");
  for (const slot of def.sortedAttributeSlots) {
    const [name, kind] = [def.attributeNames[slot], def.attributeKinds[slot]];
    const given = discardable.get(name);
    if (given && !kind.test(given))
      p.failOp(`'${def.name}' op attribute '${name}' failed to satisfy constraint: ${kind.summary}`, start);
  }
  return lists;
}

export function printOperandLists(p: OpPrinter, inputs: readonly Value[], outputs: readonly Value[]): void {
  if (inputs.length > 0) p.print` ins(${inputs} : ${typesOf(inputs)})`;
  if (outputs.length > 0) p.print` outs(${outputs} : ${typesOf(outputs)})`;
}
