// VHLO's types, read as the builtin and StableHLO types that they stand for.

import type { Decoder } from "../../syntax/bytecode/decoder.ts";
import type { EntryReader } from "../../syntax/bytecode/read-entries.ts";
import { parseTypeText } from "../../syntax/parse.ts";
import {
  ComplexType,
  Context,
  DiagnosticError,
  DYNAMIC,
  FloatType,
  FunctionType,
  IntegerType,
  indexType,
  NoneType,
  TensorType,
  TupleType,
  type Type,
  UnrankedTensorType,
} from "../kit.ts";
import { dialect as quant } from "../quant/index.ts";
import { readDouble } from "../stablehlo/bytecode.ts";
import { tokenType } from "../stablehlo/types.ts";

// biome-ignore format: a table
const CODES = [
  "i1", "complex", "bf16", "f16", "f32", "f64", "f8E4M3FN", "f8E5M2", "function", "index",
  "i4", "i8", "i16", "i32", "i64", "ui4", "ui8", "ui16", "ui32", "ui64",
  "tensor", "encodedTensor", "token", "tuple", "quantized", "unrankedTensor", "witness", "f8E4M3FNUZ", "f8E5M2FNUZ", "f8E4M3B11FNUZ",
  "quantizedPerAxis", "i2", "ui2", "none", "tf32", "f8E4M3", "f8E3M4", "f4E2M1FN", "f6E2M3FN", "f6E3M2FN",
  "f8E8M0FNU",
];

/** The text parser holds the rules for what a quantized type may be. */
function uniformType(d: Decoder, body: string): Type {
  try {
    return parseTypeText(new Context([quant]), `!quant.uniform<${body}>`);
  } catch (error) {
    if (error instanceof DiagnosticError) d.fail(error.diagnostic.message);
    throw error;
  }
}

function readQuantized(d: Decoder, entries: EntryReader, isPerAxis: boolean): Type {
  const sign = d.number() === 0 ? "u" : "i";
  const storage = entries.type(d);
  if (!(storage instanceof IntegerType)) return d.fail("a quantized type is not stored as integers");
  const expressed = entries.type(d);
  const readRange = (): string => `${sign}${storage.width}<${d.signed()}:${d.signed()}>:${expressed}`;
  const readScale = (): string => readDouble(d).toExponential(16);
  if (!isPerAxis) {
    const step = `${readScale()}:${d.signed()}`;
    return uniformType(d, `${readRange()}, ${step}`);
  }
  const axis = d.number();
  const range = readRange();
  const scales = d.list(readScale);
  const steps = d.list(() => d.signed()).map((zero, i) => `${scales[i]}:${zero}`);
  return uniformType(d, `${range}:${axis}, {${steps}}`);
}

export function readType(d: Decoder, entries: EntryReader): Type {
  const types = (): Type[] => d.list(() => entries.type(d));
  const code = d.pick(CODES, "VHLO type");
  switch (code) {
    case "complex":
      return ComplexType.get(entries.type(d));
    case "function":
      return FunctionType.get(types(), types());
    case "index":
      return indexType;
    case "none":
      return NoneType.instance;
    case "quantized":
    case "quantizedPerAxis":
      return readQuantized(d, entries, code === "quantizedPerAxis");
    case "tensor":
    case "encodedTensor": {
      const encoding = code === "tensor" ? undefined : entries.attribute(d);
      const shape = d.list(() => Number(d.signed()));
      if (shape.some((size) => size < 0 && size !== DYNAMIC)) d.fail("a tensor has a negative size");
      return TensorType.get(shape, entries.type(d), encoding);
    }
    case "token":
      return tokenType;
    case "tuple":
      return TupleType.get(types());
    case "unrankedTensor":
      return UnrankedTensorType.get(entries.type(d));
  }
  const [, unsigned, width] = /^(u?)i(\d+)$/.exec(code) ?? [];
  if (width) return IntegerType.get(Number(width), unsigned ? "unsigned" : "signless");
  return FloatType.named(code) ?? d.refuse(`VHLO's ${code} type is not supported`);
}
