// Writes the compiler's polynomials and constants.
// node scripts/fit-polynomials.mjs > src/compiler/legalize/coefficients.ts && npm run format
import { Decimal } from "decimal.js";

const D = Decimal.clone({ precision: 77 });
const PRECISIONS = { f32: 24, f64: 53 };
const GRID_POINTS = 500;
const EXCHANGES = 8;
const FRACTION_BITS = 1280;
const [ONE, PI, LN2] = [D(1), D.acos(-1), D.ln(2)];

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const largest = (items, size) => items.reduce((best, item) => (size(item).gt(size(best)) ? item : best));

/** Gauss-Jordan elimination of rows that end with their right-hand sides. */
function solve(given) {
  let rows = given;
  for (const k of given.keys()) {
    const pivot = largest(rows.slice(k), (row) => row[k].abs());
    const unit = pivot.map((value) => value.div(pivot[k]));
    const others = rows
      .filter((row) => row !== pivot)
      .map((row) => row.map((value, j) => value.sub(row[k].mul(unit[j]))));
    rows = others.toSpliced(k, 0, unit);
  }
  return rows.map((row) => row.at(-1));
}

/** The position of the largest error in each run of one sign. */
function extrema(errors) {
  const runs = [];
  for (const [i, error] of errors.entries()) {
    if (i === 0 || error.gt(0) !== errors[i - 1].gt(0)) runs.push([]);
    runs.at(-1).push(i);
  }
  return runs.map((run) => largest(run, (i) => errors[i].abs()));
}

/** The polynomial with the least maximum weighted error over the samples, and that error. */
function remez(samples, degree) {
  let reference = times(degree + 2, (i) => Math.round(((i + 0.5) * samples.length) / (degree + 2)));
  for (let exchange = 1; ; exchange++) {
    const rows = reference.map((at, i) => {
      const { x, y, weight } = samples[at];
      return [...times(degree + 1, (k) => x.pow(k)), D((-1) ** i).div(weight), y];
    });
    const coefficients = solve(rows).slice(0, -1);
    const at = (x) => coefficients.reduceRight((sum, coefficient) => sum.mul(x).add(coefficient));
    const errors = samples.map(({ x, y, weight }) => at(x).sub(y).mul(weight));
    if (exchange === EXCHANGES) return { coefficients, error: largest(errors, (error) => error.abs()).abs() };
    reference = extrema(errors);
    while (reference.length > degree + 2)
      reference.splice(errors[reference[0]].abs().lt(errors[reference.at(-1)].abs()) ? 0 : -1, 1);
  }
}

const GRID = times(GRID_POINTS, (i) => D.sin(PI.mul(i + 0.5).div(2 * GRID_POINTS)).pow(2));

/** The polynomial of the lowest degree whose error is within the tolerance. */
function fit({ from, to, exact, weight, tolerance }, precision) {
  const xs = GRID.map((share) => D.sub(to, from).mul(share).add(from));
  const samples = xs.map((x) => ({ x, y: exact(x), weight: weight(x).abs() }));
  for (let degree = 1; ; degree++) {
    const { coefficients, error } = remez(samples, degree);
    if (error.lt(tolerance * 2 ** -precision)) return coefficients;
  }
}

/** e^(a^2) erfc(a): from the series of erf where that keeps enough digits, and else from a continued fraction. */
function scaledErfc(a) {
  if (a.gt(6))
    return ONE.div(times(300, (i) => i + 1).reduceRight((tail, k) => a.add(D(k / 2).div(tail)), a)).div(PI.sqrt());
  const ratio = a.pow(2).mul(2);
  const series = times(300, (i) => 2 * i + 3).reduceRight((tail, odd) => tail.mul(ratio).div(odd).add(1), ONE);
  return a.pow(2).exp().sub(series.mul(a).mul(2).div(PI.sqrt()));
}

const erfc = (a) => scaledErfc(a).div(a.pow(2).exp());
const expm1 = (x) => x.exp().sub(1);
const atanhTail = (s) => s.atanh().sub(s).mul(2).div(s.pow(3));
const ofSquare = (exact) => (z) => exact(z.sqrt());

