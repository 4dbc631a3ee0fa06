import assert from "node:assert/strict";
import { test } from "node:test";
import { range } from "../../ir/lists.ts";
import { testTarget } from "../../testing/compiled.ts";
import { runOnnx } from "../../testing/onnx.ts";

/** Small whole numbers, so that every order of summing gives the same. */
const whole = (shape, seed) =>
  `float32[${shape}] ${range(shape.reduce((a, b) => a * b))
    .map((i) => ((i * i * seed + (i >> 2)) % 3) - 1)
    .join(" ")}`;
const PADDED = { pads: [1, 1, 1, 1] };

async function assertOrderChangesNothing(spec) {
  const turned = [];
  const deciding = (takes) => ({
    target: testTarget,
    instrumentations: [{ beforeDecision: ({ kind }) => kind.name !== "turn-layout" || takes(turned.push(kind)) }],
  });
  const inputs = [whole([2, 3, 5, 4], 7)];
  const plain = await runOnnx(
    spec,
    inputs,
    deciding(() => false),
  );
  assert.ok(turned.length > 0);
  for (const takes of [() => true, (count) => count % 3 > 0])
    assert.deepEqual(await runOnnx(spec, inputs, deciding(takes)), plain);
}

test("channels stay innermost through pads, pools, concatenations and reshapes", () =>
  assertOrderChangesNothing({
    inputs: { x: "float32[n,3,h,w]" },
    constants: { first: whole([17, 3, 3, 3], 1), each: whole([17, 1, 3, 3], 2), last: whole([16, 34, 1, 1], 5) },
    nodes: [
      ["a = Conv(x, first)", PADDED],
      "b = Relu(a)",
      ["c = Conv(b, each)", { ...PADDED, group: 17 }],
      ["d = MaxPool(b)", { ...PADDED, kernel_shape: [3, 3] }],
      ["e = Concat(c, d)", { axis: 1 }],
      "f = Conv(e, last)",
      "g = Mul(f, f)",
      "h = Sub(g, f)",
      "y = Flatten(h)",
    ],
  }));

test("equal layers pass them on", () =>
  assertOrderChangesNothing({
    inputs: { x: "float32[n,3,5,4]" },
    constants: {
      first: whole([16, 3, 1, 1], 1),
      ...Object.fromEntries(range(12).map((i) => [`w${i}`, whole([16, 16, 3, 3], i + 2)])),
    },
    nodes: [
      "x0 = Conv(x, first)",
      ...range(12).flatMap((i) => [
        [`a${i} = Conv(x${i}, w${i})`, PADDED],
        `b${i} = Sign(a${i})`,
        `c${i} = Relu(b${i})`,
        `x${i + 1} = Add(c${i}, x${i})`,
      ]),
      "y = Identity(x12)",
    ],
  }));
