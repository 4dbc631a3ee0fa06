import {
  AffineMap,
  type AnyOpDef,
  anyShaped,
  type Builder,
  booleanOption,
  definePass,
  type Pass,
  type Rule,
  range,
  rankedTensor,
  required,
  ruleForAny,
  type Value,
} from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import { applyPatterns } from "../../patterns.ts";
import { generalizeNamedOp } from "../generalize.ts";
import { genericRule } from "../operand-rules.ts";
import { stepOf } from "../plan.ts";
import { planSpecialize } from "./specialize.ts";

// A structured op has three forms: named (`linalg.add`), category (`linalg.elementwise`) and generic.

/** generic { a + b } -> add(a, b), and likewise for copies, fills, products and convolutions */
const specialize = ruleForAny("linalg-specialize", [linalg.Generic], {
  match: (op) => stepOf(planSpecialize(required(op.ask("structured"), "loops of a generic"))),
  rewrite: (step, b) => void step(b),
});

/** `input` with one dimension for each loop, in the loops' order. */
function alongAllLoops(b: Builder, input: Value, loops: readonly number[], ranges: readonly number[]): Value {
  const { element } = input.as(rankedTensor).type;
  const sorted = loops.toSorted((first, second) => first - second);
  const permutation = sorted.map((loop) => loops.indexOf(loop));
  const emptyOver = (dims: readonly number[]): tensor.Ranked =>
    tensor.empty(
      b,
      dims.map((loop) => ranges[loop]),
      element,
    );
  const ordered = permutation.every((from, dim) => from === dim)
    ? input.as(rankedTensor)
    : b
        .create(linalg.Transpose, { input: input.as(rankedTensor), init: emptyOver(sorted), permutation })[0]
        .as(rankedTensor);
  const all = range(ranges.length);
  const dimensions = all.filter((loop) => !loops.includes(loop));
  return dimensions.length === 0
    ? ordered
    : b.create(linalg.Broadcast, { input: ordered, init: emptyOver(all), dimensions })[0];
}

/** generic(x under a permutation, y) -> generic(broadcast(transpose(x)), y) */
const unfoldProjections = genericRule(
  "linalg-unfold-projections",
  (nest) => {
    const { inputs, inits, indexingMaps, body } = nest;
    const isStatic = linalg.operandsOf(nest).every((each) => linalg.isTensor(each) && each.type.isStatic);
    const computes = body.first !== body.last && inputs.length + inits.length > 2;
    const isProjected = linalg.isAllParallel(nest) && indexingMaps.every((map) => map.projectedDims);
    return isStatic && computes && isProjected && linalg.inputMapsOf(nest).some((map) => !map.isIdentity);
  },
  (_, b, nest) => {
    const ranges = linalg.staticLoopRanges(nest);
    const inputs = nest.inputs.map((input, i) =>
      alongAllLoops(b, input, nest.indexingMaps[i].projectedDims ?? [], ranges),
    );
    const indexing_maps = [...inputs.map(() => AffineMap.identity(ranges.length)), ...linalg.initMapsOf(nest)];
    linalg.Generic.update(nest.op, { inputs, indexing_maps });
  },
);

const ELEMENTWISE_KINDS = new Map<AnyOpDef, linalg.ScalarFunction>([
  [linalg.Select, "select"],
  [linalg.Add, "add"],
  [linalg.Sub, "sub"],
  [linalg.Mul, "mul"],
  [linalg.Div, "div"],
  [linalg.DivUnsigned, "div_unsigned"],
  [linalg.PowF, "powf"],
  [linalg.Exp, "exp"],
  [linalg.Log, "log"],
  [linalg.Abs, "abs"],
  [linalg.Ceil, "ceil"],
  [linalg.Floor, "floor"],
  [linalg.NegF, "negf"],
  [linalg.Reciprocal, "reciprocal"],
  [linalg.Round, "round"],
  [linalg.Sqrt, "sqrt"],
  [linalg.Rsqrt, "rsqrt"],
  [linalg.Square, "square"],
  [linalg.Tanh, "tanh"],
  [linalg.Erf, "erf"],
]);

/** add(a, b) -> elementwise<add>(a, b) */
const namedToCategory = ruleForAny("linalg-named-to-category", [...ELEMENTWISE_KINDS.keys()], {
  match: (op) => op.ask("structured"),
  build({ inputs, inits, indexingMaps }, b, { def }) {
    const kind = required(ELEMENTWISE_KINDS.get(def), "elementwise kind");
    const outputs = inits.map((init) => init.as(anyShaped));
    return b.create(linalg.Elementwise, { inputs, outputs, kind, indexing_maps: indexingMaps });
  },
});

export const specializeGenericOps: Pass = definePass({
  name: "linalg-specialize-generic-ops",
  summary: "Writes generics as the named ops that do the same",
  requires: ["linalg"],
  run: (op, rewriter) => void applyPatterns(rewriter, op, [specialize, unfoldProjections]),
});

export const morphOps = definePass({
  name: "linalg-morph-ops",
  summary: "Converts structured ops between their named, category and generic forms",
  requires: ["linalg"],
  options: {
    "named-to-category": booleanOption(false, "Write ops such as linalg.add as linalg.elementwise"),
    "category-to-generic": booleanOption(false, "Write structured ops as linalg.generic"),
    "named-to-generic": booleanOption(false, "The same as category-to-generic"),
    "generic-to-named": booleanOption(false, "Write generics as the named ops that do the same"),
  },
  run(op, rewriter, options) {
    const generalizes = options["category-to-generic"] || options["named-to-generic"];
    // One after the other, since the two directions would undo each other for ever.
    const steps: readonly [boolean, Rule][] = [
      [options["named-to-category"], namedToCategory],
      [generalizes, generalizeNamedOp],
      [options["generic-to-named"], specialize],
    ];
    for (const [isWanted, step] of steps) if (isWanted) applyPatterns(rewriter, op, [step]);
  },
});
