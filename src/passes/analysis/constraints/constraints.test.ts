import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { AffineDim, AffineSymbol } from "../../../dialects/kit.ts";
import { ConstraintSystem, exprOfLinear, Linear, linearOfExpr } from "./index.ts";

const unknowns = [{}, {}, {}];
const [x, y, z] = unknowns.map(Linear.of);
const VALUES = [-3, -2, -1, 0, 1, 2, 3];
const POINTS = VALUES.flatMap((a) => VALUES.flatMap((b) => VALUES.map((c) => [a, b, c])));
const valueAt = (sum, point) => sum.substitute((unknown) => Linear.from(point[unknowns.indexOf(unknown)])).value;
const holds = ({ constraints }, point) =>
  constraints.every(({ sum, isEquality }) => (isEquality ? valueAt(sum, point) === 0n : valueAt(sum, point) >= 0n));

const small = fc.bigInt({ min: -4n, max: 4n });
const plain = fc.tuple(small, small, small, small).map(([a, b, c, d]) => x.times(a).plus(y, b).plus(z, c).plus(d));
const divided = fc
  .tuple(plain, fc.constantFrom("floordiv", "ceildiv", "mod"), fc.integer({ min: 2, max: 4 }), plain)
  .map(([dividend, operator, divisor, rest]) => dividend.apply(operator, Linear.from(divisor)).plus(rest));
const row = fc.record({ sum: fc.oneof(plain, divided), isEquality: fc.constantFrom(false, false, true) });

test("emptiness, projections and bounds agree with trying every point", () => {
  const agrees = fc.property(fc.array(row, { maxLength: 4 }), plain, (rows, sum) => {
    const system = new ConstraintSystem(rows);
    const solutions = POINTS.filter((point) => holds(system, point));
    for (const each of [x, y, z]) system.atMost(-3, each).atMost(each, 3);
    if (system.isEmpty()) assert.deepEqual(solutions, []);
    const { min, max } = system.constantBounds(sum);
    const { lower, upper } = system.bounds(sum, (unknown) => unknown === unknowns[0]);
    for (const point of solutions) {
      const value = valueAt(sum, point);
      assert.ok((min ?? value) <= value && value <= (max ?? value));
      assert.ok(lower.every((bound) => valueAt(bound, point) <= value));
      assert.ok(upper.every((bound) => valueAt(bound, point) >= value));
    }
    const projection = system.project((unknown) => unknown === unknowns[0]);
    for (const a of VALUES) {
      const isReached = solutions.some(([first]) => first === a);
      if (isReached || projection.isExact) assert.equal(holds(projection.system, [a]), isReached);
    }
  });
  fc.assert(agrees, { seed: 1, numRuns: 150 });
});

test("divisibility rules out solutions that rationals would have", () => {
  assert.ok(new ConstraintSystem().equal(x.times(2), y.times(4).plus(1)).isEmpty());
  assert.ok(new ConstraintSystem().equal(x.mod(6), 1).equal(x.mod(4), 2).isEmpty());
  assert.ok(!new ConstraintSystem().equal(x.mod(6), 1).equal(x.mod(4), 3).isEmpty());
});

test("a bound is given in terms of what is kept", () => {
  const system = new ConstraintSystem().atMost(0, x).less(x.times(4), y).atMost(y, z);
  const { lower, upper } = system.bounds(x, (unknown) => unknown === unknowns[2]);
  const spell = (sum) => String(exprOfLinear(sum, () => AffineSymbol.get(0)));
  assert.deepEqual([lower.map(spell), upper.map(spell)], [["0"], ["(s0 - 1) floordiv 4"]]);
  assert.ok(system.provesLess(x, z));
});

test("equal products of unknowns are one unknown", () => {
  const product = AffineDim.get(0).mul(AffineSymbol.get(0));
  assert.equal(linearOfExpr(product.add(1), [x], [y]).minus(linearOfExpr(product, [x], [y])).value, 1n);
});
