import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { AffineConstant, AffineDim, AffineSymbol, affineBinary, MAX_AFFINE_SIZE } from "./affine-expr.ts";
import { simplifyAffineExpr } from "./affine-simplify.ts";

const [d0, d1] = [0, 1].map(AffineDim.get);
const [s0, s1] = [0, 1].map(AffineSymbol.get);

// A tree is a leaf or [operator, lhs, rhs]. Symbols are positive, so that they can divide.
const constants = (min, max) => fc.integer({ min, max }).map(AffineConstant.get);
const positive = fc.oneof(constants(1, 8), fc.constantFrom(s0, s1));
const { tree } = fc.letrec((tie) => ({
  tree: fc.oneof(
    { maxDepth: 5 },
    fc.oneof(fc.constantFrom(d0, d1, s0, s1), constants(-8, 8)),
    { weight: 3, arbitrary: fc.tuple(fc.constant("+"), tie("tree"), tie("tree")) },
    { weight: 2, arbitrary: fc.tuple(fc.constant("*"), tie("tree"), fc.oneof(constants(-8, 8), positive)) },
    { weight: 3, arbitrary: fc.tuple(fc.constantFrom("mod", "floordiv", "ceildiv"), tie("tree"), positive) },
  ),
}));

const MEANINGS = {
  "+": (a, b) => a + b,
  "*": (a, b) => a * b,
  mod: (a, b) => a - Math.floor(a / b) * b,
  floordiv: (a, b) => Math.floor(a / b),
  ceildiv: (a, b) => Math.ceil(a / b),
};
const reduceTree = (node, leaf, join) =>
  Array.isArray(node) ? join(node[0], reduceTree(node[1], leaf, join), reduceTree(node[2], leaf, join)) : leaf(node);

test("building and simplifying an expression keep its value", () => {
  const pair = (min, max) => fc.tuple(fc.bigInt({ min, max }), fc.bigInt({ min, max }));
  const keepsValue = fc.property(tree, pair(-40n, 40n), pair(1n, 9n), (node, dims, symbols) => {
    const valueOfLeaf = (leaf) => Number(leaf.evaluate(dims, symbols));
    const expected = BigInt(reduceTree(node, valueOfLeaf, (operator, a, b) => MEANINGS[operator](a, b)));
    const built = reduceTree(node, (leaf) => leaf, affineBinary);
    assert.equal(built.evaluate(dims, symbols), expected);
    assert.equal(simplifyAffineExpr(built).evaluate(dims, symbols), expected);
  });
  fc.assert(keepsValue, { seed: 1, numRuns: 2000 });
});

test("like terms are collected and common factors cancel", () => {
  assert.equal(String(simplifyAffineExpr(s0.add(d1).add(d0.mul(2)).sub(d1.add(s0)))), "d0 * 2");
  assert.equal(String(simplifyAffineExpr(d0.mul(6).add(d1.mul(2)).floorDiv(4))), "(d0 * 3 + d1) floordiv 2");
  assert.equal(String(simplifyAffineExpr(d0.sub(d0.mod(s0)).mod(s0))), "0");
  assert.equal(String(simplifyAffineExpr(d0.mul(s0).add(s0).floorDiv(s0))), "d0 + 1");
});

test("a symbol does not cancel out of two rounded terms at once", () => {
  const sum = s0.floorDiv(2).add(s0.mul(3).floorDiv(4)).floorDiv(s0);
  assert.equal(simplifyAffineExpr(sum).evaluate([], [4n]), 1n);
});

test("nested remainders do not blow up", () => {
  let expr = d0;
  for (let i = 0; i < 60; i++) expr = expr.add(d1).mod(101 + 2 * i);
  assert.ok(simplifyAffineExpr(expr).size <= MAX_AFFINE_SIZE);
});
