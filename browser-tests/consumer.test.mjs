// The package as it is published, in an application that Vite serves with no configuration.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { createJiti } from "jiti";
import { build, createServer, preview } from "vite";
import { compile, formatDiagnostic } from "../dist/index.js";
import { ISOLATION, launchChromium, launchWithWebGpu } from "./chromium.mjs";

const STRICT = { "Content-Security-Policy": "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'" };

const root = mkdtempSync(join(tmpdir(), "tessera-consumer-"));
const copy = (from, to) => cpSync(from, join(root, to), { recursive: true });
copy("browser-tests/consumer", ".");
for (const part of ["package.json", "dist"]) copy(part, `node_modules/tessera-mlir/${part}`);
for (const name of Object.keys(JSON.parse(readFileSync("package.json", "utf8")).dependencies))
  copy(`node_modules/${name}`, `node_modules/${name}`);
const project = { root, configFile: false, logLevel: "error" };
const address = { host: "127.0.0.1", port: 0 };
await build(project);

const browser = await launchChromium();
after(async () => {
  await browser.close();
  rmSync(root, { recursive: true });
});

async function exercise(t, server, expectedWorkers) {
  t.after(() => server.close());
  const page = await browser.newPage();
  t.after(() => page.close());
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  const started = new Set();
  page.on("worker", (worker) => started.add(/(\w+)\.worker/.exec(worker.url())[1]));
  await page.goto(server.resolvedUrls.local[0]);
  const { misfit, ...outcome } = await page.evaluate("exercise()");
  const inNode = await compile("func.func @f() -> i32 {\n  return\n}", { fileName: "bad.mlir" }).catch(
    (error) => error,
  );
  assert.match(misfit, /^square\.mlir:7:/);
  assert.deepEqual(outcome, {
    progress: 1,
    values: [300 ** 3],
    hasProfile: true,
    holdsTensors: true,
    invalid: formatDiagnostic(inNode.diagnostic),
    truncated: "the module is truncated",
  });
  while (started.size < expectedWorkers.length) await page.waitForEvent("worker");
  assert.deepEqual([...started].sort(), expectedWorkers);
  assert.equal(await page.evaluate("finish()"), "the model has been disposed");
  assert.deepEqual(faults, []);
}

test("a built page that is isolated uses threads, under a strict content security policy", async (t) => {
  const server = await preview({ ...project, preview: { ...address, headers: { ...ISOLATION, ...STRICT } } });
  await exercise(t, server, ["compiler", "engine", "kernel"]);
});

test("a built page that is not isolated uses one thread", async (t) => {
  await exercise(t, await preview({ ...project, preview: { ...address, headers: STRICT } }), ["compiler", "engine"]);
});

// biome-ignore format: y = Add(x, x) on float16[n], in opset 17
const DOUBLING = [
  8, 8, 58, 45, 10, 14, 10, 1, 120, 10, 1, 120, 18, 1, 121, 34, 3, 65, 100, 100, 90, 16, 10, 1, 120, 18, 11, 10, 9, 8, 10,
  18, 5, 10, 3, 18, 1, 110, 98, 9, 10, 1, 121, 18, 4, 10, 2, 8, 10, 66, 2, 16, 17,
];

for (const [kind, headers] of Object.entries({ isolated: ISOLATION, plain: {} }))
  test(`on ${kind} pages, a call can be cancelled, and a session's module is cached`, async (t) => {
    const server = await preview({ ...project, preview: { ...address, headers } });
    t.after(() => server.close());
    const page = await browser.newPage();
    t.after(() => page.close());
    for (const expected of ["6 compiled", "6 cached"]) {
      await page.goto(server.resolvedUrls.local[0]);
      assert.equal(await page.evaluate((bytes) => window.useSession(bytes), DOUBLING), expected);
    }
    assert.equal(await page.evaluate("cancel()"), "TimeoutError 4");
  });

