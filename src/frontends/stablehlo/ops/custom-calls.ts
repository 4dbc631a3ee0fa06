import { BOOL } from "../../../builder/element-types.ts";
import { takeAlong } from "../../../builder/ops/gather.ts";
import { topPositions } from "../../../builder/ops/sort.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { Operand, ScalarExpr } from "../../../builder/scalar.ts";
import * as func from "../../../dialects/func/ops.ts";
import { DYNAMIC, lookupSymbol, type Region, StringAttr, TensorType } from "../../../dialects/kit.ts";
import { rngAlgorithm } from "../../../dialects/stablehlo/attributes.ts";
import * as hlo from "../../../dialects/stablehlo/ops.ts";
import { totalOrderKey } from "../elements/bits.ts";
import { FORMULAS } from "../elements/formulas.ts";
import { formulaLowering, type Lowering, type Scope } from "../scope.ts";
import { HloTensor, partsOf, tensorsLike } from "../tensor.ts";
import { type Call, inputOf, neededSetting, resultOf, settingOf, type Target } from "./call.ts";
import { inPairs } from "./convolution.ts";
import { mapElements, sameShape } from "./elementwise.ts";
import { LAPACK_CALLS } from "./lapack.ts";
import { orderOf, topK } from "./ordering.ts";
import { randomBits } from "./random.ts";
import { reduceWindow } from "./reductions.ts";

function computationOf({ op, called_computations = [] }: Call): Region {
  const body = func.Func.match(lookupSymbol(op, called_computations[0] ?? ""))?.body;
  return body?.hasOneBlock ? body : refuse("it needs a called computation");
}

const shapeAssertion: Target = (call, scope) => {
  const text = call.op.attribute("error_message");
  const numbers = call.inputs.slice(1).map((value) => scope.integers(value)[0]);
  const holds = scope.program.all(scope.tensor(inputOf(call, 0)).real.list());
  const message = text instanceof StringAttr ? text.value : "a shape assertion failed";
  scope.program.require(
    holds,
    message.replace(/\{(\d+)\}/g, (_, i) => String(numbers[i]?.known ?? "?")),
  );
  return [];
};

type Agreement = (actual: ScalarExpr, expected: ScalarExpr) => ScalarExpr;

/** The tolerances of StableHLO's own tests. */
const MAX_STEPS = 3;
const MAX_DISTANCE = 0.001;

const areEqual: Agreement = (a, b) => a.eq(b).or(a.ne(a).and(b.ne(b)));
const areClose: Agreement = (a, b) => {
  const [low, high] = [a.min(b), a.max(b)].map((x) => (x.isFloat ? totalOrderKey(x) : x));
  return areEqual(a, b).or(
    a
      .abs()
      .max(b.abs())
      .lt(Infinity)
      .and(high.sub(low).isBelow(MAX_STEPS + 1)),
  );
};
const areAlmostEqual: Agreement = (a, b) => areEqual(a, b).or(a.widened().sub(b.widened()).abs().le(MAX_DISTANCE));

function allAgree(scope: Scope, call: Call, agreement: Agreement): ScalarExpr {
  const { program } = scope;
  const [actual, expected] = [0, 1].map((i) => scope.tensor(inputOf(call, i)));
  if (actual.rank !== expected.rank || actual.isComplex !== expected.isComplex)
    refuse("it needs two tensors of one type");
  const agrees = actual.types[0].kind === "float" ? agreement : areEqual;
  return program
    .reduce([], sameShape([actual, expected]), program.number(1, BOOL), (sofar, _, i) =>
      program.all([sofar, ...actual.at(i).map((part, k) => agrees(part, expected.at(i)[k]))]),
    )
    .item();
}

const expectation =
  (agreement: Agreement, what: string): Target =>
  (call, scope): [] => {
    scope.program.require(
      allAgree(scope, call, agreement),
      `expectation failed: an element is not ${what}the expected one`,
    );
    return [];
  };