/** `exact` is P, `weight` the result's relative change for a unit of P, and `tolerance` is in units of 2^-precision. */
function polynomials(precision) {
  const halfLn2 = LN2.mul(0.5005);
  const reduced = { from: halfLn2.neg(), to: halfLn2 };
  const ratio = { from: 0, to: D.sub(3, D.sqrt(8)).pow(2).mul(1.001) };
  const angle = { from: 0, to: PI.div(4).pow(2).mul(1.001) };
  const [erfEnd, erfcEnd] = precision === 24 ? [4, 10.5] : [6, 27.5];
  return {
    exp: {
      formula: "e^r = 1 + r P(r)",
      ...reduced,
      exact: (x) => expm1(x).div(x),
      weight: (x) => x.div(x.exp()),
      tolerance: 1.7,
    },
    expm1: {
      formula: "e^r - 1 = r + r^2 P(r)",
      ...reduced,
      exact: (x) => expm1(x).sub(x).div(x.pow(2)),
      weight: (x) => x.pow(2).div(expm1(x)),
      tolerance: 0.3,
    },
    log: {
      formula: "2 atanh(s) = 2s + s^3 P(s^2)",
      ...ratio,
      exact: ofSquare(atanhTail),
      weight: (z) => z.div(2),
      tolerance: 0.1,
    },
    preciseLog: {
      formula: "2 atanh(s) = 2s + 2/3 s^3 + s^5 P(s^2)",
      ...ratio,
      exact: (z) => atanhTail(z.sqrt()).sub(D.div(2, 3)).div(z),
      weight: (z) => z.pow(2).div(2),
      tolerance: 0.0003,
    },
    sin: {
      formula: "sin(r) = r + r^3 P(r^2)",
      ...angle,
      exact: ofSquare((x) => x.sin().sub(x).div(x.pow(3))),
      weight: (z) => z,
      tolerance: 0.1,
    },
    cos: {
      formula: "cos(r) = 1 - r^2 / 2 + r^4 P(r^2)",
      ...angle,
      exact: (z) => z.sqrt().cos().sub(1).add(z.div(2)).div(z.pow(2)),
      weight: (z) => z.pow(2),
      tolerance: 0.1,
    },
    atan: {
      formula: "atan(t) = t + t^3 P(t^2)",
      from: 0,
      to: 1,
      exact: ofSquare((t) =>
        D.atan(t.div(t.pow(2).add(1).sqrt().add(1)))
          .mul(2)
          .sub(t)
          .div(t.pow(3)),
      ),
      weight: (z) => z,
      tolerance: 0.3,
    },
    erf: {
      formula: "-log(erfc(a)) = a + a P(a)",
      from: 0,
      to: erfEnd,
      exact: (a) => erfc(a).ln().neg().div(a).sub(1),
      weight: (a) => a.div(ONE.div(erfc(a)).sub(1)),
      tolerance: 0.6,
    },
    erfc: {
      formula: "(1 + 2a) e^(a^2) erfc(a) = 1 + P((a - 2) / (a + 2))",
      from: -1,
      to: D.div(erfcEnd - 2, erfcEnd + 2),
      exact(t) {
        const a = t.add(1).mul(2).div(ONE.sub(t));
        return a.mul(2).add(1).mul(scaledErfc(a)).sub(1);
      },
      weight: () => ONE,
      tolerance: 0.3,
    },
  };
}

const rounded = (value, bits) => D(value.toBinary(bits));

function entry(name, valuesFor) {
  const spell = (value, bits) => Number(bits === 53 ? rounded(value, bits) : rounded(value, bits).toPrecision(9));
  const lists = Object.entries(PRECISIONS).map(
    ([type, bits]) => `${type}: [${valuesFor(bits).map((value) => spell(value, bits))}]`,
  );
  return `${name}: { ${lists} },`;
}

function headAndTail(value, precision) {
  const head = rounded(value, precision >> 1);
  return [head, value.sub(head)];
}

const constants = {
  ln2: LN2,
  log2e: ONE.div(LN2),
  log10e: ONE.div(D.ln(10)),
  halfPi: PI.div(2),
  twoThirds: D.div(2, 3),
};
const Long = Decimal.clone({ precision: FRACTION_BITS / 2 });
const twoOverPi = Long.pow(2, FRACTION_BITS + 1)
  .div(Long.acos(-1))
  .floor();

console.log(`// Written by scripts/fit-polynomials.mjs.

/** Minimax polynomials, lowest power first. */
export const POLYNOMIALS = {`);
for (const [name, { formula }] of Object.entries(polynomials(24)))
  console.log(`/** ${formula} */\n${entry(name, (bits) => fit(polynomials(bits)[name], bits))}`);
console.log(`};

/** Each is a head of half the precision, whose products with short numbers are exact, and the rest. */
export const CONSTANTS = {`);
for (const [name, value] of Object.entries(constants)) console.log(entry(name, (bits) => headAndTail(value, bits)));
console.log(`};

export const TWO_OVER_PI = { fractionBits: ${FRACTION_BITS}, digits: ${twoOverPi.toHex()}n };`);
