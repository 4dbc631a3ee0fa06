import { fastmath } from "../arith/ops.ts";
import {
  anyFloat,
  anyType,
  anyVector,
  asScalar,
  defineOp,
  index,
  optional,
  refine,
  ShapedData,
  vectorOf,
} from "../kit.ts";
import { combiner, combiningKind, combiningOp } from "./combining.ts";
import { checkSameElements } from "./shapes.ts";

const floats = vectorOf(anyFloat);

export const FMA = defineOp("vector.fma", {
  summary: "lhs * rhs + acc, rounded once",
  operands: { lhs: floats, rhs: floats, acc: floats },
  results: { result: floats },
  traits: ["pure", "elementwise"],
  sameTypes: [["lhs", "rhs", "acc", "result"]],
  format: "$lhs `,` $rhs `,` $acc attr-dict `:` type($lhs)",
  foldsByEvaluation: false,
  evaluateElement: () => (a: number, b: number, c: number) => a * b + c,
});

export const Step = defineOp("vector.step", {
  summary: "The indices 0, 1, 2 and so on",
  results: { result: refine(vectorOf(index), "vector of index values of ranks 1", ({ rank }) => rank === 1) },
  traits: ["pure"],
  format: "attr-dict `:` type($result)",
  evaluate: (_, { result }) => ShapedData.generate(result.type.shape, (_, i) => BigInt(i)),
});

export const Reduction = defineOp("vector.reduction", {
  summary: "Combines the accumulator, if any, and the elements of a 1-d vector, from first to last",
  operands: { vector: anyVector, acc: optional(anyType) },
  attributes: { kind: combiningKind, fastmath },
  results: { dest: anyType },
  traits: ["pure"],
  derivedTypes: { acc: { from: "dest", summary: "dest and acc have the same type", derive: (type) => type } },
  format: "$kind `,` $vector (`,` $acc^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($vector) `into` type($dest)",
  inferResults: ({ vector }) => [vector.type.element],
  verify: ({ vector, dest, kind }) =>
    checkSameElements(vector, dest, "source operand and result") ||
    (vector.type.rank > 1 && `unsupported reduction rank: ${vector.type.rank}`) ||
    ((dest.type !== vector.type.element || !combiningOp(kind, dest.type)) &&
      `unsupported reduction type ''${dest.type}'' for kind '${kind}'`),
  evaluate({ vector, acc }, { kind, dest }) {
    const lanes = Array.from(vector.elements);
    if (acc !== undefined) lanes.unshift(asScalar(acc));
    return lanes.reduce(combiner(kind, dest.type));
  },
});