/** The exact answer is the best approximation. The inputs come first, and then as many initial values. */
function approximateTop(call: Call, scope: Scope, k: Operand): HloTensor[] {
  const { type } = resultOf(call, 0);
  const inputs = call.results.map((_, i) => scope.tensor(inputOf(call, i)));
  const keys = partsOf(inputs);
  const axis = keys[0].axis(neededSetting(call, "reduction_dim"));
  const count = type instanceof TensorType ? type.shape[axis] : DYNAMIC;
  const positions = topPositions(
    keys,
    axis,
    count === DYNAMIC ? k : count,
    orderOf(scope, computationOf(call), inputs),
  );
  return tensorsLike(
    inputs,
    keys.map((key) => takeAlong(key, axis, positions)),
  );
}

const dynamicReduceWindow: Target = (call, scope) => {
  const { inputs, results } = call;
  const count = results.length;
  if (inputs.length !== 2 * count + 5)
    refuse("it needs inputs, initial values and five lists that describe the window");
  const [sizes, ...lists] = inputs.slice(2 * count).map(scope.integers);
  const [strides, baseDilations, dilations] = lists
    .slice(0, 3)
    .map((list) => list.map(({ known }) => known ?? refuse("its strides and dilations must be constants")));
  const window = { sizes, strides, baseDilations, dilations, padding: inPairs(lists[3]) };
  return reduceWindow(
    scope,
    inputs.slice(0, count),
    inputs.slice(count, 2 * count),
    computationOf(call),
    results,
    window,
  );
};

const identity: Target = ({ inputs }, scope) => inputs.map(scope.tensor);

const TARGETS: Readonly<Record<string, Target>> = {
  shape_assertion: shapeAssertion,
  "check.expect_eq": expectation(areEqual, ""),
  "check.expect_close": expectation(areClose, "close to "),
  "check.expect_almost_eq": expectation(areAlmostEqual, "close to "),
  "check.eq": (call, scope) => HloTensor.single(scope.program, [allAgree(scope, call, areAlmostEqual)]),
  Sharding: identity,
  LayoutConstraint: identity,
  annotate_device_placement: identity,
  "mhlo.topk": (call, scope) =>
    topK(
      scope,
      inputOf(call, 0),
      neededSetting(call, "k"),
      resultOf(call, 1),
      settingOf(call, "largest") === 0 ? "LT" : "GT",
    ),
  ApproxTopK: (call, scope) => approximateTop(call, scope, neededSetting(call, "top_k")),
  "stablehlo.dynamic_approx_top_k": (call, scope) => approximateTop(call, scope, scope.integers(inputOf(call, -1))[0]),
  "stablehlo.dynamic_top_k": (call, scope) =>
    topK(scope, inputOf(call, 0), scope.integers(inputOf(call, 1))[0], resultOf(call, 1)),
  "stablehlo.dynamic_reduce_window": dynamicReduceWindow,
  "stablehlo.dynamic_rng_bit_generator": (call, scope) => {
    const isThreefry = call.op.attribute("rng_algorithm") === rngAlgorithm.write("THREE_FRY");
    return randomBits(
      scope.tensor(inputOf(call, 0)).real,
      isThreefry,
      scope.integers(inputOf(call, 1)),
      scope.typesOf(resultOf(call, 1))[0],
    );
  },
  ...LAPACK_CALLS,
};

/** Older exporters write a chlo function of one operand as a call, such as `mhlo.erf`. */
function elementwiseTarget({ call_target_name }: Call): Target | undefined {
  const formula =
    /^mhlo\.(erf|tan|a?(sin|cos|tan)h?)$/.test(call_target_name) && FORMULAS[call_target_name.slice("mhlo.".length)];
  return formula
    ? (call, scope): HloTensor =>
        mapElements([scope.tensor(inputOf(call, 0))], scope.typesOf(resultOf(call, 0)), formula)
    : undefined;
}

const customCall = formulaLowering(hlo.CustomCall, (call, scope) => {
  const name = call.call_target_name;
  const elementwise = elementwiseTarget(call);
  if (!elementwise) scope.refuseInFormula();
  const lower =
    elementwise ??
    (Object.hasOwn(TARGETS, name) ? TARGETS[name] : refuse(`the custom call '${name}' is not one that Tessera knows`));
  return lower(call, scope);
});

export const CUSTOM_CALLS: readonly Lowering[] = [customCall];
