import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import * as arith from "../dialects/arith/ops.ts";
import { i64, Value } from "../dialects/kit.ts";
import { Algebra } from "./algebra.ts";
import { integerOf } from "./term.ts";

function sizes(algebra, count) {
  return Array.from({ length: count }, () => {
    const size = algebra.outer(new Value(i64, undefined, 0));
    algebra.assumeSize(size);
    return size;
  });
}

test("splitting a linear index and joining it again cancels, with sizes known only at run time", () => {
  const algebra = new Algebra();
  const shape = [...sizes(algebra, 2), algebra.integer(12), algebra.integer(64)];
  algebra.assumeCount(shape);
  const indices = shape.map((size) => algebra.loop(size));
  assert.deepEqual(algebra.delinearize(algebra.linearize(indices, shape), shape), indices);
  const position = algebra.loop(algebra.mul(...shape));
  assert.equal(algebra.linearize(algebra.delinearize(position, shape), shape), position);
});

test("a quotient forgets the indices below a factor of its divisor that is known only at run time", () => {
  const algebra = new Algebra();
  const [batches, length] = sizes(algebra, 2);
  const shape = [algebra.mul(batches, 12), length, algebra.integer(64)];
  algebra.assumeCount(shape);
  const indices = shape.map((size) => algebra.loop(size));
  assert.equal(algebra.div(algebra.linearize(indices, shape), algebra.mul(length, 768)), algebra.div(indices[0], 12));
});

test("an asserted equality holds until its scope ends", () => {
  const algebra = new Algebra();
  const [past, fresh, total] = sizes(algebra, 3);
  algebra.scoped(() => {
    algebra.assume(algebra.compare("eq", total, algebra.add(past, fresh)));
    assert.equal(algebra.normalize(algebra.sub(total, past)), fresh);
  });
  assert.equal(algebra.normalize(total), total);
});

test("a comparison is not decided where the arithmetic could wrap", () => {
  const algebra = new Algebra();
  const unknown = algebra.outer(new Value(i64, undefined, 0));
  const [size] = sizes(algebra, 1);
  const isLess = (term) => integerOf(algebra.compare("slt", term, algebra.add(term, 1)));
  assert.deepEqual([isLess(unknown), isLess(size), isLess(algebra.mul(size, 2 ** 40))], [undefined, -1n, undefined]);
});

test("a product of sizes is only known not to wrap once it has been checked", () => {
  const algebra = new Algebra();
  const [a, b, c] = sizes(algebra, 3);
  const isKnownPositive = (...factors) => integerOf(algebra.compare("sge", algebra.mul(...factors), 0)) === -1n;
  assert.deepEqual(
    [isKnownPositive(a, b), isKnownPositive(a, b, c), isKnownPositive(a, a, a, a)],
    [true, false, false],
  );
  algebra.assumeCount([a, algebra.add(b, c), c]);
  assert.deepEqual([isKnownPositive(a, b, c), isKnownPositive(a, c, c), isKnownPositive(a, b, b)], [true, true, false]);
});

const OPERATIONS = [
  [arith.AddI, (a, b) => a + b],
  [arith.SubI, (a, b) => a - b],
  [arith.MulI, (a, b) => a * b],
  [arith.MinSI, (a, b) => (a < b ? a : b)],
  [arith.MaxSI, (a, b) => (a < b ? b : a)],
  [arith.DivSI, (a, b) => a / b],
  [arith.RemSI, (a, b) => a % b],
];

test("simplifying keeps the value of any expression of loops and sizes", () => {
  const leaf = fc.oneof(fc.nat(3), fc.constantFrom(-3n, 1n, 2n, 3n, 4n, 6n, 8n, 12n));
  const { tree } = fc.letrec((tie) => ({
    tree: fc.oneof(
      { maxDepth: 5, depthSize: "large" },
      leaf,
      fc.tuple(fc.nat(OPERATIONS.length), tie("tree"), tie("tree")),
    ),
  }));
  fc.assert(
    fc.property(tree, fc.array(fc.nat(40), { minLength: 4, maxLength: 4 }), (expression, seeds) => {
      const algebra = new Algebra();
      const [n, m] = sizes(algebra, 2);
      const inputs = [n, m, algebra.loop(n), algebra.loop(4)];
      const values = [seeds[0] + 1, seeds[1], seeds[2] % (seeds[0] + 1), seeds[3] % 4].map(BigInt);
      const build = (node) => {
        if (!Array.isArray(node))
          return typeof node === "number" ? [inputs[node], values[node]] : [algebra.integer(node), node];
        const [[a, x], [b, y]] = [build(node[1]), build(node[2])];
        if (node[0] === OPERATIONS.length) return [algebra.select(algebra.compare("sle", a, b), a, 7), x <= y ? x : 7n];
        const [def, compute] = OPERATIONS[y === 0n ? node[0] % 5 : node[0]];
        return [algebra.op(def, [a, b]), BigInt.asIntN(64, compute(x, y))];
      };
      const [term, value] = build(expression);
      assert.equal(
        integerOf(
          algebra.substitute(
            term,
            inputs.map((input, i) => [input, algebra.integer(values[i])]),
          ),
        ),
        value,
      );
    }),
    { seed: 1, numRuns: 2000 },
  );
});
