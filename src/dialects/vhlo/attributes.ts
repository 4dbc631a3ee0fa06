// VHLO's attributes, read as the builtin and StableHLO attributes that they stand for.
import { readInteger } from "../../syntax/bytecode/read-entries.ts";
import {
  ArrayAttr,
  type Attribute,
  DenseElementsAttr,
  DictionaryAttr,
  IntegerAttr,
  i32,
  isNumberType,
  numberFromBits,
  StringAttr,
  storedPartType,
  TensorType,
  TypeAttr,
} from "../kit.ts";
import * as hlo from "../stablehlo/attributes.ts";
import {
  keywordReader,
  type Reader,
  readAccuracy,
  readAccuracyMode,
  readAlias,
  readBounds,
  readDistribution,
  readerByCode,
  readText,
} from "../stablehlo/bytecode.ts";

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

const READERS: readonly Reader[] = [
  (d, entries): Attribute => ArrayAttr.get(d.list(() => entries.attribute(d))),
  (d): Attribute => IntegerAttr.bool(d.number() !== 0),
  keywordReader(hlo.comparisonDirection),
  keywordReader(hlo.comparisonType),
  // A custom call's API version.
  (d): Attribute => IntegerAttr.get(i32, d.number()),
  (d, entries): Attribute => DictionaryAttr.get(d.list(() => [readText(d, entries), entries.attribute(d)] as const)),
  keywordReader(hlo.fftType),
  // A float, and then an integer.
  readNumber,
  readNumber,
  readAlias,
  keywordReader(hlo.precision),
  keywordReader(hlo.rngAlgorithm),
  readDistribution,
  (d, entries): Attribute => StringAttr.get(entries.string(d)),
  readTensor,
  keywordReader(hlo.transposition),
  (d, entries): Attribute => TypeAttr.get(entries.type(d)),
  readBounds,
  readAccuracyMode,
  readAccuracy,
];

export const readAttribute: Reader = readerByCode(READERS, 1);
