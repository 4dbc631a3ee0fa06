import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "../../api/ir.ts";
import { BINARY_OPS, UNARY_OPS } from "../../dialects/complex/ops.ts";
import { symbolIn } from "../../dialects/kit.ts";
import { interpret } from "../../interpreter/interpreter.ts";
import { afterPasses, programOf } from "../../testing/lowering.ts";
import { ON_DEMAND, optimized } from "../../testing/on-demand.ts";

const each = (names, line) =>
  names
    .split(" ")
    .map((name, i) => `%r${i} = ${line(name)}`)
    .join(";");
const pairs = (values) => values.flatMap((a) => values.map((b) => [a, b]));
const ones = (values) => values.flatMap((value) => [[value], [-value]]);

/** Tests that `pipeline` keeps the values of a program, and leaves no op that `gone` matches. */
function expands(title, pipeline, parameters, body, gone, options?) {
  test(title, () => assert.doesNotMatch(afterPasses(programOf(parameters, body), pipeline, options), gone));
}

for (const name of ["ceildivsi", "ceildivui", "floordivsi", "maxsi", "maxui", "minsi", "minui"])
  expands(`${name} on every i4`, "arith-expand", "%a: i4, %b: i4", `%r = arith.${name} %a, %b : i4`, RegExp(name), {
    exhaustiveBits: 8,
    samples: 256,
  });

for (const name of ["maximumf", "minimumf", "maxnumf", "minnumf"])
  expands(
    `${name} on NaNs and zeros`,
    "arith-expand",
    "%a: f32, %b: f32",
    `%r = arith.${name} %a, %b : f32`,
    RegExp(name),
    {
      inputs: pairs([0, -0, 1, -2, Number.NaN, Number.POSITIVE_INFINITY]),
    },
  );

test("a maximum merges no zeros where their signs cannot matter", () => {
  const body =
    "%z = arith.constant 0.0 : f32; %r0 = arith.maximumf %a, %z : f32; %r1 = arith.minimumf %a, %b fastmath<nsz> : f32";
  assert.doesNotMatch(optimized(programOf("%a: f32, %b: f32", body), "arith-expand"), /bitcast/);
});

const NARROW = "arith-expand{include-bf16 include-f8e8m0 include-f4e2m1}";
const TIES = ones([
  0,
  2 ** -130,
  0.25,
  0.3,
  0.75,
  1.25,
  1.5,
  1.75,
  2.5,
  3.5,
  5,
  7,
  1 + 2 ** -8,
  1 + 3 * 2 ** -8,
  2 ** 127,
]);

for (const type of ["bf16", "f8E8M0FNU", "f4E2M1FN"]) {
  expands(`${type} is widened`, NARROW, `%a: ${type}`, `%r = arith.extf %a : ${type} to f32`, /extf/, {
    exhaustiveBits: 8,
    samples: 256,
  });
  for (const mode of ["", "upward"])
    expands(
      `f32 is rounded ${mode} to ${type}`,
      NARROW,
      "%a: f32",
      `%r = arith.truncf %a ${mode} : f32 to ${type}`,
      /truncf/,
      {
        inputs: TIES.map(([x]) => [Math.fround(x)]),
      },
    );
}

expands(
  "vectors of other widths are rounded once",
  NARROW,
  "%a: vector<2xf64>, %b: vector<2xf16>",
  `%r0 = arith.truncf %a : vector<2xf64> to vector<2xf4E2M1FN>
  %r1 = arith.truncf %b : vector<2xf16> to vector<2xf4E2M1FN>`,
  /truncf.*f4E2M1FN/,
);

expands(
  "a scale counts as its exponent",
  "arith-expand",
  "%a: f32, %s: f32",
  `%r0 = arith.scaling_truncf %a, %s : f32, f32 to f4E2M1FN
  %r1 = arith.scaling_extf %r0, %s : f4E2M1FN, f32 to f32`,
  /scaling/,
  { inputs: pairs([0.75, 3, 7, -2]) },
);

test("an op that needs constants of a dynamic shape stays", () => {
  const program = programOf("%a: tensor<?xi8>", "%r = arith.ceildivsi %a, %a : tensor<?xi8>");
  assert.match(optimized(program, "arith-expand"), /arith.ceildivsi/);
});

expands(
  "rounding to whole numbers is exact",
  "math-expand-ops",
  "%a: f32",
  each("ceil round roundeven", (name) => `math.${name} %a : f32`),
  /ceil|round/,
  {
    inputs: ones([
      0,
      0.5 - 2 ** -25,
      0.5,
      1.5,
      2.5,
      2 ** 23 - 0.5,
      2 ** 23 + 1,
      2 ** 100,
      Number.POSITIVE_INFINITY,
      Number.NaN,
    ]),
  },
);

