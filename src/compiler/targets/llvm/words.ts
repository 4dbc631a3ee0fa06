import {
  type AnyOpDef,
  elementOf,
  f16,
  f32,
  i8,
  i16,
  i32,
  type Operation,
  range,
  type Type,
  type Value,
  VectorType,
} from "../../../dialects/kit.ts";
import * as tessera from "../../../dialects/tessera/ops.ts";
import type { FunctionWriter } from "./function-writer.ts";
import type { Emit } from "./instructions.ts";
import { Operand } from "./writer/spelling.ts";
import { binary, call, cast, shapedLike, shuffle } from "./writer/writer.ts";

// The ops on words of narrow integers. LLVM finds x86's instructions in plain code only until it has simplified a
// broadcast, so they are named.

const countOf = (type: Type): number => (type instanceof VectorType ? type.elementCount : 1);

const partsOf = (w: FunctionWriter, words: Operand, part: typeof i8): Operand =>
  cast(w, "bitcast", words, VectorType.get([(countOf(words.type) * tessera.WORD_BITS) / part.width], part));

/** For any machine, and for scalars. `extensions` widen the parts of each side. */
function plainDot(w: FunctionWriter, sides: readonly Operand[], extensions: readonly string[], type: Type): Operand {
  const [a, b] = sides.map((parts, i) => cast(w, extensions[i], parts, shapedLike(parts.type, elementOf(type))));
  const products = binary(w, "mul", a, b);
  const perWord = countOf(products.type) / countOf(type);
  const sum = range(perWord)
    .map((part) =>
      shuffle(
        w,
        products,
        range(countOf(type)).map((lane) => perWord * lane + part),
      ),
    )
    .reduce((x, y) => binary(w, "add", x, y));
  return cast(w, "bitcast", sum, type);
}

/** By the number of words. */
const X86_PAIRS: Readonly<Record<number, string | undefined>> = {
  4: "sse2.pmadd.wd",
  8: "avx2.pmadd.wd",
  16: "avx512.pmaddw.d.512",
};

const dotPairs: Emit = (w, args, type) => {
  const halves = args.map((words) => partsOf(w, words, i16));
  const instruction = w.machine.architecture === "x86_64" && X86_PAIRS[countOf(type)];
  return instruction ? call(w, `llvm.x86.${instruction}`, halves, type) : plainDot(w, halves, ["sext", "sext"], type);
};

/** By the number of words. */
const X86_BYTE_PAIRS: Readonly<Record<number, string | undefined>> = {
  4: "ssse3.pmadd.ub.sw.128",
  8: "avx2.pmadd.ub.sw",
  16: "avx512.pmaddubs.w.512",
};

/** x86's instruction saturates, but not on nibbles. */
const dotNibblePairs: Emit = (w, args, type) => {
  const bytes = args.map((words) => partsOf(w, words, i8));
  const instruction = w.machine.architecture === "x86_64" && X86_BYTE_PAIRS[countOf(type)];
  const halves = VectorType.get([2 * countOf(type)], i16);
  const pairs = instruction
    ? call(w, `llvm.x86.${instruction}`, bytes, halves)
    : plainDot(w, bytes, ["zext", "sext"], halves);
  return cast(w, "bitcast", pairs, type);
};

const QUADS: readonly AnyOpDef[] = [tessera.DotQuads, tessera.DotSignedQuads, tessera.DotNibbles];

/** `total` plus `dot`, which is one of `QUADS`. Nibbles read the same with a sign and without. */
function addQuads(w: FunctionWriter, total: Operand, dot: Operation): Operand {
  const { type } = total;
  const { byteDots } = w.machine;
  const args = dot.operands.map(w.get);
  const bytes = (): Operand[] => args.map((words) => partsOf(w, words, i8));
  if (type instanceof VectorType && byteDots === "quads" && dot.def !== tessera.DotSignedQuads)
    return call(w, `llvm.x86.avx512.vpdpbusd.${type.elementCount * tessera.WORD_BITS}`, [total, ...args], type);
  if (type instanceof VectorType && byteDots === "signed-quads" && dot.def !== tessera.DotQuads)
    return call(w, "llvm.aarch64.neon.sdot.v4i32.v16i8", [total, ...bytes()], type);
  const extension = dot.def === tessera.DotSignedQuads ? "sext" : "zext";
  return binary(w, "add", total, plainDot(w, bytes(), [extension, "sext"], type));
}

/** A sum of `total` and a dot product of quads is one instruction. */
export function sumWithQuads(w: FunctionWriter, [total, { definingOp: dot }]: readonly Value[]): Operand | undefined {
  return dot && QUADS.includes(dot.def) ? addQuads(w, w.get(total), dot) : undefined;
}

const dotQuads: Emit = (w, _, type, op) => addQuads(w, new Operand(type, "zeroinitializer"), op);

const onPairs =
  (instruction: string): Emit =>
  (w, [a, b], type): Operand =>
    cast(w, "bitcast", binary(w, instruction, partsOf(w, a, i16), partsOf(w, b, i16)), type);

/** Casts `source` to each element type in turn. */
const casting =
  (...steps: readonly [instruction: string, element: Type][]): Emit =>
  (w, [source], type): Operand =>
    steps.reduce((value, [instruction, element]) => cast(w, instruction, value, shapedLike(type, element)), source);

export const WORD_INSTRUCTIONS: Readonly<Record<string, Emit | undefined>> = {
  ...Object.fromEntries(QUADS.map(({ name }) => [name, dotQuads])),
  "tessera.dot_pairs": dotPairs,
  "tessera.dot_nibble_pairs": dotNibblePairs,
  "tessera.add_pairs": onPairs("add"),
  "tessera.sub_pairs": onPairs("sub"),
  "tessera.widen_half": casting(["trunc", i16], ["bitcast", f16], ["fpext", f32]),
  "tessera.narrow_half": casting(["fptrunc", f16], ["bitcast", i16], ["zext", i32]),
};
