import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { machine, tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { compile } from "../../../api/compile.ts";
import { nativeTarget } from "../../../native.node.ts";
import { load } from "../../../runtime/load.ts";
import { ModuleImage } from "../../../runtime/module-image.ts";
import { modelOf, testTarget } from "../../../testing/compiled.ts";
import { wasmTarget } from "../wasm/wasm.ts";
import { llvmUnits } from "./llvm.ts";
import { MACHINES } from "./machines.ts";

const needsClang = { skip: !testTarget && "set TESSERA_TEST_CPU=host" };
const folder = mkdtempSync(join(tmpdir(), "tessera-native-"));
after(() => rmSync(folder, { recursive: true }));

const SQUARE = `func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.mulf %x, %x : tensor<?xf32>
  return %y : tensor<?xf32> }`;
const runSquare = (env, ...flags) =>
  spawnSync(
    process.execPath,
    ["dist/tessera.js", "run", "-", "--input=2xf32=3,4", "--iree-hal-target-backends=llvm-cpu", ...flags],
    { input: SQUARE, encoding: "utf8", env: { ...process.env, ...env } },
  );

/** A module whose code would not even load. */
const moduleFor = async (target, features) =>
  (
    await ModuleImage.create(
      { functions: [], sites: [], code: [{ target, features, bytes: 4 }], slotCount: 1, dataBytes: 0 },
      [new Uint8Array(4)],
      [],
    )
  ).toBytes();

test("the library loads native code only when the caller allows it", async () =>
  assert.rejects(load(await moduleFor(`${machine()}-linux`, [])), /no sandbox.*allowNative/));

test("code for another CPU is refused before it is loaded", { skip: process.platform !== "linux" }, async () => {
  const options = { allowNative: true };
  await assert.rejects(load(await moduleFor(`${machine()}-linux`, ["avx9000"]), options), /cannot run here.*\+avx9000/);
  await assert.rejects(load(await moduleFor("vax-linux", []), options), /cannot run here: it needs vax-linux/);
  await assert.rejects(load(await moduleFor(`${machine()}-linux`, []), options), /cannot load native code/);
});

test("without clang, the command says what to install and builds for Wasm", () => {
  const { status, stdout, stderr } = runSquare({ PATH: folder });
  assert.equal(status, 0);
  assert.match(stdout, /2xf32=9 16/);
  assert.match(stderr, /^warning: .*install 'clang'; building for Wasm instead\n$/);
});

test("a clang that is named and missing is an error", () =>
  assert.rejects(nativeTarget({ clang: join(folder, "clang") }), /is not clang 16 or later/));

test("no name or message of the model's reaches LLVM IR", async () => {
  const text = `memref.global "private" constant @"secret\\22 table" : memref<2xi32> = dense<[1, 2]>
  func.func @"secret\\22() {"(%ok: i1, %i: index) -> i32 {
    cf.assert %ok, "secret\\0A; $(message)"
    %table = memref.get_global @"secret\\22 table" : memref<2xi32>
    %value = memref.load %table[%i] : memref<2xi32>
    return %value : i32 }`;
  let units = [];
  const emit = async (linker) => {
    units = llvmUnits(linker, MACHINES[0], 2);
    return [];
  };
  await compile(text, { fileName: "secret.mlir", target: { ...wasmTarget, emit } });
  assert.match(units.join(), /define i32 @call/);
  assert.doesNotMatch(units.join(), /secret/);
});

test("compiling and running leave no file behind", needsClang, () => {
  const { stdout, stderr } = runSquare({ TMPDIR: folder });
  assert.equal(stderr, "");
  assert.match(stdout, /2xf32=9 16/);
  assert.deepEqual(readdirSync(folder), []);
});

test("a CPU's name picks its vectors, and an unknown one is an error", needsClang, async () => {
  const lanes = { "skylake-avx512": 16, znver2: 8, "x86-64-v2": 4, "neoverse-n1": 4 };
  for (const [cpu, count] of Object.entries(lanes)) assert.equal((await nativeTarget({ cpu })).lanes, count);
  for (const cpu of ["pentium4", "z80; true"]) await assert.rejects(nativeTarget({ cpu }), /is not clang's name for/);
});

test("addresses go beyond 4 GiB", needsClang, async () => {
  const model = await modelOf(`func.func @main(%rows: index, %x: i32) -> (i32, i32) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %far = arith.constant 1024 : index
    %seven = arith.constant 7 : i32
    %buffer = memref.alloc(%rows) : memref<?x1048576xi32>
    memref.store %seven, %buffer[%c0, %c1] : memref<?x1048576xi32>
    memref.store %x, %buffer[%far, %c1] : memref<?x1048576xi32>
    %low = memref.load %buffer[%c0, %c1] : memref<?x1048576xi32>
    %high = memref.load %buffer[%far, %c1] : memref<?x1048576xi32>
    return %low, %high : i32, i32 }`);
  const results = await model.run([1025, 9]);
  assert.deepEqual(await Promise.all(results.map(async (result) => (await result.read())[0])), [7, 9]);
});
