import * as func from "../../../dialects/func/ops.ts";
import { type Operation, range, typesOf } from "../../../dialects/kit.ts";
import * as scf from "../../../dialects/scf/ops.ts";
import { laneCount } from "../../../dialects/vector/shapes.ts";
import { Status } from "../../../runtime/native-abi.ts";
import { isKernel, isRoutine, LAUNCH_PARAMETERS } from "../../kernel-functions.ts";
import type { Linker } from "../linker.ts";
import { HOST_PARAMETERS, KERNEL_PARAMETERS, loadSlots, storeSlots, symbolOf } from "./calls.ts";
import { FunctionWriter } from "./function-writer.ts";
import type { Machine } from "./machines.ts";
import { writeOp } from "./ops.ts";
import { reserveStackBuffers, stackBufferBytesOf } from "./stack-buffers.ts";
import { Operand, spellType } from "./writer/spelling.ts";

/** The most stack that a host function takes: this much for each value or lane, all of which it may spill, and for itself. */
const [VALUE_STACK_BYTES, FRAME_BYTES] = [16, 256];
/** Host code with more stack than this is a model, or a layer of one. */
const LONG_FUNCTION_BYTES = 2048;
/** Starting clang takes as long as compiling about this many characters. */
const MIN_UNIT_LENGTH = 30_000;

/** Text that is compiled by itself, and the intrinsics that it calls. */
interface Unit {
  text: string;
  readonly machine: Machine;
  readonly declarations: Set<string>;
}

function survey(fn: Operation): { stackBytes: number; repeats: boolean } {
  let [values, repeats] = [0, false];
  fn.walk((op) => {
    values += op.results.reduce((sum, { type }) => sum + laneCount(type), 0);
    repeats ||= [scf.For, scf.While, scf.Parallel].some((loop) => op.def === loop);
  });
  return { stackBytes: FRAME_BYTES + values * VALUE_STACK_BYTES, repeats };
}

function addRoutine(unit: Unit, linker: Linker, fn: Operation): void {
  const w = new FunctionWriter(linker, unit.machine, fn, unit.declarations, writeOp);
  const { body } = func.Func.view(fn).body;
  const parameters = body.arguments.map(({ type, index }) => new Operand(type, `%p${index}`));
  w.block(body, parameters);
  unit.text += `define hidden void ${symbolOf(linker, fn)}(${parameters.join(", ")}) #0 {\n${w.text}\n  ret void\n}\n`;
}

function declarationOf(linker: Linker, fn: Operation): string {
  const { inputs } = func.Func.view(fn).function_type;
  const symbol = symbolOf(linker, fn);
  return `declare hidden ${isRoutine(fn) ? `void ${symbol}(${inputs.map(spellType).join(", ")})` : `i32 ${symbol}(${KERNEL_PARAMETERS})`}`;
}

function addFunction(unit: Unit, linker: Linker, fn: Operation): void {
  const w = new FunctionWriter(linker, unit.machine, fn, unit.declarations, writeOp);
  const { body } = func.Func.view(fn).body;
  if (!w.isKernel) reserveStackBuffers(w, fn);
  // The other launch parameters are for the runtime only.
  const given = w.isKernel
    ? LAUNCH_PARAMETERS.map((type, i) => new Operand(type, ["%begin", "%end"][i] ?? "zeroinitializer"))
    : [];
  storeSlots(w, w.block(body, [...given, ...loadSlots(w, typesOf(body.arguments.slice(given.length)))]));
  // A model's host code is long and runs once a call: optimizing it would be most of the compile time.
  const isOptimized = w.isKernel || survey(fn).repeats || survey(fn).stackBytes < LONG_FUNCTION_BYTES;
  const head = `i32 ${symbolOf(linker, fn)}(${w.isKernel ? KERNEL_PARAMETERS : HOST_PARAMETERS})`;
  unit.text += `define hidden ${head} #0 ${isOptimized ? "" : "optnone "}{\n${w.text}\n  ret i32 ${Status.done}\n}\n`;
}

/** The body of a function that calls the one of `functions` that `%position` picks. */
function selecting(linker: Linker, functions: readonly Operation[], parameters: string): string {
  const cases = functions.map((_, i) => `i32 ${i}, label %case${i}`).join(" ");
  const calls = functions.map(
    (fn, i) => `case${i}:\n  %status${i} = call i32 ${symbolOf(linker, fn)}(${parameters})\n  ret i32 %status${i}\n`,
  );
  return `  switch i32 %position, label %none [${cases}]\n${calls.join("")}none:\n  unreachable\n`;
}

/** A call is made only while the stack has room for the largest function. */
function entryPoints(linker: Linker, hosts: readonly Operation[]): string {
  const largest = hosts.reduce((most, fn) => Math.max(most, survey(fn).stackBytes + stackBufferBytesOf(linker, fn)), 0);
  return `define i32 @call(i32 %position, ptr %slots, ptr %context, i64 %stackBytes) #0 {
  %pointer = call ptr @llvm.stacksave()
  %top = ptrtoint ptr %pointer to i64
  %room = sub i64 %stackBytes, ${largest}
  %stackEnd = sub i64 %top, %room
${selecting(linker, linker.exported, HOST_PARAMETERS)}}
define i32 @kernel(i32 %position, ${KERNEL_PARAMETERS}) #0 {
${selecting(linker, linker.kernels, KERNEL_PARAMETERS)}}
`;
}

/** The module as LLVM IR, in at most `maxUnits` texts that can be compiled at once. Linked, they export `call` and `kernel`. */
export function llvmUnits(linker: Linker, machine: Machine, maxUnits: number): string[] {
  const units = range(maxUnits).map((): Unit => ({ text: "", machine, declarations: new Set() }));
  const [first] = units;
  const hosts = linker.functions.filter((fn) => !isKernel(fn) && !isRoutine(fn));
  first.text = entryPoints(linker, hosts);
  first.declarations.add("declare ptr @llvm.stacksave()");
  for (const fn of hosts) addFunction(first, linker, fn);
  for (const fn of linker.functions.filter((each) => !hosts.includes(each))) {
    const lengthOf = ({ text }: Unit): number => text.length || MIN_UNIT_LENGTH;
    const unit = units.reduce((shortest, each) => (lengthOf(each) < lengthOf(shortest) ? each : shortest));
    (isRoutine(fn) ? addRoutine : addFunction)(unit, linker, fn);
    for (const other of units) if (other !== unit) other.declarations.add(declarationOf(linker, fn));
  }
  // Without tail calls, endless recursion runs out of stack, as it does in Wasm. The code links to no library.
  const attributes = `attributes #0 = { nounwind noinline "disable-tail-calls"="true" "no-builtins" "target-features"="${machine.features.map((feature) => `+${feature}`)}" }`;
  return units
    .filter(({ text }) => text)
    .map(({ text, declarations }) => [text, ...declarations, attributes, ""].join("\n"));
}
