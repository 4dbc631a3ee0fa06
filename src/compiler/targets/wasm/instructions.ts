import * as arith from "../../../dialects/arith/ops.ts";
import { elementOf, f32, i1, i8, i16, i32, type Operation, type Type } from "../../../dialects/kit.ts";
import { ON_WORDS } from "./words.ts";

// The instructions for elementwise ops. An `i1` is 0 or 1 in an i32, and a vector of them is a mask of four 32-bit lanes.
// `i8` and `i16` only pass between memory and a cast: alone in an i32's low bits, and four in a v128's low bytes.

export type ValueType = "i32" | "i64" | "f32" | "f64" | "v128";

/** The op, and the Wasm types of its first operand and its result. */
export interface Operands {
  readonly op: Operation;
  readonly from: ValueType;
  readonly to: ValueType;
  /** Code that pushes each operand. */
  readonly args: readonly string[];
  /** Those of the variant that is being written. */
  readonly features?: readonly string[];
}

type Emit = (operands: Operands) => string;

const after = ({ args }: Operands, ...instructions: string[]): string => [...args, ...instructions].join(" ");
const plain =
  (name: string): Emit =>
  (it): string =>
    after(it, `${it.to}.${name}`);
const fixed =
  (...instructions: string[]): Emit =>
  (it): string =>
    after(it, ...instructions);
const sourceOf = ({ op }: Operands): Type => elementOf(op.operand(0).type);
const targetOf = ({ op }: Operands): Type => elementOf(op.result.type);
const table = <T>(names: Record<string, T>, emit: (name: T) => Emit): Record<string, Emit> =>
  Object.fromEntries(Object.entries(names).map(([op, name]) => [op, emit(name)]));

const SHARED_FLOAT = {
  "arith.addf": "add",
  "arith.subf": "sub",
  "arith.mulf": "mul",
  "arith.divf": "div",
  "arith.negf": "neg",
  "arith.maximumf": "max",
  "arith.minimumf": "min",
  "math.absf": "abs",
  "math.sqrt": "sqrt",
  "math.floor": "floor",
  "math.ceil": "ceil",
  "math.trunc": "trunc",
  "math.roundeven": "nearest",
};
const SHARED_INTEGER = { "arith.addi": "add", "arith.subi": "sub", "arith.muli": "mul" };
const BITWISE = { "arith.andi": "and", "arith.ori": "or", "arith.xori": "xor" };
const SHIFTS = { "arith.shli": "shl", "arith.shrsi": "shr_s", "arith.shrui": "shr_u" };
const EXTREMA = { "arith.minsi": "min_s", "arith.maxsi": "max_s", "arith.minui": "min_u", "arith.maxui": "max_u" };

const inOneLane =
  (emit: Emit): Emit =>
  (it): string =>
    `${emit({ ...it, args: it.args.map((arg) => `${arg} i32x4.splat`) })} i32x4.extract_lane 0`;

function integerRelation(op: Operation): string {
  const { predicate } = arith.CmpI.view(op);
  return predicate.length === 2 ? predicate : `${predicate.slice(1)}_${predicate[0]}`;
}

const OPPOSITES: Record<string, string> = { gt: "le", ge: "lt", lt: "ge", le: "gt" };

/** Wasm's comparisons are ordered, but for `ne`. `prefix` is the type, and `logic` spells and, or and not. */
function compareFloats(
  { op, args: [a, b] }: Operands,
  prefix: string,
  logic: { and: string; or: string; not: string },
): string {
  const { predicate } = arith.CmpF.view(op);
  const test = (relation: string, x = a, y = b): string => `${x} ${y} ${prefix}.${relation}`;
  const [ordered, differs] = [
    `${test("eq", a, a)} ${test("eq", b, b)} ${logic.and}`,
    `${test("lt")} ${test("gt")} ${logic.or}`,
  ];
  const never = test("lt", a, a);
  const special: Record<string, string> = {
    false: never,
    true: `${never} ${logic.not}`,
    une: test("ne"),
    ord: ordered,
    uno: `${ordered} ${logic.not}`,
    one: differs,
    ueq: `${differs} ${logic.not}`,
  };
  const relation = predicate.slice(1);
  return special[predicate] ?? (predicate[0] === "o" ? test(relation) : `${test(OPPOSITES[relation])} ${logic.not}`);
}

/** The operand in 32 bits, with the bits above its own width defined. */
function extended(it: Operands, isSigned: boolean): string {
  const source = sourceOf(it);
  if (source === i1) return after(it, isSigned ? "i32.const -1 i32.mul" : "");
  if (source !== i8 && source !== i16) return after(it);
  const width = arith.widthOf({ type: source });
  return after(it, isSigned ? `i32.extend${width}_s` : `i32.const ${2 ** width - 1} i32.and`);
}

const resize =
  (isSigned: boolean): Emit =>
  (it): string => {
    if (it.from === "i64" && it.to === "i32") return after(it, "i32.wrap_i64");
    return `${extended(it, isSigned)} ${it.from === it.to ? "" : `i64.extend_i32_${isSigned ? "s" : "u"}`}`;
  };

