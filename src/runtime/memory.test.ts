import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { compile } from "../api/compile.ts";
import { modelOf } from "../testing/compiled.ts";
import { load } from "./index.ts";

const MEGABYTE = 1 << 20;
const FILL = `func.func @fill(%x: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %first = tensor.extract %x[%c0] : tensor<?xf32>
  %t = tensor.splat %first[%n] : tensor<?xf32>
  return %t : tensor<?xf32> }`;
const one = (value) => ({ shape: [1], data: [value] });

test("results that are never disposed do not fill the model's memory, and stay usable", async () => {
  const model = await modelOf(FILL);
  const kept = [];
  for (let i = 0; i < 40; i++) kept.push((await model.run([one(i), MEGABYTE]))[0]);
  assert.ok(model.usedBytes < 64 * MEGABYTE);
  for (const [i, tensor] of kept.entries()) assert.deepEqual([...(await tensor.read(-1))], [i]);
  for (const _ of [1, 2]) assert.deepEqual([...(await (await model.run([kept[3], 1]))[0].read())], [3]);
  kept[4].dispose();
  await assert.rejects(kept[4].read(), /disposed/);
  model.dispose();
  for (const i of [3, 5, 39]) assert.deepEqual([...(await kept[i].read(-1))], [i]);
  await assert.rejects(model.run([one(1), 1]), /model has been disposed/);
});

test("a call's inputs stay in place, however large they are together", async () => {
  const names = Array.from({ length: 12 }, (_, i) => `%x${i}`);
  const model = await modelOf(`func.func @first(${names.map((name) => `${name}: tensor<?xf32>`)}) -> tensor<?xf32> {
    %c0 = arith.constant 0 : index
    %n = tensor.dim %x0, %c0 : tensor<?xf32>
    %reversed = tensor.generate %n { ^bb0(%i: index):
      %at = affine.apply affine_map<(i)[n] -> (n - 1 - i)>(%i)[%n]
      %v = tensor.extract %x0[%at] : tensor<?xf32>
      tensor.yield %v : f32
    } : tensor<?xf32>
    return %reversed : tensor<?xf32> }`);
  const data = Float32Array.from({ length: MEGABYTE }, (_, i) => i);
  const inputs = [];
  for (const _ of names) inputs.push(await model.upload({ type: "f32", shape: [data.length], data }));
  for (const _ of [1, 2]) {
    const [reversed] = await model.run(inputs);
    assert.ok(model.usedBytes > 13 * data.byteLength);
    assert.deepEqual([...(await reversed.read(-2))], [1, 0]);
    reversed.dispose();
  }
});

test("`using` disposes of models and tensors", async () => {
  let outlived = null;
  {
    using model = await modelOf(FILL);
    outlived = model;
    const before = model.usedBytes;
    {
      using tensor = await model.upload({ type: "f32", ...one(1) });
      assert.ok(tensor && model.usedBytes > before);
    }
    assert.equal(model.usedBytes, before);
  }
  await assert.rejects(outlived.run([one(1), 1]), /disposed/);
});

test("models that are disposed or dropped give up their memory and threads", () => {
  const program = `import { compile, load } from "tessera-mlir";
    const bytes = await compile(${JSON.stringify(FILL)});
    const use = async () => {
      const model = await load(bytes, { threads: 2 });
      (await model.run([{ shape: [1], data: [1] }, 1 << 24]))[0].dispose();
      return model;
    };
    for (let i = 0; i < 12; i++) (await use()).dispose();
    const peak = process.resourceUsage().maxRSS / 1024;
    let stopped = false;
    process.on("worker", (worker) => worker.on("exit", () => (stopped = true)));
    await use();
    while (!stopped) await new Promise((resolve) => setTimeout(resolve, 10, gc()));
    console.log(peak);`;
  const { stdout, stderr } = spawnSync(process.execPath, ["--expose-gc", "--input-type=module", "-e", program], {
    encoding: "utf8",
    timeout: 60_000,
  });
  assert.ok(Number.parseFloat(stdout) < 600, `${stdout} MB ${stderr}`);
});

test("memory is shared only for threads, and is as large as the system grants", async (t) => {
  const bytes = await compile(FILL);
  const { Memory } = WebAssembly;
  let granted = {};
  let maxSharedPages = 0;
  t.mock.method(WebAssembly, "Memory", function grant(wanted) {
    if (wanted.shared && wanted.maximum > maxSharedPages) throw new RangeError("out of memory");
    granted = wanted;
    return new Memory(wanted);
  });
  for (const [threads, pages, isShared] of [
    [1, 65536, false],
    [2, 2000, true],
    [2, 0, false],
  ]) {
    maxSharedPages = pages;
    using model = await load(bytes, { threads });
    assert.equal(Boolean(granted.shared), isShared);
    assert.deepEqual([...(await (await model.run([one(7), 8 * MEGABYTE]))[0].read(-1))], [7]);
    if (isShared) await assert.rejects(model.run([one(7), 100 * MEGABYTE]), /out of memory/);
  }
});
