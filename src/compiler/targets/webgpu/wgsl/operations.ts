import * as arith from "../../../../dialects/arith/ops.ts";
import { f32, i1, i8, i16, i32, i64, type Operation, type Type } from "../../../../dialects/kit.ts";

// WGSL for elementwise ops. An i1 is a bool. An i8 or an i16 only passes between memory and a cast, with zeros above it.

/** The operands are names, which may be used twice. */
export type Spelling = (operands: readonly string[], op: Operation) => string;
type Spellings = Readonly<Record<string, Spelling | undefined>>;

const infix =
  (operator: string): Spelling =>
  ([a, b]): string =>
    `${a} ${operator} ${b}`;
const signedInfix =
  (operator: string): Spelling =>
  ([a, b]): string =>
    `u32(i32(${a}) ${operator} i32(${b}))`;
const call =
  (name: string): Spelling =>
  (operands): string =>
    `${name}(${operands.join(", ")})`;
const rounding =
  (name: string): Spelling =>
  ([x]): string =>
    `whole(${name}(${x}), ${x})`;
const pick =
  (less: string, takesLess: boolean): Spelling =>
  ([a, b]): string =>
    `select(${takesLess ? `${b}, ${a}` : `${a}, ${b}`}, ${less}(${a}, ${b}))`;

const RELATIONS: Readonly<Record<string, string>> = { eq: "==", ne: "!=", lt: "<", le: "<=", gt: ">", ge: ">=" };

const compareWords: Spelling = ([a, b], op) => {
  const { predicate } = arith.CmpI.view(op);
  const relation = RELATIONS[predicate.slice(-2)];
  return predicate[0] === "s" ? `(i32(${a}) ${relation} i32(${b}))` : `(${a} ${relation} ${b})`;
};

const compareLongs: Spelling = ([a, b], op) => {
  const { predicate } = arith.CmpI.view(op);
  if (predicate.length === 2) return `${predicate === "eq" ? "" : "!"}all(${a} == ${b})`;
  const relation = predicate.slice(1);
  const operands = relation === "lt" || relation === "ge" ? `${a}, ${b}` : `${b}, ${a}`;
  return `${relation[1] === "e" ? "!" : ""}less${predicate[0].toUpperCase()}64(${operands})`;
};

const compareFloats: Spelling = ([a, b], op) => {
  const { predicate } = arith.CmpF.view(op);
  const unordered = `unordered(${a}, ${b})`;
  if (predicate === "true" || predicate === "false") return predicate;
  if (predicate === "ord" || predicate === "uno") return `${predicate === "ord" ? "!" : ""}${unordered}`;
  const holds = `(rank(${a}) ${RELATIONS[predicate.slice(1)]} rank(${b}))`;
  return predicate[0] === "o" ? `${holds} & !${unordered}` : `${holds} | ${unordered}`;
};

export const widthOf = (type: Type): number => arith.widthOf({ type });

/** A word as a value of a `type` of up to 32 bits. */
export function fromWord(word: string, type: Type): string {
  if (type === f32) return `bitcast<f32>(${word})`;
  if (type === i1) return `((${word} & 1u) != 0u)`;
  return widthOf(type) < 32 ? `(${word} & ${2 ** widthOf(type) - 1}u)` : word;
}

export const toWord = (value: string, type: Type): string =>
  type === f32 ? `bitcast<u32>(${value})` : type === i1 ? `u32(${value})` : value;

/** The low word of an extension. */
export function extendedWord(value: string, op: Operation): string {
  const { type } = op.operand(0);
  const padding = 32 - widthOf(type);
  const word = toWord(value, type);
  return op.def === arith.ExtSI && padding > 0 ? `u32(i32(${word} << ${padding}u) >> ${padding}u)` : word;
}

const extend: Spelling = ([a], op) => {
  const word = extendedWord(a, op);
  if (op.result.type !== i64) return fromWord(word, op.result.type);
  return op.def === arith.ExtSI ? `extended(${word})` : `vec2(${word}, 0u)`;
};

const BITWISE: Spellings = { "arith.andi": infix("&"), "arith.ori": infix("|"), "arith.xori": infix("^") };

const FOR_ANY: Spellings = {
  "arith.select": ([condition, a, b]) => `select(${b}, ${a}, ${condition})`,
  "arith.extsi": extend,
  "arith.extui": extend,
  "arith.trunci": ([a], op) => fromWord(op.operand(0).type === i64 ? `${a}.x` : a, op.result.type),
};

const FOR_BOOLEANS: Spellings = { ...BITWISE, "arith.xori": ([a, b]) => `(${a} != ${b})`, "arith.cmpi": compareWords };

