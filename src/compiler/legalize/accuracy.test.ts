import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { f32, f64, roundFloat } from "../../dialects/kit.ts";
import { randomValuesOf, ScalarProgram, sampleRows } from "../../testing/elementwise.ts";

/** The bounds of docs/numerics.md in ulps, for f32 and f64, and for each operand the range where most happens. */
const BOUNDS = {
  acos: [3, 3, [-1, 1]],
  acosh: [3, 3, [1, 3]],
  asin: [3, 3, [-1, 1]],
  asinh: [3, 3, [-2, 2]],
  atan: [2, 2, [-3, 3]],
  atan2: [2, 2, [-3, 3], [-3, 3]],
  atanh: [3, 3, [-1, 1]],
  cbrt: [1, 1, [-9, 9]],
  cos: [2, 2, [-20, 20]],
  cosh: [2, 2, [-90, 90]],
  erf: [3, 3, [-4, 4]],
  erfc: [5, 5, [-2, 11]],
  exp: [3, 3, [-105, 90]],
  exp2: [2, 2, [-151, 129]],
  expm1: [2, 2, [-20, 20]],
  log: [1, 1, [0, 4]],
  log10: [1, 2, [0, 4]],
  log1p: [1, 1, [-1, 3]],
  log2: [1, 1, [0, 4]],
  powf: [2, 2, [0.5, 2], [-150, 150]],
  rsqrt: [2, 2, [0, 4]],
  sin: [2, 2, [-20, 20]],
  sinh: [3, 3, [-20, 20]],
  tan: [3, 3, [-20, 20]],
  tanh: [3, 4, [-4, 4]],
} as const;

const SAMPLES = Number(process.env.ACCURACY_SAMPLES ?? 500);

/** Zeros, infinities and NaN must be exactly right. */
function ulpsBetween(actual, exact, { format }) {
  const nearest = roundFloat(format, exact);
  if (exact === 0 || !Number.isFinite(nearest)) return Object.is(actual, nearest) ? 0 : Infinity;
  const exponent = Math.max(Math.floor(Math.log2(Math.abs(exact))), 1 - format.bias);
  return Math.abs(actual - exact) / 2 ** (exponent - format.fractionBits);
}

function rowsFor(type, ranges) {
  const columns = ranges.map(([low, high], seed) => [
    ...fc
      .sample(fc.noBias(fc.nat(2 ** 31 - 1)), { seed, numRuns: SAMPLES })
      .map((n) => roundFloat(type.format, low + ((high - low) * n) / (2 ** 31 - 1))),
    ...randomValuesOf(type, SAMPLES, seed),
  ]);
  return [...sampleRows(ranges.map(() => type)), ...columns[0].map((_, at) => columns.map((column) => column[at]))];
}

for (const [name, [f32Bound, f64Bound, ...ranges]] of Object.entries(BOUNDS))
  for (const [type, bound] of [
    [f32, f32Bound],
    [f64, f64Bound],
  ] as const)
    test(`math.${name} of ${type} is within ${bound} ulp`, async (context) => {
      const operands = ranges.length > 1 ? "%a, %b" : "%a";
      const programOf = (t) =>
        new ScalarProgram(
          ranges.map(() => `${t}`),
          [`${t}`],
          `%r = math.${name} ${operands} : ${t}`,
        );
      const [rows, reference] = [rowsFor(type, ranges), programOf(f64)];
      const results = await programOf(type).run(rows);
      const errors = rows.map((row, at) => ulpsBetween(results[at][0], reference.interpret(row)?.[0], type));
      const worst = errors.reduce((a, b) => Math.max(a, b));
      if (process.env.ACCURACY_SAMPLES) context.diagnostic(`${name} ${type} ${worst.toFixed(2)}`);
      assert.ok(worst <= bound, `the error is ${worst} ulp at ${rows[errors.findIndex((error) => !(error <= bound))]}`);
    });

test("the floats nearest to a multiple of pi/2 lose no digits", async () => {
  for (const [type, x] of [
    [f32, 16367173 * 2 ** 72],
    [f64, 6381956970095103 * 2 ** 797],
  ] as const) {
    const [[cosine]] = await ScalarProgram.ofEach([`${type}`], [`math.cos %a : ${type}`]).run([[x]]);
    assert.ok(Math.abs(cosine) < 2e-9 && ulpsBetween(cosine, Math.cos(x), type) <= 2);
  }
});
