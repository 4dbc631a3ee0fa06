"""Writes the compiler's polynomials and constants. Needs mpmath.

python scripts/fit-polynomials.py > src/compiler/legalize/coefficients.ts && npm run format
"""

from itertools import count, groupby

import mpmath as mp

mp.mp.prec = 256
PRECISIONS = {"f32": 24, "f64": 53}
GRID_POINTS = 500
EXCHANGES = 8


def remez(samples, degree):
    """The polynomial with the least maximum weighted error over (x, y, weight) samples, and that error."""
    reference = [round((i + 0.5) * len(samples) / (degree + 2)) for i in range(degree + 2)]
    for _ in range(EXCHANGES):
        points = [samples[i] for i in reference]
        rows = [[x**k for k in range(degree + 1)] + [(-1) ** i / w] for i, (x, _, w) in enumerate(points)]
        coefficients = list(mp.lu_solve(rows, [y for _, y, _ in points]))[:-1]
        errors = [w * (mp.polyval(coefficients[::-1], x) - y) for x, y, w in samples]
        runs = groupby(range(len(samples)), key=lambda i: errors[i] > 0)
        reference = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
        while len(reference) > degree + 2:
            reference.pop(0 if abs(errors[reference[0]]) < abs(errors[reference[-1]]) else -1)
    return coefficients, max(map(abs, errors))


def fit(low, high, function, weight, tolerance):
    """The lowest degree whose error is within the tolerance."""
    grid = [low + (high - low) * mp.sin(mp.pi * (i + 0.5) / GRID_POINTS / 2) ** 2 for i in range(GRID_POINTS)]
    samples = [(x, function(x), abs(weight(x))) for x in grid]
    return next(found for found, error in (remez(samples, degree) for degree in count(1)) if error < tolerance)


def of_square(function):
    return lambda z: function(mp.sqrt(z))


def polynomials(precision):
    """Name: formula, interval, P, the result's relative change per unit of P, tolerance in units of 2^-precision."""
    r, s2, angle2 = mp.log(2) / 2 * 1.001, (3 - mp.sqrt(8)) ** 2 * 1.001, (mp.pi / 4) ** 2 * 1.001
    erf_end, erfc_end = (4, 10.5) if precision == 24 else (6, 27.5)
    exp_tail = lambda x: (mp.expm1(x) - x) / x**2
    scaled_erfc = lambda a: (1 + 2 * a) * mp.exp(a * a) * mp.erfc(a)
    return {
        "exp": ("e^r = 1 + r P(r)", -r, r, lambda x: mp.expm1(x) / x, lambda x: x / mp.exp(x), 1.7),
        "expm1": ("e^r - 1 = r + r^2 P(r)", -r, r, exp_tail, lambda x: x * x / mp.expm1(x), 0.3),
        "log": (
            "2 atanh(s) = 2s + s^3 P(s^2)", 0, s2,
            of_square(lambda s: (2 * mp.atanh(s) - 2 * s) / s**3), lambda z: z / 2, 0.1,
        ),
        "preciseLog": (
            "2 atanh(s) = 2s + 2/3 s^3 + s^5 P(s^2)", 0, s2,
            of_square(lambda s: (2 * mp.atanh(s) - 2 * s - 2 * s**3 / 3) / s**5), lambda z: z * z / 2, 0.0003,
        ),
        "sin": ("sin(r) = r + r^3 P(r^2)", 0, angle2, of_square(lambda x: (mp.sin(x) - x) / x**3), lambda z: z, 0.1),
        "cos": (
            "cos(r) = 1 - r^2 / 2 + r^4 P(r^2)", 0, angle2,
            of_square(lambda x: (mp.cos(x) - 1 + x * x / 2) / x**4), lambda z: z * z, 0.1,
        ),
        "atan": ("atan(t) = t + t^3 P(t^2)", 0, 1, of_square(lambda t: (mp.atan(t) - t) / t**3), lambda z: z, 0.3),
        "erf": (
            "-log(erfc(a)) = a + a P(a)", 0, erf_end,
            lambda a: -mp.log(mp.erfc(a)) / a - 1, lambda a: a * mp.erfc(a) / mp.erf(a), 0.6,
        ),
        "erfc": (
            "(1 + 2a) e^(a^2) erfc(a) = 1 + P((a - 2) / (a + 2))", -1, mp.mpf(erfc_end - 2) / (erfc_end + 2),
            lambda t: scaled_erfc(2 * (1 + t) / (1 - t)) - 1, lambda t: 1, 0.3,
        ),
    }


def rounded(value, precision):
    with mp.workprec(precision):
        return +value


def spell(values, precision):
    digits = lambda value: repr(float(value)) if precision == 53 else f"{float(value):.9g}"
    return f"[{', '.join(digits(rounded(value, precision)) for value in values)}]"


def print_entry(name, values_for):
    print(f"  {name}: {{ {', '.join(f'{type}: {spell(values_for(p), p)}' for type, p in PRECISIONS.items())} }},")


def fitted(name, precision):
    _, *problem, tolerance = polynomials(precision)[name]
    return fit(*problem, tolerance * 2.0**-precision)


def head_and_tail(value, precision):
    head = rounded(value, precision // 2)
    return [head, value - head]


print("// Written by scripts/fit-polynomials.py.\n")
print("/** Minimax polynomials, lowest power first. */\nexport const POLYNOMIALS = {")
for name, (formula, *_) in polynomials(24).items():
    print(f"  /** {formula} */")
    print_entry(name, lambda precision: fitted(name, precision))
print("};\n\n/** Each is a head of half the precision, whose products with short numbers are exact, and the rest. */")
print("export const CONSTANTS = {")
constants = {"ln2": mp.log(2), "log2e": 1 / mp.log(2), "log10e": 1 / mp.log(10), "halfPi": mp.pi / 2, "twoThirds": mp.mpf(2) / 3}
for name, value in constants.items():
    print_entry(name, lambda precision: head_and_tail(value, precision))
FRACTION_BITS = 1280
with mp.workprec(FRACTION_BITS + 64):
    print(f"}};\n\nexport const TWO_OVER_PI = {{ fractionBits: {FRACTION_BITS}, digits: {hex(int(mp.ldexp(2 / mp.pi, FRACTION_BITS)))}n }};")
