// VHLO's attributes, read as the builtin and StableHLO attributes that they stand for.
import type { Decoder } from "../../syntax/bytecode/decoder.ts";
import { type EntryReader, readInteger } from "../../syntax/bytecode/read-entries.ts";
import {
  ArrayAttr,
  type Attribute,
  DenseElementsAttr,
  DictionaryAttr,
  FloatAttr,
  f64,
  IntegerAttr,
  i32,
  isNumberType,
  numberFromBits,
  StringAttr,
  spellSize,
  storedPartType,
  TensorType,
  TypeAttr,
} from "../kit.ts";
import { type KeywordKind, spellIntegers } from "../stablehlo/attribute-forms.ts";
import * as hlo from "../stablehlo/attributes.ts";
import { readDouble } from "./types.ts";

type Reader = (d: Decoder, entries: EntryReader) => Attribute;

const keyword =
  <Case>(kind: KeywordKind<Case>): Reader =>
  (d): Attribute =>
    kind.write(d.pick(kind.choices, kind.mnemonic)) as Attribute;

const integers = (d: Decoder): number[] => d.list(() => Number(d.signed()));

function readText(d: Decoder, entries: EntryReader): string {
  const text = entries.attribute(d);
  return text instanceof StringAttr ? text.value : d.fail("expected a string");
}

const readNumber: Reader = (d, entries) => {
  const type = entries.type(d);
  return isNumberType(type)
    ? numberFromBits(type, readInteger(d, type.width))
    : d.fail(`a number has the type '${type}'`);
};

const readTensor: Reader = (d, entries) => {
  const type = entries.type(d);
  const isDense = type instanceof TensorType && type.isStatic && storedPartType(type.element);
  const elements = isDense ? DenseElementsAttr.fromSerialized(type, d.bytes(d.number())) : undefined;
  return elements ?? d.fail(`invalid data for elements of type '${type}'`);
};

const readAlias: Reader = (d) => {
  const output = `output_tuple_indices = ${spellIntegers(integers(d))}`;
  const operand = `operand_index = ${d.signed()}, operand_tuple_indices = ${spellIntegers(integers(d))}`;
  return hlo.outputOperandAlias.write(`<${output}, ${operand}>`) as Attribute;
};

const readAccuracy: Reader = (d, entries) => {
  const tolerances = ["atol", "rtol"].map((name) => [name, readDouble(d)] as const).filter(([, value]) => value !== 0);
  const ulps = d.signed();
  const fields = [
    ...tolerances.map(([name, value]) => `${name} = ${FloatAttr.get(f64, value).spellValue()}`),
    ...(ulps === 0n ? [] : [`ulps = ${ulps}`]),
    `mode = #stablehlo.result_accuracy_mode<${readText(d, entries)}>`,
  ];
  return hlo.resultAccuracy.write(`<${fields.join(", ")}>`) as Attribute;
};

/** By their codes, from 1. */
const READERS: readonly Reader[] = [
  (d, entries): Attribute => ArrayAttr.get(d.list(() => entries.attribute(d))),
  (d): Attribute => IntegerAttr.bool(d.number() !== 0),
  keyword(hlo.comparisonDirection),
  keyword(hlo.comparisonType),
  // A custom call's API version.
  (d): Attribute => IntegerAttr.get(i32, d.number()),
  (d, entries): Attribute => DictionaryAttr.get(d.list(() => [readText(d, entries), entries.attribute(d)] as const)),
  keyword(hlo.fftType),
  // A float, and then an integer.
  readNumber,
  readNumber,
  readAlias,
  keyword(hlo.precision),
  keyword(hlo.rngAlgorithm),
  (d): Attribute =>
    hlo.rngDistribution.write(
      d.pick(hlo.rngDistribution.choices, "distribution", Math.max(d.number() - 1, 0)),
    ) as Attribute,
  (d, entries): Attribute => StringAttr.get(entries.string(d)),
  readTensor,
  keyword(hlo.transposition),
  (d, entries): Attribute => TypeAttr.get(entries.type(d)),
  (d): Attribute => hlo.bounds.write(`<${integers(d).map(spellSize).join(", ")}>`) as Attribute,
  (d): Attribute => StringAttr.get(d.pick(["DEFAULT", "HIGHEST", "TOLERANCE"], "accuracy mode")),
  readAccuracy,
];

export const readAttribute: Reader = (d, entries) => {
  const code = d.number();
  return (READERS[code - 1] ?? d.refuse(`VHLO's attribute ${code} is not supported`))(d, entries);
};