export const FOR_WORDS: Spellings = {
  ...BITWISE,
  "arith.addi": infix("+"),
  "arith.subi": infix("-"),
  "arith.muli": infix("*"),
  "arith.divui": infix("/"),
  "arith.remui": infix("%"),
  "arith.divsi": signedInfix("/"),
  "arith.remsi": signedInfix("%"),
  "arith.shli": infix("<<"),
  "arith.shrui": infix(">>"),
  "arith.shrsi": ([a, b]) => `u32(i32(${a}) >> ${b})`,
  "arith.minui": call("min"),
  "arith.maxui": call("max"),
  "arith.minsi": ([a, b]) => `u32(min(i32(${a}), i32(${b})))`,
  "arith.maxsi": ([a, b]) => `u32(max(i32(${a}), i32(${b})))`,
  "arith.cmpi": compareWords,
  "arith.sitofp": ([a]) => `f32(i32(${a}))`,
  "arith.uitofp": call("floatOfU32"),
  "arith.bitcast": ([a], op) => fromWord(a, op.result.type),
  "math.ctlz": call("countLeadingZeros"),
  "math.cttz": call("countTrailingZeros"),
  "math.ctpop": call("countOneBits"),
  "tessera.dot_pairs": call("dotPairs"),
  "tessera.sub_pairs": call("subPairs"),
  "tessera.dot_quads": call("dotQuads"),
  "tessera.dot_nibbles": call("dotQuads"),
};

const FOR_LONGS: Spellings = {
  ...BITWISE,
  "arith.addi": call("add64"),
  "arith.subi": call("sub64"),
  "arith.muli": call("mul64"),
  "arith.divui": call("divU64"),
  "arith.divsi": call("divS64"),
  "arith.remui": ([a, b]) => `sub64(${a}, mul64(divU64(${a}, ${b}), ${b}))`,
  "arith.remsi": ([a, b]) => `sub64(${a}, mul64(divS64(${a}, ${b}), ${b}))`,
  "arith.shli": ([a, b]) => `shl64(${a}, ${b}.x)`,
  "arith.shrui": ([a, b]) => `shrU64(${a}, ${b}.x)`,
  "arith.shrsi": ([a, b]) => `shrS64(${a}, ${b}.x)`,
  "arith.minui": pick("lessU64", true),
  "arith.maxui": pick("lessU64", false),
  "arith.minsi": pick("lessS64", true),
  "arith.maxsi": pick("lessS64", false),
  "arith.cmpi": compareLongs,
  "arith.sitofp": call("floatOfS64"),
  "arith.uitofp": call("floatOfU64"),
  "arith.bitcast": ([a]) => a,
  "math.ctlz": ([a]) => `vec2(leading64(${a}), 0u)`,
  "math.cttz": ([a]) => `vec2(trailing64(${a}), 0u)`,
  "math.ctpop": ([a]) => `vec2(countOneBits(${a}.x) + countOneBits(${a}.y), 0u)`,
};

const toInteger: Spelling = ([x], { def, result: { type } }) => {
  if (type === i64) return `truncated(${x})`;
  return fromWord(def === arith.FPToSI ? `u32(i32(${x}))` : `truncated(${x}).x`, type);
};

const FOR_FLOATS: Spellings = {
  "arith.addf": infix("+"),
  "arith.subf": infix("-"),
  "arith.mulf": infix("*"),
  "arith.divf": infix("/"),
  "arith.negf": ([x]) => `bitcast<f32>(bitcast<u32>(${x}) ^ 0x80000000u)`,
  "arith.maximumf": call("maximum"),
  "arith.minimumf": call("minimum"),
  "arith.cmpf": compareFloats,
  "arith.fptosi": toInteger,
  "arith.fptoui": toInteger,
  "arith.bitcast": ([x], op) => (op.result.type === f32 ? x : toWord(x, f32)),
  "math.absf": ([x]) => `bitcast<f32>(magnitude(${x}))`,
  "math.copysign": call("withSign"),
  "math.sqrt": call("sqrt"),
  "math.exp": call("exponential"),
  "math.floor": rounding("floor"),
  "math.ceil": rounding("ceil"),
  "math.trunc": rounding("trunc"),
  "math.roundeven": rounding("round"),
};

const BY_TYPE = new Map<Type, Spellings>([
  [i1, FOR_BOOLEANS],
  [i8, {}],
  [i16, {}],
  [i32, FOR_WORDS],
  [i64, FOR_LONGS],
  [f32, FOR_FLOATS],
]);

export const hasType = (type: Type): boolean => BY_TYPE.has(type);

export function spellingOf(op: Operation): Spelling | undefined {
  return FOR_ANY[op.name] ?? BY_TYPE.get(op.operand(0).type)?.[op.name];
}
