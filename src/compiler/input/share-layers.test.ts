import assert from "node:assert/strict";
import { test } from "node:test";
import { range } from "../../dialects/kit.ts";
import { assertCompiles, assertFails, mainOf } from "../../testing/compiled.ts";
import { LayerCounter, weightsOf } from "../../testing/layers.ts";

const LAYERS = 12;
/** The layer that differs from the others. */
const ODD = 3;
const ROWS = "tensor<?x4xf32>";
const WEIGHTS = "tensor<4x4xf32>";
/** Short layers are not shared, so each has this many steps on a number. */
const STEPS = 24;

function weights(seed) {
  const rows = range(4).map((row) => `[${weightsOf(4, 4 * seed + row)}]`);
  return `arith.constant dense<[${rows}]> : ${WEIGHTS}`;
}

/** A layer from `%x#` and `%s#_0` to the next one's, in which `middle` turns `%a#` into `%b#`. `#` is its number. */
function layer(i, { middle = `%b# = math.absf %a# : ${ROWS}`, weight = "%w#", last } = {}) {
  const step = (k) =>
    `${k + 1 < STEPS ? `%s#_${k + 1}` : `%s${i + 1}_0`} = arith.${k % 5 ? "addf" : "mulf"} %s#_${k}, %k${k % 5 ? k : ""} : f32`;
  return `%w# = ${weights(i)}
    %a# = linalg.matmul ins(%x#, ${weight} : ${ROWS}, ${WEIGHTS}) outs(%x# : ${ROWS}) -> ${ROWS}
    ${middle}
    ${range(STEPS).map(step).join("\n")}
    %f# = linalg.fill ins(%s#_9 : f32) outs(%b# : ${ROWS}) -> ${ROWS}
    %c# = arith.subf %b#, %f# : ${ROWS}
    ${last ?? `%x${i + 1} = math.sin %c# : ${ROWS}`}`.replaceAll("#", i);
}

function programOf(changes, { args = "", results = {} } = {}) {
  const all = { [`%x${LAYERS}`]: ROWS, [`%s${LAYERS}_0`]: "f32", ...results };
  const constants = range(STEPS).map((k) => `%k${k || ""} = arith.constant ${0.5 - k / 50} : f32`);
  const body = [...constants, "%zero = arith.constant 0 : index", ...range(LAYERS).map((i) => layer(i, changes(i)))];
  return mainOf(`%x0: ${ROWS}, %s0_0: f32${args}`, Object.values(all).join(), body.join("\n"), Object.keys(all).join());
}

/** Asserts that the results are the interpreter's, and gives the number of shared layers. */
async function sharedIn(text, counter = new LayerCounter()) {
  await assertCompiles(text, [[3], [0]], { instrumentations: [counter] });
  return counter.count;
}

test("equal layers are shared, and any of them can be refused", async () => {
  for (const isRefused of [() => false, () => true, (layer) => layer % 3 === 0])
    assert.equal(
      await sharedIn(
        programOf(() => ({})),
        new LayerCounter(isRefused),
      ),
      LAYERS,
    );
});

const mapped = (body) => `%b# = linalg.map ins(%a# : ${ROWS}) outs(%a# : ${ROWS}) (%e: f32, %unused: f32) {
  ${body}
  linalg.yield %r : f32
}`;

const NEARLY_EQUAL = {
  "an op": (isOdd) => `%b# = ${isOdd ? "math.cos" : "math.absf"} %a# : ${ROWS}`,
  "an attribute in a region": (isOdd) =>
    mapped(`%p = arith.cmpf ${isOdd ? "olt" : "ogt"}, %e, %k : f32\n%r = arith.select %p, %e, %k : f32`),
  "the operands in a region": (isOdd) => mapped(`%r = arith.subf ${isOdd ? "%e, %s#_0" : "%s#_0, %e"} : f32`),
  "a type": (isOdd) => {
    const type = isOdd ? "bf16" : "f16";
    return mapped(
      `%h = arith.truncf %k1 : f32 to ${type}\n%g = arith.extf %h : ${type} to f32\n%r = arith.addf %e, %g : f32`,
    );
  },
  "a scalar": (isOdd) => mapped(`%r = arith.mulf %e, ${isOdd ? "%k7" : "%k8"} : f32`),
  "small integers": (isOdd) => `%t# = arith.constant dense<[${isOdd ? "1, 0" : "0, 1"}, 2, 3]> : tensor<4xindex>
    ${mapped(`%i = linalg.index 0 : index\n%j = linalg.index 1 : index
      %from = tensor.extract %t#[%j] : tensor<4xindex>\n%r = tensor.extract %a#[%i, %from] : ${ROWS}`)}`,
};

for (const [name, middle] of Object.entries(NEARLY_EQUAL))
  test(`layers that differ in ${name} keep their results`, async () => {
    assert.ok((await sharedIn(programOf((i) => ({ middle: middle(i === ODD) })))) > 0);
  });

test("a weight that only some layers share, or that is an argument in one", async () => {
  assert.equal(await sharedIn(programOf((i) => ({ weight: i < ODD ? "%w0" : "%w#" }))), LAYERS);
  const given = programOf((i) => ({ weight: i === ODD ? "%given" : "%w#" }), { args: `, %given: ${WEIGHTS}` });
  assert.ok((await sharedIn(given)) > 0);
});

test("inner values and weights that are results", async () => {
  const results = { "%a0": ROWS, "%b3": ROWS, "%c11": ROWS, "%s5_4": "f32", "%w2": WEIGHTS };
  assert.equal(await sharedIn(programOf(() => ({}), { results })), LAYERS);
});

test("tensors that grow from layer to layer", async () => {
  const growing = (i) => ({
    last: `%t# = math.sin %c# : ${ROWS}\n%x${i + 1} = tensor.concat dim(0) %t#, %x0 : (${ROWS}, ${ROWS}) -> ${ROWS}`,
  });
  assert.ok((await sharedIn(programOf(growing, { results: { "%b4": ROWS } }))) > 0);
});

test("a check that fails names its own layer's op", async () => {
  const args = range(LAYERS).map((i) => `, %y${i}: ${ROWS}`);
  const text = programOf(() => ({ middle: `%b# = arith.addf %a#, %y# : ${ROWS}` }), { args: args.join("") });
  const line = text.split("\n").findIndex((each) => each.includes(`%b${ODD} =`)) + 1;
  const sizes = [3, ...range(LAYERS).map((i) => (i === ODD ? 2 : 3))];
  await assertFails(text, sizes, new RegExp(`<input>:${line}:\\d+:`));
});