for (const type of ["i1", "i5", "i8"])
  expands(`ctlz on every ${type}`, "math-expand-ops", `%a: ${type}`, `%r = math.ctlz %a : ${type}`, /ctlz/, {
    exhaustiveBits: 8,
    samples: 256,
  });

expands(
  "clampf keeps its bounds apart",
  "math-expand-ops",
  "%a: f32, %b: f32, %c: f32",
  "%r = math.clampf %a to [%b, %c] : f32",
  /clampf/,
  {
    inputs: [-1, 1, 5].map((x) => [x, 0, 2]),
  },
);

/** Formulas that round differently are compared here, since the rule check allows no difference. */
function approximates(title, parameters, body, inputs) {
  test(title, () => {
    const before = programOf(parameters, body);
    const after = optimized(before, "math-expand-ops");
    assert.doesNotMatch(after, /math\.(a?(sin|cos|tan)h|tan|exp2|rsqrt|fma|powf|fpowi)/);
    const [expected, actual] = [before, after].map((text) => symbolIn(parse(text), "main"));
    for (const args of inputs) {
      const found = interpret(actual, args);
      for (const [i, want] of interpret(expected, args).entries())
        assert.ok(
          Object.is(want, found[i]) || Math.abs(want - found[i]) <= 1e-12 * Math.max(1, Math.abs(want)),
          `result ${i} of ${args}: ${found[i]}`,
        );
    }
  });
}

approximates(
  "functions of one number",
  "%a: f64",
  `${each("sinh cosh tanh tan asinh acosh atanh exp2 rsqrt", (name) => `math.${name} %a : f64`)}; %r = math.fma %a, %a, %a : f64`,
  ones([0.3, 1, 20, 1e9, 1e200]),
);
approximates(
  "powers keep the sign of a negative base",
  "%a: f64, %b: f64",
  "%r = math.powf %a, %b : f64",
  pairs([0, -0, 1, -1, -2, 3, 0.5, Number.NEGATIVE_INFINITY, Number.NaN]),
);
approximates(
  "whole powers",
  "%a: f64, %n: i32",
  "%k = arith.constant -3 : i32; %c = arith.constant -2.0 : f64; %r0 = math.fpowi %a, %n : f64, i32 => f64; %r1 = math.fpowi %a, %k : f64, i32 => f64; %r2 = math.powf %a, %c : f64",
  [0, -0, -2, 1.5].flatMap((x) => [0n, 3n, -3n, 4n].map((n) => [x, n])),
);

test("math-expand-ops expands the ops that it is asked to, and knows their names", () => {
  const program = programOf("%a: f32", "%r0 = math.tan %a : f32; %r1 = math.ceil %a : f32");
  assert.match(optimized(program, "math-expand-ops{ops=ceil}"), /math.tan[\s\S]*fptosi/);
  assert.throws(() => optimized(program, "math-expand-ops{ops=cel}"), /'cel' has no expansion/);
});

test("math becomes calls of the C library, each declared once", () => {
  const body = "%r0 = math.sin %v : vector<2xf32>; %r1 = math.absf %h : f16; %r2 = math.rsqrt %d : f64";
  const text = afterPasses(programOf("%v: vector<2xf32>, %h: f16, %d: f64", body), "convert-math-to-libm", {
    tolerance: 1e-12,
  });
  assert.deepEqual(text.match(/(?<=private @)\w+/g), ["sqrt", "fabsf", "sinf"]);
});

test("a function of the program is not mistaken for the library's", () => {
  const program = `func.func private @sinf(i32)\n${programOf("%a: f32", "%r = math.sin %a : f32")}`;
  assert.throws(() => optimized(program, "convert-math-to-libm"), /needs '@sinf' to be a function of type/);
});

const COMPLEX = "%z = complex.create %a, %b : complex<f32>; %w = complex.create %b, %b : complex<f32>";
for (const line of [
  ...UNARY_OPS.map(({ name }) => `${name} %z : complex<f32>`),
  ...BINARY_OPS.map(({ name }) => `${name} %z, %w : complex<f32>`),
  ...["abs", "angle"].map((name) => `complex.${name} %z : complex<f32> => f32`),
  ...["eq", "neq"].map((name) => `complex.${name} %z, %w : complex<f32> => i1`),
  "complex.powi %z, %n : complex<f32>, i8 => complex<f32>",
]) {
  const [name] = line.split(" ");
  const options = {
    inputs: [
      [0.5, -2, 3n],
      [0, 0, 0n],
      [2 ** 100, 2 ** 99, -1n],
    ],
  };
  expands(
    name,
    "convert-complex-to-standard",
    "%a: f32, %b: f32, %n: i8",
    `${COMPLEX}; %r = ${line}`,
    RegExp(`${name} `),
    options,
  );
}

