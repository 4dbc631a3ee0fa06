// What lowered code calls and does not define: the C library's memory functions, and the runner's `memrefCopy`.
import {
  type Data,
  IntegerType,
  type Machine,
  type Operation,
  poison,
  required,
  symbolName,
  type Type,
  UndefinedBehavior,
} from "../kit.ts";
import { copyInto } from "../memref/memory.ts";
import { unrankedMemRefOf } from "./lowered.ts";
import { Memory } from "./memory.ts";
import { unrankedDescriptorType } from "./types.ts";
import { membersOf } from "./values.ts";

type LibraryFunction = (args: readonly bigint[], memory: Memory) => Data | undefined;

const sizeOf = (size: bigint): number => Number(BigInt.asUintN(64, size));

function memrefCopy([elementSize, ...pointers]: readonly bigint[], memory: Memory): undefined {
  const type = unrankedDescriptorType();
  const element = IntegerType.get(8 * Number(elementSize));
  const [source, target] = pointers.map((at) =>
    unrankedMemRefOf(membersOf(memory.load(at, type), type), element, memory),
  );
  copyInto(target, source);
}

const LIBRARY = new Map<string, LibraryFunction>([
  ["malloc", ([size], memory): Data => memory.allocate(sizeOf(size), "heap")],
  ["aligned_alloc", ([, size], memory): Data => memory.allocate(sizeOf(size), "heap")],
  ["free", ([address], memory): undefined => memory.free(address)],
  ["memrefCopy", memrefCopy],
]);

/** Runs `fn`, on arguments of `types`. */
export function callFunction(fn: Operation, args: readonly Data[], _types: readonly Type[], machine: Machine): Data[] {
  const memory = Memory.of(machine);
  const body = required(fn.ask("callableBody"), "function");
  const provided = body.isEmpty && LIBRARY.get(symbolName(fn) ?? "");
  if (!provided) return memory.withFrame(() => machine.call(body, args));
  if (args.includes(poison)) throw new UndefinedBehavior("passes poison to the library");
  const result = provided(args as readonly bigint[], memory);
  return result === undefined ? [] : [result];
}
