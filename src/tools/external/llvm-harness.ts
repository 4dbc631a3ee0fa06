import { dataOfTensor, tensorOfData } from "../../interpreter/tensors.ts";
import { forEachIndex } from "../../ir/data.ts";
import { range } from "../../ir/lists.ts";
import { quote } from "../../ir/spelling.ts";
import {
  elementOf,
  FloatType,
  type FunctionType,
  IntegerType,
  isNumberType,
  MemRefType,
  RankedType,
  type Type,
  VectorType,
} from "../../ir/types.ts";
import { arrayClassOf, bytesOf, elementCount } from "../../runtime/elements.ts";
import { observed, type Snapshot } from "../values/observe.ts";
import type { Call } from "./toolchain.ts";

// `mlir-runner` calls only functions without arguments. The harness is such a function. It is written in the llvm
// dialect and added after the lowering, so the pipeline under test neither has to lower it nor sees the inputs.

export const HARNESS = "tessera_harness";
const WORD_BYTES = 8;

const rankOf = (type: Type): number => (type instanceof RankedType ? type.rank : 0);
const bytesPerElement = (type: Type): number => arrayClassOf(String(elementOf(type))).BYTES_PER_ELEMENT;

function scalarOf(type: Type): string {
  const element = elementOf(type);
  return element instanceof FloatType ? String(element) : `i${element instanceof IntegerType ? element.width : 64}`;
}

/** A tensor or memref becomes a descriptor: two pointers, an offset, sizes and strides. */
function loweredType(type: Type): string {
  if (!(type instanceof RankedType)) return scalarOf(type);
  const lists = type.rank > 0 ? `, array<${type.rank} x i64>`.repeat(2) : "";
  return `!llvm.struct<(ptr, ptr, i64${lists})>`;
}

export function harnessObstacle({ inputs, results }: FunctionType): string | undefined {
  const isPlain = (type: Type): boolean =>
    isNumberType(type) || (type instanceof RankedType && !(type instanceof VectorType) && isNumberType(type.element));
  const hasLayout = (type: Type): boolean => type instanceof MemRefType && /strided|affine_map/.test(String(type));
  const odd = [...inputs, ...results].find((type) => !isPlain(type)) ?? inputs.find(hasLayout);
  return odd && `mlir-runner cannot be given or return '${odd}'`;
}

class HarnessWriter {
  readonly globals: string[] = [];
  readonly body: string[] = [];
  private readonly file: string;

  constructor(path: string) {
    const texts = [path, "wb"].map((text) => this.global(new TextEncoder().encode(`${text}\0`)));
    this.file = this.value(`llvm.call @fopen(${texts.join(", ")}) : (!llvm.ptr, !llvm.ptr) -> !llvm.ptr`);
  }

  value(op: string): string {
    this.body.push(`%v${this.body.length} = ${op}`);
    return `%v${this.body.length - 1}`;
  }

  integer(value: number): string {
    return this.value(`llvm.mlir.constant(${value} : i64) : i64`);
  }

  /** A pointer to a copy of `bytes`, which may be written. */
  global(bytes: Uint8Array): string {
    const name = `@${HARNESS}_${this.globals.length}`;
    const text = Array.from(bytes, (byte) => `\\${byte.toString(16).padStart(2, "0")}`).join("");
    this.globals.push(`llvm.mlir.global internal ${name}("${text}") {alignment = 64 : i64}`);
    return this.value(`llvm.mlir.addressof ${name} : !llvm.ptr`);
  }

  write(pointer: string, size: number, count: string): void {
    const operands = [pointer, this.integer(size), count, this.file].join(", ");
    this.value(`llvm.call @fwrite(${operands}) : (!llvm.ptr, i64, i64, !llvm.ptr) -> i64`);
  }

  writeScalar(value: string, type: string, size: number): void {
    const slot = this.global(new Uint8Array(WORD_BYTES));
    this.body.push(`llvm.store ${value}, ${slot} : ${type}, !llvm.ptr`);
    this.write(slot, size, this.integer(1));
  }

  /** Its sizes, its strides, and all the elements from its first to its last. */
  writeBuffer(descriptor: string, type: Type): void {
    const field = (...path: number[]): string =>
      this.value(`llvm.extractvalue ${descriptor}[${path.join(", ")}] : ${loweredType(type)}`);
    const sizes = range(rankOf(type)).map((dim) => field(3, dim));
    const strides = range(rankOf(type)).map((dim) => field(4, dim));
    for (const word of [...sizes, ...strides]) this.writeScalar(word, "i64", WORD_BYTES);
    const zero = this.integer(0);
    const one = this.integer(1);
    let span = one;
    for (const [dim, size] of sizes.entries()) {
      const last = this.value(`llvm.sub ${size}, ${one} : i64`);
      const reach = this.value(`llvm.mul ${last}, ${strides[dim]} : i64`);
      span = this.value(`llvm.add ${span}, ${reach} : i64`);
    }
    for (const size of sizes) {
      const isEmpty = this.value(`llvm.icmp "eq" ${size}, ${zero} : i64`);
      span = this.value(`llvm.select ${isEmpty}, ${zero}, ${span} : i1, i64`);
    }
    const first = this.value(
      `llvm.getelementptr ${field(1)}[${field(2)}] : (!llvm.ptr, i64) -> !llvm.ptr, ${scalarOf(type)}`,
    );
    this.write(first, bytesPerElement(type), span);
  }

