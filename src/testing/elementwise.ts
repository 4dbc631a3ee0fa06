import assert from "node:assert/strict";
import { inspect } from "node:util";
import fc from "fast-check";
import { parse } from "../api/ir.ts";
import * as func from "../dialects/func/ops.ts";
import {
  decodeFloat,
  FloatType,
  type NumberType,
  normalizer,
  poison,
  range,
  required,
  type Scalar,
  ShapedData,
  symbolIn,
  TensorType,
  type Type,
} from "../dialects/kit.ts";
import { Interpreter, InterpreterError } from "../interpreter/interpreter.ts";
import { dataOfTensor, elementsOfData, tensorOfData } from "../interpreter/tensors.ts";
import { modelOf } from "./compiled.ts";

/** The operands or the results for one element. */
export type Row = readonly Scalar[];

/** Scalar code from `%a`, `%b` and `%c` to the results of `%r`, or to `%r0`, `%r1` and so on. */
export class ScalarProgram {
  readonly inputs: readonly Type[];
  private readonly outputs: readonly Type[];
  readonly text: string;
  /** Nothing where the behaviour is undefined. */
  readonly interpret: (row: Row) => Row | undefined;

  constructor(
    inputs: readonly string[],
    outputs: readonly string[],
    body: string,
    /** How failures name each result. */
    private readonly labels: readonly string[] = outputs.map(() => body),
  ) {
    const list = (types: readonly string[], spell: (type: string, i: number) => string): string =>
      types.map(spell).join(", ");
    const tensors = (types: readonly string[]): string => list(types, (type) => `tensor<?x${type}>`);
    const parameters = list(inputs, (type, i) => `%${"abc"[i]}: ${type}`);
    const results = `${list(outputs, (_, i) => (body.includes("%r0 =") ? `%r${i}` : `%r#${i}`))} : ${outputs}`;
    const lines = body.replaceAll(";", "\n");
    const scalar = `func.func @main(${parameters}) -> (${outputs}) { ${lines}\n return ${results} }`;
    const fn = required(symbolIn(parse(scalar), "main"), "@main");
    ({ inputs: this.inputs, results: this.outputs } = func.Func.view(fn).function_type);
    const interpreter = new Interpreter();
    this.interpret = (row): Row | undefined => {
      try {
        return interpreter.call(fn.regions[0], row) as Row;
      } catch (error) {
        if (error instanceof InterpreterError && error.reason === "undefined-behavior") return undefined;
        throw error;
      }
    };
    this.text = `func.func @main(${list(inputs, (type, i) => `%input${i}: tensor<?x${type}>`)}) -> (${tensors(outputs)}) {
      %first = arith.constant 0 : index
      %size = tensor.dim %input0, %first : tensor<?x${inputs[0]}>
      ${outputs.map((type, i) => `%init${i} = tensor.empty(%size) : tensor<?x${type}>`).join("\n")}
      %all:${outputs.length} = linalg.generic {
          indexing_maps = [${list([...inputs, ...outputs], () => "affine_map<(i) -> (i)>")}], iterator_types = ["parallel"]}
          ins(${list(inputs, (_, i) => `%input${i}`)} : ${tensors(inputs)})
          outs(${list(outputs, (_, i) => `%init${i}`)} : ${tensors(outputs)}) {
        ^body(${parameters}, ${list(outputs, (type, i) => `%old${i}: ${type}`)}):
          ${lines}
          linalg.yield ${results}
      } -> (${tensors(outputs)})
      return ${list(outputs, (_, i) => `%all#${i}`)} : ${tensors(outputs)}
    }`;
  }

  /** A result for each of `ops`, which may use what `setUp` defines. */
  static ofEach(inputs: readonly string[], ops: readonly string[], setUp = ""): ScalarProgram {
    const outputs = ops.map((op) => (/^(arith\.cmp|math\.is)/.test(op) ? "i1" : op.slice(op.lastIndexOf(" ") + 1)));
    return new ScalarProgram(inputs, outputs, [setUp, ...ops.map((op, i) => `%r${i} = ${op}`)].join(";"), ops);
  }

  /** Compiles it as the body of a loop over tensors, and runs that on `rows`. */
  async run(rows: readonly Row[]): Promise<Row[]> {
    const tensorOf = (element: Type): TensorType => TensorType.get([rows.length], element);
    const model = await modelOf(this.text);
    const tensors = await model.run(
      this.inputs.map((type, i) =>
        tensorOfData(
          ShapedData.generate([rows.length], ([at]) => rows[at][i]),
          tensorOf(type),
        ),
      ),
    );
    const columns = await Promise.all(
      tensors.map(async (tensor, i) => elementsOfData(dataOfTensor(await tensor.toData(), tensorOf(this.outputs[i])))),
    );
    return rows.map((_, at) => columns.map(({ elements }) => elements[at]));
  }

  /** Asserts that the compiled code gives the interpreter's results, wherever those are defined. */
  async assertMatches(
    given: readonly Row[] = sampleRows(this.inputs),
    agree: (actual: Scalar, expected: Scalar) => boolean = Object.is,
  ): Promise<void> {
    const cases = given.flatMap((row) => {
      const expected = this.interpret(row);
      return expected ? { row, expected } : [];
    });
    assert.ok(cases.length > 0);
    const actual = await this.run(cases.map(({ row }) => row));
    for (const [at, { row, expected }] of cases.entries())
      for (const [i, value] of expected.entries())
        if (value !== poison && !agree(actual[at][i], value))
          assert.fail(`${this.labels[i]} of ${inspect(row)} gave ${inspect(actual[at][i])}, not ${inspect(value)}`);
  }
}

function fromBits(type: NumberType, bits: bigint): Scalar {
  return type instanceof FloatType
    ? decodeFloat(type.format, BigInt.asUintN(type.width, bits))
    : normalizer(type)(bits);
}

export const allValuesOf = (type: NumberType): Scalar[] => range(2 ** type.width).map((i) => fromBits(type, BigInt(i)));

function edgeValuesOf(type: NumberType): Scalar[] {
  const top = 1n << BigInt(type.width - 1);
  const patterns = [0n, 1n, 3n, top / 2n, top - 1n];
  if (!(type instanceof FloatType))
    return [...patterns, BigInt(type.width - 1), top].flatMap((bits) => [bits, -bits]).map(normalizer(type));
  const normal = 1n << BigInt(type.format.fractionBits);
  const magnitudes = [...patterns, normal - 1n, normal, top - normal - 1n, top - normal].map((bits) =>
    fromBits(type, bits),
  );
  return [...magnitudes, 0.5, 1, 2.5, 3].flatMap((x) => [Number(x), -Number(x)]).map(normalizer(type));
}

/** Seeded bit patterns of any length. */
export function randomValuesOf(type: NumberType, count: number, seed: number): Scalar[] {
  const pattern = fc.tuple(fc.bigInt(0n, 2n ** 64n - 1n), fc.bigInt(0n, BigInt(type.width - 1)));
  return fc
    .sample(fc.noBias(pattern), { seed, numRuns: count })
    .map(([bits, shift]) =>
      fromBits(type, type instanceof FloatType ? bits : BigInt.asIntN(type.width, bits) >> shift),
    );
}

export const combinations = (columns: readonly (readonly Scalar[])[]): Row[] =>
  columns.reduce<Row[]>((rows, column) => rows.flatMap((row) => column.map((value) => [...row, value])), [[]]);

const EXHAUSTIVE_BITS = 10;
const RANDOM_ROWS = 200;

/** Every combination where there are few, and otherwise those of edge values and some random ones. */
export function sampleRows(inputs: readonly Type[]): Row[] {
  const types = inputs as readonly NumberType[];
  if (types.reduce((sum, { width }) => sum + width, 0) <= EXHAUSTIVE_BITS) return combinations(types.map(allValuesOf));
  const random = types.map((type, seed) => randomValuesOf(type, RANDOM_ROWS, seed));
  return [
    ...combinations(types.map(edgeValuesOf)),
    ...range(RANDOM_ROWS).map((at) => random.map((column) => column[at])),
  ];
}
