import * as arith from "../../../dialects/arith/ops.ts";
import {
  elementOf,
  FloatType,
  f32,
  f64,
  i1,
  i8,
  i16,
  i32,
  i64,
  indexType,
  type Operation,
  range,
  type Type,
  VectorType,
} from "../../../dialects/kit.ts";
import type { FunctionWriter } from "./function-writer.ts";
import { Operand } from "./writer/spelling.ts";
import { binary, call, cast, compare, intrinsicName, select, shapedLike, unary } from "./writer/writer.ts";

// The instructions for elementwise ops, on scalars and vectors alike. None gives poison or traps, whatever its
// operands: LLVM may drop a bounds check on poison. Where MLIR leaves a result open, it is the one that Wasm gives.

export type Emit = (w: FunctionWriter, args: readonly Operand[], result: Type, op: Operation) => Operand;

const bitsOf = (type: Type): number => (elementOf(type) === indexType ? 64 : arith.widthOf({ type }));

function constant(type: Type, number: number | bigint): Operand {
  const element = elementOf(type);
  const name = element instanceof FloatType ? `${BigInt(number)}.0` : String(number);
  if (!(type instanceof VectorType)) return new Operand(type, name);
  return new Operand(type, `<${range(type.elementCount).map(() => new Operand(element, name))}>`);
}

/** `source` as an integer of another width. `extension` is `sext` or `zext`. */
export function resize(w: FunctionWriter, extension: string, source: Operand, type: Type): Operand {
  const growth = bitsOf(type) - bitsOf(source.type);
  return growth === 0 ? new Operand(type, source.name) : cast(w, growth > 0 ? extension : "trunc", source, type);
}

const intrinsic =
  (name: string, ...extra: Operand[]): Emit =>
  (w, args, type): Operand =>
    call(w, intrinsicName(name, [type]), [...args, ...extra], type);

const plain =
  (instruction: string): Emit =>
  (w, [a, b]): Operand =>
    binary(w, instruction, a, b);

/** As in Wasm, only vectors are fused, so that scalar code rounds alike on both targets. */
const fusable =
  (instruction: string): Emit =>
  (w, [a, b], type, op): Operand => {
    const flags = type instanceof VectorType && op.attribute("fastmath");
    return binary(
      w,
      flags && arith.fastmath.read(flags).includes("contract") ? `${instruction} contract` : instruction,
      a,
      b,
    );
  };

const shift =
  (instruction: string): Emit =>
  (w, [source, amount], type): Operand =>
    binary(w, instruction, source, binary(w, "and", amount, constant(type, bitsOf(type) - 1)));

/** Divides by 1 where the machine would trap. Earlier stages have put checks before the divisions that are faults. */
const division =
  (instruction: string): Emit =>
  (w, [dividend, divisor], type): Operand => {
    const equals = (operand: Operand, number: bigint): Operand =>
      compare(w, "icmp eq", operand, constant(type, number));
    const overflows = (): Operand =>
      binary(w, "and", equals(dividend, -1n << BigInt(bitsOf(type) - 1)), equals(divisor, -1n));
    const isZero = equals(divisor, 0n);
    const traps = instruction[0] === "s" ? binary(w, "or", isZero, overflows()) : isZero;
    return binary(w, instruction, dividend, select(w, traps, constant(type, 1), divisor));
  };

/** Saturates, and gives 0 for NaN. LLVM's own saturating conversion takes x86's vectors apart. */
const toInteger =
  (instruction: string): Emit =>
  (w, [source], type): Operand => {
    const span = 1n << BigInt(bitsOf(type));
    const least = instruction === "fptosi" ? -span / 2n : 0n;
    const limits = [
      ["olt", least, least],
      ["oge", least + span, least + span - 1n],
      ["uno", 0n, 0n],
    ] as const;
    return limits.reduce(
      (result, [predicate, limit, value]) =>
        select(w, compare(w, `fcmp ${predicate}`, source, constant(source.type, limit)), constant(type, value), result),
      cast(w, instruction, source, type),
    );
  };

