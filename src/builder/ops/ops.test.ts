import assert from "node:assert/strict";
import { test } from "node:test";
import * as builtin from "../../dialects/builtin/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  Block,
  Builder,
  DYNAMIC,
  FunctionType,
  f32,
  Region,
  range,
  TensorType,
  typesOf,
  unknownLocation,
} from "../../dialects/kit.ts";
import { print } from "../../syntax/print.ts";
import { modelOf } from "../../testing/compiled.ts";
import { FLOAT32, INT64 } from "../element-types.ts";
import { TensorProgram } from "../tensor.ts";
import { spread } from "../views.ts";
import { channelsLast, convolve, convolveTransposed } from "./convolution.ts";
import { fft, fromHalfSpectrum, halfSpectrum } from "./fft.ts";
import { bySlices, gather, scatter } from "./gather.ts";
import { argsort, topPositions } from "./sort.ts";
import { averagePool, slide } from "./windows.ts";

/** Compiles `build` for inputs of f32 with these shapes. The result takes [shape, data] pairs, and gives arrays. */
async function compiled(shapes, build) {
  const body = new Block();
  const entry = new Block(shapes.map((shape) => TensorType.get(shape, f32)));
  const program = new TensorProgram(body, new Builder(entry));
  const results = [build(...entry.arguments.map((argument) => program.adopt(argument, FLOAT32)))].flat();
  const values = results.map((result) => result.to(FLOAT32).value);
  program.builder.create(func.Return, { values });
  const function_type = FunctionType.get(typesOf(entry.arguments), typesOf(values));
  new Builder(body).create(func.Func, { sym_name: "main", function_type, body: new Region(entry) });
  const model = await modelOf(print(builtin.Module.instantiate({ bodyRegion: new Region(body) }, unknownLocation)));
  return async (...inputs) => {
    const outputs = await model.run(
      inputs.map(([shape, data]) => ({ type: "f32", shape, data: Float32Array.from(data) })),
    );
    return Promise.all(outputs.map(async (output) => [...(await output.toData()).data]));
  };
}

const noise = (count, seed = 1) => range(count).map((i) => Math.fround(Math.sin(i * i * 0.37 + seed * 11)));

function assertClose(actual, expected, tolerance = 1e-5) {
  assert.equal(actual.length, expected.length);
  for (const [i, value] of expected.entries())
    assert.ok(Math.abs(actual[i] - value) <= tolerance, `element ${i} is ${actual[i]}, not ${value}`);
}

function directTransform(real, imaginary) {
  const n = real.length;
  const part = (k, shift) =>
    real.reduce((sum, x, t) => {
      const angle = (-2 * Math.PI * k * t) / n - shift;
      return sum + x * Math.cos(angle) - imaginary[t] * Math.sin(angle);
    }, 0);
  return [0, Math.PI / 2].map((shift) => range(n).map((k) => part(k, shift)));
}

async function assertTransforms(run, n) {
  const [real, imaginary] = [noise(n), noise(n, 2)];
  const bins = await run([[n], real], [[n], imaginary]);
  for (const [i, part] of directTransform(real, imaginary).entries()) assertClose(bins[i], part, 1e-5 * Math.sqrt(n));
}

const forward = (real, imaginary) => Object.values(fft({ real, imaginary }, 0));

test("an FFT of a static length takes small factors, a middling prime and a large one", async () => {
  for (const n of [0, 1, 12, 2 * 3 * 5 * 7 * 11, 2 * 37, 131])
    await assertTransforms(await compiled([[n], [n]], forward), n);
});

test("an FFT takes every length at run time", async () => {
  const run = await compiled([[DYNAMIC], [DYNAMIC]], forward);
  for (const n of [0, 1, 2, 3, 12, 64, 101]) await assertTransforms(run, n);
});

test("a real signal comes back from half its spectrum, along any axis", async () => {
  for (const n of [7, 40]) {
    const run = await compiled([[2, n, 3]], (real) => fromHalfSpectrum(halfSpectrum({ real }, 1), 1, n));
    assertClose((await run([[2, n, 3], noise(6 * n)]))[0], noise(6 * n));
  }
});

test("sorting and selecting the best keep ties in order, for every length and k", async () => {
  const run = await compiled([[DYNAMIC], [DYNAMIC]], (x, k) => [argsort([x], 0), topPositions([x], 0, k.shape[0])]);
  for (const n of [0, 1, 2, 5, 16, 77]) {
    const keys = noise(n).map((x) => Math.round(x * 6));
    for (const k of new Set([0, 1, 2, 7, n].filter((each) => each <= n)))
      assert.deepEqual(await run([[n], keys], [[k], noise(k)]), [
        range(n).sort((a, b) => keys[a] - keys[b]),
        range(n)
          .sort((a, b) => keys[b] - keys[a])
          .slice(0, k),
      ]);
  }
});

test("spreading takes gaps and negative padding", async () => {
  const run = await compiled([[3]], (x) => spread(x, [-1], [2], [1], x.program.number(9, FLOAT32)));
  assert.deepEqual(await run([[3], [1, 2, 3]]), [[9, 2, 9, 3, 9, 9]]);
});

test("a window with channels last may be cropped, and may not fit at all", async () => {
  const run = await compiled([[1, DYNAMIC, 1]], (x) =>
    averagePool(x, [slide(x, 1, 3, { low: -1, high: 1, stride: 2 })], false),
  );
  assert.deepEqual(
    await run([
      [1, 5, 1],
      [1, 2, 3, 4, 5],
    ]),
    [[3, 4.5]],
  );
  assert.deepEqual(
    await run([
      [1, 2, 1],
      [1, 2],
    ]),
    [[]],
  );
});

test("a transposed convolution is the adjoint of a grouped one", async () => {
  const shapes = [
    [2, 9, 8, 4],
    [6, 3, 2, 2],
    [2, 5, 3, 6],
  ];
  const run = await compiled(shapes, (x, weights, y) => {
    const slides = [slide(x, 1, 3, { stride: 2, low: 1, high: 1 }), slide(x, 2, 2, { stride: 2, dilation: 3, low: 1 })];
    const convolution = { slides, input: channelsLast(4), groups: 2 };
    return [convolve(x, weights, convolution), convolveTransposed(y, weights, convolution)];
  });
  const inputs = shapes.map((shape, i) => [
    shape,
    noise(
      shape.reduce((a, b) => a * b),
      i,
    ),
  ]);
  const [image, preimage] = await run(...inputs);
  const dot = (a, b) => a.reduce((sum, x, i) => sum + x * b[i], 0);
  assert.ok(Math.abs(dot(image, inputs[2][1])) > 1);
  assertClose([dot(image, inputs[2][1])], [dot(preimage, inputs[0][1])], 1e-3);
});

test("slices are gathered by batch, and scattered only where they are inside", async () => {
  const run = await compiled([[2, 3], [2]], (data, given) => {
    const slices = {
      starts: given.to(INT64),
      vectorDim: 1,
      startDims: [1],
      sizes: [1, 2],
      collapsedDims: [],
      batching: [[0, 0]],
    };
    const picked = gather(data, bySlices({ ...slices, adjust: (start) => start.clamp(0, 1) }));
    const combine = ([old], [update]) => [old.add(update)];
    return [picked, ...scatter([data], [picked], bySlices(slices).placeOf, { combine, skipsOutside: true })];
  });
  assert.deepEqual(
    await run(
      [
        [2, 3],
        [1, 2, 3, 4, 5, 6],
      ],
      [[2], [2, -1]],
    ),
    [
      [2, 3, 4, 5],
      [1, 2, 5, 9, 5, 6],
    ],
  );
});
