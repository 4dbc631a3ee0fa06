import * as func from "../../../dialects/func/ops.ts";
import { i64, type Operation, type Type, typesOf } from "../../../dialects/kit.ts";
import { CANCEL_SLOT } from "../../../runtime/backend.ts";
import { Status, Word } from "../../../runtime/native-abi.ts";
import { isKernel, isRoutine, LAUNCH_PARAMETERS } from "../../kernel-functions.ts";
import type { Linker } from "../linker.ts";
import type { FunctionWriter } from "./function-writer.ts";
import { resize } from "./instructions.ts";
import { type Operand, spellType } from "./writer/spelling.ts";

// Every function but a routine takes its arguments from the slots, leaves its results there, and returns a `Status`.

export const HOST_PARAMETERS = "ptr %slots, ptr %context, i64 %stackEnd";
export const KERNEL_PARAMETERS = "ptr %slots, ptr %context, i64 %begin, i64 %end, ptr %scratch";

export const symbolOf = (linker: Linker, fn: Operation): string =>
  `@f${linker.positionOf(func.Func.view(fn).sym_name)}`;

const wordAt = (w: FunctionWriter, base: string, position: number): string =>
  `ptr ${w.named(`getelementptr i64, ptr ${base}, i64 ${position}`)}`;

export function loadSlots(w: FunctionWriter, types: readonly Type[]): Operand[] {
  return types.map((type, slot) => w.value(type, `load ${spellType(type)}, ${wordAt(w, "%slots", slot)}`));
}

export function storeSlots(w: FunctionWriter, values: readonly Operand[]): void {
  for (const [slot, value] of values.entries()) w.line(`store ${value}, ${wordAt(w, "%slots", slot)}`);
}

/** One of the addresses that the runtime has put in the context. */
export const contextPointer = (w: FunctionWriter, word: number): string =>
  w.named(`load ptr, ${wordAt(w, "%context", word)}`);

/** Calls into the runtime, and gives its answer. An answer of 0 means that it has an error to throw. */
export function callHost(w: FunctionWriter, word: number, args: readonly (string | Operand)[]): string {
  const answer = w.named(`call i64 ${contextPointer(w, word)}(${args.join(", ")})`);
  w.require(w.named(`icmp ne i64 ${answer}, 0`), () => Status.hostError);
  return answer;
}

/** Ends the call if it has been cancelled. The host does this in each trip of a loop, and before each call. */
export function poll(w: FunctionWriter): void {
  const flag = w.named(`load volatile i32, ${wordAt(w, "%slots", CANCEL_SLOT)}`);
  w.require(w.named(`icmp eq i32 ${flag}, 0`), () => Status.cancelled);
}

export function writeAssertion(w: FunctionWriter, op: Operation): Operand[] {
  const { site, compared } = w.linker.check(op);
  w.require(w.get(op.operand(0)).name, () => {
    const [first = "i64 0", second = "i64 0"] = compared.map((value) => resize(w, "sext", w.get(value), i64));
    w.line(`store i64 ${site}, ${wordAt(w, "%context", Word.site)}`);
    w.line(`store ${first}, ${wordAt(w, "%context", Word.first)}`);
    w.line(`store ${second}, ${wordAt(w, "%context", Word.second)}`);
    return Status.failedCheck;
  });
  return [];
}

function callFunction(w: FunctionWriter, fn: Operation, parameters: string): void {
  const status = w.named(`call i32 ${symbolOf(w.linker, fn)}(${parameters})`);
  w.require(w.named(`icmp eq i32 ${status}, ${Status.done}`), () => status);
}

/** A trip through the runtime takes longer than a small kernel does, so those are called from here. */
function writeLaunch(w: FunctionWriter, op: Operation, kernel: Operation): void {
  const { callee, args } = func.Call.view(op);
  const [, units, operations, bytes, scratch] = args.slice(0, LAUNCH_PARAMETERS.length).map(w.get);
  storeSlots(w, args.slice(LAUNCH_PARAMETERS.length).map(w.get));
  const [direct, hosted, done] = [w.freshLabel(), w.freshLabel(), w.freshLabel()];
  const limit = w.named(`uitofp i64 ${w.named(`load i64, ${wordAt(w, "%context", Word.directWork)}`)} to double`);
  const isSmall = w.named(`fcmp olt double ${w.named(`fadd ${operations}, ${bytes.name}`)}, ${limit}`);
  const isDirect = w.named(`and i1 ${isSmall}, ${w.named(`icmp eq ${scratch}, 0`)}`);
  w.end(`br i1 ${isDirect}, label %${direct}, label %${hosted}`, direct);
  callFunction(w, kernel, `ptr %slots, ptr %context, i64 0, ${units}, ptr null`);
  w.end(`br label %${done}`, hosted);
  const site = w.linker.site(op, { text: callee });
  callHost(w, Word.launch, [
    `i32 ${site}`,
    `i32 ${w.linker.kernels.indexOf(kernel)}`,
    units,
    operations,
    bytes,
    scratch,
  ]);
  w.end(`br label %${done}`, done);
}

export function writeCall(w: FunctionWriter, op: Operation): Operand[] {
  const { callee, args } = func.Call.view(op);
  const fn = w.linker.functions[w.linker.positionOf(callee)];
  if (isRoutine(fn)) {
    w.line(`call void ${symbolOf(w.linker, fn)}(${args.map(w.get).join(", ")})`);
    return [];
  }
  if (isKernel(fn)) {
    writeLaunch(w, op, fn);
    return [];
  }
  poll(w);
  w.declare("ptr @llvm.stacksave()");
  const top = w.named(`ptrtoint ptr ${w.named("call ptr @llvm.stacksave()")} to i64`);
  w.require(w.named(`icmp ugt i64 ${top}, %stackEnd`), () => Status.tooDeep);
  storeSlots(w, args.map(w.get));
  callFunction(w, fn, HOST_PARAMETERS);
  return loadSlots(w, typesOf(op.results));
}
