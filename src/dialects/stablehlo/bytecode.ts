// StableHLO's own encoding of its attributes in bytecode. VHLO encodes several in the same way.
import type { Decoder } from "../../syntax/bytecode/decoder.ts";
import type { EntryReader } from "../../syntax/bytecode/read-entries.ts";
import { type Attribute, decodeFloat, FloatAttr, f64, StringAttr, spellSize } from "../kit.ts";
import { type Dimensions, type KeywordKind, type NamedKind, spellIntegers } from "./attribute-forms.ts";
import * as hlo from "./attributes.ts";
import { convolutionDimensions, layoutsOf, NO_CONVOLUTION_DIMENSIONS } from "./convolution-dimensions.ts";

export type Reader = (d: Decoder, entries: EntryReader) => Attribute;

export const readDouble = (d: Decoder): number => decodeFloat(f64.format, BigInt.asUintN(64, d.signed()));
const readIntegers = (d: Decoder): number[] => d.list(() => Number(d.signed()));

export function readText(d: Decoder, entries: EntryReader): string {
  const text = entries.attribute(d);
  return text instanceof StringAttr ? text.value : d.fail("expected a string");
}

/** A case by its number, where the first has the number `first`. */
export const keywordReader =
  <Case>(kind: KeywordKind<Case>, first = 0): Reader =>
  (d): Attribute =>
    kind.write(d.pick(kind.choices, kind.mnemonic, Math.max(d.number() - first, 0)));

function readFields<T extends Record<string, number | Dimensions>>(d: Decoder, empty: T): T {
  const fields = Object.entries(empty).map(([name, like]) => [
    name,
    typeof like === "number" ? Number(d.signed()) : readIntegers(d),
  ]);
  return Object.fromEntries(fields);
}

export const fieldsReader =
  <T extends Record<string, number | Dimensions>>(kind: NamedKind<T> & { readonly empty: T }): Reader =>
  (d): Attribute =>
    kind.write(readFields(d, kind.empty));

export const readDistribution: Reader = keywordReader(hlo.rngDistribution, 1);
export const readBounds: Reader = (d) => hlo.bounds.write(`<${readIntegers(d).map(spellSize).join(", ")}>`);

export const readAlias: Reader = (d) => {
  const output = `output_tuple_indices = ${spellIntegers(readIntegers(d))}`;
  const operand = `operand_index = ${d.signed()}, operand_tuple_indices = ${spellIntegers(readIntegers(d))}`;
  return hlo.outputOperandAlias.write(`<${output}, ${operand}>`);
};

export const readAccuracyMode: Reader = (d) =>
  StringAttr.get(d.pick(["DEFAULT", "HIGHEST", "TOLERANCE"], "accuracy mode"));

export const readAccuracy: Reader = (d, entries) => {
  const tolerances = ["atol", "rtol"].map((name) => [name, readDouble(d)] as const).filter(([, value]) => value !== 0);
  const ulps = d.signed();
  const fields = [
    ...tolerances.map(([name, value]) => `${name} = ${FloatAttr.get(f64, value).spellValue()}`),
    ...(ulps === 0n ? [] : [`ulps = ${ulps}`]),
    `mode = #stablehlo.result_accuracy_mode<${readText(d, entries)}>`,
  ];
  return hlo.resultAccuracy.write(`<${fields.join(", ")}>`);
};

const readAlgorithm: Reader = (d, entries) => {
  const types = [entries.type(d), entries.type(d), entries.type(d)];
  const counts = [d.signed(), d.signed(), d.signed()];
  return hlo.algorithmOf([...types, ...counts, d.byte() !== 0].map(String));
};

/** Reads an attribute that begins with its code, where `readers` are those of the codes from `first` on. */
export const readerByCode =
  (readers: readonly Reader[], first: number): Reader =>
  (d, entries): Attribute => {
    const code = d.number();
    return (readers[code - first] ?? d.refuse(`an attribute has the code ${code}, which is of a later version`))(
      d,
      entries,
    );
  };

const READERS: readonly Reader[] = [
  (d): Attribute => hlo.channelHandle.write(`<handle = ${d.signed()}, type = ${d.signed()}>`),
  keywordReader(hlo.comparisonDirection),
  keywordReader(hlo.comparisonType),
  (d): Attribute => convolutionDimensions.write(layoutsOf(readFields(d, NO_CONVOLUTION_DIMENSIONS))),
  fieldsReader(hlo.dotDimensions),
  keywordReader(hlo.fftType),
  fieldsReader(hlo.gatherDimensions),
  keywordReader(hlo.precision),
  keywordReader(hlo.rngAlgorithm),
  readDistribution,
  fieldsReader(hlo.scatterDimensions),
  keywordReader(hlo.transposition),
  readBounds,
  readAlias,
  readAlgorithm,
  readAccuracyMode,
  readAccuracy,
];

export const readAttribute: Reader = readerByCode(READERS, 1);