  close(): void {
    this.value(`llvm.call @fclose(${this.file}) : (!llvm.ptr) -> i32`);
    this.body.push("llvm.return");
  }
}

const stridesOf = (shape: readonly number[]): number[] => shape.map((_, dim) => elementCount(shape.slice(dim + 1)));

/** `lowered`, a module of the llvm dialect, with a function that makes `call` and writes what it gives to `path`. */
export function withHarness(lowered: string, call: Call, path: string): string {
  const { inputs, results } = call.signature;
  const w = new HarnessWriter(path);
  const operands: { name: string; type: string }[] = [];
  const writtenArguments: (() => void)[] = [];
  for (const [i, type] of inputs.entries()) {
    const { shape, data } = tensorOfData(call.args[i], type);
    const pointer = w.global(bytesOf(data));
    if (type instanceof RankedType) {
      const words = [0, ...shape, ...stridesOf(shape)].map((word) => ({ name: w.integer(word), type: "i64" }));
      operands.push({ name: pointer, type: "!llvm.ptr" }, { name: pointer, type: "!llvm.ptr" }, ...words);
    } else
      operands.push({ name: w.value(`llvm.load ${pointer} : !llvm.ptr -> ${scalarOf(type)}`), type: scalarOf(type) });
    if (type instanceof MemRefType)
      writtenArguments.push(() => w.write(pointer, bytesPerElement(type), w.integer(data.length)));
  }
  const types = results.map(loweredType);
  const packed = types.length > 1 ? `!llvm.struct<(${types.join(", ")})>` : (types[0] ?? "()");
  const names = operands.map(({ name }) => name).join(", ");
  const op = `llvm.call @${quote(call.function)}(${names}) : (${operands.map(({ type }) => type).join(", ")}) -> ${packed}`;
  if (results.length === 0) w.body.push(op);
  const returned = results.length === 0 ? "" : w.value(op);
  for (const [i, type] of results.entries()) {
    const result = results.length > 1 ? w.value(`llvm.extractvalue ${returned}[${i}] : ${packed}`) : returned;
    if (type instanceof RankedType) w.writeBuffer(result, type);
    else w.writeScalar(result, types[i], bytesPerElement(type));
  }
  for (const write of writtenArguments) write();
  w.close();
  const harness = [
    "llvm.func @fopen(!llvm.ptr, !llvm.ptr) -> !llvm.ptr",
    "llvm.func @fwrite(!llvm.ptr, i64, i64, !llvm.ptr) -> i64",
    "llvm.func @fclose(!llvm.ptr) -> i32",
    ...w.globals,
    `llvm.func @${HARNESS}() {\n${w.body.join("\n")}\n}`,
  ];
  const end = lowered.lastIndexOf("\n}") + 1;
  return `${lowered.slice(0, end)}${harness.join("\n")}\n${lowered.slice(end)}`;
}

/** The results and memref arguments that the harness wrote. Throws a `RangeError` if they make no sense. */
export function readHarnessOutput(bytes: Uint8Array, { signature, args }: Call): Snapshot[] {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let at = 0;
  const word = (): number => {
    at += WORD_BYTES;
    return Number(view.getBigInt64(at - WORD_BYTES, true));
  };
  const elements = (type: Type, shape: readonly number[], strides: readonly number[]): Snapshot => {
    const size = bytesPerElement(type);
    const count = elementCount(shape);
    const span = count === 0 ? 0 : shape.reduce((sum, extent, dim) => sum + (extent - 1) * strides[dim], 1);
    if (span < 0 || at + span * size > bytes.length) throw new RangeError("a result is cut short");
    const data = new (arrayClassOf(String(elementOf(type))))(count);
    const target = bytesOf(data);
    let next = 0;
    forEachIndex(shape, (indices) => {
      const from = at + size * indices.reduce((sum, index, dim) => sum + index * strides[dim], 0);
      target.set(bytes.subarray(from, from + size), size * next++);
    });
    at += span * size;
    return observed("", type, dataOfTensor({ type: String(elementOf(type)), shape, data }, type)).value;
  };
  const results = signature.results.map((type): Snapshot => {
    const shape = range(rankOf(type)).map(word);
    return elements(type, shape, shape.map(word));
  });
  const written = signature.inputs.flatMap((type, i): Snapshot[] => {
    if (!(type instanceof MemRefType)) return [];
    const { shape } = tensorOfData(args[i], type);
    return [elements(type, shape, stridesOf(shape))];
  });
  return [...results, ...written];
}
