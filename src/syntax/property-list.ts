// LLVM 24 writes the inherent attributes that an op's form has no place for as `<name = value, flag>`.
import { type Attribute, DictionaryAttr, IntegerAttr, type NamedAttribute, UnitAttr } from "../ir/attributes.ts";
import type { Operation } from "../ir/operation.ts";
import { i64 } from "../ir/types.ts";
import type { OpParser } from "./op-parser.ts";
import type { OpPrinter } from "./op-printer.ts";

/** `<name = value, flag> {attributes}`, where either part may be left out. The first may be a dictionary in brackets. */
export function parsePropertiesAndAttributes(p: OpParser): DictionaryAttr {
  const entries = (): readonly NamedAttribute[] =>
    p.at("{") ? p.dictionary().entries : [[p.keyword(), p.eat("=") ? p.attribute() : UnitAttr.instance]];
  return DictionaryAttr.get([...p.optionalList("<", entries).flat(), ...p.attrDict().entries]);
}

/** Those of the attributes `names` that are set, in that form. */
export function printProperties(p: OpPrinter, op: Operation, names: readonly string[]): void {
  const given = names.flatMap((name): [string, Attribute][] => {
    const value = op.attribute(name);
    return value ? [[name, value]] : [];
  });
  if (given.length === 0) return;
  p.write(" <");
  p.separated(given, ([name, value]) => {
    if (value === UnitAttr.instance) p.write(name);
    else p.print`${name} = ${value instanceof IntegerAttr && value.type === i64 ? value.value : value}`;
  });
  p.write(">");
}