test("the textbook quotient is taken on request", () => {
  const program = programOf("%a: f32, %b: f32", `${COMPLEX}; %r = complex.div %z, %w : complex<f32>`);
  const text = afterPasses(program, "convert-complex-to-standard{complex-range=basic}", { inputs: [[6, 2]] });
  assert.doesNotMatch(text, /select/);
});

const LIST = "tensor<?xindex>";
const SHAPES = `%s = shape.shape_of %a : tensor<?x1xi8> -> ${LIST}; %t = shape.shape_of %u : tensor<*xi8> -> ${LIST}`;
for (const line of [
  `%r = shape.broadcast %s, %t : ${LIST}, ${LIST} -> ${LIST}`,
  `%r = shape.is_broadcastable %s, %t : ${LIST}, ${LIST} => i1`,
  `%r = shape.shape_eq %s, %t, %s : ${LIST}, ${LIST}, ${LIST} => i1`,
  `%r0 = shape.rank %t : ${LIST} -> index; %r1 = shape.add %r0, %r0 : index, index -> index; %r2 = shape.mul %r0, %r1 : index, index -> index`,
  `%i = arith.constant 0 : index; %r0 = shape.get_extent %s, %i : ${LIST}, index -> index; %r1 = shape.dim %a, %i : tensor<?x1xi8>, index -> index`,
  `%r0 = shape.const_shape [2, 2] : tensor<2xindex>; %r1 = shape.any %t, %t : ${LIST}, ${LIST} -> ${LIST}; %r2 = shape.to_extent_tensor %s : ${LIST} -> tensor<2xindex>`,
  `%i = arith.constant -1 : index; %p:2 = "shape.split_at"(%s, %i) : (${LIST}, index) -> (${LIST}, ${LIST}); %r = tensor.concat dim(0) %p#1, %p#0 : (${LIST}, ${LIST}) -> ${LIST}`,
  `%w = shape.cstr_eq %s, %t : ${LIST}, ${LIST}; %v = shape.cstr_broadcastable %s, %t : ${LIST}, ${LIST}`,
  `%i = arith.constant 1 : index; %p = shape.reduce(%t, %i) : ${LIST} -> index {; ^body(%at: index, %e: index, %n: index):; %m = arith.muli %e, %n : index; shape.yield %m : index; }; %r = arith.addi %p, %i : index`,
]) {
  const body = `%u = tensor.cast %b : tensor<?x?x?xi8> to tensor<*xi8>; ${SHAPES}; ${line}`;
  expands(
    line.match(/shape\.\w+/)[0],
    "convert-shape-to-std",
    "%a: tensor<?x1xi8>, %b: tensor<?x?x?xi8>",
    body,
    /shape\.(?!cstr_require)/,
  );
}

test("shapes that may be errors are left", () => {
  const text = optimized(
    programOf("%s: !shape.shape", "%r = shape.rank %s : !shape.shape -> !shape.size"),
    "convert-shape-to-std",
  );
  assert.ok(parse(text, ON_DEMAND) && text.includes("shape.rank"));
});

test("an op on a dynamic shape stays where its expansion needs constants or lanes", () => {
  const body = "%r0 = arith.floordivsi %a, %a : tensor<?xi8>; %r1 = math.acosh %b : tensor<?xf32>";
  const text = optimized(programOf("%a: tensor<?xi8>, %b: tensor<?xf32>", body), "arith-expand,convert-math-to-libm");
  assert.match(text, /arith.floordivsi.*math.acosh/s);
});

test("the casts in the body of a named op stay", () => {
  const product =
    "linalg.batch_reduce_matmul ins(%a, %b : memref<1x1x1xbf16>, memref<1x1x1xf32>) outs(%c : memref<1x1xf32>)";
  const program = programOf("%a: memref<1x1x1xbf16>, %b: memref<1x1x1xf32>, %c: memref<1x1xf32>", product);
  assert.equal(optimized(program, "arith-expand{include-bf16}"), optimized(program, ""));
});

test("a scaling cast with one scale for a whole tensor is refused", () => {
  const program = programOf(
    "%a: tensor<2xf32>, %s: f32",
    "%r = arith.scaling_truncf %a, %s : tensor<2xf32>, f32 to tensor<2xbf16>",
  );
  assert.throws(() => optimized(program, "arith-expand"), /failed to legalize operation .arith.scaling_truncf/);
});
