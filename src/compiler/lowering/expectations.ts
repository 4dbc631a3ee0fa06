import { FLOAT64, INT64, unsigned } from "../../builder/element-types.ts";
import { built } from "../../builder/lowering.ts";
import { reduce } from "../../builder/ops/reduction.ts";
import type { ScalarExpr } from "../../builder/scalar.ts";
import { grouped } from "../../builder/views.ts";
import * as arith from "../../dialects/arith/ops.ts";
import * as check from "../../dialects/check/ops.ts";
import {
  type Builder,
  bool,
  FloatType,
  f64,
  i1,
  i64,
  type Rule,
  rankedTensor,
  rule,
  ruleForAny,
  type Value,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import { hidden } from "../calling/barriers.ts";
import { compare, ensure, ensureSizes, truth } from "../single-ops.ts";

/** An element in 64 bits, in which it is compared and reported. */
const widened = (element: ScalarExpr): ScalarExpr => element.to(element.isFloat ? FLOAT64 : INT64);

const areIdentical = (actual: ScalarExpr, expected: ScalarExpr): ScalarExpr =>
  actual.reinterpreted(INT64).eq(expected.reinterpreted(INT64));

function agree(actual: ScalarExpr, expected: ScalarExpr, tolerance: check.Tolerance | undefined): ScalarExpr {
  if (!actual.isFloat) return areIdentical(actual, expected);
  const areAlike = areIdentical(actual, expected).or(actual.ne(actual).and(expected.ne(expected)));
  if (!tolerance) return areAlike;
  const size = expected.abs();
  const limit = size.mul(tolerance.rtol).add(tolerance.atol);
  return areAlike.or(size.lt(Infinity).and(actual.sub(expected).abs().le(limit)));
}

const UINT64 = unsigned(64);
const NOWHERE = -1;

function expectAgreement(b: Builder, actual: Ranked, expected: Ranked, tolerance?: check.Tolerance): readonly Value[] {
  ensureSizes(b, tensor.sizesOf(b, actual), tensor.sizesOf(b, expected), "expectation failed: the shapes");
  const first = built(b, i64, ({ program, tensor }) => {
    const [x, y] = [actual, expected].map((side) => grouped(tensor(side)));
    return program.reduce([], x.shape, program.number(NOWHERE, UINT64), (earliest, _, i) =>
      earliest.min(agree(widened(x.at(i)), widened(y.at(i)), tolerance).select(NOWHERE, i[0].to(UINT64))),
    );
  });
  const message = `expectation failed: an element is not ${tolerance ? "close to " : ""}the expected one`;
  return scf.buildIf(b, compare(b, "ne", first, NOWHERE).as(bool), (inner) => {
    // A failed comparison reports its operands, unless it was decided while compiling.
    const wide = [actual, expected].map((side) =>
      built(inner, side.type.element instanceof FloatType ? f64 : i64, (site) =>
        grouped(site.tensor(side)).at([site.scalar(first)]),
      ),
    );
    const shown = hidden(inner, wide);
    ensure(
      inner,
      built(inner, i1, ({ scalar }) => areIdentical(scalar(shown[0]), scalar(shown[1]))),
      message,
    );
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
    const holds = built(
      b,
      i1,
      ({ program, tensor }) =>
        reduce([grouped(tensor(operand))], [0], [program.all([])], ([others], [x]) => [others.and(x.ne(0))])[0],
    );
    ensure(b, holds, "expectation failed: an element is not true");
    return [];
  },
});

export const expectationRules: readonly Rule[] = [lowerAgreement, lowerTruth, lowerAllTrue];
