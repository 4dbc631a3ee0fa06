import * as arith from "../../dialects/arith/ops.ts";
import {
  bool,
  f32,
  floatLike,
  i32,
  integerLike,
  type Operation,
  type Rewriter,
  rule,
  type Value,
} from "../../dialects/kit.ts";
import * as math from "../../dialects/math/ops.ts";
import { lower } from "../lowering.ts";

/** rsqrt(x) -> 1 / sqrt(x) */
const expandRsqrt = rule("expand-rsqrt", math.Rsqrt, {
  match: () => true,
  build: (_, b, { operand }) =>
    b.create(arith.DivF, { lhs: arith.constant(b, operand.type, 1), rhs: b.create(math.Sqrt, { operand }) }),
});

/** exp(x) -> 2^n * p(x - n ln 2) */
const expandExp = rule("expand-exp", math.Exp, {
  match: ({ operand }) => operand.type === f32,
  build(_, b, { operand: x }) {
    const of = (value: Value | number): typeof x =>
      typeof value === "number" ? arith.constant(b, f32, value) : value.as(floatLike);
    const fastmath = ["contract"] as const;
    const madd = (p: Value | number, q: Value | number, r: Value | number): Value =>
      b.create(arith.AddF, { lhs: b.create(arith.MulF, { lhs: of(p), rhs: of(q), fastmath }), rhs: of(r), fastmath });
    const shifted = madd(x, Math.LOG2E, 1.5 * 2 ** 23 + 127);
    const n = b.create(arith.SubF, { lhs: of(shifted), rhs: of(1.5 * 2 ** 23 + 127) });
    const r = madd(n, 0.693359375 - Math.LN2, madd(n, -0.693359375, x));
    const p = [1 / 120, 1 / 24, 1 / 6, 1 / 2, 1, 1].reduce<Value | number>((sum, c) => madd(sum, r, c), 1 / 720);
    const bits = b.create(arith.ShLI, {
      lhs: b.create(arith.Bitcast, { in: shifted, out: i32 }).as(integerLike),
      rhs: arith.constant(b, i32, 23),
    });
    const scaled = b.create(arith.MulF, { lhs: of(p), rhs: of(b.create(arith.Bitcast, { in: bits, out: f32 })) });
    const beyond = (predicate: "olt" | "ogt", limit: number, value: number, otherwise: Value): Value =>
      b.create(arith.Select, {
        condition: b.create(arith.CmpF, { predicate, lhs: x, rhs: of(limit) }).as(bool),
        true_value: of(value),
        false_value: otherwise,
      });
    return of(beyond("olt", -87, 0, beyond("ogt", 88, Number.POSITIVE_INFINITY, scaled)));
  },
});

/** Leaves only the scalar types and ops that every target has. */
export function legalize(module: Operation, rewriter: Rewriter): void {
  lower(module, rewriter, [expandRsqrt, expandExp]);
}
