import { AddI, CmpI, ExtSI, ExtUI, indexValue, MulI, SubI } from "../../../dialects/arith/ops.ts";
import { anyInteger, anyVector, type Builder, IntegerType, index, type Rule, rule } from "../../../dialects/kit.ts";
import { buildFor, buildIf } from "../../../dialects/scf/builders.ts";
import { BitCast, extract, Print, type Vector } from "../../../dialects/vector/ops.ts";
import { type Dim, dimsOf, UNIT } from "../../../dialects/vector/shapes.ts";
import { flattened } from "../transposes.ts";
import { type Index, lengthOf } from "./rows.ts";

/** LLVM's back ends mishandle lanes of odd widths at a variable index, so these become whole bytes first. */
function withWholeBytes(b: Builder, vector: Vector): Vector {
  const { element } = vector.type;
  if (!(element instanceof IntegerType)) return vector;
  const width = 2 ** Math.ceil(Math.log2(Math.max(element.width, 8)));
  if (width === element.width) return vector;
  const cast = (source: Vector, to: IntegerType): Vector =>
    b.create(BitCast, { source, result: source.type.withElement(to) });
  const extend = element.width === 1 || element.signedness === "unsigned" ? ExtUI : ExtSI;
  const signless = cast(vector, IntegerType.get(element.width));
  const wide = b.create(extend, { in: signless, out: vector.type.withElement(IntegerType.get(width)) });
  return cast(wide.as(anyVector), IntegerType.get(width, element.signedness));
}

function flatIndex(b: Builder, dims: readonly Dim[], indices: readonly Index[]): Index {
  let stride = 1;
  let sum: Index | undefined;
  for (let dim = dims.length - 1; dim >= 0; stride *= dims[dim--].size) {
    const term = b.create(MulI, { lhs: indexValue(b, stride), rhs: indices[dim] }).as(index);
    sum = sum ? b.create(AddI, { lhs: sum, rhs: term }).as(index) : term;
  }
  return sum ?? indexValue(b, 0);
}

/** Prints the part of `flat` at `indices`, as if it had the dimensions `dims`. */
function printPart(b: Builder, flat: Vector, dims: readonly Dim[], indices: readonly Index[]): void {
  if (indices.length === dims.length) {
    const source = extract(b, flat, [flatIndex(b, dims, indices)]);
    b.insert(Print.instantiate({ source, punctuation: "no_punctuation" }, b.location));
    return;
  }
  const dim = dims[indices.length];
  const lower = indexValue(b, 0);
  const upper = lengthOf(b, dim);
  const step = indexValue(b, 1);
  const last = b.create(SubI, { lhs: upper, rhs: step });
  b.create(Print, { punctuation: "open" });
  buildFor(b, { lower, upper, step }, [], (body, i) => {
    printPart(body, flat, dims, [...indices, i]);
    const hasNext = body.create(CmpI, { predicate: "ult", lhs: i, rhs: last }).as(anyInteger);
    buildIf(body, hasNext, (then) => void then.create(Print, { punctuation: "comma" }));
  });
  b.create(Print, { punctuation: "close" });
}

/** print(v) -> loops that print each element, and the brackets and commas */
export const printElements: Rule = rule("vector-print-element-by-element", Print, {
  match: ({ source }) => source?.is(anyVector) && (source.type.rank === 1 || !source.type.isScalable) && source,
  build(source, b, { punctuation }) {
    const { rank } = source.type;
    const printable = withWholeBytes(b, source);
    printPart(b, rank === 1 ? printable : flattened(b, printable), rank === 0 ? [UNIT] : dimsOf(source.type), []);
    b.create(Print, { punctuation });
    return [];
  },
});
