import assert from "node:assert/strict";
import { parse } from "../api/ir.ts";
import { type Data, MemRefData, ShapedData } from "../ir/data.ts";
import { required } from "../ir/lists.ts";
import { symbolIn } from "../ir/symbols.ts";
import { DYNAMIC, elementOf, FloatType, MemRefType, RankedType, type Type } from "../ir/types.ts";
import { interpretMain, optimized } from "./ir.ts";

/**
 * The text of a `linalg.generic`, from maps such as `"i, j: j; i, j"`: the loops, and then each operand's indices. A loop
 * in capitals is a reduction.
 */
export function generic(maps: string, operands: string, body: string, results = ""): string {
  const [loops, indices] = maps.split(":");
  const written = indices.split(";").map((each) => `affine_map<(${loops}) -> (${each})>`);
  const kinds = (loops.match(/\w+/g) ?? []).map((loop) => (/[A-Z]/.test(loop) ? '"reduction"' : '"parallel"'));
  return `linalg.generic {indexing_maps = [${written}], iterator_types = [${kinds}]} ${operands} {
    ^bb0${body}
  }${results && ` -> (${results})`}`;
}

/** Small whole numbers, so that float sums are exact in any order. */
function sampleOf(type: Type, salt: number, dynamicSize: number): Data {
  const numberAt = (position: number): number | bigint => {
    const value = ((position * 7 + salt * 5) % 11) - 3;
    return elementOf(type) instanceof FloatType ? value : BigInt(value);
  };
  if (!(type instanceof RankedType)) return numberAt(0);
  const shape = type.shape.map((size) => (size === DYNAMIC ? dynamicSize : size));
  const data = ShapedData.generate(shape, (_, position) => numberAt(position));
  return type instanceof MemRefType ? MemRefData.holding(data) : data;
}

/** The results of `@main` on sample arguments, and then what its buffer arguments hold. */
export function outcomeOf(text: string, dynamicSize = 3): Data[] {
  const { body } = required(symbolIn(parse(text), "main")?.ask("callableBody"), "@main");
  const args = body.arguments.map(({ type }, i) => sampleOf(type, i, dynamicSize));
  const observed = [...interpretMain(text, ...args), ...args.filter((arg) => arg instanceof MemRefData)];
  return observed.map((data) => {
    const contents = data instanceof MemRefData ? data.snapshot() : data;
    return contents instanceof ShapedData ? new ShapedData(contents.shape, Array.from(contents.elements)) : contents;
  });
}

/** Asserts that `@main` computes in `rewritten` what it does in `text`, and gives the ops that are left directly in it. */
export function opsOfEquivalent(text: string, rewritten: string, dynamicSize?: number): string {
  assert.deepEqual(outcomeOf(rewritten, dynamicSize), outcomeOf(text, dynamicSize), rewritten);
  const { body } = required(symbolIn(parse(rewritten), "main")?.ask("callableBody"), "@main");
  const shown = body.ops.filter((op) => !op.has("constant") && !op.has("terminator") && !op.name.endsWith(".dim"));
  return shown.map(({ name }) => name.split(".")[1]).join(" ");
}

/** The same for what `pipeline` makes of `text`. */
export function opsAfter(pipeline: string, text: string, dynamicSize?: number): string {
  return opsOfEquivalent(text, optimized(text, pipeline), dynamicSize);
}

/** `@main`, where `body` defines the result `%r` if there is a `type`. */
export function main(parameters: string, body: string, type = ""): string {
  return `func.func @main(${parameters}) ${type && `-> ${type}`} {\n${body}\nreturn ${type && `%r : ${type}`}\n}`;
}

/** `@main` of one named op, such as `matmul` on "2x3 3x4 2x4". Its operands are `%0`, `%1` and so on. */
export function namedOp(name: string, shapes: string, container = "tensor", element = "f32"): string {
  const types = shapes.split(" ").map((shape) => `${container}<${shape && `${shape}x`}${element}>`);
  const names = types.map((_, i) => `%${i}`);
  const result = container === "tensor" ? types[types.length - 1] : "";
  const operands = `ins(${names.slice(0, -1)} : ${types.slice(0, -1)}) outs(${names.at(-1)} : ${types.at(-1)})`;
  const op = result ? `%r = linalg.${name} ${operands} -> ${result}` : `linalg.${name} ${operands}`;
  return main(types.map((type, i) => `${names[i]}: ${type}`).join(), op, result);
}
