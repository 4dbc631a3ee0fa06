import * as arith from "../../../dialects/arith/ops.ts";
import * as func from "../../../dialects/func/ops.ts";
import {
  bitLength,
  constantInt,
  elementBytes,
  i8,
  type Operation,
  type Value,
  VectorType,
} from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as scf from "../../../dialects/scf/ops.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { ALIGNMENT } from "../../../runtime/module-format.ts";
import { WASM_DATA_ADDRESS } from "../../../runtime/wasm-backend.ts";
import { isKernel, LAUNCH_PARAMETERS } from "../../kernel-functions.ts";
import { cannotCompile } from "../../unsupported.ts";
import { type FunctionWriter, pollingBy } from "./function-writer.ts";
import { isShift, SCALAR_INSTRUCTIONS, VECTOR_INSTRUCTIONS } from "./instructions.ts";
import { loadFromSlots, MAX_PASSED, slotAt, storeInSlots } from "./limits.ts";
import { addressOf, isOnlyInAddresses, load, store } from "./memory.ts";
import {
  broadcast,
  fromElements,
  isFoldedIntoUser,
  laneOf,
  multiplyAdd,
  pickExtremum,
  reduce,
  shift,
  shuffle,
  sumWithQuads,
} from "./vectors.ts";

/** Either writes the op, or gives code that pushes its results. */
type Writer = (w: FunctionWriter, op: Operation) => string | undefined;

function writeLoop(
  w: FunctionWriter,
  counter: Value,
  lower: Value,
  upper: Value,
  step: Value,
  sign: string,
  writeBody: () => void,
): void {
  const [label, type] = [w.freshLabel(), w.typeOf(counter.type)];
  w.line(w.get(lower), `local.tee ${w.localOf(counter)}`, w.get(upper), `${type}.lt_${sign} if loop ${label}`);
  if (!w.isKernel) w.line(w.polling());
  writeBody();
  // A kernel's counters never come near wrapping. Elsewhere, the distance to the end is what is compared.
  const advance = `${w.get(counter)} ${w.get(step)} ${type}.add`;
  if (w.addresses) {
    const goesOn = w.addresses.advance(upper) ?? `${w.get(counter)} ${w.get(upper)} ${type}.lt_${sign}`;
    w.line(advance, w.set([counter]), goesOn);
  } else w.line(w.get(upper), w.get(counter), `${type}.sub`, w.get(step), `${type}.gt_u`, advance, w.set([counter]));
  w.line(`br_if ${label} end end`);
}

const writeFor: Writer = (w, op) => {
  const { lowerBound, upperBound, step, initArgs, region } = scf.For.view(op);
  const [counter, ...carried] = region.body.arguments;
  w.assign(carried, initArgs);
  writeLoop(w, counter, lowerBound, upperBound, step, op.attribute("unsignedCmp") ? "u" : "s", () =>
    w.assign(carried, w.block(region.body)),
  );
  w.assign(op.results, carried);
  return undefined;
};

/** One that scheduling left alone runs on one thread. */
const writeParallel: Writer = (w, op) => {
  const { lowerBound, upperBound, step, region } = scf.Parallel.view(op);
  const nest = (depth: number): void =>
    depth === step.length
      ? void w.block(region.body)
      : writeLoop(w, region.body.arguments[depth], lowerBound[depth], upperBound[depth], step[depth], "s", () =>
          nest(depth + 1),
        );
  if (op.results.length > 0) cannotCompile(op, "it has reductions");
  nest(0);
  return undefined;
};

const writeIf: Writer = (w, op) => {
  for (const result of op.results) w.localOf(result);
  w.line(w.get(op.operand(0)));
  for (const [i, { entry }] of op.regions.entries()) {
    w.line(i === 0 ? "if" : "else");
    if (entry) w.assign(op.results, w.block(entry));
  }
  w.line("end");
  return undefined;
};

const writeWhile: Writer = (w, op) => {
  const { inits, before, after } = scf.While.view(op);
  const label = w.freshLabel();
  w.assign(before.body.arguments, inits);
  for (const argument of after.body.arguments) w.localOf(argument);
  w.line(`loop ${label}`, w.polling());
  const [condition, ...forwarded] = w.block(before.body);
  w.line(w.get(condition));
  w.assign(after.body.arguments, forwarded);
  w.line("if");
  w.assign(before.body.arguments, w.block(after.body));
  w.line(`br ${label} end end`);
  w.assign(op.results, after.body.arguments);
  return undefined;
};

const writeCall: Writer = (w, op) => {
  const { callee, args } = func.Call.view(op);
  const position = w.linker.positionOf(callee);
  const fn = w.linker.functions[position];
  if (!isKernel(fn)) {
    if (!w.isKernel) w.line(pollingBy("global", "$calls"));
    storeInSlots(w, args.slice(MAX_PASSED), MAX_PASSED);
    w.line(...args.slice(0, MAX_PASSED).map(w.get), `call $f${position}`);
    w.line(w.set(op.results.slice(0, MAX_PASSED)));
    loadFromSlots(w, op.results.slice(MAX_PASSED), MAX_PASSED);
    return undefined;
  }
  const [, units, operations, bytes, scratch] = args.map(w.get);
  for (const [slot, value] of args.slice(LAUNCH_PARAMETERS.length).entries()) w.line(store(w, value, slotAt(slot)));
  return `i32.const ${w.linker.site(op, { text: callee })} i32.const ${w.linker.kernels.indexOf(fn)} ${units} f64.convert_i64_u ${operations} ${bytes} ${scratch} f64.convert_i64_u call $launch`;
};