/**
 * Picks in both orders, which differ only for zeros and NaNs. Merging their bits gets the sign of zero right, and `or`
 * keeps a NaN. LLVM 16 has no `llvm.minimum` for x86.
 */
const extremum =
  (predicate: "olt" | "ogt"): Emit =>
  (w, [a, b], type): Operand => {
    const bits = shapedLike(type, elementOf(type) === f32 ? i32 : i64);
    const pick = (x: Operand, y: Operand): Operand =>
      cast(w, "bitcast", select(w, compare(w, `fcmp ${predicate}`, x, y), x, y), bits);
    const merged = cast(w, "bitcast", binary(w, predicate === "olt" ? "or" : "and", pick(a, b), pick(b, a)), type);
    return predicate === "olt" ? merged : select(w, compare(w, "fcmp uno", a, b), binary(w, "fadd", a, b), merged);
  };

const conversion =
  (instruction: string): Emit =>
  (w, [source], type): Operand =>
    cast(w, instruction, source, type);

const resizing =
  (extension: string): Emit =>
  (w, [source], type): Operand =>
    resize(w, extension, source, type);

const family = (dialect: string, emit: (name: string) => Emit, names: Record<string, string>): Record<string, Emit> =>
  Object.fromEntries(Object.entries(names).map(([op, name]) => [`${dialect}.${op}`, emit(name)]));

const DIVISIONS = family("arith", division, { divsi: "sdiv", divui: "udiv", remsi: "srem", remui: "urem" });
const ZERO_IS_DEFINED = new Operand(i1, "false");

export const INSTRUCTIONS: Readonly<Record<string, Emit | undefined>> = {
  ...DIVISIONS,
  ...family("arith", plain, { addi: "add", subi: "sub", muli: "mul", andi: "and", ori: "or", xori: "xor" }),
  ...family("arith", plain, { divf: "fdiv" }),
  ...family("arith", fusable, { addf: "fadd", subf: "fsub", mulf: "fmul" }),
  ...family("arith", shift, { shli: "shl", shrsi: "ashr", shrui: "lshr" }),
  ...family("arith", intrinsic, { minsi: "smin", maxsi: "smax", minui: "umin", maxui: "umax" }),
  ...family("arith", resizing, { extsi: "sext", extui: "zext", trunci: "zext", index_cast: "sext" }),
  ...family("arith", conversion, { sitofp: "sitofp", uitofp: "uitofp", extf: "fpext", truncf: "fptrunc" }),
  ...family("arith", toInteger, { fptosi: "fptosi", fptoui: "fptoui" }),
  ...family("math", intrinsic, { absf: "fabs", sqrt: "sqrt", copysign: "copysign", ctpop: "ctpop" }),
  ...family("math", intrinsic, { floor: "floor", ceil: "ceil", trunc: "trunc", roundeven: "roundeven" }),
  ...family("math", (name) => intrinsic(name, ZERO_IS_DEFINED), { ctlz: "ctlz", cttz: "cttz" }),
  "arith.bitcast": conversion("bitcast"),
  "arith.minimumf": extremum("olt"),
  "arith.maximumf": extremum("ogt"),
  "arith.negf": (w, [source]) => unary(w, "fneg", source),
  "arith.cmpi": (w, [a, b], _, op) => compare(w, `icmp ${arith.CmpI.view(op).predicate}`, a, b),
  "arith.cmpf": (w, [a, b], _, op) => compare(w, `fcmp ${arith.CmpF.view(op).predicate}`, a, b),
  "arith.select": (w, [condition, a, b]) => select(w, condition, a, b),
};

export function hasVectorsOf(element: Type): boolean {
  return [f64, f32, i64, i32, i16, i8, i1].some((type) => type === element);
}

export function hasVectorInstruction({ name, def }: Operation): boolean {
  return (name in INSTRUCTIONS && !(name in DIVISIONS)) || def.dialect === "tessera";
}
