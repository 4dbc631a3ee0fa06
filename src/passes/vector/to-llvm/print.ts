import { ExtSI, ExtUI } from "../../../dialects/arith/ops.ts";
import {
  type Builder,
  FloatType,
  IntegerType,
  i16,
  i32,
  i64,
  indexType,
  signlessInteger,
  type Type,
  type Value,
} from "../../../dialects/kit.ts";
import * as llvm from "../../../dialects/llvm/ops.ts";
import { Print } from "../../../dialects/vector/ops.ts";
import { constant } from "../../to-llvm/building.ts";
import { type Lowering, lowering } from "../../to-llvm/lowering.ts";
import { callLibrary, printString } from "../../to-llvm/runtime.ts";

// Printing calls MLIR's runner library, libmlir_c_runner_utils.

/** The function that prints numbers of one type, and how its arguments are made from the converted number. */
interface Printer {
  readonly name: string;
  argumentsFor(b: Builder, number: Value): Value[];
}

const asItIs = (name: string): Printer => ({ name, argumentsFor: (_, number) => [number] });
const asBits = (name: string): Printer => ({
  name,
  argumentsFor: (b, arg) => [b.create(llvm.Bitcast, { arg, res: i16 })],
});

/** `code` is the number of the format among LLVM's `APFloat` semantics. */
const byFormat = (code: number): Printer => ({
  name: "printApFloat",
  argumentsFor: (b, bits) => [constant(b, i32, code), b.create(llvm.ZExt, { arg: bits.as(signlessInteger), res: i64 })],
});

const FLOAT_PRINTERS: Readonly<Record<string, Printer | undefined>> = {
  f64: asItIs("printF64"),
  f32: asItIs("printF32"),
  f16: asBits("printF16"),
  bf16: asBits("printBF16"),
  f8E5M2: byFormat(7),
  f8E5M2FNUZ: byFormat(8),
  f8E4M3: byFormat(9),
  f8E4M3FN: byFormat(10),
  f8E4M3FNUZ: byFormat(11),
  f8E4M3B11FNUZ: byFormat(12),
  f8E3M4: byFormat(13),
  f8E8M0FNU: byFormat(15),
  f6E3M2FN: byFormat(16),
  f6E2M3FN: byFormat(17),
  f4E2M1FN: byFormat(18),
};

function integerPrinter({ width, signedness }: IntegerType): Printer {
  const isUnsigned = signedness === "unsigned";
  const extend = isUnsigned || width === 1 ? ExtUI : ExtSI;
  return {
    name: isUnsigned ? "printU64" : "printI64",
    argumentsFor: (b, number) => [
      width === 64 ? number : b.create(extend, { in: number.as(signlessInteger), out: i64 }),
    ],
  };
}

function printerOf(type: Type, loweredIndex: IntegerType): Printer | undefined {
  if (type instanceof FloatType) return FLOAT_PRINTERS[type.format.name];
  const integer = type === indexType ? IntegerType.get(loweredIndex.width, "unsigned") : type;
  return integer instanceof IntegerType && integer.width <= 64 ? integerPrinter(integer) : undefined;
}

const MARK_PRINTERS = {
  no_punctuation: undefined,
  newline: "printNewline",
  comma: "printComma",
  open: "printOpen",
  close: "printClose",
};

export const printRule: Lowering = lowering(Print, {
  match: ({ source }, types) => (source ? printerOf(source.type, types.index) : true),
  build({ op, source, stringLiteral, punctuation }, b, site, printer) {
    if (source && printer !== true) callLibrary(b, op, printer.name, printer.argumentsFor(b, site.value(source)));
    const mark = MARK_PRINTERS[punctuation];
    if (stringLiteral !== undefined) printString(b, site, op, "vector_print_str", stringLiteral, "printString");
    else if (mark) callLibrary(b, op, mark, []);
    return [];
  },
});
