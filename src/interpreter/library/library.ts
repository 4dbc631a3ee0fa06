// The functions that a program may declare and call without defining them: C's math functions, and those of MLIR's runner.
// The llvm dialect adds the ones that take pointers.
import {
  type AnyOpDef,
  asScalar,
  bf16,
  type Data,
  DialectData,
  decodeFloat,
  elementEvaluatorIn,
  type FloatType,
  f16,
  f32,
  f64,
  i16,
  i64,
  indexType,
  type Machine,
  NoSemantics,
  type Operation,
  poison,
  required,
  type Scalar,
  sameItems,
  symbolName,
  type Type,
  UndefinedBehavior,
  Value,
} from "../../dialects/kit.ts";
import { opOfMathFunction } from "../../dialects/math/libm.ts";
import { parametersOf } from "../../dialects/shared/functions.ts";
import { instantiateOn } from "../../dialects/shared/instantiate.ts";
import { C_INTERFACE, MARKS, type MemRefFunction, memRefFunction } from "../../dialects/shared/runner.ts";
import { printedFloat, printedNumber } from "../../ir/printf-numbers.ts";
import { countDifferences, spellContents, spellLayout } from "./memrefs.ts";

export type LibraryFunction = (args: readonly Data[], machine: Machine) => Data[];

interface Entry {
  readonly inputs: readonly Type[];
  readonly results: readonly Type[];
  readonly run: LibraryFunction;
}

const printing = (inputs: readonly Type[], spell: (number: Scalar) => string): Entry => ({
  inputs,
  results: [],
  run([number], machine): Data[] {
    machine.print?.(spell(number as Scalar));
    return [];
  },
});

const printingAs = (input: Type, shown: Type = input): Entry => printing([input], (x) => printedNumber(x, shown));
const printingMark = (mark: string): Entry => printing([], () => mark);

/** Floats of 16 bits are passed as integers. */
const printingBits = (type: FloatType): Entry =>
  printing([i16], (bits) =>
    printedNumber(bits === poison ? bits : decodeFloat(type.format, BigInt.asUintN(16, BigInt(bits))), type),
  );

const giving = (result: Type, give: () => Data): Entry => ({ inputs: [], results: [result], run: () => [give()] });

const stopping: Entry = {
  inputs: [],
  results: [],
  run(): never {
    throw new UndefinedBehavior("aborts the program");
  },
};

const ON_NUMBERS: ReadonlyMap<string, Entry> = new Map(
  Object.entries({
    printI64: printingAs(i64),
    printU64: printingAs(i64, indexType),
    printF32: printingAs(f32),
    printF64: printingAs(f64),
    printF16: printingBits(f16),
    printBF16: printingBits(bf16),
    printOpen: printingMark(MARKS.open),
    printClose: printingMark(MARKS.close),
    printComma: printingMark(MARKS.comma),
    printNewline: printingMark(MARKS.newline),
    printFlops: printing([f64], (x) => `${x === poison ? "poison" : printedFloat(Number(x) / 1e9, "f")} GFLOPS\n`),
    rtclock: giving(f64, () => performance.now() / 1e3),
    nanoTime: giving(i64, () => BigInt(Math.round(performance.now() * 1e6))),
    abort: stopping,
  }),
);

function onMemRefs(described: MemRefFunction, results: readonly Type[]): LibraryFunction {
  const { action } = described;
  return (args, machine) => {
    if (
      args.length !== (action === "verifyMemRef" ? 2 : 1) ||
      args.some((arg) => typeof arg !== "object" || arg instanceof DialectData)
    )
      throw new NoSemantics(`calls the runner's ${action} with other arguments than it takes`);
    if (action === "verifyMemRef") return results.map(() => countDifferences(args, described));
    const contents = action === "printMemref" ? ` data = \n${spellContents(args[0], described)}` : "";
    machine.print?.(`${spellLayout(args[0], described)}${contents}\n`);
    return [];
  };
}

function computing(def: AnyOpDef, inputs: readonly Type[], fn: Operation): LibraryFunction {
  const operands = inputs.map((type) => new Value(type, undefined, 0));
  const op = instantiateOn(def, operands, inputs[0], {}, fn);
  return (args, machine) => required(elementEvaluatorIn(machine, op), `meaning of ${def.name}`)(args.map(asScalar));
}

/** An index is passed as 64 bits. */
const asPassed = (types: readonly Type[]): Type[] => types.map((type) => (type === indexType ? i64 : type));

/** What the declaration `fn` means, if it has the name and the types of one of the library's functions. */
export function libraryFunction(fn: Operation): LibraryFunction | undefined {
  const name = (symbolName(fn) ?? "").replace(C_INTERFACE, "");
  const { inputs = [], results = [] } = parametersOf(fn) ?? {};
  const entry = ON_NUMBERS.get(name);
  if (entry && sameItems(entry.inputs, asPassed(inputs)) && sameItems(entry.results, asPassed(results)))
    return entry.run;
  const described = memRefFunction(name);
  if (described && results.length === Number(described.action === "verifyMemRef")) return onMemRefs(described, results);
  const def = opOfMathFunction(name, inputs, results);
  return def && computing(def, inputs, fn);
}
