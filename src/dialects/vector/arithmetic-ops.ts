import {
  anyFloat,
  defineOp,
  type FloatType,
  index,
  poison,
  refine,
  type Scalar,
  ShapedData,
  vectorOf,
} from "../kit.ts";
import { fusedMultiplyAdd } from "../math/functions.ts";

const floats = vectorOf(anyFloat);

export const fusedLanes =
  ({ format }: FloatType) =>
  (a: Scalar, b: Scalar, c: Scalar): Scalar =>
    typeof a === "number" && typeof b === "number" && typeof c === "number"
      ? fusedMultiplyAdd(format, a, b, c)
      : poison;

export const FMA = defineOp("vector.fma", {
  summary: "lhs * rhs + acc, rounded once",
  operands: { lhs: floats, rhs: floats, acc: floats },
  results: { result: floats },
  traits: ["pure", "elementwise"],
  sameTypes: [["lhs", "rhs", "acc", "result"]],
  format: "$lhs `,` $rhs `,` $acc attr-dict `:` type($lhs)",
  foldsByEvaluation: false,
  evaluateElement: ({ result }) => fusedLanes(result.type.element as FloatType),
});

export const Step = defineOp("vector.step", {
  summary: "The indices 0, 1, 2 and so on",
  results: { result: refine(vectorOf(index), "vector of index values of ranks 1", ({ rank }) => rank === 1) },
  traits: ["pure"],
  format: "attr-dict `:` type($result)",
  evaluate: (_, { result }) => ShapedData.generate(result.type.shape, (_, i) => BigInt(i)),
});

export const VectorScale = defineOp("vector.vscale", {
  summary: "The factor by which scalable dimensions grow, which is 1 in the interpreter",
  results: { res: index },
  traits: ["pure"],
  format: "attr-dict",
  resultNames: "vscale",
  evaluate: () => 1n,
});