const writeAllocation: Writer = (w, op) => {
  const { type } = memref.Alloc.view(op).memref;
  const [count] = op.operands;
  const size = elementBytes(type.element);
  if (!w.isKernel)
    return `i32.const ${w.linker.site(op)} ${count ? `${w.get(count)} f64.convert_i64_u` : `f64.const ${type.elementCount}`} f64.const ${size} f64.mul call $allocate`;
  return `local.get $scratch local.get $scratch ${w.get(count)} i32.const ${size} i32.mul i32.add i32.const ${ALIGNMENT - 1} i32.add i32.const ${-ALIGNMENT} i32.and local.set $scratch`;
};

const writeAssertion: Writer = (w, op) => {
  const { site, compared } = w.linker.check(op);
  const values = compared.map((value) => `${w.get(value)} ${w.typeOf(value.type) === "i32" ? "i64.extend_i32_s" : ""}`);
  return `${w.get(op.operand(0))} i32.eqz if i32.const ${site} ${values.join(" ") || "i64.const 0 i64.const 0"} call $fail unreachable end`;
};

const writeConstant: Writer = (w, op) => {
  const { offset, stride } = w.linker.placeOf(op);
  const start = `i32.const ${(WASM_DATA_ADDRESS + offset) | 0}`;
  return op.operandCount > 0
    ? `${start} ${w.get(op.operand(0))} i32.wrap_i64 i32.const ${stride | 0} i32.mul i32.add`
    : start;
};

const writeLoad: Writer = (w, op) => load(w, op.result.type, addressOf(w, op.operand(0), op.operand(1)));
const writeStore: Writer = (w, op) => store(w, op.operand(0), addressOf(w, op.operand(1), op.operand(2)));

const WRITERS: Readonly<Record<string, Writer | undefined>> = {
  "arith.constant": () => undefined,
  "cf.assert": writeAssertion,
  "func.call": writeCall,
  "scf.for": writeFor,
  "scf.parallel": writeParallel,
  "scf.if": writeIf,
  "scf.while": writeWhile,
  "memref.alloc": writeAllocation,
  "memref.alloca": writeAllocation,
  "memref.dealloc": (w, op) => `i32.const ${w.linker.site(op)} ${w.get(op.operand(0))} f64.convert_i32_u call $release`,
  "memref.get_global": (w, op) => `i32.const ${WASM_DATA_ADDRESS + w.linker.offsetOf(memref.GetGlobal.view(op).name)}`,
  "tessera.constant": writeConstant,
  "memref.cast": (w, op) => w.get(op.operand(0)),
  "memref.view": (w, op) => `${w.get(op.operand(0))} ${w.get(op.operand(1))} i32.wrap_i64 i32.add`,
  "memref.extract_aligned_pointer_as_index": (w, op) => `${w.get(op.operand(0))} i64.extend_i32_u`,
  "memref.load": (w, op) => (isFoldedIntoUser(op) ? undefined : writeLoad(w, op)),
  "memref.store": writeStore,
  // Wasm has no such instruction, but a load that nothing waits for does the same.
  "memref.prefetch": (w, op) => `${load(w, i8, addressOf(w, op.operand(0), op.operand(1)))} drop`,
  "vector.load": writeLoad,
  "vector.store": writeStore,
  "vector.broadcast": broadcast,
  "vector.from_elements": fromElements,
  "vector.shuffle": shuffle,
  "vector.extract": (w, op) => laneOf(w, op.operand(0), vector.Extract.view(op).static_position[0]),
  "vector.reduction": (w, op) => void reduce(w, op),
};

/** Engines turn a division by a constant into a multiplication only for 32 bits. */
function divideByPowerOfTwo(w: FunctionWriter, op: Operation): string | undefined {
  const divisor = op.def === arith.DivUI ? (constantInt(op.operand(1)) ?? 0n) : 0n;
  const type = w.typeOf(op.result.type);
  return divisor > 0n && (divisor & (divisor - 1n)) === 0n
    ? `${w.get(op.operand(0))} ${type}.const ${bitLength(divisor) - 1} ${type}.shr_u`
    : undefined;
}

const writeElementwise: Writer = (w, op) => {
  const isVector = op.result?.type instanceof VectorType;
  const emit = (isVector ? VECTOR_INSTRUCTIONS : SCALAR_INSTRUCTIONS)[op.name] ?? cannotCompile(op);
  const instruction = (args: readonly string[]): string =>
    emit({ op, from: w.typeOf(op.operand(0).type), to: w.typeOf(op.result.type), args, features: w.features });
  if (isVector && isShift(op)) return shift(w, op, instruction);
  return (
    (isVector ? (multiplyAdd(w, op) ?? sumWithQuads(w, op) ?? pickExtremum(w, op)) : divideByPowerOfTwo(w, op)) ??
    instruction(op.operands.map(w.get))
  );
};

export function writeOp(w: FunctionWriter, op: Operation): void {
  if (w.isKernel && isOnlyInAddresses(op)) return;
  const code = (WRITERS[op.name] ?? writeElementwise)(w, op);
  if (code !== undefined) w.line(code, w.set(op.results));
}
