import * as arith from "../../dialects/arith/ops.ts";
import {
  AffineMap,
  type AnyOpDef,
  type Builder,
  FloatType,
  f32,
  f64,
  floatLike,
  i64,
  index,
  type Rule,
  range,
  rule,
  type Type,
  type Value,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import { convert } from "../../dialects/linalg/scalar-functions.ts";
import * as math from "../../dialects/math/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import * as tm from "../../dialects/tm_tensor/ops.ts";
import { binary, compare, compareFloats, ensureSizes, extract, mapEach, mul, select } from "./build.ts";
import { tensorOperands } from "./tm-tensor.ts";

/** Builds generics over a batch, and names each operand's own dimensions as `einsum` does. */
class Batched {
  constructor(
    private readonly b: Builder,
    private readonly batch: readonly Mixed[],
    private readonly sizes: Readonly<Record<string, Mixed>>,
    private readonly element: Type,
  ) {}

  /** `equation` is like "qd,kd->qk". Results start at `start`, and elements reach `body` in the type of the result. */
  generic(equation: string, inputs: readonly Ranked[], start: number, body: linalg.BodyBuilder): Ranked {
    const { b, batch, element } = this;
    const operands = equation.split(/,|->/);
    const result = operands[inputs.length];
    const loops = [...new Set(result + operands.join(""))];
    const indexingMaps = operands.map((dims) =>
      AffineMap.projection(batch.length + loops.length, [
        ...range(batch.length),
        ...[...dims].map((dim) => batch.length + loops.indexOf(dim)),
      ]),
    );
    const empty = tensor.empty(b, [...batch, ...[...result].map((dim) => this.sizes[dim])], element);
    const parts = {
      inputs,
      inits: [linalg.fill(b, arith.constant(b, element, start), empty)],
      indexingMaps,
      iteratorTypes: linalg.iteratorsWriting(indexingMaps[inputs.length]),
    };
    return linalg.generic(b, parts, (inner, args) =>
      body(
        inner,
        args.map((arg) => convert(inner, arg, element)),
      ),
    )[0];
  }

  contract(equation: string, lhs: Ranked, rhs: Ranked): Ranked {
    return this.generic(equation, [lhs, rhs], 0, (b, [x, y, sum]) =>
      binary(b, arith.AddF, sum, binary(b, arith.MulF, x, y)),
    );
  }

  reduceRows(scores: Ranked, def: AnyOpDef, start: number): Ranked {
    return this.generic("qk->q", [scores], start, (b, [x, total]) => binary(b, def, total, x));
  }
}

/** Adds the mask's element to a score. A dimension of size 1 stands for all. */
function masked(b: Builder, score: Value, mask: Ranked, steps: readonly Value[]): Value {
  const element = extract(
    b,
    mask,
    steps.map((step, dim) => mul(b, b.create(linalg.Index, { dim }), step.as(index))),
  );
  const term =
    element.type instanceof FloatType
      ? convert(b, element, score.type)
      : select(b, compare(b, "ne", element, 0), arith.constant(b, score.type, 0), -Infinity);
  return binary(b, arith.AddF, score, term);
}

/** attention(q, k, v, mask) -> softmax(q kᵀ / sqrt(depth) + mask) v, with zeros for a row that is all masked */
export const lowerAttention: Rule = rule("lower-attention", tm.Attention, {
  match: tensorOperands,
  build(operands, b) {
    const [[query, key, value, mask], [output]] = [operands.slice(0, -1), operands.slice(-1)];
    const [querySizes, valueSizes] = [query, value].map((operand) => tensor.sizesOf(b, operand));
    const [batch, [q, d], [k, n]] = [querySizes.slice(0, -2), querySizes.slice(-2), valueSizes.slice(-2)];
    ensureSizes(b, tensor.sizesOf(b, output), [...batch, q, n]);
    const { element } = output.type;
    const wide = element === f64 ? f64 : f32;
    const batched = new Batched(b, batch, { q, d, k, n }, wide);

    const depth = convert(b, convert(b, arith.indexValue(b, d), i64), wide).as(floatLike);
    const scale = binary(b, arith.DivF, 1, b.create(math.Sqrt, { operand: depth }));
    const steps = mask && tensor.sizesOf(b, mask).map((size) => select(b, compare(b, "eq", size, 1), 0, 1));
    const scores = batched.generic("qk->qk", [batched.contract("qd,kd->qk", query, key)], 0, (inner, [x]) => {
      const score = binary(inner, arith.MulF, x, scale);
      return mask ? masked(inner, score, mask, steps) : score;
    });
    const greatest = batched.reduceRows(scores, arith.MaximumF, -Infinity);
    const powers = batched.generic("qk,q->qk", [scores, greatest], 0, (inner, [x, top]) => {
      const shift = select(inner, compareFloats(inner, "oeq", top, -Infinity), 0, top);
      return inner.create(math.Exp, { operand: binary(inner, arith.SubF, x, shift).as(floatLike) });
    });
    const weights = batched.generic(
      "qk,q->qk",
      [powers, batched.reduceRows(powers, arith.AddF, 0)],
      0,
      (inner, [x, sum]) => binary(inner, arith.DivF, x, select(inner, compareFloats(inner, "oeq", sum, 0), 1, sum)),
    );
    const [result] = mapEach(b, [batched.contract("qk,kn->qn", weights, value)], [element], (inner, [x]) =>
      convert(inner, x, element),
    );
    return [tensor.castTo(b, result, output.type)];
  },
});
