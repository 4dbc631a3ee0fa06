import { i8, i16, i32, producer, range, type Type, type Value, VectorType } from "../../../dialects/kit.ts";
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
  const [a, b] = sides.map((parts, i) => cast(w, extensions[i], parts, shapedLike(parts.type, i32)));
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

function addQuads(w: FunctionWriter, total: Operand, args: readonly Operand[]): Operand {
  const { type } = total;
  if (type instanceof VectorType)
    return call(w, `llvm.x86.avx512.vpdpbusd.${type.elementCount * tessera.WORD_BITS}`, [total, ...args], type);
  return binary(
    w,
    "add",
    total,
    plainDot(
      w,
      args.map((words) => partsOf(w, words, i8)),
      ["zext", "sext"],
      type,
    ),
  );
}

/** A sum of `total` and a dot product of quads is one instruction. */
export function sumWithQuads(w: FunctionWriter, [total, addend]: readonly Value[]): Operand | undefined {
  const dot = producer(addend, tessera.DotQuads);
  return dot && addQuads(w, w.get(total), dot.op.operands.map(w.get));
}

export const WORD_INSTRUCTIONS: Readonly<Record<string, Emit | undefined>> = {
  "tessera.dot_pairs": dotPairs,
  "tessera.dot_quads": (w, args, type) => addQuads(w, new Operand(type, "zeroinitializer"), args),
  "tessera.sub_pairs": (w, [a, b], type) =>
    cast(w, "bitcast", binary(w, "sub", partsOf(w, a, i16), partsOf(w, b, i16)), type),
};
