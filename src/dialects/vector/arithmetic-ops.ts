import {
  anyFloat,
  Block,
  defineOp,
  type ElementEvaluator,
  elementEvaluatorIn,
  type FloatType,
  index,
  type Machine,
  refine,
  required,
  ShapedData,
  unknownLocation,
  vectorOf,
} from "../kit.ts";
import { Fma, fusedMeaning } from "../math/float-ops.ts";

const floats = vectorOf(anyFloat);

/** The meaning of `math.fma` on elements of `type`. */
export function fusedLanes(type: FloatType, machine: Machine): ElementEvaluator {
  const [a, b, c] = new Block([type, type, type]).arguments;
  return required(elementEvaluatorIn(machine, Fma.instantiate({ a, b, c }, unknownLocation)), "meaning of 'math.fma'");
}

export const FMA = defineOp("vector.fma", {
  summary: "lhs * rhs + acc, rounded once",
  operands: { lhs: floats, rhs: floats, acc: floats },
  results: { result: floats },
  traits: ["pure", "elementwise"],
  sameTypes: [["lhs", "rhs", "acc", "result"]],
  format: "$lhs `,` $rhs `,` $acc attr-dict `:` type($lhs)",
  foldsByEvaluation: false,
  evaluateElement: fusedMeaning,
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