// What a relaxed dot product gives depends on the engine and the CPU.
test("products of bytes that a page compiles are exact at the ends of their ranges", async (t) => {
  const { onnxModel } = await createJiti(import.meta.url).import("../src/testing/onnx.ts");
  const server = await preview({ ...project, preview: address });
  const page = await browser.newPage();
  t.after(() => Promise.all([page.close(), server.close()]));
  await page.goto(server.resolvedUrls.local[0]);
  const [K, N] = [64, 19];
  const filled = (type, shape, value) => `${type}[${shape}]${` ${value}`.repeat(shape.reduce((a, b) => a * b))}`;
  async function assertSumOf(value, weight, type, constants, node) {
    const bytes = [...onnxModel({ inputs: { x: `${type}[n,${K}]` }, constants, nodes: [node] })];
    const results = await page.evaluate((args) => window.distinctResults(...args), [bytes, type, K, value]);
    assert.deepEqual(results, [K * value * weight]);
  }
  for (const weight of [-128, 127])
    for (const [type, value] of Object.entries({ uint8: 255, int8: -128 }))
      await assertSumOf(value, weight, type, { w: filled("int8", [K, N], weight) }, "y = MatMulInteger(x, w)");
  const nibbles = { w: filled("uint8", [N, 1, K / 2], 0xff), scales: filled("float32", [N, 1], 1) };
  const node = ["y = com.microsoft.MatMulNBits(x, w, scales)", { K, N, bits: 4, block_size: K, accuracy_level: 4 }];
  for (const value of [-127, 127]) await assertSumOf(value, 15 - 8, "float32", nibbles, node);
});

test("a page compiles for WebGPU and runs there, and only such a page fetches that code", async (t) => {
  const server = await preview({ ...project, preview: { ...address, headers: STRICT } });
  const withGpu = await launchWithWebGpu();
  t.after(() => Promise.all([withGpu.close(), server.close()]));
  const page = await withGpu.newPage();
  const fetched = [];
  page.on("request", (request) => fetched.push(request.url()));
  await page.goto(server.resolvedUrls.local[0]);
  await page.evaluate((bytes) => window.useSession(bytes), DOUBLING);
  assert.doesNotMatch(fetched.join(), /gpu|\/(engine|device)-/);
  assert.deepEqual(await page.evaluate("squareOnGpu()"), [70 ** 3]);
  assert.equal(await page.evaluate((bytes) => window.preferGpu(bytes), DOUBLING), "6 gpu-buffer");
  assert.match(fetched.join(), /compiler-for-gpu/);
});

test("a session that prefers WebGPU takes the next provider where there is none", async (t) => {
  const server = await preview({ ...project, preview: address });
  const page = await browser.newPage();
  t.after(() => Promise.all([page.close(), server.close()]));
  await page.goto(server.resolvedUrls.local[0]);
  assert.equal(await page.evaluate((bytes) => window.preferGpu(bytes), DOUBLING), "6 cpu");
  await assert.rejects(page.evaluate("squareOnGpu()"), /the module needs a GPU/);
});

test("a JAX function runs in the manual's page, and compiles in a page too", async (t) => {
  const saved = readFileSync("examples/jax/spectrum.jax");
  const example = { ...project, root: join(root, "jax") };
  copy("examples/jax", "jax");
  mkdirSync(join(example.root, "public"));
  writeFileSync(join(example.root, "public/spectrum.vmfb"), await compile(saved));
  await build(example);
  const servers = await Promise.all([example, project].map((each) => preview({ ...each, preview: address })));
  const page = await browser.newPage();
  t.after(() => Promise.all([page, ...servers].map((each) => each.close())));
  await page.goto(servers[0].resolvedUrls.local[0]);
  assert.equal(await page.textContent("output:not(:empty)"), "Bin 2 is the largest of 0,0,4");
  await page.goto(servers[1].resolvedUrls.local[0]);
  assert.deepEqual(await page.evaluate((bytes) => window.firstResult(bytes), [...saved]), [4, 0, 0]);
});

test("the development server runs it too", async (t) => {
  const server = await createServer({ ...project, server: { ...address, headers: ISOLATION } });
  await exercise(t, await server.listen(), ["compiler", "engine", "kernel"]);
});
