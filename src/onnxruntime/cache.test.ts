import assert from "node:assert/strict";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { testTarget } from "../testing/compiled.ts";
import { onnxModel } from "../testing/onnx.ts";
import { env, InferenceSession, Tensor } from "./index.node.ts";

const modelFor = (shape) =>
  onnxModel({ inputs: { x: `uint8[${shape}]` }, constants: { w: "uint8[1] @w.bin 0" }, nodes: ["y = Add(x, w)"] });

/** A model beside an empty cache. `start` gives its answer, and whether that took a compile. */
function setUp(t, shape = "n") {
  const root = fs.mkdtempSync(join(tmpdir(), "tessera-cache-"));
  const settings = { ...env.cache };
  t.after(() => {
    fs.rmSync(root, { recursive: true });
    Object.assign(env.cache, settings);
  });
  process.env.XDG_CACHE_HOME = root;
  fs.writeFileSync(join(root, "m.onnx"), modelFor(shape));
  fs.writeFileSync(join(root, "w.bin"), Uint8Array.of(1));
  const start = async (options?) => {
    let source = "cached";
    const onProgress = (_done, _total, step) => {
      if (step === "read") source = "compiled";
    };
    const session = await InferenceSession.create(join(root, "m.onnx"), {
      executionProviders: ["wasm"],
      onProgress,
      ...options,
    });
    const { y } = await session.run({ x: new Tensor("uint8", [10]) });
    await session.release();
    return `${y.data} ${source}`;
  };
  const folder = join(root, "tessera");
  return { root, folder, start, entries: () => fs.readdirSync(folder).map((name) => join(folder, name)) };
}

test("a second start compiles nothing, unless the model, its data or the options differ", async (t) => {
  const { root, folder, start, entries } = setUp(t);
  assert.deepEqual([await start(), await start()], ["11 compiled", "11 cached"]);
  for (const path of [folder, ...entries()]) assert.equal(fs.statSync(path).mode & 0o077, 0);
  fs.writeFileSync(join(root, "w.bin"), Uint8Array.of(2));
  assert.equal(await start(), "12 compiled");
  assert.equal(await start({ freeDimensionOverrides: { n: 1 } }), "12 compiled");
  fs.writeFileSync(join(root, "m.onnx"), modelFor("m"));
  assert.deepEqual([await start(), await start({ cache: false })], ["12 compiled", "12 compiled"]);
});

test("a module that was compiled for its inputs is remembered too", async (t) => {
  const { start } = setUp(t, "*");
  assert.deepEqual([await start(), await start()], ["11 compiled", "11 cached"]);
});

test("a damaged entry only costs a compile", async (t) => {
  const { start, entries } = setUp(t);
  await start();
  for (const path of entries()) {
    const bytes = fs.readFileSync(path);
    fs.writeFileSync(path, bytes.with(-3, bytes.at(-3) ^ 1));
    assert.deepEqual([await start(), await start()], ["11 compiled", "11 cached"]);
  }
});

test("a folder that cannot be made, or that others can write to, is not used", async (t) => {
  const { root, folder, start } = setUp(t);
  await start();
  fs.chmodSync(folder, 0o777);
  assert.equal(await start(), "11 compiled");
  process.env.XDG_CACHE_HOME = join(root, "w.bin");
  assert.equal(await start(), "11 compiled");
});

test("the cache stays within its limit, and leaves other files alone", async (t) => {
  const { folder, start, entries } = setUp(t);
  const size = () => entries().reduce((sum, path) => sum + fs.statSync(path).size, 0);
  await start();
  fs.writeFileSync(join(folder, "notes"), "");
  env.cache.maxBytes = 1.5 * size();
  const fixed = { freeDimensionOverrides: { n: 1 } };
  assert.deepEqual([await start(fixed), await start(fixed)], ["11 compiled", "11 cached"]);
  assert.ok(size() <= env.cache.maxBytes && fs.existsSync(join(folder, "notes")));
});

test("'cpu' is native code where that can be built, and Wasm elsewhere", async (t) => {
  const { root, start, entries } = setUp(t);
  const hasNative = () => entries().some((path) => fs.readFileSync(path).includes("\x7fELF"));
  const { PATH } = process.env;
  process.env.PATH = root;
  const withoutClang = await start({ executionProviders: ["cpu"] });
  process.env.PATH = PATH;
  assert.deepEqual([withoutClang, hasNative()], ["11 compiled", false]);
  if (!testTarget) return;
  const cpu = { executionProviders: ["webgpu", { name: "cpu" }] };
  assert.deepEqual([await start(cpu), await start(cpu), hasNative()], ["11 compiled", "11 cached", true]);
});