export const SCALAR_INSTRUCTIONS: Readonly<Record<string, Emit | undefined>> = {
  ...table({ ...SHARED_FLOAT, ...SHARED_INTEGER, ...BITWISE, ...SHIFTS }, plain),
  ...table({ "arith.divsi": "div_s", "arith.divui": "div_u", "arith.remsi": "rem_s", "arith.remui": "rem_u" }, plain),
  ...table({ "math.copysign": "copysign", "math.ctlz": "clz", "math.cttz": "ctz", "math.ctpop": "popcnt" }, plain),
  ...table(
    EXTREMA,
    (name) => (it) => after(it, ...it.args, `${it.to}.${name.replace("min", "lt").replace("max", "gt")} select`),
  ),
  ...table(ON_WORDS, inOneLane),
  "arith.cmpi": (it) => after(it, `${it.from}.${integerRelation(it.op)}`),
  "arith.cmpf": (it) => compareFloats(it, it.from, { and: "i32.and", or: "i32.or", not: "i32.eqz" }),
  "arith.select": ({ args: [condition, a, b] }) => `${a} ${b} ${condition} select`,
  "arith.extsi": resize(true),
  "arith.extui": resize(false),
  // Where an index has 32 bits, it is a loop's, and never negative.
  "arith.index_cast": resize(false),
  "arith.trunci": (it) => `${resize(false)(it)} ${targetOf(it) === i1 ? "i32.const 1 i32.and" : ""}`,
  "arith.sitofp": (it) => after(it, `${it.to}.convert_${it.from}_s`),
  "arith.uitofp": (it) => after(it, `${it.to}.convert_${it.from}_u`),
  "arith.fptosi": (it) => after(it, `${it.to}.trunc_sat_${it.from}_s`),
  "arith.fptoui": (it) => after(it, `${it.to}.trunc_sat_${it.from}_u`),
  "arith.extf": fixed("f64.promote_f32"),
  "arith.truncf": fixed("f32.demote_f64"),
  "arith.bitcast": (it) => after(it, it.from === it.to ? "" : `${it.to}.reinterpret_${it.from}`),
};

const SIGN_BITS = "v128.const i32x4 0x80000000 0x80000000 0x80000000 0x80000000";

const widen =
  (sign: "s" | "u"): Emit =>
  (it): string => {
    const source = sourceOf(it);
    if (source === i1) return after(it, sign === "s" ? "" : "i32.const 31 i32x4.shr_u");
    return after(it, source === i8 ? `i16x8.extend_low_i8x16_${sign}` : "", `i32x4.extend_low_i16x8_${sign}`);
  };

const narrow: Emit = (it) => {
  if (targetOf(it) === i1) return after(it, "i32.const 31 i32x4.shl i32.const 31 i32x4.shr_s");
  const bytes = targetOf(it) === i8 ? "0 4 8 12 0 4 8 12" : "0 1 4 5 8 9 12 13";
  return after(it, ...it.args, `i8x16.shuffle ${bytes} ${bytes}`);
};

/**
 * The two results differ only for a NaN or unlike zeros, and their bits then give the IEEE 754 answer. On x64, `min` and
 * `max` take about twice as many instructions, to give a NaN the canonical payload.
 */
const inBothOrders = ({ args: [a, b] }: Operands, name: string): string =>
  `${a} ${b} f32x4.${name} ${b} ${a} f32x4.${name}`;

/** A shift's amount is one scalar for all lanes. */
export const VECTOR_INSTRUCTIONS: Readonly<Record<string, Emit | undefined>> = {
  ...table(SHARED_FLOAT, (name) => fixed(`f32x4.${name}`)),
  ...table({ ...SHARED_INTEGER, ...EXTREMA, ...SHIFTS }, (name) => fixed(`i32x4.${name}`)),
  ...table(BITWISE, (name) => fixed(`v128.${name}`)),
  ...ON_WORDS,
  "arith.minimumf": (it) => `${inBothOrders(it, "pmin")} v128.or`,
  "arith.maximumf": (it) => `${inBothOrders(it, "pmax")} v128.or ${inBothOrders(it, "pmax")} v128.xor f32x4.sub`,
  "math.copysign": ({ args: [magnitude, sign] }) => `${sign} ${magnitude} ${SIGN_BITS} v128.bitselect`,
  "arith.cmpi": (it) => after(it, `i32x4.${integerRelation(it.op)}`),
  "arith.cmpf": (it) => compareFloats(it, "f32x4", { and: "v128.and", or: "v128.or", not: "v128.not" }),
  "arith.select": ({ args: [condition, a, b] }) => `${a} ${b} ${condition} v128.bitselect`,
  "arith.extsi": widen("s"),
  "arith.extui": widen("u"),
  "arith.trunci": narrow,
  "arith.sitofp": fixed("f32x4.convert_i32x4_s"),
  "arith.uitofp": fixed("f32x4.convert_i32x4_u"),
  "arith.fptosi": fixed("i32x4.trunc_sat_f32x4_s"),
  "arith.fptoui": fixed("i32x4.trunc_sat_f32x4_u"),
  "arith.bitcast": fixed(),
};

export const isShift = (op: Operation): boolean => op.name in SHIFTS;

export function hasVectorsOf(element: Type): boolean {
  return [f32, i32, i16, i8, i1].some((type) => type === element);
}

/** A narrow vector can only be made from, or widened to, one of `i32`. */
export function hasVectorInstruction(op: Operation): boolean {
  const types = [...op.operands, ...op.results].map(({ type }) => type);
  const isNarrow = (type: Type): boolean => type === i8 || type === i16;
  const isResize = /^arith\.(ext[su]|trunc)i$/.test(op.name);
  return op.name in VECTOR_INSTRUCTIONS && (isResize ? types.includes(i32) : !types.some(isNarrow));
}
