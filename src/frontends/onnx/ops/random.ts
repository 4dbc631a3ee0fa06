import { nextDraw } from "../../../builder/draws.ts";
import { FLOAT32, INT32 } from "../../../builder/element-types.ts";
import { softmax } from "../../../builder/ops/softmax.ts";
import type { Shape } from "../../../builder/program.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import * as math from "../../../dialects/math/ops.ts";
import type { Node, Operator, Operators } from "../node.ts";
import { totalsAlong } from "./reduction.ts";

const FRACTION_BITS = 24;

/** SplitMix64's output at `position` of the sequence that starts from `seed`. */
function splitMix(seed: ScalarExpr, position: ScalarExpr): ScalarExpr {
  const folded = (x: ScalarExpr, shift: number): ScalarExpr => x.xor(x.apply(arith.ShRUI, shift));
  const state = seed.add(position.add(1).mul(0x9e3779b97f4a7c15n));
  return folded(folded(folded(state, 30).mul(0xbf58476d1ce4e5b9n), 27).mul(0x94d049bb133111ebn), 31);
}

/** Turns two independent numbers in [0, 1) into a sample. */
type Distribution = (node: Node, u: ScalarExpr, v: ScalarExpr) => ScalarExpr;

const uniform: Distribution = (node, u) =>
  u.mul(node.float("high", 1) - node.float("low", 0)).add(node.float("low", 0));

/** The Box-Muller transform. */
const normal: Distribution = (node, u, v) => {
  const radius = u.like(1).sub(u).log().mul(-2).sqrt();
  return radius
    .mul(v.mul(2 * Math.PI).math(math.Cos))
    .mul(node.float("scale", 1))
    .add(node.float("mean", 0));
};

/** Each element is a hash of its position, so the result does not depend on threads. */
function drawn(node: Node, g: TensorProgram, shape: Shape, distribution: Distribution): TensorExpr {
  const seed = splitMix(g.int(g.number(node.float("seed", 0), FLOAT32).reinterpreted(INT32)), nextDraw(g));
  return g.compute(shape, (i) => {
    const bits = splitMix(seed, g.linearize(i, shape));
    const [u, v] = [0, 32].map((shift) =>
      bits
        .apply(arith.ShRUI, shift)
        .to(INT32)
        .and(2 ** FRACTION_BITS - 1)
        .to(FLOAT32)
        .mul(2 ** -FRACTION_BITS),
    );
    return distribution(node, u, v);
  });
}

const fractions = (node: Node, g: TensorProgram, shape: Shape): TensorExpr => drawn(node, g, shape, (_, u) => u);

const random =
  (distribution: Distribution): Operator =>
  (node, g): TensorExpr => {
    const like = node.optional(0);
    return drawn(node, g, like?.shape ?? node.ints("shape"), distribution).to(
      node.elementType("dtype", like?.type ?? FLOAT32),
    );
  };

/** A sample is the number of classes whose running total of probability lies below a fraction. */
function multinomial(node: Node, g: TensorProgram): TensorExpr {
  const logits = node.input();
  const [batch, classes] = logits.sizes(2);
  const totals = totalsAlong(node, softmax(logits, 1), 1, { combine: (a, b) => a.add(b) });
  const draws = fractions(node, g, [batch, node.int("sample_size", 1)]).to(totals.type);
  return g
    .sum(draws.shape, [classes], ([b, i], [k]) =>
      g.int(totals.at([b, k]).le(draws.at([b, i]).mul(totals.at([b, classes.sub(1)])))),
    )
    .to(node.elementType("dtype", INT32));
}

export const RANDOM: Operators = {
  Bernoulli: (node, g) => {
    const chances = node.input();
    const type = node.elementType("dtype", chances.type);
    return g.map([fractions(node, g, chances.shape), chances], (u, chance) => u.to(chance.type).lt(chance).to(type));
  },
  Multinomial: multinomial,
  RandomUniform: random(uniform),
  RandomUniformLike: random(uniform),
  RandomNormal: random(normal),
  RandomNormalLike: random(normal),
};
