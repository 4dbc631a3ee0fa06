import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { compile } from "../api/compile.ts";
import { chunkSource } from "./byte-source.ts";
import { checksumsOf } from "./checksum.ts";
import { load } from "./index.ts";
import { needsGpu, PREAMBLE_BYTES } from "./module-format.ts";
import { ModuleReader } from "./module-reader.ts";
import { readManifest } from "./webgpu/manifest.ts";

const fixture = (name) => new Uint8Array(readFileSync(`src/runtime/fixtures/${name}`));
const runsX86 = process.platform === "linux" && process.arch === "x64";

for (const name of ["version-1.vmfb", "version-1-x86-64.vmfb", "version-2.vmfb", "version-2-x86-64.vmfb"])
  test(`${name} still opens and runs`, { skip: name.includes("x86") && !runsX86 }, async () => {
    for (const options of [{ threads: 1 }, { threads: 2, signal: new AbortController().signal }]) {
      const model = await load(fixture(name), { ...options, allowNative: true });
      const [result] = await model.run({ x: { shape: [2, 3], data: [1, 2, 3, 4, 5, 6] } }, options);
      assert.deepEqual(await result.toData(), { type: "f32", shape: [2, 2], data: Float32Array.of(22, 28, 49, 64) });
      await assert.rejects(
        model.run([{ shape: [1, 2], data: [1, 2] }], options),
        /version-1.mlir:4:8: the operands' sizes disagree.*2.* must equal 3/,
      );
      model.dispose();
    }
  });

for (const name of ["version-3.vmfb", "version-3-x86-64.vmfb"])
  test(`${name} still opens, and its result grows`, { skip: name.includes("x86") && !runsX86 }, async () => {
    const model = await load(fixture(name), { threads: 1, allowNative: true });
    const row = (value) => ({ shape: [2, 1, 1], data: [value, -value] });
    let cache = row(1);
    for (const value of [2, 3, 4]) [cache] = await model.run([cache, row(value)]);
    assert.deepEqual([...(await cache.read())], [1, 2, 3, 4, -1, -2, -3, -4]);
    model.dispose();
  });

// webgpu/device.test.ts runs it, where there is a device.
test("version-3-webgpu.vmfb still opens", async () => {
  const reader = await ModuleReader.open(chunkSource([fixture("version-3-webgpu.vmfb")].values()));
  const [manifest, host] = await reader.readCode();
  await reader.readData((_, length) => new Uint8Array(length));
  assert.ok(needsGpu(reader.header) && WebAssembly.validate(host));
  assert.deepEqual(
    readManifest(manifest).shaders.map(({ buffers }) => buffers.at(-1)),
    ["write", "merge"],
  );
});

test("the checksum is XXH64", async () => {
  const sum = (await checksumsOf(2))();
  sum.add(new TextEncoder().encode("abc"));
  assert.equal(sum.value(), 0x44bc2cf5ad770999n);
});

test("any flipped bit is noticed, and so are two sign bits", async () => {
  const bytes = await compile(fixture("version-1.mlir"));
  const flipped = (...places) => bytes.map((byte, at) => (places.includes(at) ? byte ^ 0x80 : byte));
  const refusal = { name: "RuntimeError", message: /corrupt|truncated|not a module/ };
  for (let at = 0; at < bytes.length; at += at < PREAMBLE_BYTES ? 1 : 61)
    await assert.rejects(load(flipped(at)), refusal);
  await assert.rejects(load(flipped(bytes.length - 125, bytes.length - 117)), /corrupt.*code and data/);
  await assert.rejects(load(bytes.with(0, 0)), /not a module/);
  await assert.rejects(load(bytes.with(4, 4)), /format version 4/);
  for (const length of [10, 80, bytes.length - 1]) await assert.rejects(load(bytes.subarray(0, length)), /truncated/);
});

test("damage to a header that version 1's checksum misses is still refused", async () => {
  const damaged = fixture("version-1.vmfb").map((byte, at) => (at === 67 || at === 75 ? byte ^ 0x80 : byte));
  await assert.rejects(load(damaged), /corrupt: its header does not describe a module/);
});
