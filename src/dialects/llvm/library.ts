// The functions with pointers that lowered code calls and does not define: C's for memory and text, and the runner's.
import { bytesToString, stringToBytes } from "../../ir/spelling.ts";
import {
  checkedElementCount,
  type Data,
  elementOf,
  forEachIndex,
  i8,
  isNumberType,
  type Machine,
  type MemRefData,
  NoSemantics,
  type Operation,
  poison,
  range,
  required,
  symbolName,
  UndefinedBehavior,
} from "../kit.ts";
import { parametersOf } from "../shared/functions.ts";
import { C_INTERFACE, type MemRefFunction, memRefFunction } from "../shared/runner.ts";
import { memRefAt } from "./lowered.ts";
import { Memory } from "./memory.ts";
import { formatted } from "./printf.ts";
import { unrankedDescriptorType } from "./types.ts";
import { membersOf } from "./values.ts";

interface Caller {
  readonly memory: Memory;
  /** The arguments that follow the fixed ones. */
  readonly rest: readonly Data[];
  /** Gives the number of bytes. */
  print(text: string): bigint;
}

/** How many integers and pointers a function takes, and what it does. */
type Entry = readonly [count: number, run: (args: readonly bigint[], caller: Caller) => Data | undefined];

const sizeOf = (size: bigint): number => Number(BigInt.asUintN(64, size));

function stringAt(address: bigint, memory: Memory): string {
  const bytes: number[] = [];
  for (;;) {
    const byte = memory.load(address + BigInt(bytes.length), i8);
    if (byte === poison) throw new UndefinedBehavior("reads a string that holds poison");
    if (byte === 0n) return bytesToString(Uint8Array.from(bytes));
    bytes.push(Number(byte));
  }
}

/** The rank and the descriptor's address of the unranked memref at `address`. */
const unrankedAt = (address: bigint, memory: Memory): readonly Data[] =>
  membersOf(memory.load(address, unrankedDescriptorType()), unrankedDescriptorType());

const malloc: Entry = [1, ([size], { memory }): Data => memory.allocate(sizeOf(size), "heap")];
const alignedAlloc: Entry = [2, ([, size], { memory }): Data => memory.allocate(sizeOf(size), "heap")];
const free: Entry = [1, ([address], { memory }): undefined => memory.free(address)];
const memmove: Entry = [3, ([to, from, size], { memory }): Data => memory.copy(to, from, sizeOf(size)) ?? to];

function calloc([count, size]: readonly bigint[], { memory }: Caller): Data {
  const bytes = sizeOf(count) * sizeOf(size);
  const address = memory.allocate(bytes, "heap");
  memory.fill(address, 0n, bytes);
  return address;
}

function memrefCopy([elementSize, ...pointers]: readonly bigint[], { memory }: Caller): undefined {
  const [source, target] = pointers.map((address) => memRefAt(unrankedAt(address, memory), i8, memory));
  const addressIn = ({ storage, offset, strides }: MemRefData, at: readonly number[]): bigint =>
    memory.addresses.addressOf(storage, i8) +
    elementSize * BigInt(at.reduce((position, index, dim) => position + index * strides[dim], offset));
  checkedElementCount(source.shape);
  forEachIndex(source.shape, (at) => memory.copy(addressIn(target, at), addressIn(source, at), Number(elementSize)));
}

function printf([format]: readonly bigint[], { memory, rest, print }: Caller): Data {
  return print(formatted(stringAt(format, memory), rest, (address) => stringAt(address, memory)));
}

const LIBRARY: ReadonlyMap<string, Entry> = new Map(
  Object.entries<Entry>({
    malloc,
    free,
    aligned_alloc: alignedAlloc,
    _mlir_memref_to_llvm_alloc: malloc,
    _mlir_memref_to_llvm_free: free,
    _mlir_memref_to_llvm_aligned_alloc: alignedAlloc,
    calloc: [2, calloc],
    memcpy: memmove,
    memmove,
    memset: [3, ([to, byte, size], { memory }): Data => memory.fill(to, byte, sizeOf(size)) ?? to],
    memrefCopy: [3, memrefCopy],
    printf: [1, printf],
    puts: [1, ([text], { memory, print }): Data => print(`${stringAt(text, memory)}\n`)],
    putchar: [1, ([byte], { print }): Data => print(bytesToString(Uint8Array.of(Number(byte)))) && byte],
    printString: [1, ([text], { memory, print }): Data => print(stringAt(text, memory))],
  }),
);

function runEntry([count, run]: Entry, fn: Operation, args: readonly Data[], machine: Machine): Data[] {
  const fixed = args.slice(0, count);
  if (fixed.includes(poison)) throw new UndefinedBehavior(`passes poison to @${symbolName(fn)}`);
  if (fixed.length < count || !fixed.every((arg) => typeof arg === "bigint"))
    throw new NoSemantics(`calls @${symbolName(fn)} with other arguments than C's function takes`);
  const print = (text: string): bigint => {
    machine.print?.(text);
    return BigInt(stringToBytes(text).length);
  };
  const result = run(fixed, { memory: Memory.of(machine), rest: args.slice(count), print });
  return [result ?? poison];
}

/** The memrefs that the lowered arguments of one of the runner's functions stand for. */
function memRefsIn(
  args: readonly Data[],
  isByPointer: boolean,
  { rank, element }: MemRefFunction,
  memory: Memory,
): Data[] {
  const pairs: (readonly Data[])[] = isByPointer
    ? args.map((address): readonly Data[] =>
        rank === undefined ? unrankedAt(address as bigint, memory) : [BigInt(rank), address],
      )
    : range(args.length >> 1).map((i) => args.slice(2 * i, 2 * i + 2));
  return pairs.map((pair) => memRefAt(pair, element, memory));
}

/** Runs `fn`, or what the library has in place of a declaration. */
export function callFunction(fn: Operation, args: readonly Data[], machine: Machine): Data[] {
  const memory = Memory.of(machine);
  const body = required(fn.ask("callableBody"), "function");
  if (!body.isEmpty) return memory.withFrame(() => machine.call(body, args));
  const name = symbolName(fn) ?? "";
  const { inputs, results } = required(parametersOf(fn), "function type");
  const entry = LIBRARY.get(name);
  if (entry) return runEntry(entry, fn, args, machine).slice(0, results.length);
  const plainName = name.replace(C_INTERFACE, "");
  const described = args.every((arg) => typeof arg === "bigint") && memRefFunction(plainName);
  if (described) return machine.call(body, memRefsIn(args, name !== plainName, described, memory));
  if (!inputs.every((type) => isNumberType(elementOf(type))))
    throw new NoSemantics(`passes a pointer or an aggregate to @${name}, which has no body`);
  return machine.call(body, args);
}
