import * as arith from "../../dialects/arith/ops.ts";
import * as check from "../../dialects/check/ops.ts";
import {
  type Builder,
  bool,
  FloatType,
  f64,
  floatLike,
  i1,
  i64,
  type Rule,
  rankedTensor,
  rule,
  ruleForAny,
  type Value,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import { convert } from "../../dialects/linalg/scalar-functions.ts";
import * as math from "../../dialects/math/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import { hidden } from "../calling/barriers.ts";
import {
  all,
  binary,
  compare,
  compareFloats,
  ensure,
  ensureSizes,
  extract,
  flatten,
  reduceAll,
  select,
  some,
  toIndex,
  truth,
} from "./build.ts";

/** An element in 64 bits, in which it is compared and reported. */
function widened(b: Builder, element: Value): Value {
  return convert(
    b,
    element,
    element.type instanceof FloatType ? f64 : i64,
    element.type === i1 ? "cast_unsigned" : "cast_signed",
  );
}

function areIdentical(b: Builder, wide: readonly Value[]): Value {
  const [actual, expected] = wide.map((value) =>
    value.type === f64 ? b.create(arith.Bitcast, { in: value, out: i64 }) : value,
  );
  return compare(b, "eq", actual, expected);
}

function agree(b: Builder, elements: readonly Value[], tolerance: check.Tolerance | undefined): Value {
  const wide = elements.map((element) => widened(b, element));
  if (wide[0].type !== f64) return areIdentical(b, wide);
  const areNaN = all(b, ...wide.map((value) => compareFloats(b, "uno", value, value)));
  if (!tolerance) return some(b, areIdentical(b, wide), areNaN);
  const [actual, expected] = wide;
  const [distance, size] = [binary(b, arith.SubF, actual, expected), expected].map((value) =>
    b.create(math.AbsF, { operand: value.as(floatLike) }),
  );
  const limit = binary(b, arith.AddF, tolerance.atol, binary(b, arith.MulF, tolerance.rtol, size));
  const isClose = all(b, compareFloats(b, "olt", size, Infinity), compareFloats(b, "ole", distance, limit));
  return some(b, areIdentical(b, wide), areNaN, isClose);
}

const NOWHERE = -1;

function expectAgreement(b: Builder, actual: Ranked, expected: Ranked, tolerance?: check.Tolerance): readonly Value[] {
  ensureSizes(b, tensor.sizesOf(b, actual), tensor.sizesOf(b, expected), "expectation failed: the shapes");
  const sides = [actual, expected].map((side) => flatten(b, side));
  const first = reduceAll(b, sides, arith.indexValue(b, NOWHERE), (inner, [x, y, earliest]) => {
    const here = select(inner, agree(inner, [x, y], tolerance), NOWHERE, inner.create(linalg.Index, { dim: 0 }));
    return binary(inner, arith.MinUI, earliest, here);
  });
  const message = `expectation failed: an element is not ${tolerance ? "close to " : ""}the expected one`;
  return scf.buildIf(b, compare(b, "ne", first, NOWHERE).as(bool), (inner) => {
    // A failed comparison reports its operands, unless it was decided while compiling.
    const wide = sides.map((side) => widened(inner, extract(inner, side, [toIndex(inner, first)])));
    ensure(inner, areIdentical(inner, hidden(inner, wide)), message);
    // A kernel may round an element otherwise than this scalar code does.
    ensure(inner, truth(inner, false), message);
  });
}

/** expect_eq(a, b) -> assert that no position is the first at which they differ */
const lowerAgreement = ruleForAny(
  "lower-expect-eq",
  [check.ExpectEq, check.ExpectEqConst, check.ExpectAlmostEq, check.ExpectAlmostEqConst],
  {
    match: (op) => op.operands.every(linalg.isTensor),
    build(_, b, op) {
      const value = op.attribute("value");
      const expected = value ? b.create(arith.Constant, { value }) : op.operand(1);
      const tolerance = check.ExpectAlmostEq.match(op) ?? check.ExpectAlmostEqConst.match(op);
      return expectAgreement(b, op.operand(0).as(rankedTensor), expected.as(rankedTensor), tolerance);
    },
  },
);

/** expect_true(x) -> assert(x != 0), and expect_false(x) -> assert(x == 0) */
const lowerTruth = rule("lower-expect-true", [check.ExpectTrue, check.ExpectFalse], {
  match: () => true,
  build(_, b, { op, operand }) {
    const wanted = op.def === check.ExpectTrue;
    ensure(b, compare(b, wanted ? "ne" : "eq", operand, 0), `expectation failed: the value is not ${wanted}`);
    return [];
  },
});

/** expect_all_true(t) -> assert(each element != 0) */
const lowerAllTrue = rule("lower-expect-all-true", check.ExpectAllTrue, {
  match: ({ operand }) => operand.is(rankedTensor) && operand,
  build(operand, b) {
    const holds = reduceAll(b, [operand], truth(b, true), (inner, [x, others]) =>
      all(inner, others, compare(inner, "ne", x, 0)),
    );
    ensure(b, holds, "expectation failed: an element is not true");
    return [];
  },
});

export const expectationRules: readonly Rule[] = [lowerAgreement, lowerTruth, lowerAllTrue];
